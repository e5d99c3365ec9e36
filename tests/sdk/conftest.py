import pytest

pytest.register_assert_rewrite("tests.support.signed", "tests.sdk.judge", "tests.sdk.relaying")
