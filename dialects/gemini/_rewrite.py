"""Edited deltas, put back into Gemini's events."""

from collections.abc import Iterable, Iterator

from dialects._base.chunk_rewriter import ChunkRewriter, Echo, Sorted
from dialects._base.rewriter import Call, Heard, Prose
from dialects._deltas import Delta, Reasoning
from dialects._json.values import Json, at, mapping, objects, whole, without
from dialects.gemini._partial_args import PartialCall
from dialects.gemini._state import GeminiState
from dialects.gemini._wire import is_plain_text, neutral_reason

_ECHOES = {
    "citationMetadata": "dropped-citation",
    "groundingMetadata": "dropped-citation",
    "logprobsResult": "dropped-logprobs",
}
_MOST_CANDIDATES = 8  # that Gemini itself gives
_SIGNATURE = "thoughtSignature"
_EMPTY: Json = {"text": ""}  # the SDK's chats forget a turn in which any event has no parts


class GeminiRewriter(ChunkRewriter[GeminiState]):
    entries_key = "candidates"
    usage_key = "usageMetadata"

    def sort(self, entry: Json) -> Sorted | None:
        index, parts, is_last = entry.get("index", 0), _parts(entry), neutral_reason(entry)
        keys = [key for key in _ECHOES if entry.get(key)]
        if not (keys or is_last) and len(parts) < 2:
            return None
        place = {"index": index} if "index" in entry else {}
        place["content"] = entry.get("content")
        echoes = [Echo(_ECHOES[key], _with_parts(place) | {key: entry[key]}) for key in keys]
        others = without(entry, *keys)
        if not is_last:
            return Sorted([_with_parts(others, part) for part in parts] or [others], echoes, None)
        live = [_with_parts(place, part) for part in parts if part != _EMPTY]
        return Sorted(live, echoes, _with_parts(others) if live else others)

    def hear(self, heard: Heard[Json], deltas: list[Delta]) -> None:
        super().hear(heard, deltas)
        for part in objects(at(heard.event, "candidates", 0, "content", "parts")):
            if _is_call(part) and (origins := self.origins[heard.choice]):
                origins[-1].fields.setdefault("parts", []).append(part)
            elif heard.texts and not is_plain_text(part):
                heard.place = bytearray()  # its text gathers here, to go out with its signature

    def last_deltas(self) -> Iterable[Delta]:
        return self.reader.end()  # of a call that a token limit has cut

    # Text

    def pieces_are_alike(self, like: Heard[Json]) -> bool:
        return like.place is None

    def may_pass(self, entry: Json, choice: int) -> bool:
        is_signed_well = (choice, Reasoning) not in self.changed
        return not any(
            _is_call(part) or (part.get(_SIGNATURE) and not is_signed_well)
            for part in _parts(entry)
        )

    def prose_entry(self, delta: Prose, heard: Heard[Json] | None) -> Json | None:
        if heard and heard.place is not None and type(delta) in heard.texts:
            heard.place += delta.text.encode()
            return None
        thought = {"thought": True} if isinstance(delta, Reasoning) else {}
        return _entry(delta.choice, {"text": delta.text, **thought})

    def rest_entry(self, entry: Json, heard: Heard[Json]) -> Json:
        parts = []
        for part in _parts(entry):
            if _is_call(part):
                continue
            if part.get(_SIGNATURE) and (heard.choice, Reasoning) in self.changed:
                self.drop("dropped-signature")
                part = without(part, _SIGNATURE)
            if heard.place is not None:
                parts.append(part | {"text": heard.place.decode()})
            elif not is_plain_text(part):
                parts.append(part)
        return _with_parts(entry, *parts)

    def placed(self, entry: Json) -> list[Json]:
        """Clients go by position and not by index: the SDKs' `text` is the first entry's."""
        earlier = range(min(entry.get("index", 0), _MOST_CANDIDATES))
        return [*(_entry(index, _EMPTY) for index in earlier if index in self.choices), entry]

    def texts_in(self, entry: Json) -> list[str]:
        return [part["text"] for part in _parts(entry) if part.get("text")]

    def is_blank(self, entry: Json) -> bool:
        return _parts(entry) == [_EMPTY]

    # Calls

    def start_call(self, call: Call) -> Iterable[Json]:
        return ()  # it goes out whole

    def arguments(self, call: Call, text: str) -> Iterable[Json]:
        return ()

    def end_call(self, call: Call) -> Iterator[Json]:
        parts = call.fields.get("parts", [])
        if call.new_id or not call.is_as_it_came():
            args = {} if call.arguments.blank else whole(call.arguments.text())
            if type(args) is not dict:
                self.dropped.add("dropped-call", "its arguments are cut or invalid")
                return
            part = _joined(parts) if parts else {}
            fields = without(mapping(part.get("functionCall")), "willContinue")
            fields |= {"name": call.name, "args": args} | ({"id": call.id} if call.id else {})
            parts = [part | {"functionCall": fields}]
        # Gemini signs only the first of several calls, and wants the turn's first call signed.
        if call.index == 0 and not any(part.get(_SIGNATURE) for part in parts):
            first = self.origins[call.choice][:1]
            if signature := first and _joined(first[0].fields["parts"]).get(_SIGNATURE):
                parts = [parts[0] | {_SIGNATURE: signature}, *parts[1:]]
        yield self.chunk(_entry(call.choice, *parts))

    # The ending

    def finish_entry(self, entry: Json) -> Json:
        """Its message may quote a call."""
        return without(entry, "finishMessage") if self.has_changed(entry.get("index", 0)) else entry

    def stopped_entry(self, choice: int) -> Json:
        return _entry(choice, _EMPTY) | {"finishReason": "SAFETY"}

    def resume(self) -> None:
        reply = self.state.response()
        self.go_on_from(
            reply, (entry.get("index", 0) for entry in objects(reply.get("candidates")))
        )


def _parts(entry: Json) -> list[Json]:
    return objects(at(entry, "content", "parts"))


def _is_call(part: Json) -> bool:
    return part.get("functionCall") is not None


def _joined(parts: list[Json]) -> Json:
    call = PartialCall(parts[0])
    for part in parts[1:]:
        call.add(part)
    return call.part()


def _entry(choice: int, *parts: Json) -> Json:
    return {"content": {"role": "model", "parts": list(parts)}} | (
        {"index": choice} if choice else {}
    )


def _with_parts(entry: Json, *parts: Json) -> Json:
    return entry | {"content": mapping(entry.get("content")) | {"parts": list(parts) or [_EMPTY]}}
