"""Edited deltas, put back into upstream's chunks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from dialects._base.chunk_rewriter import ChunkRewriter, Echo, Sorted
from dialects._base.native_rewriter import EditAside
from dialects._base.reader import Reader
from dialects._base.rewriter import Call, Heard, Origin, Prose
from dialects._base.target import made_up_id
from dialects._deltas import Delta, Reasoning, Refusal, Text, ToolCallStart
from dialects._json.values import Json, mapping, objects, string, without
from dialects._openai.chunks import neutral_reason
from dialects.chat._state import ChatState
from dialects.chat._wire import (
    CALL_KEYS,
    LABELS,
    PLAIN_THOUGHTS,
    THOUGHT_LISTS,
    call_kind,
    thought_in,
    thought_key,
)

_ENTRY_ECHOES = {"logprobs": "dropped-logprobs", "token_ids": "dropped-logprobs"}
_DELTA_ECHOES = {"annotations": "dropped-citation", "audio": "dropped-media"}
_DETAILS = "reasoning_details"
_CALLS = ("tool_calls", "function_call")
_ABOUT_THOUGHTS = (*PLAIN_THOUGHTS, *THOUGHT_LISTS, "extra_content")
_NEEDS_SORTING = frozenset(("role", *_DELTA_ECHOES))


class ChatRewriter(ChunkRewriter[ChatState]):
    _thought_keys: Sequence[str] = ("reasoning_content",)
    """For reasoning that an editor has made: upstream's own, once it has shown them."""

    def __init__(self, reader: Reader[ChatState], edit_aside: EditAside | None) -> None:
        super().__init__(reader, edit_aside)
        self._transcripts: defaultdict[int, bytearray] = defaultdict(bytearray)  # by choice
        self._fragments: dict[tuple[int, int], Origin] = {}  # by choice, and the fragment's index
        # Encrypted entries that have an id, by choice. It may be that of a call yet to come.
        self._seals: dict[int, list[Json]] = {}

    def sort(self, entry: Json) -> Sorted | None:
        index, delta = entry["index"], entry["delta"]
        is_last = entry.get("finish_reason") or entry.get("error")
        has_echo = entry.get("logprobs") or entry.get("token_ids")
        details = delta.get(_DETAILS)
        has_seal = details and (index in self._seals or any(map(_is_seal, objects(details))))
        if not (is_last or has_echo or has_seal) and _NEEDS_SORTING.isdisjoint(delta):
            return None
        echoes = []
        for key, code in _ENTRY_ECHOES.items():
            if entry.get(key):
                echoes.append(Echo(code, _entry(index, {}) | {key: entry[key]}))
                entry = entry | {key: None}
        for key, code in _DELTA_ECHOES.items():
            if delta.get(key):
                echoes.append(Echo(code, _entry(index, {key: delta[key]})))
                self._transcripts[index] += string(mapping(delta[key]).get("transcript")).encode()
                delta = without(delta, key)
        live = []
        if delta.get("role") and not _is_blank(delta):  # the role must not wait behind held text
            live.append(_entry(index, {"role": delta["role"]}))
            delta = without(delta, "role")
        if has_seal:
            others = [each for each in objects(details) if not _is_seal(each)]
            if others and index in self._seals:  # more reasoning follows, so they were no call's
                live.append(_entry(index, {_DETAILS: self._seals.pop(index)}))
            if seals := list(filter(_is_seal, objects(details))):
                self._seals.setdefault(index, []).extend(seals)
                delta = delta | {_DETAILS: others}
        if not is_last:
            live.append(entry if delta is entry["delta"] else entry | {"delta": delta})
            return Sorted(live, echoes, None)
        if any(delta.values()):
            live.append(_entry(index, delta))
            delta = {}
        return Sorted(live, echoes, _without_token(entry) | {"delta": delta})

    def read(self, event: Json) -> list[Delta]:
        deltas = list(self.reader.read(event))
        for delta in deltas:
            delta.choice = self.choice_of(event)  # as the client counts them
        return deltas

    def hear(self, heard: Heard[Json], deltas: list[Delta]) -> None:
        """Keep each call's fields besides its name and text. Some only come in a later fragment."""
        super().hear(heard, deltas)
        delta = heard.event["choices"][0]["delta"] if heard.event.get("choices") else {}
        heard.place = []
        if thought := heard.texts.get(Reasoning):
            heard.place = list(_carriers(delta, thought))
            self._thought_keys = [
                k for k in heard.place if k in PLAIN_THOUGHTS
            ] or self._thought_keys
        if not (delta.get("tool_calls") or delta.get("function_call")):
            return
        origins = self.origins[heard.choice]
        new = (origins[each.index] for each in deltas if isinstance(each, ToolCallStart))
        legacy = [{"index": -1, "function": body} for body in objects([delta.get("function_call")])]
        for fragment in (*objects(delta.get("tool_calls")), *legacy):
            place, body = (
                (heard.choice, fragment["index"]),
                mapping(fragment.get(call_kind(fragment))),
            )
            if place not in self._fragments and body.get("name") and (origin := next(new, None)):
                self._fragments[place] = origin
                origin.fields = {"first": fragment, "late": {}}
            elif origin := self._fragments.get(place):
                news = without(fragment, "index", "type", *CALL_KEYS)
                origin.fields["late"] |= {key: value for key, value in news.items() if value}

    # Text

    def may_pass(self, entry: Json, choice: int) -> bool:
        delta = entry["delta"]
        if delta.get("tool_calls") or delta.get("function_call"):
            return False
        if (token := entry.get("text")) and token not in delta.values():
            return False
        return (choice, Reasoning) not in self.changed or not any(map(delta.get, _ABOUT_THOUGHTS))

    def prose_entry(self, delta: Prose, heard: Heard[Json] | None) -> Json:
        if not isinstance(delta, Reasoning):
            key = "refusal" if isinstance(delta, Refusal) else "content"
            return _entry(delta.choice, {key: delta.text})
        if not (heard and heard.place):
            return _entry(delta.choice, dict.fromkeys(self._thought_keys, delta.text))
        came, text = heard.event["choices"][0]["delta"], delta.text
        fields = {k: [_thought(came[k], text)] if k in THOUGHT_LISTS else text for k in heard.place}
        return _entry(delta.choice, fields)

    def rest_entry(self, entry: Json, heard: Heard[Json]) -> Json:
        came = entry["delta"]
        delta = {
            key: value
            for key, value in came.items()
            if not (value and key in ("content", "refusal", *_CALLS))
        }
        for key in heard.place:
            if key in THOUGHT_LISTS and (others := [*_without_thoughts(came[key])]):
                delta[key] = others
            else:
                del delta[key]
        if (heard.choice, Reasoning) in self.changed:
            if any(map(delta.get, (*THOUGHT_LISTS, "extra_content"))):
                self.drop("dropped-signature")
            delta = without(delta, *_ABOUT_THOUGHTS)
        is_edited = any((heard.choice, kind) in self.changed for kind in heard.texts)
        if is_edited or any(map(came.get, _CALLS)):
            delta.pop("token_id", None)
        # A field that we do not know may repeat the token.
        tokens = heard.texts.values()
        delta = {k: v for k, v in delta.items() if k in LABELS or not (is_edited and v in tokens)}
        return _without_token(entry) | {"delta": delta}

    def is_blank(self, entry: Json) -> bool:
        return _is_blank(entry["delta"])

    # Calls

    def start_call(self, call: Call) -> Iterator[Json]:
        first, kind = call.fields.get("first", {}), _kind_of(call)
        body = mapping(first.get(kind)) | {"name": call.name, CALL_KEYS[kind]: ""}
        id = call.new_id or first.get("id") or made_up_id("call_")
        yield self._call_chunk(call, {"type": kind} | first | {"id": id}, body)

    def arguments(self, call: Call, text: str) -> Iterator[Json]:
        yield self._call_chunk(call, {}, {CALL_KEYS[_kind_of(call)]: text})

    def end_call(self, call: Call) -> Iterator[Json]:
        if late := call.fields.get("late"):
            yield self._call_chunk(call, late, {CALL_KEYS[_kind_of(call)]: ""})

    def _call_chunk(self, call: Call, fields: Json, body: Json) -> Json:
        if _is_legacy(call):
            return self.chunk(_entry(call.choice, {"function_call": body}))
        legacy = self._fragments.get((call.choice, -1))
        index = call.index - bool(legacy and legacy.call and legacy.call.index < call.index)
        fragment = fields | {"index": index, _kind_of(call): body}
        return self.chunk(_entry(call.choice, {"tool_calls": [fragment]}))

    # The ending

    def ending(self) -> Iterator[Json]:
        for choice, utf8 in self._transcripts.items():
            if self.edit_aside and self.edit_aside(utf8.decode()) != utf8.decode():
                self.changed.add((choice, Text))  # the audio says it too
        for choice, seals in self._seals.items():
            if fitting := list(self._fitting(seals, choice)):
                yield self.chunk(_entry(choice, {_DETAILS: fitting}))
        yield from super().ending()

    def _fitting(self, seals: list[Json], choice: int) -> Iterator[Json]:
        """A seal with a call's id signs that call. Gemini wants the turn's first call signed."""
        origins, calls = {each.id: each for each in self.origins[choice]}, self.calls[choice]
        for seal in seals:
            if origin := origins.get(seal["id"]):
                if call := origin.call or (origin.index == 0 and calls and calls[0]):
                    yield seal | {"id": call.id}
            elif (choice, Reasoning) in self.changed:
                self.drop("dropped-signature")
            else:
                yield seal

    def finish_entry(self, entry: Json) -> Json:
        reason = self.new_reason(entry["index"], neutral_reason(entry.get("finish_reason")))
        return (
            without(entry, "native_finish_reason") | {"finish_reason": reason} if reason else entry
        )

    def stopped_ending(self, text: str) -> Iterator[Json]:
        if not self.choices:
            self.latest = self.state.envelope.last_chunk([])
            yield self.chunk(_entry(0, {"role": "assistant"}))
        yield from super().stopped_ending(text)

    def stopped_entry(self, choice: int) -> Json:
        return _entry(choice, {}) | {"finish_reason": "content_filter"}

    def resume(self) -> None:
        self.go_on_from(self.state.envelope.last_chunk([]), range(len(self.state.choices)))

    def kept(self) -> Iterator[Any]:
        yield from super().kept()
        yield from (*self._transcripts.values(), *self._seals.values())


def _entry(index: int, delta: Json) -> Json:
    return {"index": index, "delta": delta, "finish_reason": None}


def _is_blank(delta: Json) -> bool:
    return not any(value for key, value in delta.items() if key not in LABELS)


def _is_seal(entry: Json) -> bool:
    return bool(string(entry.get("id")) and entry.get("data"))


def _without_token(entry: Json) -> Json:
    """Together repeats each token as `text`."""
    return entry | {"text": ""} if entry.get("text") else entry


def _carriers(delta: Json, thought: str) -> Iterator[str]:
    """The keys that hold the reasoning which editors were given. Others repeat earlier text."""
    yield from (key for key in PLAIN_THOUGHTS if string(delta.get(key)).endswith(thought))
    for key in THOUGHT_LISTS:
        if key in delta and "".join(map(thought_in, objects(delta[key]))).endswith(thought):
            yield key


def _thought(entries: list[Any], text: str) -> Json:
    first = next(filter(thought_in, objects(entries)))
    signature = {"signature": ""} if first.get("signature") else {}
    return first | signature | {thought_key(first) or "": text}


def _without_thoughts(entries: list[Any]) -> Iterator[Json]:
    for entry in objects(entries):
        if not thought_in(entry):
            yield entry
        elif entry.get("signature"):
            yield entry | {thought_key(entry) or "": ""}


def _kind_of(call: Call) -> str:
    return "custom" if call.origin and call.origin.custom else "function"


def _is_legacy(call: Call) -> bool:
    return bool(mapping(call.fields.get("first")).get("index") == -1)
