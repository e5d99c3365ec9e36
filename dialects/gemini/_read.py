"""Gemini's events, as steps."""

from collections.abc import Iterator
from typing import Any

from dialects._base.envelopes import Envelopes, news_in, repeats_in
from dialects._base.reader import Reader
from dialects._base.state import State
from dialects._base.steps import (
    Block,
    Call,
    Close,
    Finish,
    Lost,
    Note,
    Open,
    Other,
    Piece,
    Start,
    Step,
    signed,
)
from dialects._json.values import Json, at, mapping, objects, string, without
from dialects.gemini._partial_args import PartialCall, arguments_of
from dialects.gemini._wire import EMPTY_PART, SIGNATURE, is_blocked, is_plain_text, neutral_reason

_LOSSES = {
    "inlineData": "dropped-media",
    "fileData": "dropped-media",
    "citationMetadata": "dropped-citation",
    "groundingMetadata": "dropped-citation",
    "urlContextMetadata": "dropped-citation",
    "logprobsResult": "dropped-logprobs",
}
_CARRIED = ("text", "thought", SIGNATURE, "functionCall")
# A candidate's fields that point into its text, or may quote a call.
_NOTES = ("citationMetadata", "groundingMetadata", "logprobsResult", "finishMessage")


class _Answer:
    """The blocks of one candidate. Its text and its reasoning are open throughout."""

    def __init__(self, choice: int, shell: Json | None) -> None:
        self.root = root = Block("answer", choice, native=shell)
        self.text, self.reasoning = root.child("text"), root.child("reasoning")
        self.call_count = 0
        self.is_finished = False
        # The state may be several events ahead, so a call in pieces is added up here too.
        self.open_call: tuple[Call, PartialCall] | None = None
        self.known: Json = dict(shell or {})  # its fields, as the client has them


class GeminiReader(Reader[State]):
    def __init__(self, state: State, keeps_natives: bool) -> None:
        super().__init__(state, keeps_natives)
        self._has_started = self._is_blocked = False
        self._envelopes = Envelopes("candidates", "usageMetadata")
        self._answers: dict[int, _Answer] = {}

    def read(self, event: Json) -> Iterator[Step]:
        entries = event.get("candidates") or ()
        if self.keeps_natives:
            finishes = [_finish_of(entry) for entry in entries if neutral_reason(entry)]
            yield from self._envelopes.read(event, finishes, self.text_may_change)
        elif not self._has_started:
            self._has_started = True
            yield Start(string(event.get("responseId")), string(event.get("modelVersion")))
        self._is_blocked |= is_blocked(event)
        for entry in entries:
            choice = entry.get("index", 0)
            if (answer := self._answers.get(choice)) is None:
                shell = _shell_of(entry) if self.keeps_natives else None
                answer = self._answers[choice] = _Answer(choice, shell)
                yield from map(Open, (answer.root, answer.reasoning, answer.text))
            for part in at(entry, "content", "parts") or ():
                yield from self._part(answer, part)
            for key in entry:
                if key in _LOSSES and entry[key]:
                    yield Lost(_LOSSES[key], key)
            if self.keeps_natives:
                yield from _other_fields(answer, entry)
            if reason := neutral_reason(entry):
                answer.is_finished = True
                yield Finish(choice, reason)

    def last_pieces(self) -> Iterator[Step]:
        for answer in self._answers.values():
            if answer.open_call:
                call, partial = answer.open_call
                yield Piece(call, arguments_of(partial.part()["functionCall"]))
        if self._is_blocked:  # which finishes each candidate that has no reason of its own
            unfinished = [choice for choice, each in self._answers.items() if not each.is_finished]
            for choice in unfinished if self._answers else [0]:
                yield Finish(choice, "content_filter")

    def ending(self) -> Iterator[Step]:
        for answer in self._answers.values():
            if answer.open_call:
                call, partial = answer.open_call
                yield Close(call, _without_arguments(partial.part()))
            yield from map(Close, (answer.reasoning, answer.text, answer.root))
        yield self._envelopes.end()

    def retrace(self) -> Iterator[Step]:
        reply = self.state.response()
        yield Start(native=without(reply, "candidates"))
        for entry in objects(reply.get("candidates")):
            yield Open(Block("answer", entry.get("index", 0), native=_shell_of(entry)))

    def kept(self) -> Iterator[Any]:
        yield self._envelopes.last_chunks

    def _part(self, answer: _Answer, part: Json) -> Iterator[Step]:
        text, is_call = part.get("text"), part.get("functionCall") is not None
        block = answer.reasoning if part.get("thought") else answer.text
        if is_plain_text(part) or is_call:
            if text:
                yield Piece(
                    block, text, {"thought": False} if part.get("thought") is False else None
                )
            if not is_call:
                return
        signature = "" if is_call else string(part.get(SIGNATURE))
        notes: list[Step] = (
            [signed(answer.reasoning, signature, {SIGNATURE: signature})] if signature else []
        )
        fields = without(part, SIGNATURE) if signature else part
        if is_call:
            yield from self._call(answer, without(part, "text") if text else part)
        elif text:  # it goes out in one piece, with its other fields
            whole = block.child(block.kind, fields | EMPTY_PART)
            yield from (Open(whole), Piece(whole, text))
            yield from notes
            yield Close(whole)
        else:
            yield from notes
            yield Other({"content": {"parts": [fields]}}, answer.root)
        for key in part:
            if key not in _CARRIED and part[key]:
                yield Lost(_LOSSES.get(key, "dropped-item"), f"{key!a:.40}")

    def _call(self, answer: _Answer, part: Json) -> Iterator[Step]:
        fields, signature = part["functionCall"], string(part.get(SIGNATURE))
        if answer.open_call and not answer.open_call[1].is_continued_by(fields):
            yield from _end_call(answer)
        if answer.open_call:
            call, partial = answer.open_call
            partial.add(part)
            if signature:
                yield signed(call, signature, {SIGNATURE: signature})
        elif not fields.get("name"):
            return  # the stream fails for it, and clients would trip before they heard why
        else:
            id, name, root = string(fields.get("id")) or None, string(fields["name"]), answer.root
            call = Call(choice=root.choice, parent=root, number=answer.call_count, id=id, name=name)
            call.native = {}  # it is whole only at its close
            answer.open_call, answer.call_count = (call, PartialCall(part)), call.number + 1
            if signature:
                call.signatures.append(signed(call, signature, {SIGNATURE: signature}))
            yield Open(call)
            if not (fields.get("willContinue") or fields.get("partialArgs")):
                yield from _end_call(answer, part)
        # Values may come in any order, so the JSON text is known only at the call's end.
        if answer.open_call and not fields.get("willContinue"):
            yield from _end_call(answer)


def _end_call(answer: _Answer, whole: Json | None = None) -> Iterator[Step]:
    assert answer.open_call
    (call, partial), answer.open_call = answer.open_call, None
    part = whole or partial.part()
    yield Piece(call, arguments_of(part["functionCall"]))
    yield Close(call, _without_arguments(part))


def _without_arguments(part: Json) -> Json:
    call = part["functionCall"]
    blank = call | {"args": {}} if call.get("args") else call
    return without(part, SIGNATURE) | {"functionCall": blank}


def _shell_of(entry: Json) -> Json:
    """What every entry of this candidate has around its parts."""
    shell: Json = {"index": entry["index"]} if "index" in entry else {}
    return {"content": without(mapping(entry.get("content")), "parts")} | shell


def _note_keys(entry: Json) -> list[str]:
    others = entry.keys() - {"content", "finishReason", *_NOTES}
    repeats = repeats_in(entry, others, at(entry, "content", "parts"))
    return [key for key in entry if key in repeats or (key in _NOTES and entry[key])]


def _finish_of(entry: Json) -> Json:
    fields = without(entry, *_note_keys(entry))
    if not at(entry, "content", "parts"):
        return fields
    return fields | {"content": entry["content"] | {"parts": [EMPTY_PART]}}


def _other_fields(answer: _Answer, entry: Json) -> Iterator[Step]:
    notes = _note_keys(entry)
    for key in notes:
        block = answer.text if _LOSSES.get(key) == "dropped-citation" else answer.root
        tokens = objects(at(entry, key, "chosenCandidates"))
        says = "".join(string(token.get("token")) for token in tokens)
        yield Note(block, {key: entry[key]}, _LOSSES.get(key, ""), says=says)
    if not neutral_reason(entry):
        if news := news_in(without(entry, *notes) | _shell_of(entry), answer.known):
            yield Other(news, answer.root)
