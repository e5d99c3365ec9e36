"""Give calls the names and kinds that the client declared, where its request was translated.

This comes before the editors, so that a policy on a tool's name holds under any upstream.
"""

from collections.abc import Collection, Iterator
from typing import Final, NamedTuple

from dialects._base.building import cuts_short
from dialects._base.steps import Block, Call, Close, Finish, Open, Piece, Retracted, Step
from dialects._base.wire import made_up_id
from dialects._json.arguments import Arguments
from dialects._json.values import Json, mapping

CUSTOM_PROPERTY: Final = "input"
"""Upstream has a custom tool as a function with this one property."""
TOOL_SEARCH: Final = "tool_search_call"
"""The form of Responses' search for tools, which Codex runs itself."""


class Declared(NamedTuple):
    name: str
    namespace: str | None
    form: str


class ClientRequest(NamedTuple):
    """What its answer has to suit."""

    declared: dict[str, Declared]
    """By upstream's name, the tools that upstream knows otherwise."""
    is_legacy: bool = False
    """It has chat's old `functions`, so the client reads one `function_call`."""
    used_ids: Collection[str] = ()
    """Call ids that the client would not take a second time."""


def tool_search_native() -> Json:
    """What the Responses writer makes such a call from."""
    labels = {"type": TOOL_SEARCH, "id": made_up_id("tsc_"), "call_id": "", "status": "completed"}
    return {"type": "action", "item": labels | {"execution": "client", "arguments": {}}}


class Restoring:
    def __init__(self, declared: dict[str, Declared]) -> None:
        self._declared = declared
        self.held: dict[Block, Arguments] = {}
        """A custom call's JSON, until it is whole."""
        self.released: set[Block] = set()
        self._cut_choices: set[int] = set()

    def steps(self, steps: list[Step], limit: int) -> list[Step]:
        return list(self._restored(steps, limit))

    def end(self, steps: list[Step], limit: int) -> list[Step]:
        restored = self.steps(steps, limit)
        return restored + [step for call in [*self.held] for step in self._release(call, limit)]

    def _restored(self, steps: list[Step], limit: int) -> Iterator[Step]:
        for step in steps:
            if type(step) is Piece and step.block in self.held:
                arguments = self.held[step.block]
                arguments.add(step.text)
                if arguments.closed():
                    yield from self._release(step.block, limit)
            elif type(step) is Piece and step.block in self.released:
                if step.text.strip():
                    yield Retracted("a call's arguments went on after their end")
            elif type(step) is Close and (step.block in self.held or step.block in self.released):
                continue  # if it is still held, only the finish reason can say why
            else:
                if type(step) is Open and isinstance(step.block, Call):
                    self._rename(step.block)
                elif type(step) is Finish and cuts_short(step.reason):
                    self._cut_choices.add(step.choice)
                yield step

    def _rename(self, call: Call) -> None:
        if declared := self._declared.get(call.name):
            call.name, call.namespace = declared.name, declared.namespace
            if declared.form == TOOL_SEARCH:
                call.name = call.form = TOOL_SEARCH  # as editors get it from a Responses upstream
            elif declared.form == "custom" and not call.is_custom:
                call.form, self.held[call] = "custom", Arguments()

    def _release(self, call: Block, limit: int) -> Iterator[Step]:
        arguments = self.held.pop(call)
        self.released.add(call)
        text = mapping(arguments.value(limit)).get(CUSTOM_PROPERTY)
        if type(text) is not str:
            if call.choice not in self._cut_choices or self.held:
                yield Retracted("a custom tool's call does not hold its input as a string")
            return
        if text:
            yield Piece(call, text)
        yield Close(call)
