"""Mend the events that start and stop blocks, and give each block its index.

Upstream's index is a block's label; the one that we write is its position.
"""

from abc import abstractmethod

from dialects._base.arguments import Arguments
from dialects._base.faults import Faults
from dialects._base.json import Json, dump, string, whole, without_halves
from dialects.anthropic._fold import AnthropicFold
from dialects.anthropic._lifecycle import Lifecycle
from dialects.anthropic._wire import block_delta, block_kind, block_start, block_stop

PROSE = ("text", "thinking")
_BLANKS = {"text": {"text": ""}, "thinking": {"thinking": "", "signature": ""}}


class Block:
    is_open = True
    is_empty = True
    is_signed = False
    is_implied = False
    """Its start is ours."""

    def __init__(self, position: int, label: int, kind: str) -> None:
        self.position = position
        self.label = label
        self.kind = kind

    def is_started_again(self, content: Json) -> bool:
        return self.is_open and (self.is_implied or (self.kind in PROSE and self.is_empty))

    def may_interleave(self, next_kind: str) -> bool:
        """A block with nothing in it yet may have been opened early, not left unstopped."""
        return self.is_empty and self.kind in PROSE and not self.is_implied


class Call(Block):
    has_rival = False
    """It is not the first call, and started while a block was open."""
    late_input = ""
    """A repeated start's input. Like the first's, it stands unless deltas come."""

    def __init__(self, position: int, label: int, content: Json) -> None:
        self.position, self.label, self.kind = position, label, "tool"
        self.id, self.name = content.get("id"), content.get("name")
        self.arguments = Arguments()
        self.padding: list[Json] = []  # deltas of blanks, behind a `{}` that may be dropped

    def is_started_again(self, content: Json) -> bool:
        same_name = (content.get("name") or self.name) == self.name
        may_go_on = self.is_open or (self.is_empty and not content.get("input"))
        return may_go_on and bool(self.id) and self.id == content.get("id") and same_name

    def is_whole(self) -> bool:
        return not (self.is_empty or self.arguments.unfinished())

    def may_interleave(self, next_kind: str) -> bool:
        return self.is_empty or (next_kind == "tool" and self.arguments.is_braces())


class Blocks(Lifecycle):
    label = 0
    """The last start's."""
    last: Block | None = None

    _count = 0

    def __init__(self, fold: AnthropicFold, faults: Faults, strict: bool) -> None:
        super().__init__(fold, faults, strict)
        self.latest: dict[tuple[int, str], Block] = {}  # by label and kind
        self.last_of: dict[str, Block] = {}  # by kind
        self.open: dict[int, list[Block]] = {}  # by label

    def place(self, event: Json, block: Block) -> None:
        index = event.get("index")
        if index != block.position or type(index) is not int:
            self.faults.add("bad-index")
            event["index"] = block.position

    # Starts

    def adopt(self, content: list[Json]) -> None:
        content[:] = filter(self._mend_content, content)
        for block in content:
            self._check_name(block)
        self._count = len(content)
        self.has_output |= bool(content)

    def start(self, event: Json) -> Block | None:
        """Return the block, if the event starts a new one."""
        if self.id is None:
            self.ensure_started()
        content = event.get("content_block")
        if type(content) is not dict:
            self.wrong_type("content_block", content, "an object")
            return None
        if not (kind := self._mend_content(content)):
            return None
        index = event.get("index")
        label = self.label = index if type(index) is int else self._count
        known = self.latest.get((label, kind))
        if known and known.is_started_again(content):
            self._restart(known, content)
            return None
        if label in self.open:
            for other in self.open.pop(label):
                self._close(other)
        if self.open and self.last and not self.last.may_interleave(kind):
            self._close_last()
        block: Block
        if kind == "tool":
            self._check_name(content)
            block = Call(self._count, label, content)
            block.has_rival = bool(self.open) and "tool" in self.last_of
        else:
            block = Block(self._count, label, kind)
        if content.get("input" if kind == "tool" else kind):
            block.is_empty = False
        if kind not in PROSE or not block.is_empty:
            self.has_output = True
        if content.get("signature"):
            block.is_signed = True
        self._add(block)
        if index is not block.position:
            self.place(event, block)
        self.send(event, wait=True)
        return block

    def imply(self, label: int, kind: str) -> Block:
        """Start a block for a delta that has none."""
        is_taken = any(block.kind != kind for block in self.open.get(label, ()))
        self.faults.add("wrong-block" if is_taken else "missing-block-start")
        self.ensure_started()
        self._close_last()
        block = Block(self._count, label, kind)
        block.is_implied = True
        self._add(block)
        self.send(block_start(block.position, {"type": kind, **_BLANKS.get(kind, {})}))
        return block

    def _add(self, block: Block) -> None:
        self.last = self.last_of[block.kind] = self.latest[block.label, block.kind] = block
        self.open.setdefault(block.label, []).append(block)
        self._count += 1
        self.stop_is_last = False

    def _mend_content(self, content: Json) -> str:
        """Return the block's kind, or "" where it is of no use."""
        kind = block_kind(content)
        if kind in PROSE:
            if type(content.get(kind)) is not str:
                self.wrong_type(f"a block's {kind}", content.get(kind), "a string")
                content[kind] = ""
        elif kind == "tool":
            if type(content.get("input")) is not dict:
                self._mend_input(content)
        elif not kind:
            self.faults.lose("wrong-type", "a block has no type")
        return kind

    def _mend_input(self, content: Json) -> None:
        given = content.get("input")
        if not (given.strip() if type(given) is str else given):
            self.faults.add("missing-field", "input")
            content["input"] = {}
        elif type(value := whole(without_halves(string(given)))) is dict:
            self.faults.add("arguments-type")
            content["input"] = value

    def _check_name(self, content: Json) -> None:
        if content["type"] == "tool_use" and not string(content.get("name")):
            self.faults.lose("nameless-call")

    def _restart(self, block: Block, content: Json) -> None:
        """The start is dropped, so what it holds goes on as deltas."""
        self.faults.add("repeated-start", "content_block_start")
        block.is_implied = False
        if not isinstance(block, Call):
            for key in _BLANKS.get(block.kind, ()):
                if text := string(content.get(key)):
                    self.delta(block_delta(block.position, f"{key}_delta", text), block.label)
        elif given := content["input"]:
            block.late_input = given if type(given) is str else dump(given).decode()

    @abstractmethod
    def delta(self, event: Json, label: int) -> bool:
        """Mend a delta for the block of this label. Return whether it appended some text."""

    # Stops

    def stop(self, event: Json, label: int) -> None:
        blocks = self.open.pop(label, None)
        if blocks is None:
            self.faults.add("stray-stop")
            return
        block = blocks.pop()
        for other in blocks:
            self._close(other)
        if type(block) is Call and block.late_input:
            self._send_late_input(block)
        block.is_open = False
        if event.get("index") is not block.position:
            self.place(event, block)
        if event.get("incomplete"):
            self._take_back(block, event)
        self.send(event)

    def _take_back(self, block: Block, stop: Json) -> None:
        """The block leaves `content`, and the next one gets its index."""
        if block.position == self._count - 1:
            self._count -= 1
            self.latest.pop((block.label, block.kind), None)
            self.last_of.pop(block.kind, None)
        else:
            self.faults.lose("bad-index", "an incomplete block is not the last")
            del stop["incomplete"]

    def close_all(self) -> None:
        if self.open:
            blocks = [block for blocks in self.open.values() for block in blocks]
            for block in sorted(blocks, key=lambda block: block.position):
                self._close(block)
            self.open.clear()

    def _close_last(self) -> None:
        """Agents order blocks by their stops. Only a call whose input may go on stays open."""
        block = self.last
        if block and block.is_open and (type(block) is not Call or block.is_whole()):
            siblings = self.open[block.label]
            siblings.remove(block)
            if not siblings:
                del self.open[block.label]
            self._close(block)

    def _close(self, block: Block) -> None:
        self.faults.add("missing-block-stop")
        if type(block) is Call and block.late_input:
            self._send_late_input(block)
        block.is_open = False
        self.send(block_stop(block.position))

    def _send_late_input(self, call: Call) -> None:
        if call.arguments.blank:
            self.delta(block_delta(call.position, "input_json_delta", call.late_input), call.label)
