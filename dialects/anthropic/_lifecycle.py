"""Mend the events that start and end the message."""

from abc import abstractmethod

from dialects._base.failure import reported
from dialects._base.json import Json, count, mapping, string
from dialects._fold import Filler
from dialects._mend import Mend
from dialects._result import Failure
from dialects.anthropic._fold import AnthropicFold
from dialects.anthropic._wire import STOP_FIELDS, message_start


class Lifecycle(Mend[AnthropicFold]):
    id: str | None = None
    """The message's, or "" where the start is ours."""
    stop_is_last = False
    """No block has begun since the stop reason."""

    _first_usage: Json
    _late_usage: Json | None = None  # a dropped start's, until a `message_delta` can carry it
    _output_tokens = 0
    _stop: Json | None = None

    @abstractmethod
    def adopt(self, content: list[Json]) -> None:
        """Mend, in place, the whole blocks that the message starts with."""

    @abstractmethod
    def close_all(self) -> None: ...

    def ensure_started(self) -> None:
        if self.id is None:
            self.faults.add("missing-start")
            self.id, self._first_usage = "", {}
            self.send(message_start("", "", _no_usage()))

    def message_start(self, event: Json) -> None:
        message = event.get("message")
        if type(message) is not dict:
            self.wrong_type("message", message, "an object")
            message = event["message"] = message_start("", "", {})["message"]
        if self.id is not None:
            self._second_start(message)
            return
        self.id = string(message.get("id"))
        usage = self._first_usage = mapping(message.get("usage"))
        if not usage:
            self.faults.add("missing-field", "usage")
            message["usage"] = _no_usage()
        self._output_tokens = count(usage.get("output_tokens")) or 0
        if message.get("content") is None:
            self.faults.add("missing-field", "content")
            message["content"] = []
        if content := self.objects_at(message, "content", "content"):
            self.adopt(content)
        self.send(event)

    def _second_start(self, message: Json) -> None:
        id = string(message.get("id"))
        if id and self.id and id != self.id:
            self.faults.add("second-message")
            self._fail(Failure(self.faults.found["second-message"].message, "malformed"))
            return
        self.faults.add("repeated-start", "message_start")
        if id and not self.id:
            self.id = id
            self.fold.late = {"id": id, "model": string(message.get("model"))}
        late = self._late_usage = self._late_usage or {}
        for key, value in mapping(message.get("usage")).items():
            if key != "output_tokens" and (value or not (key in self._first_usage or key in late)):
                late[key] = value
                self.fold.count({key: value})  # for a stream that is cut before the next report

    def message_delta(self, event: Json) -> None:
        self.ensure_started()
        delta = event.get("delta")
        if type(delta) is not dict:
            self.wrong_type("delta", delta, "an object")
            delta = event["delta"] = {}
        event["usage"] = self._usage(mapping(event.get("usage")), delta)
        reason = self.text_at(delta, "stop_reason", "stop_reason")
        if (reason == "error" or "error" in delta) and (failure := reported(event)):
            self.fold.count(event["usage"])
            self._fail(failure)
            return
        if reason:
            self.close_all()
            self._stop = {key: delta[key] for key in STOP_FIELDS if key in delta}
            self.stop_is_last = True
        elif self._stop:
            self.faults.add("erased-field", "stop_reason")
            delta.update(self._stop)
        self.send(event)

    def _usage(self, usage: Json, delta: Json) -> Json:
        """A `message_delta`'s usage, with the counts that came where clients do not look."""
        if self._late_usage:
            usage, self._late_usage = _filled(usage, self._late_usage), None
        output_tokens = count(usage.get("output_tokens"))
        if output_tokens is None:
            self.faults.add("missing-field", "usage")
            usage = _filled(usage, mapping(delta.pop("usage", None)))
            output_tokens = count(usage.get("output_tokens"))
        if output_tokens is None:
            usage["output_tokens"] = Filler(self._output_tokens)
        else:
            self._output_tokens = output_tokens
        return usage

    def _fail(self, failure: Failure) -> None:
        self.failure = failure
        self.ended = True


def _no_usage() -> Json:
    return {"input_tokens": Filler(0), "output_tokens": Filler(0)}


def _filled(usage: Json, other: Json) -> Json:
    return usage | {key: value for key, value in other.items() if usage.get(key) is None}
