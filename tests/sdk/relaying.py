"""Run a relay as a proxy would, and say what its client should end up with."""

import json
from itertools import accumulate

import dialects
from dialects.testing import turns
from fuzz import reference
from tests.support import sdks

_COUNTS = [f"{name}_tokens" for name in ("input", "output", "cache_read", "cache_write")]
_COUNTS.append("reasoning_tokens")
# From the finish reason on.
_CLOSING_FRAMES = {"chat": 3, "completions": 3, "responses": 1, "gemini": 1}
_CLOSING_FRAMES |= {"anthropic": 2, "bedrock-invoke": 2, "bedrock": 2}

ANTHROPICS = ("anthropic", "bedrock-invoke")
TURN = turns.Turn(["Low ", "tide"], ["Hm"], [("tides", ['{"port":', '"Hull"}'])])

# Each way to relay each dialect: upstream's dialect, the client's, and the relay's options.
ROUTES = [
    (source, options.get("to", source), options)
    for source in turns.ALL_DIALECTS
    for options in ({}, {"repair": True}, *({"to": to} for to in turns.ALL_DIALECTS))
    if options.get("to") != source
]


def name_of(route):
    source, target, options = route
    return f"{source}-{'repaired' if 'repair' in options else target if options else 'plain'}"


def sent_by(relay, chunks):
    sent = [relay.feed(chunk) for chunk in chunks]
    relay.close()
    return b"".join(sent) + relay.release()


def cuts_of(dialect):
    """A stream, cut at and inside each event before the one with which the model finishes."""
    stream = turns.write(dialect, TURN)
    last = len(stream.frames) - _CLOSING_FRAMES[dialect]
    ends = accumulate(map(len, stream.frames[:last]), initial=0)
    return [stream.data[:cut] for end in ends for cut in (end, end + 40)]


def expected(result):
    """The result in the terms of `sdks.Reading`."""
    calls = [
        (call.id, call.name, call.arguments if call.input is None else call.input)
        for call in result.tool_calls
    ]
    ids = [id for id, _, _ in calls]  # a repeated one is replaced, like a missing one
    calls = [(None if id in ids[:n] else id, *rest) for n, (id, *rest) in enumerate(calls)]
    counts = {name: getattr(result.usage, name, None) for name in _COUNTS}
    reason = result.finish_reason
    if reason in (None, "tool_calls"):  # clients need a reason, so a doubtful ending gets one
        reason = "tool_calls" if calls else "stop"
    return sdks.Reading(
        None,
        text=result.text,
        reasoning=result.reasoning,
        refusal=result.refusal,
        calls=calls,
        finish_reason=reason,
        usage={name: count for name, count in counts.items() if count is not None},
    )


def assembled(case):
    return dialects.assemble(case.data, case.dialect, check=False)


def as_sent_live(case):
    """The result, with first the choice that came first: a relay cannot wait for a lower index."""
    result = assembled(case)
    if case.dialect != "chat" or len(result.response["choices"]) == 1:
        return result
    first = json.loads(reference.events(case.data)[0][1])["choices"][0]["index"]
    choice = result.response["choices"][first] | {"index": 0}
    return dialects.assemble(json.dumps(result.response | {"choices": [choice]}).encode())


def assert_alike(got, wanted, dialect):
    assert got.text == wanted.text
    assert got.reasoning == wanted.reasoning
    assert got.refusal == wanted.refusal
    assert got.finish_reason == wanted.finish_reason
    # A dialect may demand a count that upstream did not give, or have no place for a 0.
    assert _above_zero(got.usage) == _above_zero(wanted.usage)
    assert len(got.calls) == len(wanted.calls)
    for (id, name, input), (wanted_id, wanted_name, wanted_input) in zip(
        got.calls, wanted.calls, strict=True
    ):
        assert (id, name) == (wanted_id or id, wanted_name)
        if dialect in ANTHROPICS and type(wanted_input) is str:
            # This SDK shows any cut arguments as an object, so only the stop reason can warn.
            assert got.finish_reason != "tool_calls"
        else:
            assert input == wanted_input or (input, wanted_input) == ("", {})


def _above_zero(counts):
    return {name: count for name, count in counts.items() if count}
