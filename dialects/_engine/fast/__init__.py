"""The fast path: read a run of look-alike frames without parsing each."""
