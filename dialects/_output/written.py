"""The relay that writes its client's stream anew: clean events ─▶ steps ─▶ editors ─▶ a writer."""

from collections.abc import Iterator
from typing import Any

from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._base.steps import Piece, Step
from dialects._failure import Failure
from dialects._framing.frame import Frame, Kind
from dialects._json.budget import OutputRoom
from dialects._json.values import Json
from dialects._output.chain import Chain
from dialects._output.editing import Client, Editing
from dialects._output.edits import Edits
from dialects._output.following import EditedRun, edited_arguments, plain_follower
from dialects._output.output import Follower, LookAlikes, framed_like
from dialects._output.reading import Reading
from dialects._output.same_dialect import SameDialect
from dialects._output.translation import Translation
from dialects._registry import ALL
from dialects._result import Fault, Result


class Written:
    """A `Sender` that translates, edits, or both."""

    reads_clean_events = True
    outlasts_assembly = False

    _client: Client
    _reading: Reading | None = None
    _editing: Editing | None = None
    _run: EditedRun | None = None
    _has_kept_alive = False  # which opens the stream, in a dialect that numbers its events
    _has_closed_editors = False
    _ending = b""

    def __init__(
        self,
        translation: Translation | None,
        chain: Chain | None,
        *,
        upstream: Parts | None,
        edits: Edits | None,
        carry_signatures: bool,
    ) -> None:
        """With no translation, the client speaks upstream's dialect, and `edits` apply."""
        self._chain, self._edits, self._carry_signatures = chain, edits, carry_signatures
        self._is_translation = translation is not None
        # Until upstream's dialect is known, a failure is written in the commonest.
        self._client = translation or self._same_dialect(upstream or ALL[0])
        self._after_run: list[Step] = []

    def begin(self, parts: Parts, faults: Faults) -> None:
        self._source, self._faults = parts, faults
        if isinstance(self._client, Translation):
            self._client.signer = parts.wire.name if self._carry_signatures else None
        elif self._client.writer.wire is not parts.wire:
            self._client = self._same_dialect(parts)

    def start(self, state: State) -> None:
        self._reading = Reading(self._source, state, keeps_natives=not self._is_translation)
        if isinstance(self._client, Translation):
            self._reading.restoring = self._client.restoring
        self._client.writer.limit = state.limit
        if self._chain:
            self._editing = Editing(self._chain, self._client, state.limit)
            self._reading.reader.text_may_change = self._chain.may_change_text

    def event(self, raw: bytes, event: Json, intact: bool) -> bytes:
        assert self._reading
        if self._editing:
            self._editing.room.earn(len(raw))
        steps = self._reading.take()
        if len(steps) == 1 and not (self._editing or self._after_run):  # as for most tokens
            self._client.writer.dropped.event = self._faults.event
            return self._client.write(steps[0])
        return self._send(steps)

    def other(self, frame: Frame) -> bytes:
        """An event that the state has not read could say anything, so only comments pass."""
        if self._is_translation:
            return b""
        if frame.binary and not self._client.writer.wire.binary:
            self._client = self._same_dialect(framed_like(frame))
        is_comment = frame.kind is Kind.GAP and frame.raw.lstrip().startswith(b":")
        return self._client.writer.wire.keepalive(None) if is_comment else b""

    def end(self) -> bytes:
        return self._send(self._reading.end()) if self._reading else b""

    def follow(self, frames: LookAlikes) -> Follower[bytes] | None:
        assert self._reading
        piece, editing = self._reading.last_piece(), self._editing
        if piece is None or self._has_halted():
            return None
        if editing is None:
            return plain_follower(piece, self._client)
        if editing.chain.wait or frames.has_lists:  # each token's logprobs must stay beside it
            return None
        if piece.block.kind == "call":
            return edited_arguments(piece, editing)
        self._end_run()
        self._run = EditedRun(piece, editing, frames)
        return self._run.follow

    def catch_up(self, size: int) -> None:
        """The run's text has been written. Its other values, such as counts, go out next."""
        assert self._reading
        if self._editing:
            self._editing.room.earn(size)
        self._after_run += [step for step in self._reading.take() if type(step) is not Piece]

    def trailing(self, piece: bytes) -> None:
        pass

    def kept(self) -> Iterator[Any]:
        self._end_run()
        yield from self._client.kept()
        yield from self._editing.kept() if self._editing else ()
        yield from self._reading.reader.kept() if self._reading else ()
        yield from self._client.writer.kept() if self._client.writer.has_started else ()

    def resume(self) -> bytes:
        """An editor's wait is over."""
        assert self._editing
        self._end_run()
        return self._editing.resume()

    def close_editors(self) -> bytes:
        """Upstream is complete. Write what editors still hold. Later calls give `b""`."""
        if self._editing is None or self._editing.has_halted or self._has_closed_editors:
            return b""
        self._has_closed_editors = True
        return self._editing.close()

    def finish(self, result: Result) -> Failure | None:
        client, editing = self._client, self._editing
        sequence = client.writer.sequence
        if editing and self._reading and not editing.has_halted:
            self._ending = editing.end(
                () if self._is_translation else self._reading.reader.ending()
            )
        if isinstance(client, Translation) and not self._has_halted():
            self._ending += client.finish(result)
        client.writer.sequence = sequence  # a failure may yet go out in place of the ending
        return self._failure()

    def clean_ending(self, withheld: bytes) -> bytes:
        return withheld + self._ending

    def stopped_ending(self, text: str, withheld: bytes, result: Result) -> bytes | Failure:
        ending = b"" if self._failure() else self._client.stop(text, result)
        return self._failure() or withheld + ending

    def failed_ending(self, failure: Failure, withheld: bytes, *, is_upstreams: bool) -> bytes:
        """Never in upstream's own words, which may repeat the text."""
        ending = self._client.writer.fail(failure, with_content=is_upstreams)
        return withheld + ending if is_upstreams else ending

    def keepalive(self, *, opened: bool, withholding: bool, may_open: bool) -> bytes:
        if not withholding and (may_open or self._client.writer.has_started):
            self._has_kept_alive = True
            return self._client.keepalive()
        # Withheld events have taken the next numbers, so this repeats one.
        opened = opened or self._has_kept_alive
        return self._client.writer.wire.keepalive(self._client.writer.sequence if opened else None)

    def dropped(self) -> list[Fault]:
        return list(self._client.writer.dropped.found.values())

    def _same_dialect(self, parts: Parts) -> SameDialect:
        chain, wire, edits = self._chain, parts.wire, self._edits
        writer = parts.writer(wire, edits.encoder(wire) if edits else None)
        return SameDialect(writer, chain.edit_aside if chain and chain.edits_asides else None)

    def _send(self, steps: list[Step]) -> bytes:
        self._client.writer.dropped.event = self._faults.event
        if self._after_run:
            steps, self._after_run = self._after_run + steps, []
        if self._editing is None:
            return b"".join(map(self._client.write, steps))
        if self._run:
            self._end_run()
        return self._editing.send(steps)

    def _end_run(self) -> None:
        if self._run:
            self._run.end()
            self._run = None

    def _has_halted(self) -> bool:
        return self._editing.has_halted if self._editing else self._client.writer.why_given_up != ""

    def _failure(self) -> Failure | None:
        if self._editing and self._editing.room.is_spent:
            return Failure(OutputRoom.MESSAGE, "limit")
        if why := self._client.writer.why_given_up:
            job = (
                f"translate to {self._client.writer.wire.name}"
                if self._is_translation
                else "edit the stream"
            )
            return Failure(f"cannot {job}: {why}", "malformed")
        return None
