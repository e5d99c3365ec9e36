"""Streams that go on without end, and the memory that a reader takes for one."""

import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, count, islice

import dialects
from fuzz import binary
from fuzz import events as e
from fuzz.rare_cases import bedrock as b

MIB = 1024 * 1024


def flooded(dialect, events, relay_options=None):
    """The result under a limit of 1 MiB, and the peak of memory, `close()` included."""
    if relay_options is None:
        reader = dialects.Assembler(dialect, max_response_size=MIB)
    else:
        reader = dialects.Relay(dialect, max_response_size=MIB, **relay_options)
    return peak_of(reader, (e.frames(event)[0] for event in events))


def peak_of(reader, chunks):
    """The reader's result, and its peak of memory from the first chunk to the released ending."""
    tracemalloc.start()
    try:
        for chunk in chunks:
            reader.feed(chunk)
            if reader.ended:
                break
        result = reader.close()
        if isinstance(reader, dialects.Relay):
            reader.release()
        return result, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@dataclass
class Flood:
    events: Callable
    """From a running number to an event, or a list of them."""
    opening: list = field(default_factory=list)
    is_kept: bool = True
    """Otherwise nothing of it adds up, and it may go on for ever."""
    needs_a_mib: bool = False
    """However low the limit, a parse may take 2 MiB, so it cannot be scaled down."""

    def frames(self, dialect, most):
        batches = map(self.events, count(1))
        events = chain(self.opening, _flat(batches))
        for event in islice(events, most):
            yield from (
                binary.frames(dialect, event) if dialect in binary.BINARY else e.frames(event)
            )


def _flat(batches):
    for batch in batches:
        yield from batch if type(batch) is list else [batch]


WORD = "w" * 500
# One such character makes Python hold a whole text at four bytes a character.
WIDE = "🌱" + WORD
DENSE = [{"a": {}}] * 20
DENSE_TEXT = '{"a":{}},' * 200
# Just under what is parsed unweighed, and just under what may be parsed at all.
LARGE, LARGEST = [{"": {"": {"": {}}}}] * 1600, [{"a": {}}] * 5800
LOGPROB = {"token": "a", "logprob": -1.5, "bytes": [97], "top_logprobs": []}


def _fields(n):
    return {f"k{n}.{i}": [] for i in range(20)}


def _calls(*fragments):
    return e.delta(tool_calls=list(fragments))


def _call(n, **fields):
    return {"index": n, "id": f"c{n}", "function": {"name": "f", "arguments": "{}"}} | fields


_OPEN_CALL = [e.ROLE, e.call(0, '{"a":[', "f", "c")]
_CHAT = {
    "text": Flood(lambda n: e.delta(content=WORD)),
    "wide text": Flood(lambda n: e.delta(content=WIDE)),
    "mirrored reasoning": Flood(lambda n: e.delta(reasoning=WIDE, reasoning_content=WIDE)),
    "annotations": Flood(lambda n: e.delta(annotations=[{"url_citation": {}}] * 20)),
    "reasoning details": Flood(lambda n: e.delta(reasoning_details=[{}] * 20)),
    "calls": Flood(lambda n: _calls(*(_call(9 * n + i) for i in range(9)))),
    "calls with no name": Flood(lambda n: _calls(_call(n, function={}))),
    "ids of one call": Flood(lambda n: _calls({"index": 0, "id": f"{n:200}"}), _OPEN_CALL),
    "arguments": Flood(lambda n: e.call(0, DENSE_TEXT), _OPEN_CALL, needs_a_mib=True),
    "calls with dense arguments": Flood(
        lambda n: e.call(n, f'{{"a":[{DENSE_TEXT}1]}}', "f", str(n)), needs_a_mib=True
    ),
    "text behind a call": Flood(lambda n: e.delta(content=WORD), _OPEN_CALL),
    "choices": Flood(lambda n: e.delta(n, content="a")),
    "choices with calls": Flood(lambda n: e.delta(n, reasoning="a", tool_calls=[_call(0)])),
    "logprobs": Flood(
        lambda n: e.delta(content="a", choice={"logprobs": {"content": [LOGPROB] * 9}})
    ),
    "fields": Flood(lambda n: e.delta() | _fields(n)),
    "fields of a choice": Flood(lambda n: e.delta(choice=_fields(n))),
    "fields of a delta": Flood(lambda n: e.delta(**{key: [1] for key in _fields(n)})),
    "large events": Flood(lambda n: e.delta(x=LARGE), needs_a_mib=True),
    "the largest events": Flood(lambda n: e.delta(x=LARGEST), needs_a_mib=True),
    "faults": Flood(lambda n: e.delta(role="x", content=[n], choice={"index": "0"}), is_kept=False),
}

_COMPLETIONS = {
    "text": Flood(lambda n: e.legacy(WORD)),
    "wide text": Flood(lambda n: e.legacy(WIDE)),
    "choices": Flood(lambda n: e.legacy("a", n)),
    "logprobs": Flood(lambda n: e.legacy("a", logprobs={"top_logprobs": [{"a": -1.5}] * 20})),
    "fields": Flood(lambda n: e.legacy("a", **_fields(n))),
    "the largest events": Flood(
        lambda n: e.legacy("a", logprobs={"tokens": LARGEST}), needs_a_mib=True
    ),
    "faults": Flood(lambda n: e.legacy([n], "0"), is_kept=False),
}


def _tool(n, arguments):
    return [e.tool(n, id=f"t{n}"), e.add(n, partial_json=arguments), e.stop(n)]


_TEXT_BLOCK = [e.MESSAGE_START, e.start(0)]
_ANTHROPIC = {
    "text": Flood(lambda n: e.add(0, text=WORD), _TEXT_BLOCK),
    "wide text": Flood(lambda n: e.add(0, text=WIDE), _TEXT_BLOCK),
    "blocks": Flood(lambda n: [e.start(n), e.stop(n)]),
    "wide blocks": Flood(lambda n: [e.start(n), e.add(n, text=WIDE * 9), e.stop(n)]),
    "open blocks": Flood(e.start),
    "waiting stops": Flood(lambda n: [e.start(n), e.stop(n, x=DENSE)], _TEXT_BLOCK),
    "blocks with no start": Flood(lambda n: [e.add(n, thinking="t"), e.stop(n)]),
    "citations": Flood(lambda n: e.add(0, citation={"a": DENSE}), _TEXT_BLOCK),
    "calls": Flood(lambda n: _tool(n, "{}")),
    "calls with no id": Flood(lambda n: e.tool(0, id=None)),
    "arguments": Flood(
        lambda n: e.add(0, partial_json=DENSE_TEXT), _tool(0, '{"a":[')[:2], needs_a_mib=True
    ),
    "arguments with no start": Flood(lambda n: e.add(n % 3, partial_json=WORD)),
    "calls with dense arguments": Flood(
        lambda n: _tool(n, f'{{"a":[{DENSE_TEXT}1]}}'), needs_a_mib=True
    ),
    "fields": Flood(lambda n: e.message_delta() | _fields(n)),
    "fields of usage": Flood(lambda n: e.message_delta(output_tokens=1, **_fields(n))),
    "large events": Flood(lambda n: e.tool(n, id=str(n), input={"a": LARGE}), needs_a_mib=True),
    "the largest events": Flood(
        lambda n: e.tool(n, id=str(n), input={"a": LARGEST}), needs_a_mib=True
    ),
    "faults": Flood(lambda n: [e.stop(n), e.MESSAGE_START, {"type": f"t{n}"}], is_kept=False),
}


def _function(n, arguments):
    item = e.called(arguments, id=f"f{n}")
    return [e.added(n, item | {"arguments": ""}), e.done(n, item)]


def _within(kind, **fields):
    return e.within(kind, item_id="i1", content_index=0) | fields


_TEXT_PART = [e.CREATED, e.added(0, e.said()), e.PART]
_RESPONSES = {
    "text": Flood(lambda n: _within("output_text.delta", delta=WORD), _TEXT_PART),
    "wide text": Flood(lambda n: _within("output_text.delta", delta=WIDE), _TEXT_PART),
    "items": Flood(lambda n: [e.added(n, e.said(id=f"i{n}")), e.done(n, e.said("a", id=f"i{n}"))]),
    "open items": Flood(lambda n: e.added(n, e.said(id=f"i{n}"))),
    "items with no start": Flood(lambda n: e.says("a", n) | {"item_id": f"i{n}"}),
    "parts": Flood(lambda n: e.PART | {"content_index": n}, _TEXT_PART),
    "annotations": Flood(
        lambda n: _within("output_text.annotation.added", annotation={"a": DENSE}), _TEXT_PART
    ),
    "logprobs": Flood(
        lambda n: _within("output_text.delta", delta="a", logprobs=[LOGPROB] * 9), _TEXT_PART
    ),
    "calls": Flood(lambda n: _function(n, "{}")),
    "ids of one call": Flood(
        lambda n: e.added(0, e.called("", id="f0") | {"id": f"{n:500}"}), _function(0, "")[:1]
    ),
    "arguments": Flood(
        lambda n: e.argues(DENSE_TEXT), [_function(0, "")[0], e.argues('{"a":[')], needs_a_mib=True
    ),
    "arguments with no start": Flood(lambda n: e.argues(WORD, n % 3)),
    "calls with dense arguments": Flood(
        lambda n: _function(n, f'{{"a":[{DENSE_TEXT}1]}}'), needs_a_mib=True
    ),
    "fields": Flood(lambda n: e.lifecycle("in_progress", **_fields(n))),
    "large events": Flood(
        lambda n: e.added(n, {"type": "x", "id": str(n), "a": LARGE}), needs_a_mib=True
    ),
    "the largest events": Flood(
        lambda n: e.added(n, {"type": "x", "id": str(n), "a": LARGEST}), needs_a_mib=True
    ),
    "faults": Flood(lambda n: [e.CREATED, {"type": f"t{n}"}], is_kept=False),
}


def _piece(path):
    pieces = [{"jsonPath": path, "stringValue": "x" * 20, "willContinue": True}]
    return e.parts(e.function_call(partialArgs=pieces, willContinue=True))


_PARTIAL_CALL = [e.parts(e.function_call(name="f", willContinue=True))]
_GEMINI = {
    "text": Flood(lambda n: e.parts({"text": WORD})),
    "wide text": Flood(lambda n: e.parts({"text": WIDE})),
    "choices": Flood(lambda n: e.parts({"text": "a"}, index=n)),
    "parts": Flood(lambda n: e.parts(*[{}] * 50)),
    "thoughts and texts": Flood(
        lambda n: e.parts(*[{"text": "a"}, {"text": "b", "thought": True}] * 9)
    ),
    "calls": Flood(
        lambda n: e.parts(*(e.function_call(name="f", id=f"{n}.{i}") for i in range(9)))
    ),
    "calls with dense arguments": Flood(
        lambda n: e.parts(e.function_call(name="f", args={"a": DENSE})), needs_a_mib=True
    ),
    "citations": Flood(lambda n: e.parts(citationMetadata={"citations": [{}] * 50})),
    "logprobs": Flood(lambda n: e.parts(logprobsResult={"chosenCandidates": [LOGPROB] * 9})),
    "fields": Flood(lambda n: e.parts() | _fields(n)),
    "fields of a choice": Flood(lambda n: e.parts(**_fields(n))),
    "paths": Flood(lambda n: _piece(f"$.k{n}"), _PARTIAL_CALL),
    "deep paths": Flood(lambda n: _piece(f"$.k{n}" + ".a" * 90), _PARTIAL_CALL),
    "large events": Flood(
        lambda n: e.parts(e.function_call(name="f", args={"a": LARGE})), needs_a_mib=True
    ),
    "the largest events": Flood(
        lambda n: e.parts(e.function_call(name="f", args={"a": LARGEST})), needs_a_mib=True
    ),
    "faults": Flood(lambda n: e.parts(n, index="0"), is_kept=False),
}


def _tool_use(n, arguments):
    return [b.call(n), b.arguments(n, arguments), b.stop(n)]


_BEDROCK = {
    "text": Flood(lambda n: b.delta(0, text=WORD)),
    "wide text": Flood(lambda n: b.delta(0, text=WIDE)),
    "blocks": Flood(lambda n: [b.delta(n, text="a"), b.stop(n)]),
    "open blocks": Flood(lambda n: b.thought(n, text="a")),
    "citations": Flood(lambda n: b.delta(0, citation={"a": DENSE})),
    "results": Flood(lambda n: b.delta(0, toolResult=DENSE), [b.start(0, toolResult={})]),
    "calls": Flood(lambda n: _tool_use(n, "{}")),
    "arguments": Flood(
        lambda n: b.arguments(0, DENSE_TEXT), _tool_use(0, '{"a":[')[:2], needs_a_mib=True
    ),
    "calls with dense arguments": Flood(
        lambda n: _tool_use(n, f'{{"a":[{DENSE_TEXT}1]}}'), needs_a_mib=True
    ),
    "fields": Flood(lambda n: b.message_stop(**_fields(n)), is_kept=False),
    "the largest events": Flood(lambda n: b.delta(0, citation={"a": LARGEST}), needs_a_mib=True),
    "faults": Flood(lambda n: [b.START, b.stop(n)], is_kept=False),
}

FLOODS = {
    "chat": _CHAT,
    "responses": _RESPONSES,
    "anthropic": _ANTHROPIC,
    "gemini": _GEMINI,
    "completions": _COMPLETIONS,
    "bedrock": _BEDROCK,
    # It has Anthropic's state, so a few show that its framing adds nothing.
    "bedrock-invoke": {name: _ANTHROPIC[name] for name in ("text", "calls", "large events")},
}
TINY_TOKENS = {
    "chat": Flood(lambda n: e.delta(content="a"), [e.ROLE]),
    "responses": Flood(lambda n: _within("output_text.delta", delta="a"), _TEXT_PART),
    "anthropic": Flood(lambda n: e.add(0, text="a"), _TEXT_BLOCK),
    "gemini": Flood(lambda n: e.parts({"text": "a"})),
    "completions": Flood(lambda n: e.legacy("a")),
    "bedrock": Flood(lambda n: b.delta(0, text="a"), [b.START]),
    "bedrock-invoke": Flood(lambda n: e.add(0, text="a"), _TEXT_BLOCK),
}
