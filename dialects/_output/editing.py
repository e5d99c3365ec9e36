"""Take steps through the editors' stage and the editors, to the client."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from dialects._base.steps import Piece, Step
from dialects._deltas import Delta
from dialects._json.budget import HELD_TOKEN, OutputRoom
from dialects._output.chain import Chain
from dialects._output.edit_stage import EditStage
from dialects._output.same_dialect import SameDialect
from dialects._output.translation import Translation

Client = Translation | SameDialect


class Editing:
    __slots__ = ("backlog", "chain", "client", "piece_size", "room", "stage")

    def __init__(self, chain: Chain, client: Client, limit: int) -> None:
        self.chain, self.client = chain, client
        self.stage, self.room = EditStage(limit), OutputRoom(limit)
        self.piece_size = 0
        """What the last piece took from `room`."""
        self.backlog: deque[Step] = deque()
        """Steps that came while an editor was waiting."""

    @property
    def has_halted(self) -> bool:
        return bool(self.chain.halt or self.room.is_spent or self.client.writer.why_given_up)

    def send(self, steps: list[Step]) -> bytes:
        chain, stage, data = self.chain, self.stage, bytearray()
        for step in steps:
            if self.has_halted:
                break
            if chain.wait:
                self.backlog.append(step)
            else:
                deltas = stage.offer(step)
                data += self.place(chain.feed(deltas, stage.choices) if deltas else deltas)
        return bytes(data)

    def resume(self) -> bytes:
        """An editor's wait is over. Go on until the next one."""
        out = [self.place(self.chain.resume())]
        while self.backlog and not self.chain.wait:
            out.append(self.send([self.backlog.popleft()]))
        return b"".join(out)

    def kept(self) -> Iterator[Any]:
        yield from self.stage.kept()
        for step in self.backlog:
            yield from (HELD_TOKEN, getattr(step, "text", None), getattr(step, "native", None))

    def place(self, edited: list[Delta]) -> bytes:
        """Write what editors have given, and the steps that waited only for that."""
        steps = self.stage.place(edited, is_last=self.chain.halt is not None)
        return self._write(steps) if steps else b""

    def close(self) -> bytes:
        """Upstream is complete. Write what editors still hold."""
        return self.place(self.chain.close())

    def end(self, ending: Iterable[Step]) -> bytes:
        return self._write(self.stage.close(ending))

    def _write(self, steps: list[Step]) -> bytes:
        chain, client, room, out = self.chain, self.client, self.room, []
        halt = chain.halt  # what an editor gave before it raised still goes out
        for step in steps:
            if client.writer.why_given_up or room.is_spent:
                break
            if data := client.write(step):
                if chain.halt is not halt:  # it has raised over one of this step's asides
                    break
                out.append(data)
                if type(client) is SameDialect:  # a translation limits the ids that it repeats
                    room.spend(len(data))
                    self.piece_size = len(data) if type(step) is Piece else self.piece_size
        return b"".join(out)
