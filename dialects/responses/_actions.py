"""Items that the client must act on, though they are no function's or custom tool's call.

Editors get such an *action* as a call, whose name is the item's type.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from dialects._json.values import Json, at, objects, string, without
from dialects.responses._wire import ADDED, CALLS, CLEAN_ENDS, DONE, PROSE

ACTION: Final = "action"
"""The type of an event of ours, which stands for all the events of an action."""

_KNOWN = (
    *("shell_call", "local_shell_call", "apply_patch_call", "computer_call", "tool_search_call"),
    "mcp_approval_request",
)
_PROVIDERS_OWN = (
    *("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"),
    *("mcp_call", "mcp_list_tools", "compaction", "program", "multi_agent_call"),
)
_MOST_COMPARED = 64  # for each output, so that time is linear
_LABELS = ("type", "id", "call_id", "status")


def actions_in(output: list[Json]) -> list[Json]:
    """What the provider has run says so, or has its output in the same response."""
    answered = {string(item.get("call_id")) for item in output if _is_output(item)} - {""}
    return [
        item
        for item in output
        if _may_be_action(item)
        and (item["type"] in _KNOWN or item.get("call_id"))
        and string(item.get("call_id")) not in answered
        and item.get("execution") != "server"
        and at(item, "environment", "type") != "container_reference"
    ]


def input_of(item: Json) -> Json:
    key = _key_of_input(item)
    return item[key] if key else without(item, *_LABELS)


def with_input(item: Json, input: Json) -> Json:
    if key := _key_of_input(item):
        return item | {key: input}
    return {key: item[key] for key in _LABELS if key in item} | without(input, *_LABELS)


def _key_of_input(item: Json) -> str | None:
    """Where there is none, or a computer call has a batch of `actions`, all its fields count."""
    keys = (key for key in ("action", "operation", "arguments") if type(item.get(key)) is dict)
    return None if item.get("actions") else next(keys, None)


def _is_output(item: Json) -> bool:
    return bool(item["type"].endswith("_output"))


def _may_be_action(item: Json) -> bool:
    kind = item["type"]
    return not (kind in PROSE or kind in CALLS or kind in _PROVIDERS_OWN or _is_output(item))


class ActionFinder:
    """Holds an item that may be an action until the items after it show whether it is one."""

    def __init__(self) -> None:
        self.held: dict[int, list[Json]] = {}  # each item's events, by its index
        self._streamed: Counter[str] = Counter()  # by type

    def sort(self, event: Json) -> Iterator[Json]:
        """The events that can be read now."""
        kind, index = event["type"], event.get("output_index")
        if type(index) is int and index in self.held:
            self.held[index].append(event)
            if kind == DONE and _is_output(event["item"]) and len(self.held) <= _MOST_COMPARED:
                yield from () if actions_in(self._items()) else self._release()
            return
        if kind == ADDED:
            item = event["item"]
            self._streamed[item["type"]] += 1
            if _may_be_action(item) or (self.held and _is_output(item)):
                self.held[event["output_index"]] = [event]
                return
            if self.held and next(iter(self.held.values()))[-1]["type"] == DONE:
                yield from self._release()
        elif kind in CLEAN_ENDS:
            self._take_from_terminal(objects(event["response"].get("output")))
            yield from self._release()
        yield event

    def _items(self) -> list[Json]:
        return [
            events[-1 if events[-1]["type"] == DONE else 0]["item"] for events in self.held.values()
        ]

    def _release(self) -> Iterator[Json]:
        actions = set(map(id, actions_in(self._items())))
        for index, events in list(self.held.items()):
            if events[-1]["type"] != DONE:
                return
            del self.held[index]
            item = events[-1]["item"]
            yield from [{"type": ACTION, "item": item}] if id(item) in actions else events

    def _take_from_terminal(self, output: list[Json]) -> None:
        """It ends the items that were left open, and may have some that were never streamed."""
        by_id = {string(item.get("id")): item for item in output}
        for index, events in self.held.items():
            if events[-1]["type"] != DONE:
                added = events[0]["item"]
                final = by_id.get(string(added.get("id")), added)
                events.append({"type": DONE, "output_index": index, "item": final})
        for position, item in enumerate(output, 1):
            self._streamed[item["type"]] -= 1
            if self._streamed[item["type"]] < 0 and item["type"] not in (*PROSE, *CALLS):
                place = {"output_index": -position, "item": item}
                self.held[-position] = [{"type": ADDED} | place, {"type": DONE} | place]
