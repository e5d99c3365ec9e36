import pytest

from bench import commits
from tests.release.releases import RELEASE, Release


@pytest.fixture(scope="session")
def release(request, tmp_path_factory):
    """The last release, or the one that the test's parameter names."""
    try:
        return Release(getattr(request, "param", RELEASE), tmp_path_factory.mktemp("release"))
    except commits.NoHistory as why:
        pytest.skip(f"the release is not at hand. {why}")
