"""Requests that real clients have sent, to every upstream."""

import pytest

from dialects import RequestError, translate_request
from fuzz.conversations import CLIENTS, NO_REQUESTS, RECORDED_REQUESTS, UPSTREAMS, recorded
from tests.requests import sdk_types
from tests.requests.content import assert_nothing_lost, content_of
from tests.support import effort

pytestmark = pytest.mark.skipif(not RECORDED_REQUESTS.exists(), reason=NO_REQUESTS)

# Its provider refused it. Media is passed on without being decoded, so upstream will too.
BAD_BASE64 = "chat-llamacpp-0241efe8fa"


def requests_of(client):
    found = [
        each for each in recorded() if each["dialect"] == client and each["name"] != BAD_BASE64
    ]
    return effort.size(quick=found[::40], full=found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "upstream"), [(a, b) for a in CLIENTS for b in UPSTREAMS if a != b]
)
def test_upstream_takes_it_and_an_ordinary_one_loses_nothing(dialect, upstream):
    failures, ordinary_count = [], 0
    for case in requests_of(dialect):
        came = content_of(case["request"]) if case["status"] == 200 else None
        is_ordinary = came and came.is_ordinary
        ordinary_count += bool(is_ordinary)
        try:
            body = translate_request(case["request"], dialect, to=upstream, model="m").body
            sdk_types.check(upstream, body)
            if is_ordinary:
                assert_nothing_lost(came, content_of(body))
        except Exception as error:
            if is_ordinary or not isinstance(error, RequestError):
                failures.append(f"{case['name']}: {error!r:.300}")
    assert not failures, "\n".join([f"{len(failures)} requests", *failures[:5]])
    assert ordinary_count > 5


@pytest.mark.parametrize("dialect", CLIENTS)
def test_to_its_own_dialect_it_passes_as_it_is(dialect):
    for case in requests_of(dialect):
        if case["status"] == 200:
            request = translate_request(case["request"], dialect, to=dialect, path=case["route"])
            assert (request.body, request.dropped) == (case["request"], []), case["name"]
