"""What every dialect's state shares. A state is the response under construction.

`apply` checks an event and adds it to the response in the same pass. Where a check fails it calls
one of the dialect's mends, a plain function that records a fault. Every state keeps these rules:

1. No JSON makes it raise, a well-formed event is never changed, and cut or wrong content never
   comes to look whole.
2. It appends to `clean` the events that a strict client should get: the event itself, any that a
   mend inserts, and none that a mend drops.
3. Code that changes an event calls `mended`. Otherwise a repair sends upstream's own bytes.
4. An event in `clean` may be read later, so the state copies any part of it that will grow.

Sometimes a later event can still change one that is in `clean`. Then `is_holding` is true, and
outputs send nothing. There are two reasons:

- A call's arguments are `{}` so far, which some servers send before the real ones.
  `add_arguments` puts such a call in `placeholders`, and takes it out if real ones come. The
  dialect takes it out when the call ends, and empties the set when text would be delayed.
- The dialect has called `hold(subject)`, and not yet `release(subject)`. The subject is whatever
  it knows too little about, such as a call whose name has not come.

`stop_holding` ends both, when the stream is over.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from dialects._base.faults import Faults
from dialects._json.arguments import Arguments
from dialects._json.values import Json
from dialects._result import Failure, FinishReason, ToolCall, Usage

# `clean` when there is no output: whatever is appended to it is discarded.
_NOWHERE: deque[Json] = deque(maxlen=0)


@dataclass(slots=True)
class Summary:
    """The part of a `Result` that is alike in every dialect."""

    id: str = ""
    model: str = ""
    finish_reason: FinishReason | None = None
    usage: Usage | None = None
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)


class State(ABC):
    # Past 30 attributes that are not slots, Python reads each of them more slowly.
    __slots__ = (
        *("changed", "clean", "content", "doubtful", "ended", "failure", "faults", "finished"),
        *("has_output", "implied_finish", "is_cut", "is_large", "limit", "parsed_by_mends"),
        "is_repaired",
        *("placeholders", "retraction", "sequence", "strict", "_holds"),
    )

    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        """Without `content`, keep only what the status, faults, finish reason and usage need."""
        self.faults = faults
        self.strict = strict
        self.content = content
        self.limit = limit
        """`max_response_size`, which also bounds what parsing a call's arguments may take."""
        self.clean: deque[Json] = _NOWHERE
        self.placeholders: set[Arguments] = set()
        self._holds: set[object] = set()

        # Defaults on the class would make each read of these four times as slow.
        self.finished = False
        """The model has finished."""
        self.ended = False
        """The terminal event has come, or a failure."""
        self.doubtful = False
        """The stream has only part of its ending: see `accept_doubtful_ending`."""
        self.implied_finish: Json | None = None
        """Where only usage has shown that the model finished: the event that upstream left out."""
        self.is_cut = False
        """The body ended inside a frame, so the ending is truncated and not merely doubtful."""
        self.has_output = False
        """A real token has come, not just a role or a ping."""
        self.failure: Failure | None = None
        """Set where nothing more of the stream can be trusted."""
        self.retraction = ""
        """Why events already sent are now known to be wrong. Outputs fail, but not the `Result`."""
        self.changed = False
        """A mend has changed an event since an output last took `clean`."""
        self.is_large = False
        """The response has grown enough for the engine to check it against `limit`."""
        self.parsed_by_mends = 0
        """The memory taken by arguments that a mend has parsed from text into objects."""
        self.is_repaired = False
        """`clean` goes to the client as it is, and not through a writer that orders it anew."""
        self.sequence = -1
        """The last event's number, in a dialect that numbers them."""

    @abstractmethod
    def apply(self, event: Json) -> bool:
        """Check, mend and add one event. Return whether it appended some text."""

    @abstractmethod
    def end(self, *, done: bool) -> None:
        """The input is over, by `[DONE]` or not, with no terminal event and no failure."""

    @abstractmethod
    def response(self) -> Json:
        """The response so far. It may share parts with the state, but changes nothing."""

    @abstractmethod
    def summary(self, response: Json) -> Summary: ...

    @abstractmethod
    def kept(self) -> Iterable[Any]:
        """All that it holds and that can grow, for `budget.weigh`."""

    def unparsed(self) -> Iterable[bytes | bytearray]:
        """The JSON texts, such as calls' arguments, that `response` and `summary` will parse."""
        return ()

    def failed_response(self, *, with_content: bool) -> Json:
        """The response so far, in a dialect whose failure event carries it."""
        return {}

    @property
    def is_holding(self) -> bool:
        """Whether `clean` must not be sent yet, because a later event may still change it."""
        return bool(self.placeholders or self._holds)

    def hold(self, subject: object) -> None:
        self._holds.add(subject)

    def holds_for(self, subject: object) -> bool:
        return subject in self._holds

    def release(self, subject: object) -> None:
        self._holds.discard(subject)

    def stop_holding(self) -> None:
        """The stream is over, so nothing can change `clean` any more."""
        self.placeholders.clear()
        self._holds.clear()

    def mended(self, code: str, detail: str = "") -> None:
        """Record a fault for which the event was changed."""
        self.changed = True
        self.faults.add(code, detail)

    def lost(self, code: str, detail: str = "") -> None:
        """Record a fault that cost the event some content. The stream cannot be complete."""
        self.changed = True
        self.faults.lose(code, detail)

    def fail(self, failure: Failure | None) -> None:
        self.failure = failure
        self.ended = True

    def fail_as_blended(self) -> None:
        """Another answer starts inside this one, as when a gateway retries in mid-stream."""
        self.faults.add("second-message")
        self.fail(Failure(self.faults.found["second-message"].message, "malformed"))

    def accept_doubtful_ending(self, detail: str = "") -> bool:
        """Record that part of the ending is missing. Return whether it still counts as finished."""
        if not self.is_cut:
            self.faults.add("doubtful-ending", detail)
            self.doubtful = True
        self.finished = not (self.strict or self.is_cut)
        return self.finished

    def check_arguments(self, arguments: Arguments) -> None:
        """For a function call that the model has finished, and that no limit or filter has cut."""
        if not arguments.blank and type(arguments.value(self.limit)) is not dict:
            self.faults.add("invalid-arguments")
