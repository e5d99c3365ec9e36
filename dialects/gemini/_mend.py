"""Mistakes in Gemini streams."""

from dialects._base.faults import Faults
from dialects._base.json import Json, Path, at, count, objects, string, whole, without_halves
from dialects._mend import Mend, Token
from dialects.gemini._fold import GeminiFold
from dialects.gemini._partial_args import parse_path
from dialects.gemini._wire import KEYS, has_counts, is_blocked, is_plain_text, neutral_reason

_TOKEN = ("candidates", 0, "content", "parts", 0, "text")


class GeminiMend(Mend[GeminiFold]):
    _blocked = False

    def __init__(self, fold: GeminiFold, faults: Faults, strict: bool) -> None:
        super().__init__(fold, faults, strict)
        self._unfinished: set[int] = set()
        self._finished: set[int] = set()
        self._continues: dict[int, bool] = {}  # by candidate: whether its last call will
        # By candidate and `jsonPath`: the first half of a surrogate pair.
        self._halves: dict[int, dict[str, str]] = {}

    def take(self, event: Json) -> bool:
        if "candidates" not in event and not any(key in event for key in KEYS):
            self.faults.add("stray-event")
            return False
        appended = False
        for candidate in self.objects_at(event, "candidates", "candidates"):
            label = candidate.get("index", 0)
            if type(label) is not int:
                if label is not None:
                    self.faults.add("bad-index")
                label = candidate["index"] = _label(label)
            content = candidate.get("content")
            if type(content) is dict:
                for part in self.objects_at(content, "parts", "parts"):
                    appended |= self._part(part, label)
            elif content is not None:
                self.wrong_type("content", candidate.pop("content"), "an object")
            if "finishReason" in candidate and neutral_reason(candidate):
                self._finished.add(label)
                self._unfinished.discard(label)
            elif label not in self._finished:
                self._unfinished.add(label)
        if "promptFeedback" in event:
            self._blocked |= is_blocked(event)
        self.finished = self._blocked or (bool(self._finished) and not self._unfinished)
        if self.fold.usage_is_final != self.finished and has_counts(event.get("usageMetadata")):
            self.fold.usage_is_final = self.finished
        self.emit(event)
        return appended

    def end(self, *, done: bool) -> None:
        """The body's end is the only one that there is."""

    def _part(self, part: Json, label: int) -> bool:
        text = self.text_at(part, "text", "text")
        call = part.get("functionCall")
        if type(call) is dict and self._closes_nothing(call, label):
            self.faults.add("stray-stop")
            del part["functionCall"]
            part["text"] = text  # google-genai forgets a turn that has an empty part
        elif type(call) is dict:
            self._call(call, label)
        elif call is not None:
            self.wrong_type("functionCall", part.pop("functionCall"), "an object")
        self.has_output |= bool(
            text or call or part.get("inlineData") or part.get("executableCode")
        )
        return bool(text)

    def _closes_nothing(self, call: Json, label: int) -> bool:
        """Whether it is the empty part that ends a call, after one that had ended."""
        is_empty = call.get("args") is None and not any(call.values())
        return is_empty and self._continues.get(label) is False

    def _call(self, call: Json, label: int) -> None:
        if not self.text_at(call, "name", "a call's name") and not self._continues.get(label):
            self.faults.lose("nameless-call")
        args = call.get("args")
        if type(args) is str:
            self.faults.add("arguments-type")
            call["args"] = whole(without_halves(args)) if args.strip() else {}
        if args is not None and type(call["args"]) is not dict:
            self.wrong_type("args", args, "an object")
            call |= {"args": {}, "willContinue": True}  # so that it never looks whole
        pieces = self.objects_at(call, "partialArgs", "partialArgs")
        usable = [piece for piece in pieces if parse_path(piece.get("jsonPath"))]
        if len(usable) < len(pieces):
            self.faults.lose("wrong-type", "a jsonPath cannot be read")
            pieces[:] = usable
        for piece in pieces:
            self.text_at(piece, "stringValue", "stringValue")
        self._continues[label] = bool(call.get("willContinue"))
        if pieces or label in self._halves:
            self._rejoin(call, pieces, label)

    def _rejoin(self, call: Json, pieces: list[Json], label: int) -> None:
        """Move a surrogate pair's first half to the next piece of its string."""
        halves = self._halves.pop(label, {})
        if call.get("name") and not pieces:
            return  # another call begins, and the one with the halves was cut
        for piece in pieces:
            path = piece["jsonPath"]
            if text := halves.pop(path, "") + string(piece.get("stringValue")):
                if "\ud800" <= text[-1] <= "\udbff" and piece.get("willContinue"):
                    text, halves[path] = text[:-1], text[-1]
                piece["stringValue"] = text
        if halves and call.get("willContinue"):
            self._halves[label] = halves
        elif halves:
            lone = [{"jsonPath": path, "stringValue": half} for path, half in halves.items()]
            call["partialArgs"] = pieces + lone

    def token(self, event: Json) -> Token | None:
        candidates, parts = objects(event.get("candidates")), at(event, *_TOKEN[:4])
        if len(candidates) != 1 or not string(at(event, *_TOKEN)) or len(parts) != 1:
            return None
        if not is_plain_text(parts[0]) or self.fold.extends(candidates[0]):
            return None
        return Token([_TOKEN])

    def may_vary(self, path: Path, *, verbatim: bool) -> bool:
        if path[0] == "candidates":
            return len(path) > 2 and path[2] in ("safetyRatings", "avgLogprobs", "tokenCount")
        return path[0] == "usageMetadata" and len(path) > 1

    def is_piece(self, event: Json, path: Path) -> bool:
        return tuple(0 if type(step) is int else step for step in path) == _TOKEN

    def closes(self, event: Json) -> bool:
        return any(map(neutral_reason, event.get("candidates") or ()))


def _label(index: object) -> int:
    """Protobuf's JSON may spell an integer as a string or a float."""
    if type(index) is str and index.isascii() and index.isdigit() and len(index) < 19:
        return int(index)
    return count(index) or 0
