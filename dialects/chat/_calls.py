"""A choice's tool calls, and which of them each fragment in `tool_calls` belongs to."""

from typing import Any

from dialects._json.arguments import Arguments
from dialects._json.values import Json, may_go_on, whole


class ChatCall:
    def __init__(self, position: int, kind: str) -> None:
        self.position = position
        self.kind = kind
        self.arguments = Arguments()
        self.fields: Json = {}
        """The rest of its fragments, merged."""
        self.owned: dict[Any, Any] = {}
        """For `merge`."""
        self.id = self.name = ""
        self.has_text = False
        self.header: Json | None = None
        """Its first fragment, while that is held in case the id or more of the name comes."""
        self.expected: Json | None = None
        """A fragment that differs from this one only in its text has nothing to check or keep."""
        self.is_named_again = False
        """Its name came again, with no id, after whole arguments. That may start another call."""
        self.is_relabelled = False
        """A fragment of it has come under a new id or index, so the next may too."""

    def awaits(self, text: str) -> bool:
        """Whether the text opens an object, and this call has had at most a placeholder."""
        return _opens(text) and (not self.has_text or self.arguments.is_braces())

    def cannot_take(self, text: str, *, may_be_resent: bool = True) -> bool:
        """Whether the text opens a second object after this call's."""
        arguments = self.arguments
        if not (_opens(text) and arguments.closed()):
            return False
        if text.strip() == "{}":
            return not may_be_resent
        is_resent = may_be_resent and arguments.new_part_of(text) is not None
        return not (arguments.is_braces() or is_resent)

    def goes_on_with(self, id: str, text: str) -> bool:
        """Whether a fragment with this call's name, but a new id or index, continues it."""
        if not _opens(text):
            return bool(text)
        if self.has_text:
            return self.arguments.unfinished() and (self.is_relabelled or self._nests(text))
        # Whole arguments under a new id are more likely a second call, the first having none.
        return bool(id) and (id == self.id or whole(text, limit=0) is None)

    def _nests(self, text: str) -> bool:
        """Whether the text is JSON where the arguments stopped, and does not start them again."""
        so_far, more = self.arguments.utf8, text.encode()
        return not more.startswith(so_far) and may_go_on(so_far + more, limit=0)


class Calls:
    def __init__(self, envelope: Json, choice: int) -> None:
        stream_id = envelope.get("id")
        self.id_seed = f"{stream_id} {choice}" if stream_id else ""
        """The seed for `stand_in_id`."""
        self.all: list[ChatCall] = []
        self.by_label: dict[int | str, ChatCall] = {}
        self.by_id: dict[str, ChatCall] = {}
        self.are_listed = False
        """The delta has several entries, as a whole message has. Then each new one is a call."""
        self.legacy: ChatCall | None = None
        """The one in `function_call`."""
        self.last: ChatCall | None = None
        """The one that the last fragment belonged to."""

    def with_legacy(self) -> list[ChatCall]:
        return [*self.all, self.legacy] if self.legacy else self.all

    def find(self, label: int | str | None, id: str, name: str, text: str) -> ChatCall | None:
        """The call that this fragment continues, or `None` if it opens one."""
        last = self.last
        labelled = last if label is None else self.by_label.get(label)
        call = labelled if labelled and labelled.id == id else self.by_id.get(id, labelled)
        if last and call is not last and not (id or name):
            # Some count fragments, not calls, or give a header and its text different indexes.
            if call is None and last.arguments.unfinished():
                return last
            if self.is_for_the_last(call, text):
                return last
        if call is None and last and not self.are_listed and name in ("", last.name):
            # Both its id and its index are new. But no call's arguments start without a brace.
            may_follow = text.strip() and (last.is_relabelled or not _opens(text))
            if may_follow and last.kind == "function" and last.arguments.unfinished():
                last.is_relabelled = True
                return last
        if not (call and name and call.name):
            return call
        if labelled is None or (id and call.id and id not in self.by_id):
            if name != call.name or not call.goes_on_with(id, text):
                return None
            call.is_relabelled = True
            return call
        if name != call.name:  # it may come in pieces
            is_open = not call.has_text or (call.arguments.unfinished() and not _opens(text))
            return call if call.id and is_open and label is not None else None
        return None if call.cannot_take(text, may_be_resent=bool(id)) else call

    def is_for_the_last(self, named: ChatCall | None, text: str) -> bool:
        """Whether only the last call can take this text, though the fragment names another."""
        last = self.last
        if last is None or last is named or not last.awaits(text):
            return False
        return named is None or named.cannot_take(text)


def _opens(text: str) -> bool:
    return text.lstrip().startswith("{")
