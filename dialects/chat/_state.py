"""A chat completion under construction."""

from collections.abc import Iterable
from typing import Any

from dialects._base.building import append, cuts_short
from dialects._base.choices import check_finish, keep_fields, label_of
from dialects._base.envelope import NO_CHUNK, Envelope
from dialects._base.faults import Faults
from dialects._base.json import Json, Path, mapping, objects, string
from dialects._base.mends import wrong_type
from dialects._base.openai import neutral_reason
from dialects._base.retries import Retries
from dialects._base.size import RECORD
from dialects._base.state import State, Summary, Token
from dialects.chat import _mends as mends
from dialects.chat._calls import Call, Calls
from dialects.chat._choice import Choice
from dialects.chat._fragments import add_fragment, add_legacy_fragment, may_be_unfinished
from dialects.chat._merge import merge
from dialects.chat._response import entry_of, summarise
from dialects.chat._thoughts import Thoughts
from dialects.chat._token import token_in
from dialects.chat._wire import CHUNK, PLAIN_THOUGHTS, TEXT_KEYS, THOUGHT_LISTS, thought_in

_THOUGHT_FIELDS = frozenset((*PLAIN_THOUGHTS, *THOUGHT_LISTS))


class ChatState(State):
    usually_varying = (("created",), ("obfuscation",))
    pinned = (("id",),)

    _unfinished = 0
    _finish_is_made_up = False
    _last_call_is_cut = False  # it began after the finish reason, and did not end
    _opens_with_role = False
    _has_fragment = False  # the chunk being applied has one of a call

    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        super().__init__(faults, strict, content, limit)
        self.envelope = Envelope(CHUNK)
        self.choices: dict[int, Choice] = {}  # by the provider's index
        self.in_order: list[Choice] = []
        self._retries = Retries()
        self._held: dict[Call, str] = {}  # calls whose header waits, each with its last name

    def apply(self, event: Json) -> bool:
        envelope, had_output = self.envelope, self.has_output
        expected = envelope.expected
        entries = expected["choices"] = event.get("choices")
        if "obfuscation" in event:
            expected["obfuscation"] = event["obfuscation"]
        is_routine = event == expected
        if not (is_routine and type(entries) is list):
            if self._starts_another_answer(event) or not envelope.take(self, event):
                return False
            entries, is_routine = event["choices"], False
        appended = self._has_fragment = False
        for entry in entries:
            if type(entry) is not dict:
                wrong_type(self, "choices[]", entry, "an object")
                if event["choices"] is entries:
                    event["choices"] = objects(entries)
                continue
            index, delta = entry.get("index"), entry.get("delta")
            if type(index) is int and type(delta) is dict and (choice := self.choices.get(index)):
                choice.expected["delta"] = delta
                if entry == choice.expected:
                    appended |= self._add_delta(choice, delta)
                    continue
            appended |= self._add_entry(event, entry)
            is_routine = False
        if appended:
            self.has_output = True
            if self.undecided and not self._has_fragment:
                self.undecided.clear()  # text does not wait behind a call's `{}`
        if not is_routine:
            envelope.take_usage(self, event, had_output, appended or self._has_fragment)
            if self._retries.is_suspicious:
                envelope.expected = NO_CHUNK.copy()
        if self._held:
            self._release_headers()
        self.clean.append(event)
        return appended

    def _add_delta(self, choice: Choice, delta: Json) -> bool:
        """Return whether it appended text."""
        if "role" in delta or not choice.has_role:
            mends.role_once(self, choice, delta)
        thinks = False
        for key, value in delta.items():
            if value is None or key == "role":
                continue
            if type(value) is not str or key not in TEXT_KEYS:
                return self._add_other_delta(choice, delta)
            if key in PLAIN_THOUGHTS and value:
                thinks = True
        if not self.content:
            return any(value for key, value in delta.items() if key != "role")
        if thinks:
            self._thoughts_of(choice).add(delta)
        message, appended = choice.message, False
        for key, value in delta.items():
            if not value:
                if message.get(key) is None:
                    message[key] = value
            elif type(so_far := message.get(key)) is bytearray:
                so_far += value.encode()
                appended = True
            elif key != "role":
                append(message, key, value)
                appended = True
        return appended

    def _add_other_delta(self, choice: Choice, delta: Json) -> bool:
        """A delta with more than plain text."""
        mends.wrong_types(self, delta)
        appended = False
        if delta.get("function_call"):
            mends.mirrored_call(self, delta)
        if delta.get("tool_calls") or delta.get("function_call"):
            appended = self._add_calls(choice, delta)
        for key, value in delta.items():
            if key in TEXT_KEYS:
                appended |= bool(value)
            elif key == "audio" and type(value) is dict:
                mends.repeated_audio_id(self, choice, value)
                appended |= bool(value.get("data") or value.get("transcript"))
            elif key in THOUGHT_LISTS:
                appended |= any(map(thought_in, objects(value)))
            if key != "role":
                self._keep(choice, key, value)
        if self.content and not _THOUGHT_FIELDS.isdisjoint(delta):
            self._thoughts_of(choice).add(delta)
        return appended

    def _keep(self, choice: Choice, key: str, value: Any) -> None:
        message = choice.message
        if key == "tool_calls" and value:
            message[key] = []  # holds the place of `choice.calls`
        elif type(value) is list and value:
            before = choice.list_lengths.get(key, 0)
            choice.list_lengths[key] = before + len(value)
            if self.content and key in THOUGHT_LISTS:
                merge(message, {key: []})
                self._thoughts_of(choice).extend(message[key], value)
            elif self.content:
                merge(message, {key: value})
            if before:
                mends.list_without_indexes(self, key, value, before)
        elif key == "function_call" and value:
            merge(message, {key: value | {"arguments": ""} if value.get("arguments") else value})
        elif self.content:
            merge(message, {key: value})
        elif key == "audio" and mapping(value).get("id"):
            message[key] = {"id": value["id"]}

    def _thoughts_of(self, choice: Choice) -> Thoughts:
        choice.thoughts = choice.thoughts or Thoughts(keeps_text=True)
        return choice.thoughts

    def _add_calls(self, choice: Choice, delta: Json) -> bool:
        """Return whether any fragment had text."""
        calls = choice.calls = choice.calls or Calls()
        stream_id = string(self.envelope.identity.get("id"))
        seed = stream_id and f"{stream_id} {choice.position}"
        added = []
        for entry in delta.get("tool_calls") or ():
            if call := add_fragment(self, calls, entry, seed):
                added.append((call, entry[call.kind], entry))
        if delta.get("tool_calls"):
            delta["tool_calls"][:] = [entry for _, _, entry in added]
        if (body := delta.get("function_call")) and (
            call := add_legacy_fragment(self, calls, body)
        ):
            added.append((call, body, body))
        for call, _, _ in added:
            self.has_output = self._has_fragment = True
            if call.header is not None and call not in self._held:
                if may_be_unfinished(call):
                    self._held[call] = ""
                else:
                    call.header = None
        return any(body.get("arguments") or body.get("input") for _, body, _ in added)

    def _release_headers(self) -> None:
        """Let a call's header go out once a chunk has passed that added nothing to its name."""
        for call, name in list(self._held.items()):
            if name and name == call.name:
                call.header = None
                del self._held[call]
            else:
                self._held[call] = call.name
        (self.undecided.add if self._held else self.undecided.discard)("a header")

    def _add_entry(self, chunk: Json, entry: Json) -> bool:
        """An entry of `choices` that is not like the last but for its delta."""
        label = label_of(self, entry)
        if (choice := self.choices.get(label)) is None:
            choice = self.choices[label] = Choice(label, len(self.choices))
            self.in_order.append(choice)
            self._unfinished += 1
            self.finished = False
        if choice.position != label:
            self.mended("bad-index", "choices")
            entry["index"] = choice.position
        if type(entry.get("delta")) is not dict or "message" in entry:
            mends.missing_delta(self, choice, entry)
        if not choice.has_role and not choice.position:
            self._opens_with_role = bool(entry["delta"].get("role"))
        appended = self._add_delta(choice, entry["delta"])
        is_routine = choice.position == label
        if entry.get("finish_reason") is not None or "error" in entry:
            is_routine = False
            if check_finish(self, chunk, entry, choice.fields["finish_reason"]):
                self._finish(choice)
        is_routine &= keep_fields(choice.fields, entry, self.content) and "usage" not in entry
        choice.expected = (entry if is_routine else NO_CHUNK).copy()
        if type(entry.get("logprobs")) is dict:
            mends.null_logprobs(self, entry)
        return appended

    def _finish(self, choice: Choice) -> None:
        if not choice.fields["finish_reason"]:
            self._unfinished -= 1
            self.finished = not self._unfinished
        if choice.calls:
            calls = choice.calls.with_legacy()
            for call in calls[choice.calls_at_finish :]:
                self.undecided.discard(call.arguments)
            choice.calls_at_finish = len(calls)

    def _starts_another_answer(self, chunk: Json) -> bool:
        id, retries = chunk.get("id"), self._retries
        if not id or (id == retries.id and not retries.is_suspicious):
            return False
        entries = objects(chunk.get("choices")) if self.has_output else []
        if self.has_output and not entries:
            return False  # gateways add usage in a chunk of their own
        may_start = must_start = False
        for entry in entries:
            delta = mapping(entry.get("delta") or entry.get("message"))
            index = entry.get("index")
            if choice := self.choices.get(index if type(index) is int else 0):
                has_role = bool(delta.get("role"))
                may_start |= has_role == self._opens_with_role and any(delta.values())
                must_start |= has_role and self._opens_with_role and not choice.repeats_role
        if retries.is_spliced(
            id, had_output=self.has_output, may_start=may_start, must_start=must_start
        ):
            self.fail_as_blended()
        return self.ended

    def end(self, *, done: bool) -> None:
        if not all(call.name for call in self._held):
            self.retraction = "a call has no name"  # clients would raise before our failure came
        if done and not self.finished and self._is_doubtful() and self.accept_doubtful_ending():
            self._finish_all()
        elif self.finished and any(_is_cut_after_finish(c, done) for c in self.in_order):
            self.finished, self._last_call_is_cut = False, True
        if self.finished:
            if not done:
                self.faults.add("missing-done")
            self.envelope.usage_is_final |= done
            for choice in self.in_order:
                self._check_calls(choice)

    def _is_doubtful(self) -> bool:
        """`[DONE]` after a closing report of usage, with no finish reason at all."""
        if not (self.envelope.usage_is_closing and self._unfinished == len(self.choices) > 0):
            return False
        calls = (call for c in self.in_order if c.calls for call in c.calls.with_legacy())
        return not any(call.kind == "function" and call.arguments.unfinished() for call in calls)

    def _finish_all(self) -> None:
        entries = []
        for choice in self.in_order:
            reason = "tool_calls" if choice.calls and choice.calls.all else "stop"
            choice.fields["finish_reason"] = reason
            entries.append({"index": choice.position, "delta": {}, "finish_reason": reason})
        self._finish_is_made_up = True
        self.clean.append(self.envelope.last_chunk(entries))

    def _check_calls(self, choice: Choice) -> None:
        reason = neutral_reason(choice.fields["finish_reason"])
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
        choices = [entry_of(choice) for _, choice in sorted(self.choices.items())]
        return self.envelope.response("chat.completion", choices)

    def summary(self, response: Json) -> Summary:
        choice = self.choices[min(self.choices)] if self.choices else None
        summary = summarise(
            response, choice, self.envelope.usage_is_final, self._last_call_is_cut, self.limit
        )
        if self._finish_is_made_up:
            summary.finish_reason = None
        return summary

    def kept(self) -> Iterable[Any]:
        yield {key: value for key, value in self.envelope.fields.items() if key != "choices"}
        for choice in self.in_order:
            yield from (RECORD * bool(choice.position), choice.message, choice.fields)
            yield from (choice.list_lengths or None, choice.from_messages)
            yield choice.thoughts and choice.thoughts.utf8
            if calls := choice.calls:
                yield from (list(calls.by_id), list(calls.by_label))
                for call in calls.with_legacy():
                    yield from (RECORD, call.fields, call.name, call.arguments.utf8)

    def token(self, event: Json) -> Token | None:
        token = None if self._retries.is_suspicious else token_in(event)
        if token:
            entry = event["choices"][0]
            choice = (
                self.choices.get(entry.get("index")) if type(entry.get("index")) is int else None
            )
            if choice is None or (choice.thoughts and not choice.thoughts.is_level(entry["delta"])):
                return None
        return token

    def may_vary(self, path: Path) -> bool:
        if path == ("id",):
            return self._retries.ids_wander
        if path[0] != "choices":
            return self.envelope.may_vary(path)
        if path[2:] == ("delta", "token_id"):
            return True
        return len(path) > 2 and path[2] not in ("index", "delta", "finish_reason", "error")


def _is_cut_after_finish(choice: Choice, done: bool) -> bool:
    """Some send a finish reason after each call, and then it says nothing of the next."""
    calls = choice.calls.with_legacy() if choice.calls else []
    if len(calls) <= choice.calls_at_finish:
        return False
    arguments = calls[-1].arguments
    return (calls[-1].kind == "function" and arguments.unfinished()) or (
        arguments.blank and not done
    )
