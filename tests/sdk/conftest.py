import pytest

pytest.register_assert_rewrite("tests.sdk.judge", "tests.sdk.relaying")
