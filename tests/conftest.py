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

# Tests cap a child's address space at 1 GiB, all of which the free-threaded build would reserve.
os.environ["MIMALLOC_ARENA_RESERVE"] = "0"
