"""A choice's reasoning and signatures, as steps. Providers put them in any of six fields."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Final

from dialects._base.building import built
from dialects._base.steps import Block, Call, Close, Note, Open, Other, Piece, Step, signed
from dialects._json.values import Json, at, mapping, objects, string, without
from dialects.chat._merge import merge
from dialects.chat._thoughts import Thoughts
from dialects.chat._wire import PLAIN_THOUGHTS, THOUGHT_LISTS, thought_in, thought_key

_DETAILS = "reasoning_details"
SIGNATURE_KEYS: Final = ("extra_content", "provider_specific_fields", "thought_signature")


def gemini_signature(holder: Json) -> tuple[str, Json]:
    """The signature in a delta or a call, and the field that holds it.

    Google and Vertex each have a key of their own in `extra_content`. Gateways use the other two.
    """
    for key in SIGNATURE_KEYS:
        if value := holder.get(key):
            places = (value, *mapping(value).values())
            for found in (value, *(at(place, "thought_signature") for place in places)):
                if found and type(found) is str:
                    return found, {key: value}
    return "", {}


def signature_origin(field: Json) -> Json:
    """Where `gemini_signature` has found one, so that it can go back there."""
    is_vertex = at(field, "extra_content", "vertex") is not None
    return {"field": next(iter(field))} | ({"vendor": "vertex"} if is_vertex else {})


def calls_signature(block: Block, value: str, field: Json) -> Note:
    note = signed(block, value, field if isinstance(block, Call) else None)
    return replace(note, origin=signature_origin(field))


class ReasoningReader:
    def __init__(self, answer: Block, keeps_text: bool) -> None:
        self._answer = answer
        self.block = answer.child("reasoning")
        self._thoughts = Thoughts(keeps_text)
        self._signature = ""  # the last
        self._is_signed = False
        self._seals: list[Json] = []  # encrypted entries, whose id may be that of a later call
        self._restated: Json = {}  # fields whose text was not their delta's new reasoning

    def steps(self, delta: Json, keeps_natives: bool) -> Iterator[Step]:
        return self._native_steps(delta) if keeps_natives else self._neutral_steps(delta)

    def _neutral_steps(self, delta: Json) -> Iterator[Step]:
        if thought := self._thoughts.add(delta):
            if self._is_signed:  # the next one covers only what follows
                self.block, self._is_signed = self._answer.child("reasoning"), False
            if "reasoning" in delta and "reasoning_content" not in delta:
                self.block.origin = {"field": "reasoning"}
            yield Piece(self.block, thought.decode())
        signature, field = gemini_signature(delta)
        found = [(signature, False, signature_origin(field))] if signature else []
        for key in THOUGHT_LISTS:
            for entry in objects(delta[key]) if key in delta else ():
                signature, data = string(entry.get("signature")), string(entry.get("data"))
                origin = {name: entry[name] for name in ("id", "format") if string(entry.get(name))}
                origin["field"] = key
                found += (signature, False, origin), (data, True, origin)
        for value, is_encrypted, origin in found:
            if value and value != self._signature:
                self._signature, self._is_signed = value, True
                note = signed(self.block, value, None, is_encrypted=is_encrypted)
                yield replace(note, origin=origin)

    def _native_steps(self, delta: Json) -> Iterator[Step]:
        thought = self._thoughts.add(delta).decode()
        fields = {key: delta[key] for key in (*PLAIN_THOUGHTS, *THOUGHT_LISTS) if delta.get(key)}
        if _DETAILS in fields:
            yield from self._set_seals_aside(fields)
        mirrors = {key: value for key, value in fields.items() if _text_of(value) == thought != ""}
        if thought and not mirrors:  # it is made of several fields, or of the end of one
            mirrors = {key: value for key, value in fields.items() if _text_of(value)}
        if not self._restated.keys().isdisjoint(mirrors):
            yield self._take_restated()
        if thought:
            yield from self._pieces(thought, mirrors)
        for key, value in without(fields, *mirrors).items():
            if key in self._restated or _text_of(value):
                self._restate(key, value)
            elif value:
                yield self._note({key: value})
        if signed_field := gemini_signature(delta)[1]:
            yield self._note(signed_field)

    def ending(self, calls: Iterable[Call]) -> Iterator[Step]:
        if self._restated:
            yield self._take_restated()
        by_id = {call.id: call for call in calls}
        for seal in self._seals:
            call = by_id.get(seal["id"])
            yield signed(call, "", {_DETAILS: [seal]}) if call else self._note({_DETAILS: [seal]})
        yield Close(self.block)

    def kept(self) -> Iterator[Any]:
        yield from (self._seals, self._restated, self._thoughts.utf8)

    def _pieces(self, thought: str, fields: Json) -> Iterator[Step]:
        """The fields that can come in pieces do so, side by side. The others follow whole."""
        exact = {key: value for key, value in fields.items() if _text_of(value) == thought}
        plain: Json = {key: "" for key in exact if key in PLAIN_THOUGHTS}
        # The SDK raises on a second list with no indexes.
        lists = [key for key in exact if key in THOUGHT_LISTS and _is_indexed(exact[key])][:1]
        others = without(fields, *plain, *lists)
        if lists:
            for entry in objects(exact[lists[0]]):
                yield from self._entry(lists[0], entry, plain)
        elif plain:
            yield Piece(self.block, thought, plain)
        else:  # if it is edited, it goes in the first of the fields
            key, value = next(iter(fields.items()))
            blank = [_labels_of(entry) for entry in objects(value) if thought_in(entry)][:1]
            whole = self.block.child("reasoning", {key: blank or ""})
            yield from (Open(whole), Piece(whole, thought), self._note(others), Close(whole))
            return
        if others:
            yield self._note(others)

    def _take_restated(self) -> Step:
        fields, self._restated = built(self._restated), {}
        known = self._thoughts.utf8
        unseen = "".join(
            text for text in map(_text_of, fields.values()) if text.encode() not in known
        )
        loss = _loss_of(fields) or "dropped-reasoning" * bool(unseen)
        return Note(self.block, {"delta": fields}, loss, _texts_in(fields), unseen, is_late=True)

    def _entry(self, key: str, entry: Json, plain: Json) -> Iterator[Step]:
        if not (text := thought_in(entry)):
            yield self._note({key: [entry]})
            return
        yield Piece(self.block, text, plain | {key: [_labels_of(entry)]})
        if entry.get("signature"):
            fields = {name: entry[name] for name in ("type", "index", "signature")}
            yield self._note({key: [fields]})

    def _set_seals_aside(self, fields: Json) -> Iterator[Step]:
        entries = objects(fields[_DETAILS])
        others = [entry for entry in entries if not _is_seal(entry)]
        if others and self._seals:  # more reasoning follows, so they were no call's
            yield self._note({_DETAILS: self._seals})
            self._seals = []
        if len(others) < len(entries) and not _is_seal(entries[-1]):
            return  # and so it does here
        self._seals += filter(_is_seal, entries)
        fields[_DETAILS] = others

    def _restate(self, key: str, value: Any) -> None:
        if key in THOUGHT_LISTS and type(value) is list:
            self._thoughts.extend(self._restated.setdefault(key, []), value)
        else:
            merge(self._restated, {key: value})

    def _note(self, fields: Json) -> Step:
        if not (_loss_of(fields) or any(_texts_in(fields))):
            return Other({"delta": fields}, self.block)
        return Note(
            self.block, {"delta": fields}, _loss_of(fields), _texts_in(fields), is_late=True
        )


def _is_indexed(entries: Any) -> bool:
    return all("index" in entry for entry in objects(entries))


def _is_seal(entry: Json) -> bool:
    return bool(string(entry.get("id")) and entry.get("data"))


def _loss_of(fields: Json) -> str:
    entries = [entry for value in fields.values() for entry in objects(value)]
    is_signed = any(entry.get("signature") or entry.get("data") for entry in entries)
    return "dropped-signature" if is_signed or gemini_signature(fields)[0] else ""


def _labels_of(entry: Json) -> Json:
    blank = {thought_key(entry) or "": ""} | ({"signature": ""} if entry.get("signature") else {})
    return entry | blank


def _text_of(field: Any) -> str:
    return field if type(field) is str else "".join(map(thought_in, objects(field)))


def _texts_in(fields: Json) -> set[str]:
    entries = (entry for value in fields.values() for entry in objects(value))
    return {*map(string, fields.values()), *map(thought_in, entries)}
