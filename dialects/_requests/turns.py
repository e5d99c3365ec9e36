"""Put messages in the order that upstreams demand, without losing what they say.

Each decision rests on what comes before it, so a further turn only adds to the result.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import count
from typing import Final

from dialects._base.signatures import split_id
from dialects._json.values import Json
from dialects._output.call_ids import digest, original_id
from dialects._requests.conversation import (
    Conversation,
    Media,
    Message,
    Part,
    Role,
    Thought,
    ToolResult,
    ToolUse,
    Words,
)

FILLER: Final = "(no message)"
_NO_RESULT = "The call was not run."


class _Calls:
    """Pairs results with calls, and gives both the ids that upstream will get."""

    def __init__(self, takes_id: Callable[[str], object], *, ids_may_recur: bool) -> None:
        self._takes_id, self._ids_may_recur = takes_id, ids_may_recur
        self._used: set[str] = set()
        self._numbers = count()
        self._turn: Message | None = None
        self._by_id: dict[str, deque[ToolResult]] = {}
        self._by_name: dict[str, deque[ToolResult]] = defaultdict(deque)
        self._of_turn: set[str] = set()

    def expect(self, call: ToolUse, turn: Message) -> ToolResult:
        """The call's result. It has no parts, and is an error, until `answer` fills it in."""
        if turn is not self._turn:
            self._turn, self._of_turn = turn, set()
            self._by_name.clear()
            if self._ids_may_recur:
                self._used.clear()
        clients = split_id(call.id)[0]
        id, number = original_id(clients), next(self._numbers)
        if id and not self._takes_id(id):
            id = f"call_{digest(id)}"
        while not id or id in self._used:
            id = f"call_{digest(f'{number} {id}')}"
        self._used.add(id)
        call.id = id
        result = ToolResult(id, [_PENDING], call.name, is_error=True)
        if clients not in self._of_turn:  # some servers number their calls anew in each turn
            self._of_turn.add(clients)
            self._by_id[clients] = deque()
        self._by_id[clients].append(result)
        self._by_name[call.name].append(result)
        return result

    def answer(self, came: ToolResult) -> bool:
        """Whether a call was waiting for it."""
        same_id = self._by_id.get(split_id(came.id)[0]) if came.id else None
        waiting = self._by_name.get(came.name) if same_id is None else same_id
        while waiting:
            result = waiting.popleft()
            if result.parts and result.parts[0] is _PENDING:
                result.parts, result.is_error, result.cache = came.parts, came.is_error, came.cache
                return True
        return False


_PENDING = Words(_NO_RESULT)


def arrange(
    conversation: Conversation, takes_id: Callable[[str], object], *, ids_may_recur: bool
) -> None:
    """Afterwards neighbours differ in role, and the results of an assistant's calls open the next
    message, in the calls' order. Only the user has media, and no text is empty.
    """
    calls = _Calls(takes_id, ids_may_recur=ids_may_recur)
    arranged: list[Message] = []
    results: list[Part] = []  # of the last assistant's calls, while that message may still grow
    shown: list[Part] = []  # its media, which waits likewise
    signatures: dict[str, Thought] = {}  # by the id of the call that each waits for

    def extend(role: Role, parts: Iterable[Part]) -> None:
        if role != "assistant" and (results or shown):
            signatures.clear()
            due = [*results, *shown]
            del results[:], shown[:]
            arranged.append(Message("user", due))
        for part in parts:
            if type(part) is not Words or part.text:
                if not arranged or arranged[-1].role != role:
                    arranged.append(Message(role, []))
                arranged[-1].parts.append(part)

    for message in conversation.messages:
        role = message.role
        for part in message.parts:
            if type(part) is ToolResult:
                extend("user", () if calls.answer(part) else _as_text(part))
            elif type(part) is Media and role == "assistant":
                shown += Words("The assistant's attachment:"), part
            else:
                extend("user" if type(part) is Media else role, (part,))
            if type(part) is ToolUse:
                signature = signatures.pop(split_id(part.id)[0], None)
                if signatures and not signature:  # the client has changed the id, or dropped it
                    signature = signatures.popitem()[1]
                results.append(calls.expect(part, arranged[-1]))
                if signature:
                    signature.call_id = part.id
            elif type(part) is Thought and part.call_id:
                signatures[part.call_id] = part
    extend("user", ())
    if not arranged or arranged[-1].role == "assistant" != conversation.messages[-1].role:
        extend("user", [Words(FILLER)])  # or upstream would go on with the assistant's last words
    conversation.messages = arranged


def _as_text(result: ToolResult) -> list[Part]:
    """Upstreams refuse a result whose call is gone, as it may be from a shortened history."""
    return [
        Words(f"The result of the call {result.name or split_id(result.id)[0]}:"),
        *result.parts,
    ]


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
    runs: list[list[Part]] = []
    for part in parts:
        last = runs[-1][-1] if runs else None
        is_open = type(last) is Words or (type(last) is Thought and not last.issuer)
        if is_open and type(part) is type(last) and not getattr(part, "issuer", ""):
            runs[-1].append(part)
        else:
            runs.append([part])
    for *before, last in runs:
        if before and isinstance(last, (Words, Thought)):
            last.text = "".join(getattr(each, "text", "") for each in (*before, last))
    return [run[-1] for run in runs]


def instruct(conversation: Conversation, text: str) -> None:
    """Add to the system text."""
    if conversation.messages[0].role != "system":
        conversation.messages.insert(0, Message("system", []))
    conversation.messages[0].parts.append(Words(text))


def list_cache_marks(conversation: Conversation) -> None:
    """For a target that caches by itself."""
    parts = (part for message in conversation.messages for part in message.parts)
    if any(tool.cache for tool in conversation.tools) or any(part.cache for part in parts):
        conversation.losses.add("dropped-cache-mark")
