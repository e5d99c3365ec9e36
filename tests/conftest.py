import os

from hypothesis import HealthCheck, settings

# Seeded, so that a run is repeatable. EXAMPLES=5000 searches further.
settings.register_profile(
    "project",
    max_examples=int(os.environ.get("EXAMPLES", "100")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("project")
