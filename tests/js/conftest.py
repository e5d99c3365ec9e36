import os

import pytest

from tests.js import node

pytest.register_assert_rewrite("tests.js.judge")


@pytest.fixture(scope="session")
def read():
    if missing := node.what_is_missing():
        if os.environ.get("REQUIRE_NODE"):
            pytest.fail(missing)
        pytest.skip(missing)
    with node.running() as read:
        yield read
