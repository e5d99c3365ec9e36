import os
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings

from tests.support import effort

pytest.register_assert_rewrite("tests.support.signed", "tests.sdk.judge", "tests.sdk.relaying")

# Folders that are slow throughout. A quick run takes one only if the command line names it.
collect_ignore = effort.size(quick=["js", "proxies", "release"], full=[])

# Seeded, so that a run is repeatable. EXAMPLES=5000 searches further.
settings.register_profile(
    "project",
    max_examples=int(os.environ.get("EXAMPLES", effort.size(quick=10, full=100))),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("project")

# Tests cap a child's address space at 1 GiB, all of which the free-threaded build would reserve.
os.environ["MIMALLOC_ARENA_RESERVE"] = "0"


def pytest_collection_modifyitems(config, items):
    """Leave out of a quick run what is marked `slow`, and the surplus of what is `sampled`."""
    if effort.IS_FULL:
        return
    cases_of = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("slow"):
            cases_of[item.parent, item.originalname].append(item)
    kept = {item for cases in cases_of.values() for item in _sampled(cases)}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def _sampled(cases):
    if marker := cases[0].get_closest_marker("sampled"):
        return effort.sample(cases, *marker.args, name=lambda item: item.name, dialect=_dialect)
    return cases


def _dialect(item):
    params = item.callspec.params
    return getattr(params.get("case"), "dialect", params.get("dialect", params.get("source")))
