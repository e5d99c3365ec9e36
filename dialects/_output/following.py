"""The fast path for a stream that is written anew: follow a run of events, each with one token."""

import re
from collections.abc import Callable
from dataclasses import replace

from dialects._base.steps import PROSE, Piece
from dialects._deltas import Delta
from dialects._json.budget import OutputRoom
from dialects._json.values import without_halves
from dialects._output.editing import Client, Editing
from dialects._output.output import Follower, LookAlikes
from dialects._output.reading import BACKSLASH, text_of

_Ends = tuple[bytes, bytes]
"""A frame, cut where the inside of a JSON string goes."""

# Escapes that we would not use, and the characters that we escape for Gemini's SDK.
_RESPELLED = re.compile(rb"\\[u/]|\xc2\x85|\xe2\x80[\xa8\xa9]")
_IS_UNESCAPED = re.compile(r"[ !#-\[\]-~]+").fullmatch
# Held text is copied for each token, so past this length it is left to the stage.
_MOST_BEHIND = 256


def plain_follower(piece: Piece, client: Client) -> Follower[bytes]:
    write, ends = _continuing(piece, client) or (
        lambda text: client.write(Piece(piece.block, text)),
        None,
    )
    if ends is None:
        return lambda frame, token: write(text_of(token))

    # Most tokens are already spelled as we would spell them. Not decoding and encoding them
    # takes a quarter of the time. The first test is only a quicker way to the second's answer.
    def follow(frame: bytes, token: bytes) -> bytes:
        if (token.isascii() and BACKSLASH not in token) or not _RESPELLED.search(token):
            return token.join(ends)
        return write(text_of(token))

    return follow


class EditedRun:
    """While editors only pass text on or hold it back, what they hold is one string.

    The stage is then not needed, which takes a token in a fifth of the time.
    """

    _write: Callable[[str], bytes]
    _ends: _Ends | None

    def __init__(self, piece: Piece, editing: Editing, frames: LookAlikes) -> None:
        """The piece is of prose, and the run's tokens continue it."""
        self._piece, self._editing, self._chain = piece, editing, editing.chain
        self._kind = PROSE[piece.block.kind]
        self._edit = self._chain.continuing(self._kind, piece.block.choice) or self._feed
        self._behind: str | None = None  # what editors hold, or `None` while the stage knows
        self._largest_free = OutputRoom.MOST_GROWTH * frames.fixed_size
        self._bypass_stage()

    def follow(self, frame: bytes, token: bytes) -> bytes:
        if self._chain.halt or self._chain.wait:
            self._editing.room.advance(len(frame))
            return self._editing.send([replace(self._piece, text=text_of(token))])
        is_plain = BACKSLASH not in token
        text = token.decode() if is_plain else text_of(token)
        try:
            answer = self._edit(text)
        except Exception as error:
            self._chain.halt = error
            return b""
        if not isinstance(answer, str):
            return self._through_stage(frame, text, answer)
        if (behind := self._behind) is not None:
            if answer == text and not behind and self._ends and is_plain and token.isascii():
                return token.join(self._ends)
            came = behind + text
            if came.startswith(answer) and len(came) < _MOST_BEHIND:
                self._behind = came[len(answer) :]
                if self._ends and _IS_UNESCAPED(answer):
                    return answer.encode().join(self._ends)
                return self._write(answer) if answer else b""
        delta = self._kind(without_halves(answer), choice=self._piece.block.choice)
        return self._through_stage(frame, text, [delta] if answer else [])

    def end(self) -> None:
        if self._behind:
            self._editing.stage.offer(replace(self._piece, text=self._behind))

    def _feed(self, text: str) -> str | list[Delta]:
        """Just the editors' text, if it is one delta of the run's kind and choice."""
        kind, choice = self._kind, self._piece.block.choice
        edited = self._chain.feed((kind(text, choice=choice),), self._editing.stage.choices)
        if len(edited) == 1 and type(answer := edited[0]) is kind and answer.choice == choice:
            return answer.text
        return edited or ""

    def _through_stage(self, frame: bytes, text: str, edited: list[Delta]) -> bytes:
        piece, editing = self._piece, self._editing
        editing.room.advance(len(frame))
        editing.stage.offer(Piece(piece.block, (self._behind or "") + text, piece.native))
        data = editing.place(edited)
        self._bypass_stage()
        return data

    def _bypass_stage(self) -> None:
        block, editing, self._behind = self._piece.block, self._editing, None
        # Larger frames, as with a very long id, must each count against the output's limit.
        if editing.has_halted or editing.piece_size > self._largest_free:
            return
        if found := _continuing(self._piece, editing.client):
            self._write, self._ends = found
            self._behind = editing.stage.choices[block.choice].queue.take_back(block, _MOST_BEHIND)


def edited_arguments(piece: Piece, editing: Editing) -> Follower[bytes]:
    def follow(frame: bytes, token: bytes) -> bytes:
        editing.room.advance(len(frame))
        return editing.send([Piece(piece.block, text_of(token), piece.native)])

    return follow


def _continuing(piece: Piece, client: Client) -> tuple[Callable[[str], bytes], _Ends | None] | None:
    """What writes more text like this piece's, and its frame's ends if those never change."""
    if (found := client.continuing(piece)) is None:
        return None
    block, write = found
    cut = write("<text>").split(b"<text>") if client.writer.pieces_are_alike(block) else []
    return write, (cut[0], cut[1]) if len(cut) == 2 else None  # the id may have that marker too
