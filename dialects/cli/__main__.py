from dialects.cli import main

raise SystemExit(main())
