"""Put messages in the order that upstreams demand, without losing what they say.

Each decision rests on what comes before it, so a further turn only adds to the result.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Final

from dialects._base.signatures import split_id
from dialects._json.values import Json, dump
from dialects._output.call_ids import digest, original_id
from dialects._requests.conversation import (
    Conversation,
    Media,
    Message,
    OutputFormat,
    Part,
    Role,
    Thought,
    ToolResult,
    ToolUse,
    Words,
)

FILLER: Final = "(no message)"
_NOT_RUN: list[Words | Media] = [Words("The call was not run.")]


class _Calls:
    """Pairs results and signatures with calls, and gives them the ids that upstream will get."""

    def __init__(self, takes_id: Callable[[str], object], *, ids_may_recur: bool) -> None:
        self._takes_id, self._ids_may_recur = takes_id, ids_may_recur
        self._used: set[str] = set()
        self._count = 0
        self._turn: Message | None = None
        self._signatures: dict[str, Thought] = {}  # by the client's id for the call to come
        self._by_id: dict[str, tuple[Message, deque[ToolResult]]] = {}
        self._by_name: dict[str, deque[ToolResult]] = defaultdict(deque)

    def await_call(self, thought: Thought, turn: Message) -> None:
        self._enter(turn)
        if thought.call_id:
            self._signatures[thought.call_id] = thought

    def expect(self, call: ToolUse, turn: Message) -> ToolResult:
        """The call's result, which is an error until `answer` fills it in."""
        self._enter(turn)
        clients = split_id(call.id)[0]
        call.id = self._upstreams(original_id(clients))
        if self._signatures:  # if none has this id, the client has changed it or dropped it
            signature = self._signatures.pop(clients, None) or self._signatures.popitem()[1]
            signature.call_id = call.id
        result = ToolResult(call.id, _NOT_RUN, call.name, is_error=True)
        known = self._by_id.get(clients)
        if known is None or known[0] is not turn:  # some servers number each turn's calls anew
            known = self._by_id[clients] = turn, deque()
        known[1].append(result)
        self._by_name[call.name].append(result)
        return result

    def answer(self, came: ToolResult) -> bool:
        """Whether a call was waiting for it. Gemini's results may have only a name."""
        known = self._by_id.get(split_id(came.id)[0]) if came.id else None
        waiting = known[1] if known else self._by_name.get(came.name)
        while waiting:
            result = waiting.popleft()
            if result.parts is _NOT_RUN:
                result.parts, result.is_error, result.cache = came.parts, came.is_error, came.cache
                for part in came.parts:  # upstreams take a cache mark only on the whole result
                    result.cache, part.cache = result.cache or part.cache, None
                return True
        return False

    def _enter(self, turn: Message) -> None:
        if turn is not self._turn:
            self._turn = turn
            self._by_name.clear()
            self._signatures.clear()
            if self._ids_may_recur:
                self._used.clear()

    def _upstreams(self, id: str) -> str:
        self._count += 1
        if id and not self._takes_id(id):
            id = f"call_{digest(id)}"
        while not id or id in self._used:
            id = f"call_{digest(f'{self._count} {id}')}"
        self._used.add(id)
        return id


class _Arrangement:
    """Messages in the making, and what must follow the assistant's once that is over."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.results: list[Part] = []
        self.attachments: list[Part] = []

    def turn_of(self, role: Role) -> Message:
        if role != "assistant":
            self.end_assistants_turn()
        if not self.messages or self.messages[-1].role != role:
            self.messages.append(Message(role, []))
        return self.messages[-1]

    def end_assistants_turn(self) -> None:
        if self.results or self.attachments:
            self.messages.append(Message("user", self.results + self.attachments))
            self.results, self.attachments = [], []


def arrange(
    conversation: Conversation, takes_id: Callable[[str], object], *, ids_may_recur: bool
) -> None:
    """Afterwards the results of an assistant's calls open the next message, in the calls' order.
    Neighbours differ in role, only the user has media, and no text is empty.
    """
    calls, made = _Calls(takes_id, ids_may_recur=ids_may_recur), _Arrangement()
    for message in conversation.messages:
        role = message.role
        for part in message.parts:
            if type(part) is Words:
                if part.text:
                    made.turn_of(role).parts.append(part)
            elif type(part) is ToolUse:
                (turn := made.turn_of(role)).parts.append(part)
                made.results.append(calls.expect(part, turn))
            elif type(part) is ToolResult:
                made.end_assistants_turn()
                if not calls.answer(part):
                    made.turn_of("user").parts += _as_text(part)
            elif type(part) is Thought:
                (turn := made.turn_of(role)).parts.append(part)
                calls.await_call(part, turn)
            elif role == "assistant":
                made.attachments += Words("The assistant's attachment:"), part
            else:
                made.turn_of("user").parts.append(part)
    made.end_assistants_turn()
    # If the user's last message was empty, upstream would go on with the assistant's last words.
    if not made.messages or made.messages[-1].role == "assistant" != conversation.messages[-1].role:
        made.turn_of("user").parts.append(Words(FILLER))
    conversation.messages = made.messages


def _as_text(result: ToolResult) -> list[Part]:
    """Upstreams refuse a result whose call is gone, as it may be from a shortened history."""
    heading = Words(f"The result of the call {result.name or split_id(result.id)[0]}:")
    return [heading, *(part for part in result.parts if type(part) is not Words or part.text)]


def move_media_out_of_results(
    conversation: Conversation, stays: Callable[[ToolResult, Media], bool] | None = None
) -> None:
    """What the target does not take inside a result follows the results, as the user's."""
    for message in conversation.messages:
        attached: list[Part] = []
        count = 0
        for result in message.parts:
            if type(result) is not ToolResult:
                break
            count += 1
            if Media not in map(type, result.parts):
                continue
            shown = [part for part in result.parts if type(part) is Media]
            if not (stays and all(stays(result, part) for part in shown)):
                attached += Words(f"Attached to the result of {result.id}:"), *shown
                blank = "Error" if result.is_error else "The result is attached below."
                result.parts = [Words(joined(result.parts) or blank)]
        if attached:
            message.parts[count:count] = attached


def split_system(messages: list[Message]) -> tuple[list[Part], list[Message]]:
    """For a target with one place for system text. What comes later stays where it is, as the
    user's, since moving it to the front would spoil upstream's cache.
    """
    if messages[0].role == "system":
        return messages[0].parts, messages[1:]
    return [], messages


def alternating(
    turns: Iterable[tuple[Role, list[Json]]], filler: Json
) -> list[tuple[str, list[Json]]]:
    """Written messages, with the user first and then each in turn. Empty ones are left out."""
    merged: list[tuple[str, list[Json]]] = [("user", [])]
    speaker = "user"
    for role, blocks in turns:
        speaker = "assistant" if role == "assistant" else "user"
        if speaker == merged[-1][0]:
            merged[-1][1].extend(blocks)
        elif blocks:
            merged.append((speaker, blocks))
    if speaker == "user" != merged[-1][0]:
        merged.append(("user", []))
    return [(role, blocks or [filler.copy()]) for role, blocks in merged]


def joined(parts: Iterable[Part]) -> str:
    return "\n\n".join([part.text for part in parts if type(part) is Words and part.text])


def join_fragments(parts: list[Part]) -> list[Part]:
    """Make one text of neighbouring pieces, as a stream or citations leave them."""
    kept: list[Part] = []
    pieces: list[str] = []
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        if type(part) is Words or (type(part) is Thought and not part.issuer):
            pieces.append(part.text)
            if type(following) is type(part) and not getattr(following, "issuer", ""):
                continue
            part.text, pieces = "".join(pieces), []
        kept.append(part)
    return kept


def instruct(conversation: Conversation, text: str) -> None:
    """Add to the system text."""
    if conversation.messages[0].role != "system":
        conversation.messages.insert(0, Message("system", []))
    conversation.messages[0].parts.append(Words(text))


def ask_for_json(conversation: Conversation, output: OutputFormat) -> None:
    """For a format that the target cannot enforce in this request."""
    conversation.losses.add("dropped-constraint", "output format")
    fitting = f" that fits this schema: {dump(output.schema).decode()}" if output.schema else "."
    instruct(conversation, f"Answer with nothing but JSON{fitting} {output.description}".rstrip())


def list_cache_marks(conversation: Conversation) -> None:
    """For a target that caches by itself."""
    marks = [part for message in conversation.messages for part in message.parts if part.cache]
    if marks or any(tool.cache for tool in conversation.tools):
        conversation.losses.add("dropped-cache-mark")
