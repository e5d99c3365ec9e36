"""Chat chunks, as steps."""

from collections.abc import Iterator
from typing import Any

from dialects._base.envelopes import Envelopes, news_in, repeats_in
from dialects._base.reader import Reader
from dialects._base.steps import (
    Block,
    Call,
    Close,
    Lost,
    Note,
    Open,
    Other,
    Piece,
    Start,
    Step,
)
from dialects._json.values import Json, at, mapping, string, without
from dialects._openai.reader import (
    ChoiceFields,
    finishes_in,
    losses_and_finish,
    own_fields,
    start_of,
)
from dialects.chat._calls import ChatCall
from dialects.chat._read_reasoning import (
    SIGNATURE_KEYS,
    ReasoningReader,
    calls_signature,
    gemini_signature,
)
from dialects.chat._state import ChatState
from dialects.chat._wire import CALL_KEYS, LABELS, PLAIN_THOUGHTS, THOUGHT_LISTS

_PLAIN = frozenset(("role", "content", "refusal"))
_ABOUT_THOUGHTS = frozenset((*PLAIN_THOUGHTS, *THOUGHT_LISTS, *SIGNATURE_KEYS))
_TOKENS = ("content", "refusal", *PLAIN_THOUGHTS)
_IN_STEPS = frozenset((*_PLAIN, *PLAIN_THOUGHTS, *THOUGHT_LISTS, "tool_calls", "function_call"))
_LOSSES = {
    "annotations": "dropped-citation",
    "audio": "dropped-media",
    "images": "dropped-media",
    "content_parts": "dropped-item",
    "executed_tools": "dropped-item",
}


class _Answer:
    """The blocks of one choice. Each kind of prose is one block, which is open throughout."""

    def __init__(self, choice: int, first: Json | None, keeps_text: bool) -> None:
        """`first` is the entry that opens the choice, with `keeps_natives`."""
        self.root = root = Block("answer", choice, None, first)
        self.text, self.refusal = root.child("text"), root.child("refusal")
        self.reasoning = ReasoningReader(root, keeps_text)
        self.calls: dict[ChatCall, Call] = {}
        if first:
            self.fields = ChoiceFields(root, own_fields(first))
            self.unknown = root.child("opaque")  # the delta's other fields, which clients add up
            self.labels: Json = first["delta"].copy()  # those that replace, as the client has them
            self.numbers: Json = {}  # such as `token_id`, of which the last stands
            self.late_fields: dict[Call, Json] = {}


class ChatReader(Reader[ChatState]):
    def __init__(self, state: ChatState, keeps_natives: bool) -> None:
        super().__init__(state, keeps_natives)
        self._envelopes = Envelopes("choices", "usage")
        self._answers: dict[int, _Answer] = {}  # by the index that clients get

    def read(self, event: Json) -> Iterator[Step]:
        keeps_natives, entries = self.keeps_natives, event["choices"]
        if keeps_natives:
            finishes = finishes_in(event, {"delta": {}})
            yield from self._envelopes.read(event, finishes, self.text_may_change)
        elif entries and not self._answers:
            if not event.get("model") and all(map(_is_only_role, entries)):
                return  # the next chunk may name the model
            yield start_of(event)
        if event.get("citations") or event.get("search_results"):
            yield Lost("dropped-citation")
        if event.get("moderation"):
            yield Lost("dropped-item", "a moderation verdict")
        for entry in entries:
            index, delta = entry["index"], entry["delta"]
            if (answer := self._answers.get(index)) is None:
                yield from self._open(index, entry)
                answer = self._answers[index]
                entry = entry if self.text_may_change else own_fields(entry)
            if keeps_natives:  # first, so that they do not wait behind text that editors hold
                if len(delta) != 1 or not delta.get("content"):
                    yield from _other_fields(answer, delta)
                yield from answer.fields.read(entry)
            if has_more := not _PLAIN.issuperset(delta):
                if not _ABOUT_THOUGHTS.isdisjoint(delta):
                    yield from answer.reasoning.steps(delta, keeps_natives)
            if text := delta.get("content"):
                yield Piece(answer.text, text)
            if text := delta.get("refusal"):
                yield Piece(answer.refusal, text)
            if has_more:
                if delta.get("tool_calls") or delta.get("function_call"):
                    yield from self._calls(answer, index, delta)
                if not _LOSSES.keys().isdisjoint(delta):
                    yield from (Lost(_LOSSES[key], key) for key in _LOSSES if delta.get(key))
            if entry.get("logprobs") or entry.get("finish_reason"):
                yield from losses_and_finish(entry, answer.root.choice)

    def ending(self) -> Iterator[Step]:
        for answer in self._answers.values():
            yield from (Close(call, answer.late_fields.get(call)) for call in answer.calls.values())
            yield from answer.reasoning.ending(answer.calls.values())
            if answer.numbers:
                yield Note(answer.root, {"delta": answer.numbers})
            yield from map(Close, (answer.root, answer.text, answer.refusal, answer.unknown))
        yield self._envelopes.end()

    def retrace(self) -> Iterator[Step]:
        yield Start(native=without(self.state.envelope.last_chunk([]), "choices"))
        yield from (Open(Block("answer", index)) for index in range(len(self.state.choices)))

    def kept(self) -> Iterator[Any]:
        yield self._envelopes.last_chunks
        for answer in self._answers.values() if self.keeps_natives else ():
            yield from (*answer.reasoning.kept(), answer.labels, *answer.late_fields.values())

    def _open(self, index: int, entry: Json) -> Iterator[Step]:
        if not self.keeps_natives:
            label = self.state.in_order[index].label
            answer = self._answers[index] = _Answer(label, None, self.state.content)
            yield Open(answer.root)
            return
        # The SDK takes a choice's own fields from its first entry alone.
        role = {key: value for key, value in entry["delta"].items() if key == "role" or not value}
        fields = own_fields(entry) if self.text_may_change else entry
        first = fields | {"finish_reason": None, "delta": role}
        answer = self._answers[index] = _Answer(index, first, keeps_text=True)
        blocks = answer.root, answer.reasoning.block, answer.text, answer.refusal, answer.unknown
        yield from map(Open, blocks)

    def _calls(self, answer: _Answer, index: int, delta: Json) -> Iterator[Step]:
        if calls := self.state.in_order[index].calls:
            for fragment in delta.get("tool_calls") or ():
                yield from self._fragment(answer, calls.all[fragment["index"]], fragment)
            if calls.legacy and (body := delta.get("function_call")):
                yield from self._fragment(answer, calls.legacy, {"index": -1, "function": body})

    def _fragment(self, answer: _Answer, known: ChatCall, fragment: Json) -> Iterator[Step]:
        body, call, root = fragment[known.kind], answer.calls.get(known), answer.root
        key, (signature, extra) = CALL_KEYS[known.kind], gemini_signature(fragment)
        if call is None and body.get("name"):
            call = answer.calls[known] = Call(
                choice=root.choice,
                parent=root,
                number=len(answer.calls),
                id=known.id or None,
                name=body["name"],
                form=known.kind,
            )
            if self.keeps_natives:  # the id may be a stand-in, which is only for this dialect
                call.id = fragment.get("id") or call.id
                call.native = without(fragment, *extra) | {known.kind: without(body, key, "name")}
            if signature:
                call.signatures.append(calls_signature(call, signature, extra))
            yield Open(call)
        elif signature:
            yield calls_signature(call or answer.reasoning.block, signature, extra)
        elif call and self.keeps_natives:
            news = without(fragment, "index", "type", *CALL_KEYS)
            if news := {name: value for name, value in news.items() if value}:
                answer.late_fields.setdefault(call, {}).update(news)
        if call and (text := body.get(key)):
            yield Piece(call, text)


def _other_fields(answer: _Answer, delta: Json) -> Iterator[Step]:
    labels = {}
    for key, value in delta.items():
        if key in SIGNATURE_KEYS and key in gemini_signature(delta)[1]:
            continue
        if not value or (key in LABELS and type(value) is str):
            labels[key] = value
        elif key in _IN_STEPS:
            continue
        elif key == "annotations":
            yield Note(answer.text, {"delta": {key: value}}, "dropped-citation")
        elif key == "audio":
            said = string(at(value, "transcript"))
            yield Note(answer.root, {"delta": {key: value}}, "dropped-media", says=said)
        elif type(value) not in (str, list, dict):
            answer.numbers[key] = value
        elif repeats_in(delta, [key], [delta.get(name) for name in _TOKENS]):
            yield Note(answer.root, {"delta": {key: value}}, repeats=[string(value)])
        else:
            yield Note(answer.unknown, {"delta": {key: value}})
    if news := news_in(labels, answer.labels):
        yield Other({"delta": news}, answer.root)


def _is_only_role(entry: Json) -> bool:
    said = (value for key, value in mapping(entry["delta"]).items() if key != "role")
    return not (entry.get("finish_reason") or any(said))
