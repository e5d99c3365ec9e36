"""The fast path through editors: follow a run of look-alike events, each with one token.

While editors only pass text on or hold it back, what they hold is one string, and the aligner is
not needed. That takes a token in a fifth of the time.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Generic

from dialects._base.rewriter import Event, Heard, Rewriter
from dialects._deltas import Delta
from dialects._editing.aligner import Aligner
from dialects._editing.chain import Chain
from dialects._output.output import Follower
from dialects._output.reading import text_of

# Held text is copied for each token, so past this length it is left to the aligner.
_MOST_BEHIND = 256


class EditedRun(Generic[Event]):
    __slots__ = (
        *("_aligner", "_behind", "_chain", "_choice", "_kind", "_like", "_queue"),
        *("_rewriter", "_send", "ends_unedited", "template", "unedited"),
    )

    def __init__(
        self,
        like: Heard[Event],
        chain: Chain,
        aligner: Aligner[Event],
        rewriter: Rewriter[Event],
        send: Callable[[list[Event]], bytes],
    ) -> None:
        self._like, self._chain, self._aligner = like, chain, aligner
        self._rewriter, self._send = rewriter, send
        [self._kind], self._choice = like.texts, like.choice
        self._queue = aligner.queues[like.choice]
        self._behind = ""  # what editors hold, and the aligner has not been told of
        self.unedited: Follower[bytes] | None = None
        """Gives upstream's own frame, for a token that has come straight back."""
        self.template: Callable[[str], bytes] | None = None
        """Writes text as the rewriter would, but without building an event."""
        self.ends_unedited = True
        """The client has had the last frame's other values, such as its counts."""

    def follow(self, frame: bytes, token: bytes) -> bytes:
        text, kind, choice = text_of(token), self._kind, self._choice
        edited = self._chain.feed(kind(text, choice=choice) if choice else kind(text))
        came = self._behind + text
        if not self._queue and len(came) < _MOST_BEHIND:
            if not edited:
                self._behind, self.ends_unedited = came, False
                return b""
            answer = edited[0]
            if len(edited) == 1 and type(answer) is kind and answer.choice == choice:
                if answer.text == text and self.unedited and not self._behind:
                    self.ends_unedited = True
                    return self.unedited(frame, token)
                if answer.text and came.startswith(answer.text):
                    self._behind, self.ends_unedited = came[len(answer.text) :], False
                    if self.template:
                        return self.template(answer.text)
                    return self._send(list(self._rewriter.prose(answer, self._like)))
        if self._chain.halt and not edited:
            return b""
        data = self._send(self._align(came, edited))
        self._behind = self._aligner.take_back(choice, kind, _MOST_BEHIND)
        return data

    def end(self) -> None:
        if self._behind:
            self._align(self._behind, [])

    def _align(self, came: str, edited: list[Delta]) -> list[Event]:
        self.ends_unedited = False
        if any(type(delta) is not self._kind or delta.choice != self._choice for delta in edited):
            self.unedited = self.template = None  # that may close the block
        heard = replace(self._like, texts={self._kind: came})
        return self._aligner.take(heard, edited, has_rest=False)
