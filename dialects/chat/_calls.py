"""Decide which call each fragment in `tool_calls` belongs to. Part of chat's mend."""

from typing import Any

from dialects._base.arguments import Arguments
from dialects._base.json import Json, string
from dialects._mend import Mend
from dialects.chat._wire import CALL_KEYS, call_kind

# Providers allow 64 to 128 characters. Joining the pieces of an endless name would be quadratic.
_LONGEST_NAME = 4096


class Call:
    has_text = False
    is_named_again = False
    """Its header came again after its end, with no id: perhaps that of another call."""

    def __init__(self, position: int, kind: str) -> None:
        self.position = position
        self.kind = kind
        self.id = self.name = ""
        self.arguments = Arguments()

    def awaits(self, text: str) -> bool:
        """Whether the text opens an object, and this call has had at most a placeholder."""
        return text.lstrip().startswith("{") and (not self.has_text or self.arguments.is_braces())

    def cannot_take(self, text: str, *, may_be_resent: bool = True) -> bool:
        """Whether the text opens a second object after this call's."""
        arguments = self.arguments
        if not (text.lstrip().startswith("{") and arguments.closed()):
            return False
        if text.strip() == "{}":
            return not may_be_resent
        return not (
            arguments.is_braces() or (may_be_resent and arguments.news_in(text) is not None)
        )


class Calls:
    """One choice's calls."""

    def __init__(self) -> None:
        self.all: list[Call] = []
        self.may_wait = True
        """Nothing in the last delta needs to go out at once."""
        self._by_label: dict[int | str, Call] = {}
        self._by_id: dict[str, Call] = {}
        self._last: Call | None = None

    def mend(self, mend: Mend[Any], entries: list[Json]) -> bool:
        """Mend the fragments in place, and return whether any had argument text."""
        self.may_wait, has_text = True, False
        kept = []
        for entry in entries:
            kind = call_kind(entry)
            if type(entry.get(kind)) is not dict:
                if entry.get(kind) is not None:
                    mend.wrong_type(f"tool_calls[].{kind}", entry[kind], "an object")
                entry.pop(kind, None)
            body, key = entry.get(kind, {}), CALL_KEYS[kind]
            text, name = mend.arguments_at(body, key), mend.text_at(body, "name", "a call's name")
            if type(entry.get("id")) is int:
                mend.faults.add("missing-field", "a call's id is a number")
                entry["id"] = str(entry["id"])
            id = mend.text_at(entry, "id", "a call's id")
            label = entry.get("index") if type(entry.get("index")) in (int, str) else None
            call = self._find(label, id, name, text)
            if call and name and name == call.name and not (id or text) and call.arguments.closed():
                call.is_named_again = True
            elif call and call.is_named_again and call.cannot_take(text):
                body["name"], name, call = call.name, call.name, None
            elif id and call and self._is_for_the_last(call, text):
                mend.faults.lose("bad-index", "a call's id and its arguments disagree")
            if call is None and not (id or name or text):
                mend.faults.add("missing-field", "a call is empty")
                continue
            if call is None:
                call = self._open(mend, entry, kind)
            elif kind != call.kind and (text or name):
                mend.faults.lose("wrong-type", "a call is both a function and custom")
                continue
            elif entry.get("type", call.kind) != call.kind:
                mend.faults.add("missing-field", "a call's type")
                del entry["type"]
            if call.kind == "custom" and entry.get("function") is not None:
                mend.faults.add("missing-field", "a custom call has a function")
                del entry["function"]
            self._remember(call, label, id)
            self._mend_labels(mend, call, entry, body)
            if text and call.kind == "function":
                if call.id or call.name:
                    self.may_wait &= mend.add_arguments(call.arguments, body, key)
                else:  # its text is all that shows that there is a call
                    call.arguments.add(text)
            if text:
                has_text = call.has_text = True
            kept.append(entry)
        entries[:] = kept
        return has_text

    def _find(self, label: int | str | None, id: str, name: str, text: str) -> Call | None:
        """The call that this fragment continues, or `None` if it opens one."""
        last = self._last
        labelled = last if label is None else self._by_label.get(label)
        call = labelled if labelled and labelled.id == id else self._by_id.get(id, labelled)
        if last and call is not last and not (id or name):
            # Some count fragments, not calls, or give a header and its text different indexes.
            if call is None and last.arguments.unfinished():
                return last
            if self._is_for_the_last(call, text):
                return last
        if not (call and name and call.name):
            return call
        is_new_id = id and call.id and id not in self._by_id
        if labelled is None or is_new_id:
            return call if name == call.name and text and text.lstrip()[:1] != "{" else None
        if name != call.name:  # it may come in pieces
            return call if call.id and not call.has_text and label is not None else None
        return None if call.cannot_take(text, may_be_resent=bool(id)) else call

    def _is_for_the_last(self, named: Call | None, text: str) -> bool:
        last = self._last
        if last is None or last is named or not last.awaits(text):
            return False
        return named is None or named.cannot_take(text)

    def _open(self, mend: Mend[Any], entry: Json, kind: str) -> Call:
        call = Call(len(self.all), kind)
        self.all.append(call)
        if entry.get("type") != kind or kind not in entry:
            mend.faults.add("missing-field", "a call's type")
            entry["type"] = kind
            entry.setdefault(kind, {})
        return call

    def _remember(self, call: Call, label: int | str | None, id: str) -> None:
        self._last = call
        if label is not None:
            self._by_label[label] = call
        if id:
            self._by_id[id] = call

    def _mend_labels(self, mend: Mend[Any], call: Call, entry: Json, body: Json) -> None:
        if type(entry.get("index")) is not int or entry["index"] != call.position:
            mend.faults.add("bad-index", "tool_calls")
            entry["index"] = call.position
        if (id := entry.get("id")) and call.id:
            mend.faults.add("repeated-field" if id == call.id else "id-changed", "a call's id")
            del entry["id"]
        elif id:
            call.id = id
        if name := string(body.get("name")):
            if call.name and name.startswith(call.name):
                mend.faults.add("repeated-field", "a call's name")
                name = body["name"] = name.removeprefix(call.name)
                if not name:
                    del body["name"]
            if name and len(call.name) > _LONGEST_NAME:
                mend.faults.lose("nameless-call", "its name does not end")
                del body["name"]
            else:
                call.name += name
