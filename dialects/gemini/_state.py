"""Gemini's events, checked and added up to the reply that they stand for.

Every event has the reply's own shape. Parts are appended, and so are the lists of citations,
grounding and logprobs. Of any other field the last value that is not blank is kept.
"""

from collections.abc import Iterator
from typing import Any

from dialects._base.building import cuts_short, finish_reason, tool_call
from dialects._base.faults import Faults
from dialects._base.mends import (
    Finishes,
    index_at,
    objects_at,
    own_word,
    text_at,
    whole_counts,
    wrong_type,
)
from dialects._base.retries import Retries
from dialects._base.state import State, Summary
from dialects._json.values import Json, at, count, mapping, objects, string, total
from dialects._result import FinishReason, ToolCall, Usage
from dialects.gemini import _mends
from dialects.gemini._candidate import GROWING, Candidate
from dialects.gemini._partial_args import PartialCall, arguments_of, is_partial
from dialects.gemini._spelling import looks_usual, respell
from dialects.gemini._wire import (
    EMPTY_PART,
    FINISH_REASONS,
    OWN_WORDS,
    has_counts,
    is_blocked,
    is_output,
    is_plain_text,
    is_reply,
    neutral_reason,
)

_FIRST_WINS = frozenset(("responseId", "modelVersion", "createTime"))
_APART = frozenset(("candidates", "usageMetadata"))  # `apply` has rules of its own for these
_USUAL_KEYS = _FIRST_WINS | _APART
_USUAL_FIELDS = frozenset(("content", "index", "finishReason"))  # of a candidate
_PART_KEYS = frozenset(("text", "thought", "thoughtSignature", "functionCall"))
_CALL_KEYS = frozenset(("id", "name", "args"))


class GeminiState(State):
    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        State.__init__(self, faults, strict, content, limit)
        self.envelope: Json = {}
        """The reply's fields. `candidates` is empty here, and only fixes the order of the keys."""
        self.call_ids: set[str] = set()
        self.id_has_repeated = False
        """Two events have had the `responseId` under which output began."""
        self.retries: Retries | None = None
        """`None` until the `responseId` changes."""
        self.opener: Candidate | None = None
        self.opening = EMPTY_PART
        """The first part that had output, and its candidate."""
        self._candidates: dict[int, Candidate] = {}
        self._finishes: Finishes | None = None  # for a repair, or once a finish proves early
        self._checks_usage = True  # the first and the last, and every one if those are unusual
        self._unfinished = 0  # candidates
        self._blocked = self._has_counts = self._usage_is_final = False

    def apply(self, event: Json) -> bool:
        if "candidates" not in event and not is_reply(event):
            if not (inner := _mends.wrapped_or_stray(self, event)):
                return False
            event = inner
        envelope = self.envelope
        if not envelope:
            if not _USUAL_KEYS.issuperset(event):
                respell(self, event)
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
            respell(self, event)
            text_at(self, mapping(event["promptFeedback"]), "blockReason", "blockReason")
            self._blocked = is_blocked(event)
            self.finished |= self._blocked

        # The usual stream has two or three events, so even skipping `objects_at` shows in its time.
        entries = event.get("candidates")
        if type(entries) is list and len(entries) == 1 and type(entries[0]) is dict:
            appended = self._add_candidate(entries[0])
        else:
            appended = False
            for entry in objects_at(self, event, "candidates", "candidates"):
                appended |= self._add_candidate(entry)

        if not appended and self.ended:
            return False

        usage = event.get("usageMetadata")
        if (self._checks_usage or self.finished) and type(usage) is dict:
            self._checks_usage = not _is_usual(usage)
            if self._checks_usage:
                respell(self, usage)
                whole_counts(self, usage)
        if type(usage) is dict and (type(usage.get("totalTokenCount")) is int or has_counts(usage)):
            envelope["usageMetadata"] = usage
            self._has_counts, self._usage_is_final = True, self.finished
        elif usage is not None and self._usage_is_final:
            _mends.usage_without_counts(self, event)
        elif usage and not self._has_counts:
            envelope["usageMetadata"] = usage
        if event:
            if self._finishes:
                self._finishes.release(self, has_text=appended)
            self.clean.append(event)
        return appended

    def _add_later_fields(self, event: Json) -> bool:
        """Return False if the event is another answer's."""
        envelope = self.envelope
        if not _USUAL_KEYS.issuperset(event):
            respell(self, event)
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
        if index is None:
            index = entry["index"] = 0
        elif type(index) is not int:  # protobuf's JSON may spell it as a string or a float
            index = index_at(self, entry)
        candidate = self._candidates.get(index)
        if candidate is None:
            candidate = self._candidates[index] = Candidate()
            self._unfinished += 1
            self.finished = self._blocked

        is_usual = _USUAL_FIELDS.issuperset(entry)
        if candidate.reason or not (is_usual or looks_usual(entry)):
            respell(self, entry)
            if candidate.reason and _mends.starts_over(self, candidate, entry):
                self.fail_as_blended()
                return False

        appended, had_output = False, self.has_output
        content = entry.get("content")
        if type(content) is dict:
            parts = content.get("parts")
            if type(parts) is list and len(parts) == 1 and type(parts[0]) is dict:
                appended = self._add_part(candidate, parts[0])
            else:
                for part in objects_at(self, content, "parts", "parts"):
                    appended |= self._add_part(candidate, part)
            if None in content.values():
                content = {key: value for key, value in content.items() if value is not None}
            candidate.content |= content
            if "parts" in content:
                candidate.content["parts"] = None  # only fixes the order of the keys
        elif content is not None:
            wrong_type(self, "content", entry.pop("content"), "an object")

        earlier = candidate.reason and candidate.fields["finishReason"]
        finishes = "finishReason" in entry and self._finish(candidate, entry)
        if is_usual and (finishes or "finishReason" not in entry):
            candidate.fields |= entry
        else:
            self._add_rare_fields(candidate, entry, finishes)
        if "content" in entry:
            candidate.fields["content"] = None  # only fixes the order of the keys
        if earlier:
            self._keep_finish_last(index, entry, earlier, had_output)
        elif finishes:
            if self.is_repaired:
                self._keep_finish_last(index, entry, None, had_output)
            candidate.is_closed = had_output
        return appended

    def _keep_finish_last(self, index: int, entry: Json, earlier: Any, had_output: bool) -> None:
        says = any(map(is_output, objects(at(entry, "content", "parts"))))
        self._candidates[index].is_closed &= not says
        self._finishes = self._finishes or Finishes("finishReason")
        entry = entry if neutral_reason(entry) else {}  # "unspecified" finishes nothing
        self._finishes.add(self, index, entry, earlier, says, had_output)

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
            respell(self, entry)
            text_at(self, entry, "finishReason", "finishReason")
        if (reason := FINISH_REASONS.get(entry["finishReason"] or "", "other")) == "other":
            own_word(self, entry, "finishReason", OWN_WORDS)
            reason = FINISH_REASONS.get(entry["finishReason"], "other")
        if reason is None:
            return False
        if candidate.reason is None:
            candidate.reason = reason
            self._unfinished -= 1
            self.finished |= not self._unfinished
        elif reason == "stop" != candidate.reason:
            _mends.stop_after_another_reason(self, candidate, entry)
        else:
            candidate.reason = reason
        if candidate.bare_call:
            self.release(candidate)
        return True

    def _add_part(self, candidate: Candidate, part: Json) -> bool:
        """Return whether it has some text."""
        text = part.get("text")
        if type(text) is str:
            is_text = len(part) == 1 or (len(part) == 2 and "thought" in part)
        else:
            text = text_at(self, part, "text", "text")
            is_text = is_plain_text(part)
        if not self.has_output:
            self.opener, self.opening = candidate, part
        if not is_text:
            if not _PART_KEYS.issuperset(part):
                respell(self, part)
            if "functionCall" in part:
                if part["functionCall"] is not None and self._add_call(candidate, part):
                    return text != ""
                is_text = is_plain_text(part)  # a mend has taken the call out
        if text or not is_text:
            if not self.has_output:
                self.has_output = text != "" or is_output(part)
            if candidate.bare_call:
                self.stop_waiting(candidate)
        if self.content:
            candidate.add(part, is_text)
        return text != ""

    def _add_call(self, candidate: Candidate, part: Json) -> bool:
        """Return False if a mend has taken the call out of its part."""
        if type(call := part["functionCall"]) is dict and not _CALL_KEYS.issuperset(call):
            respell(self, call)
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
                candidate.add(part | {"functionCall": call.copy()}, False)
            if not call.get("args"):
                candidate.bare_call = part
                self.hold(candidate)
        if id := string(call.get("id")):
            if id in self.call_ids:
                _mends.repeated_call_id(self, call)
            self.call_ids.add(call["id"])

    def stop_waiting(self, candidate: Candidate) -> None:
        """A call with no arguments is held until the next part, which may bring them."""
        candidate.bare_call = None
        self.release(candidate)

    def end(self, *, done: bool) -> None:
        for candidate in self._candidates.values():
            if candidate.open_call and not cuts_short(candidate.reason):
                _mends.unclosed_call(self)
        if self._finishes and self._finishes.owed and self.finished:
            entries = [
                {"content": {"role": "model", "parts": [EMPTY_PART]}}
                | {key: fields[key] for key in ("finishReason", "index") if key in fields}
                for fields in (self._candidates[index].fields for index in self._finishes.owed)
            ]
            known = {key: self.envelope[key] for key in self.envelope if key in _USUAL_KEYS}
            self.clean.append(known | {"candidates": entries})

    def response(self) -> Json:
        response = self.envelope.copy()
        if candidates := self._candidates:
            built = response["candidates"] = []
            for index in sorted(candidates):
                built.append(candidates[index].built())
        return response

    def summary(self, response: Json) -> Summary:
        reason: FinishReason | None = None
        texts: list[str] = []
        thoughts: list[str] = []
        calls: list[ToolCall] = []
        if candidates := self._candidates:
            first = candidates.get(0) or candidates[min(candidates)]
            reason = finish_reason(first.reason, has_calls=first.has_calls)
            for part in response["candidates"][0]["content"]["parts"] if first.parts else ():
                if text := part.get("text"):
                    (thoughts if part.get("thought") else texts).append(text)
                if first.has_calls and (call := part.get("functionCall")) is not None:
                    calls.append(_tool_call(call, self.limit))
        return Summary(
            string(response.get("responseId")),
            string(response.get("modelVersion")),
            reason or ("content_filter" if self._blocked else None),
            _usage(response["usageMetadata"], self._usage_is_final) if self._has_counts else None,
            "".join(texts),
            "".join(thoughts),
            "",
            calls,
        )

    def kept(self) -> Iterator[Any]:
        yield self.envelope
        yield list(self.call_ids)
        for candidate in self._candidates.values():
            yield from candidate.kept()


def _is_usual(usage: Json) -> bool:
    """Whether it needs no mend, by a few fields, so that a good stream is spared the search.

    A server spells all its fields and enums one way, and a count's fraction shows in the total.
    """
    details = usage.get("promptTokensDetails")
    if details and type(details) is list and type(details[0]) is dict:
        if type(details[0].get("modality")) is not str:
            return False
    if "trafficType" in usage and type(usage["trafficType"]) is not str:
        return False
    if type(usage.get("promptTokenCount")) is int:
        return type(usage.get("totalTokenCount")) is not float
    return len(usage) == 1 and "trafficType" in usage


def _tool_call(call: Json, limit: int) -> ToolCall:
    name, arguments = string(call.get("name")), arguments_of(call)
    return tool_call(call.get("id"), name, arguments, finished=True, limit=limit)


def _usage(raw: Json, final: bool) -> Usage:
    inputs, outputs = count(raw.get("promptTokenCount")), count(raw.get("candidatesTokenCount"))
    cached = thoughts = None
    if "toolUsePromptTokenCount" in raw:
        inputs = total(inputs, count(raw["toolUsePromptTokenCount"]))
    if "cachedContentTokenCount" in raw:
        cached = count(raw["cachedContentTokenCount"])
    if "thoughtsTokenCount" in raw and (thoughts := count(raw["thoughtsTokenCount"])) is not None:
        outputs = (outputs or 0) + thoughts
    return Usage(inputs, outputs, cached, None, thoughts, final, raw)
