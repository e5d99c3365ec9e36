"""What must hold of any stream that goes through editors, or that is stopped."""

from copy import copy
from dataclasses import replace

import dialects
import sse
from dialects import Reasoning, Text, ToolCallArguments, ToolCallStart
from dialects._base.faults import Faults
from dialects._framing.choose import frames_in
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._json.values import leaves
from dialects.edit import Editor, Redact, ReviewCalls, Stop, ThinkTags
from dialects.responses._actions import actions_in
from fuzz import binary, fast_path, grammar, reference
from fuzz.cases import INCURABLE
from fuzz.driving import Answer, answer_in, answers_in, assembled, codes_of, deltas_of, relayed

STOP_TEXT = "[stopped]"
_TOOLS = ("function", "custom")


class Recorder(Editor):
    def __init__(self):
        self.deltas = []

    def feed(self, delta):
        self.deltas.append(copy(delta))
        return [delta]


class HoldAll(Editor):
    def __init__(self):
        self.held = []

    def feed(self, delta):
        self.held.append(delta)
        return []

    def close(self):
        return self.held


class Shout(Editor):
    """Changes its deltas in place, and adds one at each end."""

    _has_begun = False

    def feed(self, delta):
        if not self._has_begun:
            self._has_begun = True
            yield Text("Listen: ", choice=delta.choice)
        if isinstance(delta, (Text, Reasoning)):
            delta.text = delta.text.upper()
        yield delta

    def close(self):
        return [Text(" That is all.")] if self._has_begun else []


class CallInstead(Editor):
    """Puts a call of its own in the place of the second piece of text."""

    _count = 0

    def feed(self, delta):
        if isinstance(delta, (ToolCallStart, ToolCallArguments)):
            return [replace(delta, index=delta.index + 1)]
        self._count += 1
        if self._count != 2:
            return [delta]
        start = ToolCallStart(0, None, "made_up", choice=delta.choice)
        return [start, ToolCallArguments(0, '{"a":1}', choice=delta.choice)]


class StopAt(Editor):
    def __init__(self, count):
        self._left = count

    def feed(self, delta):
        self._left -= 1
        if self._left < 0:
            raise Stop(STOP_TEXT)
        return [delta]

    def close(self):
        raise Stop(STOP_TEXT)


def _renamed(call):
    """An action's name is its type, and to change that is the editor's bug, which raises."""
    return replace(call, name="renamed" if call.kind in _TOOLS else call.name, input={"b": [2]})


EDITORS = {
    "nothing": lambda: [Editor()],
    "no-match": lambda: [Redact(r"\w+ \w+ZQ")],
    "hold": lambda: [HoldAll()],
    "redact": lambda: [Redact(r"[ae]\w|\d+", "#")],
    "erase": lambda: [Redact(r"[a-m ]+", "")],
    "think": lambda: [ThinkTags(opened=True)],
    "remove": lambda: [ReviewCalls(lambda call: call if len(call.arguments) % 2 else None)],
    "rename": lambda: [ReviewCalls(_renamed)],
    "shout": lambda: [Shout()],
    "call": lambda: [ReviewCalls(lambda call: call), CallInstead()],
    "stop": lambda: [Redact("a."), ReviewCalls(lambda call: call), StopAt(2)],
}


def check_editing(dialect, chunks, name, target=None):
    """The editors get upstream's answer, and the client gets theirs, in a grammatical stream.

    Where the same relay would fail without editors, it fails with them.
    """
    data, client = b"".join(chunks), target or dialect
    first, last = Recorder(), Recorder()
    with fast_path.eager():
        out = relayed(chunks, dialect, to=client, edit=[first, *EDITORS[name](), last])
    with fast_path.off():
        plain = relayed([data], dialect, to=client)
        slowly = relayed([data], dialect, to=client, edit=EDITORS[name]())
    got, is_stopped = assembled(out.sent, client), name == "stop"
    assert (out.failure is None) == (got.status == "complete") == (slowly.failure is None)
    if not is_stopped:
        # A failure of the relay's own becomes the error of an unfinished result.
        assert out.result == plain.result or (out.result.error and out.result.error == out.failure)
        assert (
            out.failure or not plain.failure or client != dialect
        )  # editors may remove the obstacle
    if out.failure:
        assert got.status == "error"
        assert plain.failure or out.result.faults, out.failure
        return
    if plain.failure or not _has_sound_calls(first.deltas):
        return
    unedited = assembled(plain.sent, client)
    grammar.check(client, out.sent)
    assert codes_of(got.faults) <= codes_of(unedited.faults) | INCURABLE, got.faults
    assert _answers(out.sent, client) == _answers(slowly.sent, client)
    if "text-mismatch" in codes_of(out.result.faults) or out.dropped & _CHANGE_THE_ANSWER:
        return
    offered, offered_actions = _actions_apart(first.deltas)
    wanted, wanted_actions = _actions_apart(last.deltas)
    if not is_stopped:
        assert _sorted(offered) == _answers(data, dialect)
        if client == dialect:
            assert offered_actions == _actions_of(out.result)
            assert _actions_of(got) == wanted_actions
    if is_stopped:
        assert got.finish_reason == "content_filter" and got.text.endswith(STOP_TEXT)
    elif not any(answer.refusal for answer in wanted.values()) or client == dialect:
        assert _answers(out.sent, client) == _sorted(wanted)
    if name == "nothing" and client == dialect:
        assert answer_in(got) == answer_in(unedited)


_CHANGE_THE_ANSWER = {"dropped-reasoning", "dropped-call", "dropped-choice", "dropped-white-space"}


def check_stop(dialect, chunks, **options):
    """Wherever a relay is stopped, the client has what it had, the text, and a clean ending."""
    client = options.get("to", dialect)
    relay = dialects.Relay(dialect, **options)
    early = b"".join(map(relay.feed, chunks))
    has_failed = relay.ended and relay.snapshot().error
    relay.stop(STOP_TEXT)
    assert relay.ended
    result = relay.close()
    sent = early + relay.release()
    got = assembled(sent, client)
    if relay.failure:
        assert got.status == "error"
        assert has_failed or result.faults or client != dialect
    elif not result.faults:
        assert (got.status, got.finish_reason) == ("complete", "content_filter")
        assert got.text.startswith(assembled(early, client).text) and got.text.endswith(STOP_TEXT)
        if "edit" in options or not _has_a_finish(early):  # which cannot be taken back
            grammar.check(client, sent)
            assert codes_of(got.faults) <= INCURABLE, got.faults


def _has_a_finish(data):
    keys = ("finish_reason", "finishReason", "stop_reason", "stopReason")
    return any(path[-1] in keys and value for path, value in leaves(events_in(data)))


def check_no_leak(dialect, chunks, phrase, target=None):
    """Nowhere in the bytes, and not in what a client could join from any one field either."""
    client = target or dialect
    sent = relayed(chunks, dialect, to=client, edit=[Redact(regex_of(phrase))]).sent
    assert phrase.encode() not in sent, phrase
    joined = {}
    for event in events_in(sent):
        for path, value in leaves(event):
            if type(value) is str and "top_logprobs" not in path:
                field = tuple(step for step in path if type(step) is str)
                joined.setdefault(field, []).append(value)
    assert not [field for field, values in joined.items() if phrase in "".join(values)]


def regex_of(phrase):
    return "".join(f"\\U{ord(character):08x}" for character in phrase)


def events_in(data):
    return [frame.event for frame in frames_in(data, MAX_RESPONSE_SIZE, Faults()) if frame.event]


def frames_of(dialect, data):
    return binary.split(data) if dialect in binary.BINARY else list(map(bytes, sse.split(data)))


def _has_sound_calls(deltas):
    """Invalid arguments are passed on as they are, and may then look like a provider's habit."""
    answers = answers_in(deltas).values()
    return all(reference.is_object(text) for answer in answers for _, text in answer.calls)


def _actions_apart(deltas):
    """The answers, and the types of the actions: editors get those as calls, and readers do not."""
    actions, rest = {}, []
    for delta in deltas:
        if isinstance(delta, ToolCallStart) and delta.kind not in _TOOLS:
            actions[delta.index] = delta.kind
        elif not (isinstance(delta, ToolCallArguments) and delta.index in actions):
            rest.append(delta)
    return answers_in(_counted_from_0(rest)), sorted(actions.values())


def _actions_of(result):
    output = result.response["output"] if result.dialect == "responses" else []
    return sorted(item["type"] for item in actions_in(output))


def _counted_from_0(deltas):
    """An editor's indexes are only labels."""
    indexes = {}
    for delta in deltas:
        if isinstance(delta, (ToolCallStart, ToolCallArguments)):
            known = indexes.setdefault(delta.choice, {})
            delta = replace(delta, index=known.setdefault(delta.index, len(known)))
        yield delta


def _answers(data, dialect):
    return _sorted(answers_in(deltas_of([data], dialect)))


def _sorted(answers):
    return sorted(repr(answer) for answer in answers.values() if answer != Answer())
