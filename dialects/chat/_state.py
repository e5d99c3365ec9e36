"""A chat completion under construction."""

from collections.abc import Iterable
from typing import Any

from dialects._base.building import cuts_short
from dialects._base.faults import Faults
from dialects._base.mends import Finishes, index_at, objects_at
from dialects._base.retries import Retries
from dialects._base.state import State, Summary
from dialects._json.budget import RECORD
from dialects._json.values import Json, mapping, objects
from dialects._openai.choices import NATIVE, check_finish, keep_fields
from dialects._openai.chunks import neutral_reason
from dialects._openai.envelope import NO_CHUNK, Envelope
from dialects.chat import _mends as mends
from dialects.chat._calls import Calls, ChatCall
from dialects.chat._choice import ChatChoice
from dialects.chat._fragments import (
    add_fragment,
    add_legacy_fragment,
    may_be_unfinished,
    without_text,
)
from dialects.chat._merge import merge
from dialects.chat._response import entry_of, summarise
from dialects.chat._starts import starts_over
from dialects.chat._thoughts import Thoughts
from dialects.chat._wire import (
    CALL_KEYS,
    CHUNK,
    PLAIN_THOUGHTS,
    TEXT_KEYS,
    THOUGHT_LISTS,
)


class ChatState(State):
    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        State.__init__(self, faults, strict, content, limit)
        self.envelope = Envelope(CHUNK)
        self.choices: dict[int, ChatChoice] = {}  # by the provider's index
        self.in_order: list[ChatChoice] = []
        self.retries = Retries()
        self._held: dict[ChatCall, str] = {}  # calls whose header is held, with the name so far
        self._finishes: Finishes | None = None  # for a repair, or once a finish proves early
        self._unfinished = 0
        self._last_call_is_cut = False  # it began after the finish reason, and did not end
        self._last_fragment = -1  # the number of the last event that had a part of a call

    def apply(self, event: Json) -> bool:
        # Most chunks are like the last but for these fields, and one comparison shows that.
        envelope, had_output = self.envelope, self.has_output
        expected = envelope.expected
        entries = expected["choices"] = event.get("choices")
        if "obfuscation" in event:
            expected["obfuscation"] = event["obfuscation"]
        elif "p" in event:
            expected["p"] = event["p"]
        if usage := event.get("usage"):
            expected["usage"] = usage
        if event != expected or type(entries) is not list:
            if not self._take_envelope(event):
                return False
            entries, usage = event["choices"], usage or "x_groq" in event or event.get("usage")

        if len(entries) == 1 and type(entries[0]) is dict:
            appended = self._add_entry(event, entries[0])
        else:
            appended = bool(entries) and self._add_entries(event)
        if usage is not None or envelope.has_usage:
            envelope.take_usage(self, event, had_output, appended or self._has_fragment())
        if appended:
            self.has_output = True
        elif self.ended and "second-message" in self.faults.found:
            return False
        if self._held or self.placeholders or self._finishes:
            self._release_settled(appended)
        self.clean.append(event)
        return appended

    def _take_envelope(self, chunk: Json) -> bool:
        """Return whether the chunk is a part of this answer."""
        envelope, retries = self.envelope, self.retries
        if not self.has_output:
            retries.id = chunk.get("id") or retries.id
        elif chunk.get("id") != retries.id or retries.is_suspicious:
            if self._starts_another_answer(chunk):
                return False
        is_chunk = envelope.take(self, chunk)
        if retries.is_suspicious:
            envelope.expected = envelope.expected | NO_CHUNK
        return is_chunk

    def _add_entries(self, chunk: Json) -> bool:
        appended = False
        for entry in objects_at(self, chunk, "choices", "choices"):
            appended |= self._add_entry(chunk, entry)
        return appended

    def _add_entry(self, chunk: Json, entry: Json) -> bool:
        """Add an entry of `choices`, and return whether it appended text."""
        index, delta = entry.get("index"), entry.get("delta")
        choice = self.choices.get(index) if type(index) is int else None
        if choice is None or type(delta) is not dict:
            return self._add_other_entry(chunk, entry, choice or self._choice_of(entry))
        expected = choice.expected
        expected["delta"] = delta
        if reason := entry.get("finish_reason"):
            expected["finish_reason"] = reason
        if entry != expected:
            return self._add_other_entry(chunk, entry, choice)
        if reason or choice.is_finished:
            return self._add_finishing_entry(chunk, entry, choice)
        return self._add_delta(choice, delta) if delta else False

    def _add_other_entry(self, chunk: Json, entry: Json, choice: ChatChoice) -> bool:
        is_routine = choice.position == choice.label
        if not is_routine or type(entry.get("delta")) is not dict or "message" in entry:
            mends.misplaced_delta(self, choice, entry)
        if choice.is_finished or entry.get("finish_reason") is not None or "error" in entry:
            appended, is_routine = self._add_finishing_entry(chunk, entry, choice), False
        else:
            appended = self._add_delta(choice, entry["delta"])
        if "usage" in entry:
            self.envelope.has_usage = True
        if keep_fields(choice.fields, entry, self.content) and is_routine:
            choice.expected = entry.copy()
        else:
            choice.expected = NO_CHUNK.copy()
            if type(entry.get("logprobs")) is dict:
                mends.null_logprobs(self, entry)
        return appended

    def _choice_of(self, entry: Json) -> ChatChoice:
        label = entry["index"] if type(entry.get("index")) is int else index_at(self, entry)
        if (choice := self.choices.get(label)) is None:
            choice = self.choices[label] = ChatChoice(label, len(self.choices))
            self.in_order.append(choice)
            self._unfinished += 1
            self.finished = False
        return choice

    def _add_delta(self, choice: ChatChoice, delta: Json) -> bool:
        message, appended, thinks = choice.message, False, False
        if type(delta.get("content")) is list:
            mends.content_as_parts(self, delta)
        if choice.is_watched or "role" in delta:
            may_start = choice.is_watched or (choice.drops_role and delta["role"])
            if may_start and starts_over(self, choice, delta):
                self.fail_as_blended()
                return False
            if "role" in delta or not choice.has_role:
                mends.role_once(self, choice, delta)
        for key, value in delta.items():
            if value is None:
                message.setdefault(key, None)
            elif key in TEXT_KEYS:
                if type(value) is not str:
                    value = mends.text_of_wrong_type(self, delta, key)
                if (text := message.get(key)) is None:
                    text = message[key] = bytearray()
                if value:
                    appended = True
                    if self.content:
                        text += value.encode()
                        thinks = thinks or key in PLAIN_THOUGHTS
            elif key == "tool_calls":
                appended |= self._add_calls(choice, delta)
            elif key != "role":
                appended |= self._add_field(choice, delta, key, value)
                thinks |= key in THOUGHT_LISTS and self.content
        if thinks:
            self._thoughts_of(choice).add(delta)
        return appended

    def _add_field(self, choice: ChatChoice, delta: Json, key: str, value: Any) -> bool:
        """Add a part of a delta that is not plain text. Return whether it appended some."""
        if key == "function_call":
            return self._add_legacy_call(choice, delta)
        message, appended = choice.message, False
        if key in THOUGHT_LISTS and type(value) is list:
            appended = mends.has_thought(self, key, value)
            if self.content:
                if type(message.get(key)) is not list:
                    message[key] = []
                self._thoughts_of(choice).extend(message[key], value)
        else:
            if key == "audio" and type(value) is dict:
                mends.audio_id_once(self, choice, value)
                appended = bool(value.get("data") or value.get("transcript"))
                choice.audio_has_ended = bool(value.get("expires_at")) and not appended
            if self.content:
                merge(message, {key: value}, choice.owned)
        if value and type(value) is list:
            mends.indexes_in_lists(self, choice, key, value)
        return appended

    def _thoughts_of(self, choice: ChatChoice) -> Thoughts:
        choice.thoughts = choice.thoughts or Thoughts(keeps_text=True)
        return choice.thoughts

    def _add_calls(self, choice: ChatChoice, delta: Json) -> bool:
        choice.message["tool_calls"] = []  # fixes the key's order; `entry_of` fills it in
        entries = objects_at(self, delta, "tool_calls", "tool_calls")
        if delta.get("function_call"):
            mends.mirrored_call(self, delta)
        appended, dropped = False, set()
        for entry in entries:
            calls = choice.calls = choice.calls or Calls(self.envelope.fields, choice.position)
            calls.are_listed = len(entries) > 1
            if call := add_fragment(self, calls, entry):
                appended |= self._note_fragment(call, entry[call.kind])
            else:
                dropped.add(id(entry))
        if dropped:
            entries[:] = [entry for entry in entries if id(entry) not in dropped]
        return appended

    def _add_legacy_call(self, choice: ChatChoice, delta: Json) -> bool:
        mends.mirrored_call(self, delta)
        if (body := delta["function_call"]) is None:
            return False
        calls = choice.calls = choice.calls or Calls(self.envelope.fields, choice.position)
        call = add_legacy_fragment(self, calls, body)
        merge(choice.message, {"function_call": without_text(body, "arguments")}, choice.owned)
        return call is not None and self._note_fragment(call, body)

    def _note_fragment(self, call: ChatCall, body: Json) -> bool:
        """Return whether the fragment has text."""
        self.has_output, self._last_fragment = True, self.faults.event
        if call.header is not None:
            if call in self._held or may_be_unfinished(call):
                self._held.setdefault(call, "")
                self.hold(call)
            else:
                call.header = None
        return bool(body.get(CALL_KEYS[call.kind]))

    def _has_fragment(self) -> bool:
        return self._last_fragment == self.faults.event

    def _release_settled(self, appended: bool) -> None:
        """Stop holding for each call of which this chunk shows that no correction will come."""
        if self._finishes:
            self._finishes.release(self, has_text=appended)
        if appended and not self._has_fragment():
            self.placeholders.clear()  # text must not wait behind a call's `{}`
        for call, name in list(self._held.items()):
            if name and name == call.name:  # a chunk has passed that added nothing to it
                call.header = None
                del self._held[call]
                self.release(call)
            else:
                self._held[call] = call.name

    def _add_finishing_entry(self, chunk: Json, entry: Json, choice: ChatChoice) -> bool:
        """For an entry that has a finish reason or an error, or follows a finish reason."""
        earlier, delta, had_output = choice.fields["finish_reason"], entry["delta"], self.has_output
        appended = self._add_delta(choice, delta) if delta or not choice.has_role else False
        if self.ended:
            return appended
        has_calls = bool(delta.get("tool_calls") or delta.get("function_call"))
        says = appended or (has_calls and self._has_fragment())
        if check_finish(self, chunk, entry, earlier):
            self._finish(choice, entry["finish_reason"])
            if entry.get(NATIVE):  # which a mend may have added
                choice.fields[NATIVE] = entry[NATIVE]
            if had_output and not (earlier and says):
                choice.is_closed = choice.is_watched = True
                choice.drops_role |= choice.opens_with_role and not choice.repeats_role
        if (earlier or self.is_repaired) and not self.ended:
            self._finishes = self._finishes or Finishes("finish_reason")
            self._finishes.add(self, choice.position, entry, earlier, says, had_output)
        return appended

    def _finish(self, choice: ChatChoice, reason: str) -> None:
        if not choice.is_finished:
            choice.is_finished = True
            self._unfinished -= 1
            self.finished = not self._unfinished
        choice.fields["finish_reason"] = reason
        if choice.calls:
            calls = choice.calls.with_legacy()
            for call in calls[choice.calls_at_finish :]:
                self.placeholders.discard(call.arguments)
            choice.calls_at_finish = len(calls)

    def _starts_another_answer(self, chunk: Json) -> bool:
        """For a chunk in mid-answer that has a new id, or follows one that had."""
        id, entries = chunk.get("id"), objects(chunk.get("choices"))
        if not (id and entries):
            return False  # gateways add usage in a chunk of their own
        may_start = must_start = False
        for entry in entries:
            delta = mapping(entry.get("delta") or entry.get("message"))
            index = entry.get("index")
            if choice := self.choices.get(index if type(index) is int else 0):
                has_role = bool(delta.get("role"))
                may_start |= has_role == choice.opens_with_role and any(delta.values())
                must_start |= has_role and choice.drops_role
        if self.retries.is_spliced(id, had_output=True, may_start=may_start, must_start=must_start):
            self.fail_as_blended()
        return self.ended

    def end(self, *, done: bool) -> None:
        if self._held and not all(call.name for call in self._held):
            self.retraction = "a call has no name"  # clients would raise before our failure came
        if not self.finished:
            if done and self.in_order and all(c.audio_has_ended for c in self.in_order):
                self.faults.add("missing-field", "finish_reason")  # OpenAI sends none with audio
            elif not (done and self._is_doubtful() and self.accept_doubtful_ending()):
                return
            self._finish_all()
        for choice in self.in_order:
            if choice.calls and _is_cut_after_finish(choice, done):
                self.finished, self._last_call_is_cut = False, True
                return
        if self._finishes and self._finishes.owed:
            self.clean.append(self._last_chunk([self.in_order[n] for n in self._finishes.owed]))
        if not done:
            self.faults.add("missing-done")
        self.envelope.usage_is_final |= done
        for choice in self.in_order:
            if choice.calls or choice.fields["finish_reason"] != "stop":
                self._check_calls(choice)

    def _is_doubtful(self) -> bool:
        """`[DONE]` after a closing report of usage, with no finish reason at all."""
        if not (self.envelope.usage_is_closing and self._unfinished == len(self.choices) > 0):
            return False
        calls = (call for c in self.in_order if c.calls for call in c.calls.with_legacy())
        return not any(call.kind == "function" and call.arguments.unfinished() for call in calls)

    def _finish_all(self) -> None:
        unfinished = [choice for choice in self.in_order if not choice.is_finished]
        for choice in unfinished:
            self._finish(choice, "tool_calls" if choice.calls and choice.calls.all else "stop")
        self.clean.append(self._last_chunk(unfinished))
        self.implied_finish = self._last_chunk(unfinished, labelled=True)

    def _last_chunk(self, choices: list[ChatChoice], *, labelled: bool = False) -> Json:
        """Their finish reasons, under the clients' indexes or else upstream's."""
        entries = [
            {"index": choice.label if labelled else choice.position, "delta": {}}
            | {"finish_reason": choice.fields["finish_reason"]}
            for choice in choices
        ]
        return self.envelope.last_chunk(entries)

    def _check_calls(self, choice: ChatChoice) -> None:
        reason = neutral_reason(choice.fields["finish_reason"])
        if choice.calls and choice.calls.legacy:
            mends.call_mirrored_apart(self, choice, choice.calls)
        calls = choice.calls.with_legacy() if choice.calls else []
        if reason == "tool_calls" and not calls:
            self.faults.add("missing-call")
        for call in calls:
            if not call.name:
                self.faults.lose("nameless-call")
            if not call.id and call.position >= 0:
                self.faults.add("missing-call-id")
            if call.kind == "function" and not (call is calls[-1] and cuts_short(reason)):
                self.check_arguments(call.arguments)

    def response(self) -> Json:
        choices = map(self.choices.__getitem__, sorted(self.choices))
        return self.envelope.response("chat.completion", [*map(entry_of, choices)])

    def summary(self, response: Json) -> Summary:
        choice = self.choices[min(self.choices)] if self.choices else None
        summary = summarise(
            response, choice, self.envelope.usage_is_final, self._last_call_is_cut, self.limit
        )
        if self.implied_finish:
            summary.finish_reason = None
        return summary

    def kept(self) -> Iterable[Any]:
        yield self.envelope.kept()
        for choice in self.in_order:
            yield from (RECORD * bool(choice.position), choice.message, choice.fields)
            yield from (choice.list_lengths or None, choice.from_messages, choice.owned)
            yield choice.thoughts and choice.thoughts.utf8
            if calls := choice.calls:
                yield from (list(calls.by_id), list(calls.by_label))
                for call in calls.with_legacy():
                    yield from (RECORD, call.fields, call.name, call.arguments.utf8)

    def unparsed(self) -> Iterable[bytearray]:
        first = self.choices[min(self.choices)].calls if self.choices else None
        return [call.arguments.utf8 for call in first.with_legacy()] if first else ()


def _is_cut_after_finish(choice: ChatChoice, done: bool) -> bool:
    """Some servers send a finish reason after each call, so a later call may still be cut."""
    calls = choice.calls.with_legacy() if choice.calls else []
    if len(calls) <= choice.calls_at_finish:
        return False
    arguments = calls[-1].arguments
    return (calls[-1].kind == "function" and arguments.unfinished()) or (
        arguments.blank and not done
    )
