"""What the readers of chat and completions share: all of a choice's entry but its content."""

from collections.abc import Iterator
from dataclasses import dataclass

from dialects._base.envelopes import news_in, repeats_in
from dialects._base.steps import Block, Finish, Lost, Note, Other, Start, Step
from dialects._json.values import Json, count, mapping, objects, string, without
from dialects._openai.chunks import neutral_reason

# These spell the text out again, token by token.
_PER_TOKEN = ("logprobs", "token_ids")
# Together repeats each token in both of the first two.
_CONTENT = ("delta", "text", "message")
_USUAL = frozenset(("index", "finish_reason", "native_finish_reason", *_CONTENT, *_PER_TOKEN))


@dataclass(slots=True)
class ChoiceFields:
    """What the client has been told of a choice, so that only news needs a chunk."""

    answer: Block
    known: Json

    def read(self, entry: Json) -> Iterator[Step]:
        """The fields of an entry that finishes its choice go out with the ending instead."""
        for key in _PER_TOKEN:
            if value := entry.get(key):
                yield Note(self.answer, {key: value}, "dropped-logprobs", says=_tokens_in(value))
        for key in _repeats(entry):
            yield Note(self.answer, {key: entry[key]})
        if not is_last(entry) and (news := news_in(own_fields(entry), self.known)):
            yield Other(news, self.answer)


def start_of(chunk: Json) -> Start:
    created = count(chunk.get("created")) or 0
    return Start(string(chunk.get("id")), string(chunk.get("model")), created)


def own_fields(entry: Json) -> Json:
    """An entry without its content, and without what spells that out again."""
    fields = without(entry, *_CONTENT, *_repeats(entry))
    for key in _PER_TOKEN:
        if fields.get(key):
            fields[key] = None
    return fields


def _repeats(entry: Json) -> list[str]:
    if _USUAL.issuperset(entry):
        return []
    return repeats_in(entry, entry.keys() - _USUAL, [entry.get(key) for key in _CONTENT])


def is_last(entry: Json) -> bool:
    """OpenRouter says `native_finish_reason` again with the usage."""
    return bool(
        entry.get("finish_reason") or entry.get("native_finish_reason") or entry.get("error")
    )


def finishes_in(chunk: Json, blank_content: Json) -> list[Json]:
    return [own_fields(entry) | blank_content for entry in chunk["choices"] if is_last(entry)]


def losses_and_finish(entry: Json, choice: int) -> Iterator[Step]:
    if any(mapping(entry.get("logprobs")).values()) or entry.get("prompt_logprobs"):
        yield Lost("dropped-logprobs")
    if reason := neutral_reason(entry.get("finish_reason")):
        if string(entry.get("stop_reason")):
            yield Lost("dropped-stop-sequence")  # vLLM's
        yield Finish(choice, reason)


def _tokens_in(logprobs: object) -> str:
    """Chat has an object for each token, and completions a list of strings."""
    tokens = [each.get("token") for each in objects(mapping(logprobs).get("content"))]
    if type(listed := mapping(logprobs).get("tokens")) is list:
        tokens += listed
    return "".join(map(string, tokens))
