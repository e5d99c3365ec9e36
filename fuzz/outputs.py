"""What must hold of any stream's repair, replay and translations, in any dialect."""

import json
from dataclasses import replace

import dialects
from fuzz import binary, fast_path, grammar, reference
from fuzz.cases import INCURABLE
from fuzz.driving import Answer, answer_in, answers_in, assembled, codes_of, deltas_of, relayed

# Streams with no fault that another dialect cannot say without looking better than they are.
_UNTRANSLATABLE = (
    "came interleaved",  # deltas have one text, and cannot go back to an earlier block or item
    "took back an incomplete block",  # only Anthropic's clients can unsay what they were sent
    "output was malformed",  # the target has no such finish reason, and `stop` would hide it
    "cut before its arguments",  # the target's clients would run the call with `{}`
    "not a whole JSON object",  # the target's calls have an object, and not text
    "passes the limit",
)
_REASONINGS = ("reasoning", "reasoning_content", "reasoning_text")
_WITH_REFUSALS = ("chat", "responses")


def check_repair(dialect, chunks):
    """A repair is grammatical, says the same, and needs no second one. It hides no failure."""
    data = b"".join(chunks)
    with fast_path.eager():
        out = relayed(chunks, dialect, repair=True)
    with fast_path.off():
        slowly = relayed([data], dialect, repair=True)
    assert _events(dialect, out.sent) == _events(dialect, slowly.sent)
    result = out.result
    assert result == assembled(data, dialect)
    twice = relayed([out.sent], dialect, repair=True)
    again = twice.result
    if out.failure:
        assert again.status == "error"
        assert result.error or result.faults, "the repair of a sound stream failed"
        return
    assert result.status == again.status == "complete"
    if dialect == "responses" and _is_resumed(out.sent):
        assert (again.id, answer_in(again), twice.sent) == (result.id, answer_in(result), out.sent)
        return
    grammar.check(dialect, out.sent)
    stays = {"text-mismatch"} if _restates_a_summary(data, result) else set()
    assert codes_of(fault for fault in again.faults if not _stays_after_repair(fault)) <= stays
    assert twice.sent == out.sent
    came, sent = _in_any_order(_answers(data, result)), _in_any_order(_answers(out.sent, again))
    assert sent == came, "the repair says something else"
    if _choices(result) < 2:
        assert again.finish_reason == result.finish_reason or result.finish_reason is None
        _check_call_ids(result, again)
    if not result.faults:
        assert _up_to_the_end(dialect, out.sent) == _up_to_the_end(dialect, data)


def _is_resumed(data):
    """Its client has had the start, so the rest goes out as it came."""
    first = json.loads(reference.events(data)[0][1])
    return first["type"] != "response.created" and first["sequence_number"] > 1


def _stays_after_repair(fault):
    """A repair cannot put anything before an event that has gone out."""
    is_late = fault.code == "late-delta" or "a second `messageStop`" in fault.message
    return is_late or fault.code in INCURABLE


def _restates_a_summary(data, result):
    """OpenAI itself may close a reasoning summary with another text than it streamed.

    A summary is only shown, and never sent back, so the turn is flagged and goes on.
    """
    return "text-mismatch" in codes_of(result.faults) and b"summary_text" in data


def _up_to_the_end(dialect, data):
    """Clients stop reading at the terminal event. In a comment, they take any bytes for text."""
    if dialect in binary.BINARY:
        frames = binary.split(data)
    else:
        frames = reference.frames(data.decode("utf-8", "replace").encode())[0]
    ends = (n for n, frame in enumerate(frames, 1) if dialects.get(dialect).is_terminal(frame))
    return b"".join(frames[: next(ends, None)]).rstrip()


def _check_call_ids(result, again):
    """A call keeps its id, unless it has an earlier call's, or had none when it went out.

    Any id serves to pair a call with its result, so a stand-in that is out can stay.
    """
    has_stand_ins = codes_of(result.faults) & {"missing-call-id", "repeated-call-id"}
    for came, sent in zip(result.tool_calls, again.tool_calls, strict=True):
        assert sent.id == came.id or came.id is None or has_stand_ins


def check_replay(result):
    """A complete response's replay is grammatical, has no fault, and says the same."""
    if result.status != "complete":
        return
    try:
        stream = dialects.replay(result.response, result.dialect)
    except ValueError:
        # A response shows that it is whole only by its finish reason. A stream has other signs.
        assert result.finish_reason is None or result.faults
        return
    grammar.check(result.dialect, stream)
    again = assembled(stream, result.dialect)
    assert again.status == "complete"
    assert codes_of(again.faults) <= INCURABLE
    said = answer_in(result)
    if result.dialect == "chat" and _has_two_reasonings(result.response):
        said.reasoning = again.reasoning  # a message has each whole, and not how they alternated
    assert answer_in(again) == said


def _has_two_reasonings(completion):
    message = completion["choices"][0]["message"]
    texts = {json.dumps(value) for key, value in message.items() if key in _REASONINGS and value}
    return len(texts) > 1


def check_translation(dialect, chunks, target):
    """A translation is strictly grammatical and says the same, in order, or else it fails.

    All that it leaves out is listed in `dropped`.
    """
    data = b"".join(chunks)
    with fast_path.eager():
        out = relayed(chunks, dialect, to=target)
        deltas = deltas_of(chunks, dialect)
    with fast_path.off():
        assert deltas == deltas_of([data], dialect)
    result, again = out.result, assembled(out.sent, target)
    assert result == assembled(data, dialect)
    if out.failure:
        assert again.status == "error"
        has_reason = any(reason in out.failure.message for reason in _UNTRANSLATABLE)
        assert result.error or result.faults or has_reason, out.failure
        return
    assert result.status == again.status == "complete"
    grammar.check(target, out.sent, ours=True)
    sources = _answers(data, result)
    if result.response.get("incomplete_content"):
        # Other dialects leave a block that a limit has cut in the answer, and so must we.
        sources = list(answers_in(deltas).values())
    # Invalid arguments are passed on as they are, and may then look like a provider's habit.
    if not all(reference.is_object(text) for answer in sources for _, text in answer.calls):
        if any(fault.code != "invalid-arguments" for fault in again.faults):
            assert all(fault.code.endswith("-arguments") for fault in again.faults)
            return
    else:
        assert not again.faults
    if target not in _WITH_REFUSALS and any(answer.refusal for answer in sources):
        as_text = [dialects.Text(d.text, choice=d.choice) if _refuses(d) else d for d in deltas]
        sources = list(answers_in(as_text).values())
    got = _answers(out.sent, again)
    for answer in (*sources, *got):
        if _restates_a_summary(data, result):
            answer.reasoning = ""
        if "unstreamed-item" in codes_of(result.faults):
            answer.calls.sort()  # one that only the terminal event has can only go out last
    _check_choices(sources, [answer for answer in got if answer != Answer()], out.dropped)
    if _choices(result) < 2 and result.finish_reason in ("length", "content_filter"):
        assert again.finish_reason == result.finish_reason


def _refuses(delta):
    return type(delta) is dialects.Refusal


def _check_choices(sources, got, dropped):
    """Each choice that the client gets is one of upstream's, and none is lost unlisted."""
    sources = list(sources)
    for answer in got:
        matches = [source for source in sources if _is_carried(source, answer, dropped)]
        assert matches, f"{answer} is none of {sources}"
        sources.remove(matches[0])
    if "dropped-choice" not in dropped:
        assert all(_is_carried(source, Answer(), dropped) for source in sources), sources


def _is_carried(source, got, dropped):
    if "dropped-reasoning" in dropped:
        source = replace(source, reasoning="")
    for came, sent in ((source.text, got.text), (source.reasoning, got.reasoning)):
        lacks_last_blanks = came.startswith(sent) and came[len(sent) :].isspace()
        if came != sent and not (lacks_last_blanks and "dropped-white-space" in dropped):
            return False
    if "dropped-call" in dropped:
        rest = iter(source.calls)
        return source.refusal == got.refusal and all(call in rest for call in got.calls)
    return (source.refusal, source.calls) == (got.refusal, got.calls)


def _answers(data, result):
    """Those of the choices that said anything. The `Result` has only the first choice's."""
    first = answer_in(result)
    if _choices(result) < 2:
        return [first] if first != Answer() else []
    answers = list(answers_in(deltas_of([data], result.dialect)).values())
    assert first in answers or first == Answer(), "the deltas and the result disagree"
    return answers


def _in_any_order(answers):
    """Clients count choices in the order of their coming, and a `Result` by upstream's index."""
    return sorted(map(repr, answers))


def _choices(result):
    key = {"chat": "choices", "completions": "choices", "gemini": "candidates"}.get(result.dialect)
    return len(result.response.get(key) or ()) if key else 1


def _events(dialect, data):
    """Where a gap between frames falls depends on the cuts, so SSE is compared by its events."""
    return data if dialect in binary.BINARY else reference.events(data)
