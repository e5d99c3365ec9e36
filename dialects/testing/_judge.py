"""Compare what a client got through a proxy with what it would have got without one."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from unicodedata import normalize

import dialects
from dialects._base.faults import Faults
from dialects._framing.choose import frames_in
from dialects._framing.frame import Frame
from dialects._json.values import Json, at, leaves, mapping
from dialects._registry import parts_of
from dialects.testing._client import Delivery
from dialects.testing._editing import ERROR_MESSAGE

_SIGNATURE_KEYS = (
    *("signature", "thoughtSignature", "thought_signature", "encrypted_content", "redactedContent"),
    "data",  # of Anthropic's `redacted_thinking` block
)
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens")
_COUNTS_OF_SOME_DIALECTS = ("reasoning_tokens", "cache_write_tokens")
# Where the dialects that have a finish reason for calls give it.
_REASON_PATHS = (("choices", 0, "finish_reason"), ("stop_reason",), ("stopReason",))
# These dialects' SDKs raise on an error only if its frame is named as one.
_ERRORS_ARE_NAMED = ("anthropic", "bedrock", "bedrock-invoke")
_ITEM_DONE = "response.output_item.done"
_EXCERPT = 40


@dataclass(frozen=True)
class Loss:
    kind: str
    """Identifies the loss, so that shrinking can tell whether a smaller input still has it."""
    message: str


@dataclass
class _Reading:
    result: dialects.Result
    texts: dict[int, str]
    """The text deltas of each choice, joined."""
    has_terminal_event: bool
    body: bytes

    def frames(self) -> Iterator[Frame]:
        return frames_in(self.body, sys.maxsize, Faults())


def losses(
    chunks: list[bytes], dialect: str, delivery: Delivery, to: str, hold: int = 0
) -> list[Loss]:
    """The ways in which the client is worse off. Those that follow from another are left out."""
    if delivery.crash:
        return [Loss("crash", f"The client lost the rest of the stream: {delivery.crash}.")]
    if delivery.is_endless:
        return [Loss("endless", "The client was left waiting: its stream never ended.")]
    direct = _read(b"".join(chunks), dialect)
    if delivery.status != 200:
        return list(_of_refusal(direct.result, delivery, hold))
    proxied = _read(bytes(delivery.body), to)
    is_complete = direct.result.status == "complete"
    if is_complete and (proxied.result.error or delivery.is_broken_off):
        return [_failure(proxied, delivery)]

    found = list(_of_prose(direct, proxied, 0 if is_complete else hold))
    if delivery.is_held_back and not found:
        held = f"more than {hold} characters" if hold else "one"
        message = f"The client did not get tokens as they came: the proxy held {held} back"
        hint = (
            "" if hold else " If it must, as a guardrail does, say how much with hold= or --hold."
        )
        found.append(Loss("held", f"{message} until upstream sent more.{hint}"))
    if is_complete:
        found += _of_outcome(direct.result, proxied.result)
        if dialect == to:
            found += _of_signatures(direct, proxied)
    else:
        found += _of_bad_ending(direct.result, proxied, delivery)
    return found + list(_new_faults(direct.result, proxied.result))


def _read(body: bytes, dialect: str) -> _Reading:
    reader = dialects.DeltaReader(dialect)
    deltas, has_terminal_event = reader.feed(body), reader.ended
    result, pieces = reader.close(), defaultdict(list)
    for delta in (*deltas, *reader.remaining):
        if isinstance(delta, dialects.Text):
            pieces[delta.choice].append(delta.text)
    texts = {choice: "".join(texts) for choice, texts in pieces.items()}
    return _Reading(result, texts, has_terminal_event, body)


def _of_refusal(direct: dialects.Result, delivery: Delivery, hold: int) -> Iterator[Loss]:
    """An HTTP error is a fair way to pass on a failure that came before any token."""
    body = delivery.body.decode("utf-8", "replace")
    got = f"The client got HTTP status {delivery.status} ({quote(body, 160)})"
    if direct.status == "complete":
        yield Loss("failed", f"{got} in place of the answer.")
    elif len(direct.text) > hold:
        yield Loss("text", f"{got}, and lost the text that had come.")
    elif direct.status == "error" and ERROR_MESSAGE not in body:
        yield Loss("message", f"{got}, and lost upstream's error message.")


def _failure(proxied: _Reading, delivery: Delivery) -> Loss:
    error = proxied.result.error
    if delivery.is_broken_off or error is None:
        return Loss("failed", "The client lost a complete answer: its connection was broken off.")
    if not delivery.body:
        return Loss("failed", "The client lost a complete answer: it got an empty body.")
    if proxied.result.status == "truncated" and proxied.has_terminal_event:
        return Loss("failed", "The client lost a complete answer: a finish reason never came.")
    how = "was cut short" if proxied.result.status == "truncated" else "failed"
    cause = quote(error.message, 160)
    return Loss("failed", f"The client lost a complete answer: its stream {how} ({cause}).")


def _of_prose(direct: _Reading, proxied: _Reading, may_lack: int) -> Iterator[Loss]:
    """Each text may lack so many characters at its end."""
    sent, got = direct.result, proxied.result
    # A Responses client may read the deltas or the closing events, so both must be right.
    streamed = proxied.texts.get(0, "")
    pairs = [("text", sent.text, got.text if streamed == sent.text else streamed)]
    for choice in sorted((direct.texts.keys() | proxied.texts.keys()) - {0}):
        texts = direct.texts.get(choice, ""), proxied.texts.get(choice, "")
        pairs.append((f"text of choice {choice}", *texts))
    pairs.append(("refusal", sent.refusal, got.refusal))
    if got.dialect != "completions":
        pairs.append(("reasoning", sent.reasoning, got.reasoning))
    for what, before, after in pairs:
        if not (before.startswith(after) and len(before) - len(after) <= may_lack):
            yield Loss(what, _difference(what, before, after))


def _of_outcome(sent: dialects.Result, got: dialects.Result) -> Iterator[Loss]:
    yield from _of_calls(sent, got)
    if got.finish_reason != sent.finish_reason and bool(got.tool_calls) == bool(sent.tool_calls):
        reasons = f"{got.finish_reason!r} where upstream's was {sent.finish_reason!r}"
        yield Loss("finish", f"The client's finish reason is {reasons}.")
    elif got.finish_reason == "tool_calls":  # a `Result` says so even after a plain stop
        for reason in (at(got.response, *path) for path in _REASON_PATHS):
            if reason in ("stop", "end_turn"):
                harm = "so an agent would not run its calls"
                yield Loss("finish", f"The client's finish reason is {reason!r}, {harm}.")
    yield from _of_usage(sent, got)


def _of_calls(sent: dialects.Result, got: dialects.Result) -> Iterator[Loss]:
    names = [[call.name for call in result.tool_calls] for result in (sent, got)]
    if names[0] != names[1]:
        before, after = (quote(", ".join(each), 120) if each else "none" for each in names)
        yield Loss("calls", f"The client's calls are {after} where upstream's were {before}.")
        return
    for call, copy in zip(sent.tool_calls, got.tool_calls, strict=True):
        if copy.input != call.input:
            # Respelled alike, so that the difference shown is one of value and not of spacing.
            is_json = copy.input is not None
            texts = [_spelled(c.input) if is_json else c.arguments for c in (call, copy)]
            yield Loss("arguments", _difference(f"input for {call.name}", *texts))
            return
        # A translation may need ids of its target's form.
        if copy.id != call.id and sent.dialect == got.dialect:
            ids = f"{quote(copy.id or '')} where upstream's had {call.id!r}"
            yield Loss("call-id", f"The client's call has the id {ids}.")
            return


def _of_usage(sent: dialects.Result, got: dialects.Result) -> Iterator[Loss]:
    if sent.usage and not got.usage:
        yield Loss("usage", "The client lost the usage.")
    elif sent.usage and got.usage:
        before, after = (_counts(u, sent.dialect == got.dialect) for u in (sent.usage, got.usage))
        wrong = [
            f"{name} {after.get(name)} for {count}"
            for name, count in before.items()
            if count and after.get(name) != count
        ]
        if wrong:
            yield Loss("usage", f"The client's usage is not upstream's: {', '.join(wrong)}.")


def _counts(usage: dialects.Usage, in_own_dialect: bool) -> Json:
    names = _COUNTS + _COUNTS_OF_SOME_DIALECTS if in_own_dialect else _COUNTS
    totals = {key: n for key, n in usage.raw.items() if key.startswith("total") and type(n) is int}
    return {name: getattr(usage, name) for name in names} | (totals if in_own_dialect else {})


def _of_signatures(direct: _Reading, proxied: _Reading) -> Iterator[Loss]:
    kept = _signatures(proxied)
    if lost := [name for name, values in _signatures(direct).items() if values - kept[name]]:
        yield Loss("signature", f"The client lost {lost[0]}, which its next request must return.")


def _signatures(reading: _Reading) -> defaultdict[str, set[object]]:
    """The stream's signatures, by a description of where a client finds each."""
    sources: list[tuple[object, str]] = [(reading.result.response, "")]
    if reading.result.dialect == "responses":  # Codex reads its items from these events alone
        done = [f.event for f in reading.frames() if f.event.get("type") == _ITEM_DONE]
        sources.append((done, f" from `{_ITEM_DONE}`"))
    found = defaultdict(set)
    for source, where in sources:
        for path, value in leaves(source):
            if value and path[-1] in _SIGNATURE_KEYS:
                is_on_call = "functionCall" in mapping(at(source, *path[:-1]))
                found[f"`{path[-1]}`{' from its call' if is_on_call else where}"].add(value)
    return found


def _of_bad_ending(sent: dialects.Result, proxied: _Reading, delivery: Delivery) -> Iterator[Loss]:
    got = proxied.result
    if sent.status == "error":
        if got.status != "error" or got.error is None:
            looks = "complete" if got.status == "complete" else "cut"
            yield Loss("error", f"The client lost upstream's error: its stream looks {looks}.")
        elif ERROR_MESSAGE not in f"{got.error.message} {got.error.raw}":
            instead = quote(got.error.message, 120)
            yield Loss("message", f"The client lost upstream's error message, and got {instead}.")
        elif got.dialect in _ERRORS_ARE_NAMED and not delivery.is_broken_off:
            wire = parts_of(got.dialect).wire
            if not any(wire.is_noticed(frame.event, frame.name) for frame in proxied.frames()):
                why = "it is not framed as one, so the SDK does not raise"
                yield Loss("error", f"The client lost upstream's error: {why}.")
    elif got.status != "error" and not delivery.is_broken_off:
        cannot_tell = "The client cannot tell that the answer was cut: the proxy added"
        if got.status == "complete" or got.finish_reason:
            yield Loss("finished", f"{cannot_tell} a clean ending.")
        elif proxied.has_terminal_event:
            yield Loss("finished", f"{cannot_tell} the terminal event, and no error.")


def _new_faults(sent: dialects.Result, got: dialects.Result) -> Iterator[Loss]:
    old = {fault.code for fault in sent.faults}
    for fault in got.faults:
        if fault.code not in old:
            detail = f"{fault.code} ({quote(fault.message, 160)})"
            yield Loss(fault.code, f"The client's stream has a new fault: {detail}.")


def _spelled(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _difference(what: str, sent: str, got: str) -> str:
    if not got:
        return f"The client lost all of the {what}, {quote(sent)}."
    first = next(n for n, (a, b) in enumerate(zip_longest(sent, got)) if a != b)
    start = max(0, first - _EXCERPT // 2)
    before, after = (quote("..." * bool(start) + text[start:]) for text in (sent, got))
    if normalize("NFKC", sent) == normalize("NFKC", got):  # they would look alike
        before, after = (
            text.encode("ascii", "backslashreplace").decode() for text in (before, after)
        )
    return f"The client's {what} has {after} where upstream's had {before}."


def quote(text: str, limit: int = _EXCERPT) -> str:
    """The start of a proxy's text, on one line and with no control code."""
    return repr(text if len(text) <= limit + 3 else f"{text[:limit]}...")
