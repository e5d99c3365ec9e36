"""Chat providers' mistakes: in a chunk's envelope, its usage and the stream's ending."""

from typing import Any

from dialects._base.failure import reported
from dialects._base.faults import Faults
from dialects._base.json import Json, Path, at, dump, leaves, mapping, string
from dialects._mend import Token
from dialects.chat._choice import Choice, ChoiceMend
from dialects.chat._fold import ChatFold
from dialects.chat._wire import (
    CHUNK,
    LABELS,
    LASTING,
    TEXT_KEYS,
    THOUGHT_LISTS,
    thought_key,
    usage_in,
)

_PIECE_KEYS = TEXT_KEYS | {"arguments", "input", "transcript", "text", "summary", "thinking"}
_PIECE_HOMES = TEXT_KEYS | {"tool_calls", "function_call", "audio", *THOUGHT_LISTS}


class ChatMend(ChoiceMend):
    _id: Any = None
    _usage: Any = None
    _unfinished = 0
    _usage_reports = 0  # counted up to 2
    _tokens_since_usage = True

    def __init__(self, fold: ChatFold, faults: Faults, strict: bool) -> None:
        super().__init__(fold, faults, strict)
        self._choices: dict[int, Choice] = {}

    def take(self, event: Json) -> bool:
        choices = event.get("choices")
        if event.get("id") != self._id or event.get("object") != CHUNK or type(choices) is not list:
            if not self._mend_envelope(event):
                return False
            choices = event["choices"]
        appended, self.may_wait = False, True
        for choice in choices:
            if type(choice) is not dict:
                self.objects_at(event, "choices", "choices")
                break
        for choice in choices:
            index, delta = choice.get("index"), choice.get("delta")
            state = self._choices.get(index) if type(index) is int else None
            if state is None or state.moved:
                state = self._place(choice)
            if type(delta) is not dict or (not delta and "message" in choice):
                delta = self.missing_delta(choice, state)
            plain = state.has_role
            for key, value in delta.items():
                if type(value) is str and key in TEXT_KEYS:
                    if value:
                        appended, self.may_wait = True, False
                elif value is not None:
                    plain = False
            if not plain:
                appended |= self.mend_delta(delta, state)
            if choice.get("finish_reason") is not None or "error" in choice:
                self._finish(event, choice, state)
        if appended:
            self.has_output = self._tokens_since_usage = True
        if self._usage or event.get("usage") is not None or "x_groq" in event:
            self._mend_usage(event, appended)
        if self.waiting:
            self.send(event, wait=self.may_wait)
        else:
            self.emit(event)
        return appended

    def end(self, *, done: bool) -> None:
        if done and not self.finished and self._is_doubtful() and self.accept_doubtful_ending():
            self._finish_all()
        elif self.finished and self._is_cut_after_finish(done):
            self.finished, self.fold.last_call_is_cut = False, True
        if not self.finished:
            return
        if not done:
            self.faults.add("missing-done")
        self.fold.usage_is_final |= done
        for state in self._choices.values():
            unnamed_legacy_call = state.legacy_call and "function_call" not in state.labels
            if unnamed_legacy_call or (state.calls and not all(c.name for c in state.calls.all)):
                self.faults.lose("nameless-call")

    def _is_cut_after_finish(self, done: bool) -> bool:
        """Some send a finish reason after each call, and then it says nothing of the next."""
        for state in self._choices.values():
            if state.calls and len(state.calls.all) > state.calls_at_finish:
                arguments = state.calls.all[-1].arguments
                if arguments.unfinished() or (arguments.blank and not done):
                    return True
        return False

    def _is_doubtful(self) -> bool:
        """`[DONE]` after a closing report of usage. A running count says nothing of the end."""
        states = self._choices.values()
        if not (self._usage_reports and states and self._unfinished == len(states)):
            return False
        if self._tokens_since_usage:
            return False
        calls = [call.arguments for state in states if state.calls for call in state.calls.all]
        calls += [state.legacy_call for state in states if state.legacy_call]
        return not any(arguments.unfinished() for arguments in calls)

    def _finish_all(self) -> None:
        choices: list[Json] = [
            {
                "index": state.index,
                "delta": {},
                "finish_reason": "tool_calls" if state.calls and state.calls.all else "stop",
            }
            for state in self._choices.values()
        ]
        usage = {"usage": self._usage} if self._usage else {}
        self.fold.finish_is_made_up = True
        self.emit(self.fold.identity | {"object": CHUNK, "choices": choices} | usage)

    def _mend_envelope(self, chunk: Json) -> bool:
        """Return whether it is a chunk at all."""
        if not ("choices" in chunk or chunk.get("object") == CHUNK or chunk.get("usage")):
            self.faults.add("stray-event")
            return False
        if type(chunk.get("choices")) is not list:
            self.wrong_type("choices", chunk.get("choices"), "a list")
            chunk["choices"] = []
        # Azure's filter reports have a blank `object`, and the SDK rightly skips them.
        if chunk.get("object") != CHUNK and (chunk["choices"] or chunk.get("usage")):
            self.faults.add("missing-field", "object")
            chunk["object"] = CHUNK
        if (id := chunk.get("id")) and type(id) is str:
            if self._id is None:
                self._id = id
            elif id != self._id:
                self.faults.add("id-changed")
                chunk["id"] = self._id
        return True

    def _place(self, choice: Json) -> Choice:
        label = choice.get("index")
        if type(label) is not int:
            self.faults.add("bad-index", "choices")
            digits = string(label)
            label = int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 9 else 0
            choice["index"] = label
        state = self._choices.get(label)
        if state is None:
            state = self._choices[label] = Choice(label, len(self._choices))
            self._unfinished += 1
            self.finished = False
        if state.moved:
            self.faults.add("bad-index", "choices")
            choice["index"] = state.index
        return state

    def _finish(self, chunk: Json, choice: Json, state: Choice) -> None:
        reason = choice.get("finish_reason")
        if choice.get("error") or reason == "error":
            self.failure, self.ended = reported(chunk), True
        if reason and type(reason) is str:
            self.may_wait = False
            state.calls_at_finish = len(state.calls.all) if state.calls else 0
            if not state.finished:
                state.finished = True
                self._unfinished -= 1
                self.finished = not self._unfinished
        elif reason is not None:
            self.faults.add("missing-field", "finish_reason")
            choice["finish_reason"] = None

    def _mend_usage(self, chunk: Json, appended: bool) -> None:
        usage = chunk.get("usage")
        if usage is not None and type(usage) is not dict:
            self.faults.add("missing-field", "usage")
            usage = chunk["usage"] = None
        if usage and self._usage and None in usage.values():
            for key, value in usage.items():
                if value is None and type(self._usage.get(key)) is int:
                    self.faults.add("erased-field", "usage")
                    usage[key] = self._usage[key]
        if at(chunk, "x_groq", "error"):
            self.failure, self.ended = reported(chunk), True
        if not appended and at(chunk, "choices", 0, "delta", "tool_calls"):
            appended = self._tokens_since_usage = True
        if usage_in(chunk):
            self._usage = usage or self._usage
            self._tokens_since_usage = appended and self._usage_reports > 0
            self._usage_reports = min(self._usage_reports + 1, 2)
            self.fold.usage_is_final = self.finished
        if self._usage and not usage and chunk.get("object") == CHUNK:
            self.faults.add("erased-field", "usage")
            chunk["usage"] = self._usage

    def token(self, event: Json) -> Token | None:
        choices = event.get("choices")
        choice = mapping(choices[0]) if type(choices) is list and len(choices) == 1 else {}
        delta = mapping(choice.get("delta"))
        if choice.get("finish_reason") or choice.get("token_ids"):
            return None
        if any(mapping(choice.get("logprobs")).values()):
            return None
        pieces: dict[Path, str] = {}
        for key, value in delta.items():
            if type(value) is list and value and not _is_one_piece(key, value):
                return None
        for path, value in leaves(delta):
            if "arguments" in path[:-1] or "input" in path[:-1]:  # mend writes the object as text
                return None
            if type(value) is str and value and path[-1] not in LABELS:
                pieces[("choices", 0, "delta", *path)] = value
            elif path[-1] == "signature" and value:
                return None
        if len(set(pieces.values())) != 1 or not all(self.is_piece(event, path) for path in pieces):
            return None
        if any(type(step) is int and step for path in pieces for step in path):
            return None
        return Token(list(pieces), "tool_calls" in delta or "function_call" in delta)

    def may_vary(self, path: Path, *, verbatim: bool) -> bool:
        if path == ("id",):
            return "id-changed" in self.faults.found and not verbatim
        if path[0] != "choices":
            is_kept = path[0] == "model" or path[0] in LASTING
            return not is_kept and (path != ("created",) or "created" in self.fold.identity)
        if path[2:] == ("delta", "token_id"):
            return True
        return len(path) > 2 and path[2] not in ("index", "delta", "finish_reason", "error")

    def is_piece(self, event: Json, path: Path) -> bool:
        in_delta = path[:1] == ("choices",) and path[2:3] == ("delta",)
        return in_delta and len(path) > 3 and path[3] in _PIECE_HOMES and path[-1] in _PIECE_KEYS

    def closes(self, event: Json) -> bool:
        return any(choice.get("finish_reason") for choice in event["choices"])


def _is_one_piece(key: str, entries: list[Any]) -> bool:
    """Whether the list is one entry that continues the last, and is not itself added."""
    entry = mapping(entries[0])
    if len(entries) > 1 or dump(entry).count(b"[") > dump(entry).count(b"[]") + (key == "content"):
        return False
    if key == "content":
        return entry.get("type") in ("text", "thinking")
    return key == "tool_calls" or (key in THOUGHT_LISTS and thought_key(entry) is not None)
