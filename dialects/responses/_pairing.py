"""Pair the terminal event's items with the streamed ones. Part of the Responses mend."""

from collections import defaultdict, deque
from collections.abc import Hashable

from dialects._base.json import Json, string
from dialects.responses._items import Item
from dialects.responses._texts import text_of
from dialects.responses._wire import CALLS

Pairs = list[tuple[Json, Item | None]]


def pair(output: list[Json], items: list[Item]) -> Pairs:
    """By the surest likeness first, since ids may change or be shared; equals pair in order."""
    final = [(fields["type"], *_identity(fields)) for fields in output]
    streamed = [(item.kind, item.id, item.call_id, item.digest) for item in items]
    if final == streamed:  # as in nearly every stream
        return list(zip(output, items, strict=True))
    marks = [_marks(id, call_id, digest) for _, id, call_id, digest in final]
    free = {item: _marks(item.id, item.call_id, item.digest) for item in items}
    found: list[Item | None] = [None] * len(output)
    for rank in range(len(marks[0]) if marks else 0):
        alike: dict[Hashable, deque[Item]] = defaultdict(deque)
        for item, own in free.items():
            # A message that was closed blank can take no text: that needs an item of its own.
            is_spent = item.kind == "message" and not (item.is_open or item.weight)
            if own[rank] and not (rank and is_spent):
                alike[item.kind, own[rank]].append(item)
        for index, fields in enumerate(output):
            if not found[index] and (candidates := alike.get((fields["type"], marks[index][rank]))):
                found[index] = item = candidates.popleft()
                del free[item]
        if not free:
            break
    return list(zip(output, found, strict=True))


def _identity(fields: Json) -> tuple[str, str, int]:
    return string(fields.get("id")), string(fields.get("call_id")), hash(text_of(fields))


def _marks(id: str, call_id: str, digest: int | None) -> tuple[Hashable, ...]:
    return (id, call_id, digest), call_id and (id, call_id), call_id, id, digest, True


def omitted(pairs: Pairs, items: list[Item]) -> list[Item]:
    """The streamed calls and messages that the terminal event lacks.

    If it has text of its own, that stands for every message: they may have been merged into it.
    """
    paired = {item for _, item in pairs}
    unpaired = [item for item in items if item not in paired]
    if not unpaired:
        return []
    call_ids = {string(fields.get("call_id")) for fields, _ in pairs} - {""}
    has_text = any(fields["type"] == "message" and text_of(fields) for fields, _ in pairs)
    return [
        item
        for item in unpaired
        if (item.kind in CALLS and item.call_id not in call_ids)
        or (item.kind == "message" and item.weight and not has_text)
    ]


def interleave(pairs: Pairs, missing: dict[int, Json]) -> list[Json]:
    """The terminal event's items, with the missing ones where their positions put them."""
    output, waiting = [], deque(missing)
    for fields, item in pairs:
        while item and waiting and waiting[0] < item.position:
            output.append(missing[waiting.popleft()])
        output.append(fields)
    return output + [missing[position] for position in waiting]
