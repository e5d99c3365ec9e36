"""What every dialect's mend shares. A mend is the only place that knows providers' mistakes.

It takes native events and emits well-formed ones, with a fault for each thing that it changed.
It never changes a well-formed stream, and never makes cut or wrong content look whole.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from dialects._base.arguments import Arguments
from dialects._base.faults import Faults
from dialects._base.json import Json, Path, dump
from dialects._fold import Fold
from dialects._result import Failure

FoldT = TypeVar("FoldT", bound=Fold)


@dataclass(slots=True)
class Token:
    """Where an event holds the one piece of text that it appends."""

    paths: list[Path]
    is_arguments: bool = False
    """Then mend judges each piece that has a `{`, and the fast path must leave those to it."""


class Mend(ABC, Generic[FoldT]):
    # Defaults stand on the class, because a stream of 14 events feels every assignment.
    finished = False
    """The model has finished."""
    ended = False
    """The terminal event has come."""
    doubtful = False
    has_output = False
    failure: Failure | None = None
    """Set where nothing more of the stream can be trusted."""
    waiting = False
    """Events are in `held`, until it is known whether a call's `{}` is a placeholder."""
    flush_halves: Callable[[], None] | None = None
    """Gives the fold the surrogate halves that wait between it and mend."""

    def __init__(self, fold: FoldT, faults: Faults, strict: bool) -> None:
        self.fold = fold
        self.faults = faults
        self.strict = strict
        self.emit: Callable[[Json], None] = fold.take
        self.held: list[Json] = []
        self._suspects: dict[Arguments, tuple[Json, str]] = {}

    @abstractmethod
    def take(self, event: Json) -> bool:
        """Mend an event, in place, and emit it. Return whether it appended some text."""

    @abstractmethod
    def end(self, *, done: bool) -> None:
        """The stream is over, by `[DONE]` or not, and nobody reported a failure."""

    @abstractmethod
    def token(self, event: Json) -> Token | None:
        """For the fast path: the token of an unmended event that does nothing but append it.

        Several such events in a row must come to the same as one with their tokens joined. The
        answer is cached, so of the values it may depend only on types and on which are empty.
        """

    @abstractmethod
    def may_vary(self, path: Path, *, verbatim: bool) -> bool:
        """For the fast path: whether only the last of a run's values at this path matters.

        With `verbatim` the events are sent on unread, so mend must not need to change them.
        """

    @abstractmethod
    def is_piece(self, event: Json, path: Path) -> bool:
        """Whether a string here, in a mended event, is continued by a later event."""

    @abstractmethod
    def closes(self, event: Json) -> bool:
        """Whether no piece may follow this mended event."""

    @property
    def holding(self) -> bool:
        return self.waiting

    def send(self, event: Json, *, wait: bool = False) -> None:
        """Emit in order. With `wait`, the event may queue behind an undecided `{}`."""
        if self.waiting:
            if wait and self._suspects:
                self.held.append(event)
                return
            self.release()
        self.emit(event)

    def release(self) -> None:
        held, self.held = self.held, []
        self._suspects.clear()
        self.waiting = False
        for event in held:
            self.emit(event)

    def text_at(self, holder: Json, key: str, where: str) -> str:
        """The string at a key. Anything else but null is lost content, and is blanked."""
        value = holder.get(key)
        if type(value) is str:
            return value
        if value is not None:
            self.wrong_type(where, value, "a string")
            holder[key] = ""
        return ""

    def objects_at(self, holder: Json, key: str, where: str) -> list[Json]:
        """The list of objects at a key, cleared of anything else."""
        value = holder.get(key)
        if type(value) is not list:
            if value is not None:
                self.wrong_type(where, value, "a list")
                holder[key] = []
            return []
        for entry in value:
            if type(entry) is not dict:
                for other in value:
                    if type(other) is not dict:
                        self.wrong_type(f"{where}[]", other, "an object")
                value[:] = [entry for entry in value if type(entry) is dict]
                break
        return value

    def wrong_type(self, where: str, value: Any, expected: str) -> None:
        """An empty value of the wrong type loses nothing; any other does."""
        if value in (None, "", [], {}):
            self.faults.add("missing-field", where)
        else:
            self.faults.lose("wrong-type", f"{where} is {type(value).__name__}, not {expected}")

    def arguments_at(self, holder: Json, key: str) -> str:
        """The argument text at a key, where some providers put the object itself."""
        if type(holder.get(key)) is dict:
            self.faults.add("arguments-type")
            holder[key] = dump(holder[key]).decode()
        return self.text_at(holder, key, key)

    def add_arguments(self, arguments: Arguments, holder: Json, key: str) -> bool:
        """Mend one fragment of a call's JSON. Return whether its event may wait."""
        fragment: str = holder[key]
        bare = fragment.strip()
        if bare == "{}" and arguments.blank:
            self._suspects[arguments] = holder, key
            self.waiting = True
        elif bare.startswith("{") and not arguments.blank:
            if bare == "{}" and arguments.closed():
                self.faults.add("repeated-arguments")
                fragment = ""
            elif suspect := self._suspects.pop(arguments, None):
                self.faults.add("placeholder-arguments")
                suspect[0][suspect[1]] = ""
                arguments.reset()
            elif (news := arguments.news_in(fragment)) is not None:
                self.faults.add("repeated-arguments")
                fragment, arguments.is_cumulative = news, True
            holder[key], bare = fragment, fragment.strip()
        elif bare and self.waiting:
            self._suspects.pop(arguments, None)
        arguments.add(fragment)
        # One call's text shows that another's `{}` was meant, unless the habit is known.
        return not bare or arguments in self._suspects or self._sends_placeholders()

    def _sends_placeholders(self) -> bool:
        return "placeholder-arguments" in self.faults.found

    def accept_doubtful_ending(self) -> bool:
        """Note the doubt, and say whether the stream counts as finished all the same."""
        self.faults.add("doubtful-ending")
        self.doubtful = True
        self.finished = not self.strict
        return self.finished
