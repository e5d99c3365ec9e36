"""Gemini's events, checked and added up to the reply that they stand for.

Every event has the reply's own shape. Parts are appended, and so are the lists of citations,
grounding and logprobs. Of any other field the last value that says something counts.
"""

from collections.abc import Iterator
from typing import Any

from dialects._base.building import cuts_short, finish_reason, tool_call
from dialects._base.faults import Faults
from dialects._base.json import Json, Path, at, count, objects, string, total
from dialects._base.mends import objects_at, text_at, wrong_type
from dialects._base.retries import Retries
from dialects._base.state import State, Summary, Token
from dialects._result import Usage
from dialects.gemini import _mends
from dialects.gemini._candidate import GROWING, Candidate
from dialects.gemini._partial_args import PartialCall, arguments_of, is_partial
from dialects.gemini._wire import (
    has_counts,
    is_blocked,
    is_output,
    is_plain_text,
    is_reply,
    neutral_reason,
)

_FIRST_WINS = frozenset(("responseId", "modelVersion", "createTime"))
_APART = frozenset(("candidates", "usageMetadata"))  # `apply` has rules of its own for these
_USUAL_FIELDS = frozenset(("content", "index", "finishReason"))  # of a candidate
_TEXT = Token(("text",))


class GeminiState(State):
    usually_varying = (
        ("usageMetadata", "candidatesTokenCount"),
        ("usageMetadata", "totalTokenCount"),
    )

    id_has_repeated = False
    """Two events have had the `responseId` under which output began."""
    retries: Retries | None = None
    """There is one once the `responseId` has changed."""
    _blocked = False
    _unfinished = 0  # candidates
    _has_counts = _usage_is_final = False

    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        super().__init__(faults, strict, content, limit)
        self.envelope: Json = {}
        """The reply's fields. Its `candidates` only keeps their place in the order."""
        self.call_ids: set[str] = set()
        self._candidates: dict[int, Candidate] = {}

    def apply(self, event: Json) -> bool:
        if "candidates" not in event and not is_reply(event):
            if not (inner := _mends.wrapped_or_stray(self, event)):
                return False
            event = inner
        envelope = self.envelope
        if not envelope:
            envelope.update(event)
            if "candidates" in event:
                envelope["candidates"] = []
        elif not self.retries and envelope == event | {
            "candidates": [],
            "usageMetadata": envelope.get("usageMetadata"),
        }:
            self.id_has_repeated = True  # as in nearly every event, nothing else is new
        elif not self._add_later_fields(event):
            return False
        if "promptFeedback" in event and not self._blocked:
            _mends.block_reason_as_number(self, event)
            self._blocked = is_blocked(event)

        appended = False
        for entry in objects_at(self, event, "candidates", "candidates"):
            appended |= self._add_candidate(entry)
        self.finished = self._blocked or (not self._unfinished and bool(self._candidates))

        usage = event.get("usageMetadata")
        if has_counts(usage):
            envelope["usageMetadata"] = usage
            self._has_counts, self._usage_is_final = True, self.finished
        elif usage is not None and self._usage_is_final:
            _mends.usage_without_counts(self, event)
        elif usage and not self._has_counts:
            envelope["usageMetadata"] = usage
        if event:
            self.clean.append(event)
        return appended

    def _add_later_fields(self, event: Json) -> bool:
        """Return False if the event is another answer's."""
        envelope = self.envelope
        if (first_id := envelope.get("responseId")) and type(first_id) is str:
            if event.get("responseId") == first_id and not self.retries:
                self.id_has_repeated = True
            elif _mends.changed_id(self, event):
                self.fail_as_blended()
                return False
        for key, value in event.items():
            if key not in envelope:
                envelope[key] = [] if key == "candidates" else value
            elif key in _FIRST_WINS:
                envelope[key] = envelope[key] or value
            elif key not in _APART and value and not (self._blocked and key == "promptFeedback"):
                envelope[key] = value
        return True

    def _add_candidate(self, entry: Json) -> bool:
        index = entry.get("index", 0)
        if type(index) is not int:
            index = _mends.index_as_text(self, entry)
        candidate = self._candidates.get(index)
        if candidate is None:
            candidate = self._candidates[index] = Candidate()
            self._unfinished += 1

        appended = False
        content = entry.get("content")
        if type(content) is dict:
            for part in objects_at(self, content, "parts", "parts"):
                text = part.get("text")
                # Nearly every part is just some text, and then this saves a call and its checks.
                if text and type(text) is str and len(part) == 1 and not candidate.bare_call:
                    appended = self.has_output = True
                    if self.content:
                        candidate.add_text(part)
                else:
                    appended |= self._add_part(candidate, part)
            if None in content.values():
                content = {key: value for key, value in content.items() if value is not None}
            candidate.content |= content
            if "parts" in content:
                candidate.content["parts"] = None  # keeps their place
        elif content is not None:
            wrong_type(self, "content", entry.pop("content"), "an object")

        finishes = "finishReason" in entry and self._finish(candidate, entry)
        if appended and candidate.reason and not finishes:
            self.faults.add("late-delta")

        if _USUAL_FIELDS.issuperset(entry) and (finishes or "finishReason" not in entry):
            candidate.fields |= entry
        else:
            self._add_rare_fields(candidate, entry, finishes)
        if "content" in entry:
            candidate.fields["content"] = None  # keeps its place
        return appended

    def _add_rare_fields(self, candidate: Candidate, entry: Json, finishes: bool) -> None:
        fields = candidate.fields
        for key, value in entry.items():
            if key in GROWING:
                if self.content:
                    candidate.extend(key, value)
            elif key not in fields or (value is not None and (finishes or key != "finishReason")):
                fields[key] = value

    def _finish(self, candidate: Candidate, entry: Json) -> bool:
        """Take the entry's finish reason, if it gives one."""
        if type(entry["finishReason"]) is not str:
            _mends.finish_reason_as_number(self, entry)
        reason = neutral_reason(entry)
        if reason is None:
            return False
        if candidate.reason is None:
            self._unfinished -= 1
        if reason == "stop" and candidate.reason not in (None, "stop"):
            _mends.stop_after_another_reason(self, candidate, entry)
        else:
            candidate.reason = reason
        self.undecided.discard(candidate)
        return True

    def _add_part(self, candidate: Candidate, part: Json) -> bool:
        text = part.get("text")
        if type(text) is not str:
            text = text_at(self, part, "text", "text")
        if part.get("functionCall") is not None and self._add_call(candidate, part):
            return bool(text)
        is_text = is_plain_text(part)
        if text or not is_text:
            self.has_output = self.has_output or bool(text) or is_output(part)
            if candidate.bare_call:
                self.stop_waiting(candidate)
        if self.content:
            (candidate.add_text if is_text else candidate.add_part)(part)
        return bool(text)

    def _add_call(self, candidate: Candidate, part: Json) -> bool:
        """Return False if a mend has taken the call out of its part."""
        _mends.wrong_types_in_call(self, part)
        call = part.get("functionCall")
        if call is None or _mends.rest_of_last_call(self, candidate, part):
            return False
        self.has_output |= bool(call)
        if candidate.open_call and candidate.open_call.is_continued_by(call):
            candidate.open_call.add(part)
        else:
            self._start_call(candidate, part)
        if not call.get("willContinue"):
            candidate.close_call()
        return True

    def _start_call(self, candidate: Candidate, part: Json) -> None:
        if candidate.open_call:
            _mends.unclosed_call(self)
            candidate.close_call()
        self.stop_waiting(candidate)
        candidate.has_calls = True
        call = part["functionCall"]
        if not call.get("name"):
            self.faults.lose("nameless-call")
        if is_partial(call):
            candidate.open_call = PartialCall(part)
            if self.content:
                candidate.keep_place_for_open_call()
        else:
            if self.content:  # a copy, since a stand-in id is for clients only
                candidate.add_part(part | {"functionCall": call.copy()})
            if not call.get("args"):
                candidate.bare_call = part
                self.undecided.add(candidate)
        if id := string(call.get("id")):
            if id in self.call_ids:
                _mends.repeated_call_id(self, call)
            self.call_ids.add(call["id"])

    def stop_waiting(self, candidate: Candidate) -> None:
        """Outputs wait behind a call with no arguments, until the next part shows what it is."""
        candidate.bare_call = None
        self.undecided.discard(candidate)

    def end(self, *, done: bool) -> None:
        for candidate in self._candidates.values():
            if candidate.open_call and not cuts_short(candidate.reason):
                _mends.unclosed_call(self)

    def response(self) -> Json:
        response = self.envelope.copy()
        if candidates := self._candidates:
            response["candidates"] = [candidates[index].built() for index in sorted(candidates)]
        return response

    def summary(self, response: Json) -> Summary:
        summary = Summary(string(response.get("responseId")), string(response.get("modelVersion")))
        if self._has_counts:
            summary.usage = _usage(response["usageMetadata"], self._usage_is_final)
        if self._candidates:
            first = self._candidates[min(self._candidates)]
            summary.finish_reason = finish_reason(first.reason, has_calls=first.has_calls)
            if first.parts:
                self._sum_up_parts(summary, response["candidates"][0]["content"]["parts"])
        if self._blocked and summary.finish_reason is None:
            summary.finish_reason = "content_filter"
        return summary

    def _sum_up_parts(self, summary: Summary, parts: list[Json]) -> None:
        texts: list[str] = []
        thoughts: list[str] = []
        for part in parts:
            if text := part.get("text"):
                (thoughts if part.get("thought") else texts).append(text)
            if (call := part.get("functionCall")) is not None:
                id, name, arguments = call.get("id"), string(call.get("name")), arguments_of(call)
                summary.tool_calls.append(
                    tool_call(id, name, arguments, finished=True, limit=self.limit)
                )
        summary.text, summary.reasoning = "".join(texts), "".join(thoughts)

    def kept(self) -> Iterator[Any]:
        yield self.envelope
        yield list(self.call_ids)
        for candidate in self._candidates.values():
            yield from candidate.kept()

    def token(self, event: Json) -> Token | None:
        entries = objects(event.get("candidates"))
        if len(entries) != 1 or self.undecided or self.retries:
            return None
        parts = objects(at(entries[0], "content", "parts"))
        adds_to_lists = any(entries[0].get(key) for key in GROWING)
        return _TEXT if len(parts) == 1 and is_plain_text(parts[0]) and not adds_to_lists else None

    def may_vary(self, path: Path) -> bool:
        if path[0] == "candidates":
            return len(path) > 2 and path[2] in ("safetyRatings", "avgLogprobs", "tokenCount")
        return path[0] == "usageMetadata" and len(path) > 1


def _usage(raw: Json, final: bool) -> Usage:
    thoughts = count(raw.get("thoughtsTokenCount"))
    return Usage(
        total(count(raw.get("promptTokenCount")), count(raw.get("toolUsePromptTokenCount"))),
        total(count(raw.get("candidatesTokenCount")), thoughts),
        count(raw.get("cachedContentTokenCount")),
        None,
        thoughts,
        final,
        raw,
    )
