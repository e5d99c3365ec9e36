"""Gemini's events, as the reply that they stand for."""

from typing import Any, TypeGuard

from dialects._base.json import Json, count, string, total
from dialects._fold import Fold, Summary, append, finish_reason, tool_call
from dialects._result import Usage
from dialects.gemini._partial_args import PartialCall, arguments_of, is_partial
from dialects.gemini._wire import has_counts, is_blocked, is_plain_text, neutral_reason

# Objects whose lists hold only what is new.
_GROWING = ("citationMetadata", "groundingMetadata", "logprobsResult")
_RESTATED_LISTS = ("webSearchQueries", "retrievalQueries")
_FIRST_WINS = ("responseId", "modelVersion", "createTime")


class Candidate:
    has_calls = False
    call: PartialCall | None = None

    def __init__(self) -> None:
        self.fields: Json = {}
        self.parts: list[Json | PartialCall] = []

    def add(self, part: Json) -> None:
        last = self.parts[-1] if self.parts else None
        if (call := part.get("functionCall")) is not None:
            if not (self.call and self.call.is_continued_by(call)):
                self.call = PartialCall() if is_partial(call) else None
                self._append(self.call or part)
            if self.call:
                self.call.add(part)
        elif not is_plain_text(part):
            self._append(part)
        elif _is_text(last) and bool(last.get("thought")) == bool(part.get("thought")):
            append(last, "text", part["text"])
        elif part["text"] or last is None:
            self._append(part)

    def _append(self, part: Json | PartialCall) -> None:
        """An empty text is only there to give an event a part, unless it is all that there is."""
        if len(self.parts) == 1 and _is_text(first := self.parts[0]) and not first["text"]:
            self.parts.clear()
        self.parts.append(part)

    def built(self) -> Json:
        candidate = dict(self.fields)
        if self.parts:
            candidate["content"] = candidate["content"] | {"parts": list(map(_built, self.parts))}
        return candidate


class GeminiFold(Fold):
    usage_is_final = False

    def __init__(self, content: bool) -> None:
        super().__init__(content)
        self._envelope: Json = {}
        self._candidates: dict[int, Candidate] = {}

    @staticmethod
    def extends(candidate: Json) -> bool:
        """Whether the candidate adds to a list besides its parts."""
        return any(candidate.get(key) for key in _GROWING)

    def take(self, event: Json) -> None:
        envelope = self._envelope
        for key, value in event.items():
            if key not in envelope:
                envelope[key] = [] if key == "candidates" else value
            elif key == "usageMetadata":
                if has_counts(value) or (value and not has_counts(envelope[key])):
                    envelope[key] = value
            elif key == "candidates" or not value or (key in _FIRST_WINS and envelope[key]):
                continue
            elif key != "promptFeedback" or not is_blocked(envelope):
                envelope[key] = value
        for candidate in event.get("candidates") or ():
            label = candidate.get("index", 0)
            state = self._candidates.get(label) or self._candidates.setdefault(label, Candidate())
            fields = state.fields
            for key, value in candidate.items():
                if key == "content":
                    self._content(state, value or {})
                elif key in _GROWING:
                    if self.content:
                        fields[key] = _extended(fields.get(key), value)
                elif key not in fields or (
                    value is not None and (key != "finishReason" or neutral_reason(candidate))
                ):
                    fields[key] = value

    def _content(self, state: Candidate, content: Json) -> None:
        fields = state.fields.setdefault("content", {})
        for key, value in content.items():
            if value is not None:
                fields[key] = [] if key == "parts" else value
        for part in content.get("parts") or ():
            state.has_calls |= part.get("functionCall") is not None
            if self.content:
                state.add(part)

    def response(self) -> Json:
        response = dict(self._envelope)
        if self._candidates:
            response["candidates"] = [
                state.built() for _, state in sorted(self._candidates.items())
            ]
        return response

    def summary(self, response: Json) -> Summary:
        summary = Summary(string(response.get("responseId")), string(response.get("modelVersion")))
        if has_counts(raw := response.get("usageMetadata", {})):
            summary.usage = _usage(raw, self.usage_is_final)
        if self._candidates:
            candidate = response["candidates"][0]
            texts: list[str] = []
            thoughts: list[str] = []
            for part in candidate.get("content", {}).get("parts", ()):
                (thoughts if part.get("thought") else texts).append(part.get("text") or "")
                if (call := part.get("functionCall")) is not None:
                    id, name = call.get("id"), string(call.get("name"))
                    summary.tool_calls.append(
                        tool_call(id, name, arguments_of(call), finished=True)
                    )
            summary.text, summary.reasoning = "".join(texts), "".join(thoughts)
            has_calls = self._candidates[min(self._candidates)].has_calls
            summary.finish_reason = finish_reason(neutral_reason(candidate), has_calls=has_calls)
        if summary.finish_reason is None and is_blocked(response):
            summary.finish_reason = "content_filter"
        return summary


def _is_text(part: object) -> TypeGuard[Json]:
    return type(part) is dict and is_plain_text(part)


def _built(part: Json | PartialCall) -> Json:
    if isinstance(part, PartialCall):
        return part.part()
    return part | {"text": part["text"].decode()} if type(part.get("text")) is bytearray else part


def _extended(so_far: Any, new: Any) -> Any:
    if type(so_far) is not dict or type(new) is not dict:
        return new if new or not so_far else so_far
    for key, value in new.items():
        old = so_far.get(key)
        if type(value) is type(old) is list and not (
            key in _RESTATED_LISTS and value[: len(old)] == old
        ):
            old += value
        elif value or not old:
            so_far[key] = value
    return so_far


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
