"""The faults reported of Anthropic streams, as each vendor's SDK reads them behind a relay."""

import pytest

import dialects
from fuzz import cases
from tests.sdk import relaying
from tests.support import sdks

REPORTED = [case for case in cases.reported() if case.dialect == "anthropic"]


@pytest.mark.parametrize("target", ["anthropic", "chat", "responses", "gemini"])
@pytest.mark.parametrize("case", REPORTED, ids=repr)
def test_the_sdk_reads_what_the_case_expects(case, target):
    options = {"repair": True} if target == "anthropic" else {"to": target}
    got = sdks.read(target, relaying.sent_by(dialects.Relay("anthropic", **options), case.chunks))
    relaying.assert_alike(got, relaying.expected(relaying.assembled(case)), target)
