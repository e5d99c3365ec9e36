"""A legacy completion under construction. All but the text is kept as chat keeps it."""

from collections.abc import Iterable, Iterator
from typing import Any

from dialects._base.building import finish_reason
from dialects._base.faults import Faults
from dialects._base.mends import Finishes, index_at, objects_at, wrong_type
from dialects._base.retries import Retries
from dialects._base.state import State, Summary
from dialects._json.budget import RECORD
from dialects._json.values import Json, count, mapping, objects, string
from dialects._openai.choices import check_finish, keep_fields
from dialects._openai.chunks import TEXT_COMPLETION, neutral_reason, usage_of
from dialects._openai.envelope import NO_CHUNK, Envelope


class CompletionsChoice:
    is_closed = False
    """A finish reason has come, and not with the first text, as it would on every chunk."""

    def __init__(self, id: object) -> None:
        self.opening = ""
        """Its first piece of text."""
        self.id = id
        """Its first chunk's id. A gateway that makes a request per prompt has one per choice."""
        self.text = bytearray()
        self.fields: Json = {"logprobs": None, "finish_reason": None}
        self.expected = NO_CHUNK.copy()
        """The last entry. One that differs from it only in `text` has nothing to check or keep."""


class CompletionsState(State):
    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        State.__init__(self, faults, strict, content, limit)
        # The SDK has no accumulator here, so a chunk without usage erases none.
        self.envelope = Envelope(TEXT_COMPLETION, repeats_usage=False)
        self.choices: dict[int, CompletionsChoice] = {}
        self.retries = Retries()
        self._finishes: Finishes | None = None  # for a repair, or once a finish proves early
        self._unfinished = 0

    def apply(self, event: Json) -> bool:
        envelope, had_output = self.envelope, self.has_output
        entries = envelope.expected["choices"] = event.get("choices")
        # Most chunks are like the last but for one choice's text. Comparing halves their cost.
        if event == envelope.expected and type(entries) is list and len(entries) == 1:
            entry = entries[0]
            if type(entry) is dict and type(index := entry.get("index")) is int:
                text, choice = entry.get("text"), self.choices.get(index)
                if choice and text and type(text) is str:
                    choice.expected["text"] = text
                    if entry == choice.expected and not self._holds:
                        self._add_text(choice, text)
                        self.clean.append(event)
                        return True

        id = event.get("id")
        if self._starts_another_answer(id, event) or not envelope.take(self, event):
            return False
        appended = False
        for entry in objects_at(self, event, "choices", "choices"):
            appended |= self._add_entry(id, event, entry)
        if "second-message" in self.faults.found:
            return False
        envelope.take_usage(self, event, had_output, appended)
        if self._finishes:
            self._finishes.release(self, has_text=appended)
        if self.retries.is_suspicious or envelope.has_usage:
            envelope.expected |= NO_CHUNK
        self.clean.append(event)
        return appended

    def _add_entry(self, id: object, chunk: Json, entry: Json) -> bool:
        label = entry["index"] if type(entry.get("index")) is int else index_at(self, entry)
        if (choice := self.choices.get(label)) is None:
            choice = self.choices[label] = CompletionsChoice(id)
            self._unfinished += 1
        if type(entry.get("text")) is not str:
            # Some servers leave it out beside the finish reason, and clients join it unchecked.
            said = mapping(entry.get("delta") or entry.get("message"))
            if any(value for key, value in said.items() if key != "role"):
                self.lost("wrong-type", "a choice is in chat's shape, with no text")
            else:
                wrong_type(self, "text", entry.get("text"), "a string")
            entry["text"] = ""
        text, earlier = entry["text"], choice.fields["finish_reason"]
        if text and choice.is_closed and text == choice.opening:  # a retry that keeps the id
            self.fail_as_blended()
            return False
        choice.is_closed &= not text
        is_routine = entry.get("finish_reason") is None and "error" not in entry
        if not is_routine and check_finish(self, chunk, entry, earlier):
            self._unfinished -= not earlier
            choice.is_closed |= bool(choice.opening) and not (earlier and text)
        self.finished = not self._unfinished
        is_routine &= keep_fields(choice.fields, entry, self.content)
        # OpenAI itself may repeat the reason in a last, empty chunk.
        is_echo = earlier and not text and entry.get("finish_reason") == earlier
        is_echo = is_echo and choice.opening and "late-delta" not in self.faults.found
        if (earlier or self.is_repaired) and not (self.ended or is_echo):
            self._finishes = self._finishes or Finishes("finish_reason")
            self._finishes.add(self, label, entry, earlier, bool(text), bool(choice.opening))
        is_routine &= not earlier and "usage" not in entry
        choice.expected = (entry if is_routine else NO_CHUNK).copy()
        if text:
            self._add_text(choice, text)
        return bool(text)

    def _add_text(self, choice: CompletionsChoice, text: str) -> None:
        self.has_output, choice.opening = True, choice.opening or text
        if self.content:
            choice.text += text.encode()

    def _starts_another_answer(self, id: object, chunk: Json) -> bool:
        """No role marks a start here, so any text under a new id for its choice may be a retry."""
        retries = self.retries
        if not id or (id == retries.id and not retries.is_suspicious):
            return False
        resumed = []
        for entry in objects(chunk.get("choices")):
            choice = self.choices.get(count(entry.get("index")) or 0)
            if choice and choice.id != id and entry.get("text"):
                resumed.append(choice)
        if self.has_output and not (resumed or retries.is_suspicious):
            return False  # gateways close with chunks of their own
        is_over = any(choice.fields["finish_reason"] for choice in resumed)
        if retries.is_spliced(id, had_output=self.has_output, may_start=True, must_start=is_over):
            self.fail_as_blended()
        return self.ended

    def end(self, *, done: bool) -> None:
        has_no_reason = self._unfinished == len(self.choices) > 0
        if done and has_no_reason and self.envelope.usage_is_closing:
            if self.accept_doubtful_ending():
                self._finish_all()
        if self.finished:
            if self._finishes and self._finishes.owed:
                self.clean.append(self._last_chunk(self._finishes.owed))
            self.envelope.usage_is_final |= done
            if not done:
                self.faults.add("missing-done")

    def _finish_all(self) -> None:
        for choice in self.choices.values():
            choice.fields["finish_reason"] = "stop"
        self.implied_finish = self._last_chunk(self.choices)
        self.clean.append(self.implied_finish)

    def _last_chunk(self, labels: Iterable[int]) -> Json:
        reasons = {label: self.choices[label].fields["finish_reason"] for label in labels}
        blank = {"text": "", "logprobs": None}
        entries = [{"index": n} | blank | {"finish_reason": reasons[n]} for n in reasons]
        return self.envelope.last_chunk(entries)

    def response(self) -> Json:
        choices = [
            {"index": label, "text": choice.text.decode()} | choice.fields
            for label, choice in sorted(self.choices.items())
        ]
        return self.envelope.response(TEXT_COMPLETION, choices)

    def summary(self, response: Json) -> Summary:
        summary = Summary(string(response.get("id")), string(response.get("model")))
        if usage := response.get("usage"):
            summary.usage = usage_of(usage, self.envelope.usage_is_final)
        if choices := response["choices"]:
            summary.text = choices[0]["text"]
            if not self.implied_finish:
                reason = neutral_reason(choices[0]["finish_reason"])
                summary.finish_reason = finish_reason(reason, has_calls=False)
        return summary

    def kept(self) -> Iterator[Any]:
        yield self.envelope.kept()
        for choice in self.choices.values():
            yield from (RECORD, [choice.id, choice.opening], choice.text, choice.fields)
