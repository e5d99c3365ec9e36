"""What an output has made. The ending is withheld until the caller has recorded the result."""

from collections import deque
from functools import partial
from typing import Generic

from dialects._base.state import State
from dialects._engine.fast.shape import Shape
from dialects._engine.fast.template import follower_like
from dialects._framing.frame import Frame
from dialects._json.values import Json
from dialects._output.output import Follower, LookAlikes, Out, Output


class Outbox(Generic[Out]):
    __slots__ = ("follower", "opened", "output", "ready", "withheld", "withholding")

    follower: Follower[Out]
    """Makes the output for each frame that the open run takes."""

    def __init__(self, output: Output[Out]) -> None:
        self.output = output
        self.ready: list[Out] = []
        self.withheld: list[Out] = []
        """The output for the terminal event, and all that follows it."""
        self.withholding = False
        self.opened = False
        """The client has been given an event, not counting the ending."""

    def take_ready(self) -> list[Out]:
        ready, self.ready = self.ready, []
        return ready

    def start(self, state: State) -> None:
        if self.output.reads_clean_events:
            state.clean = deque()
        self.output.start(state)

    def apply(self, state: State, raw: bytes, event: Json, intact: bool = True) -> bool:
        """As `state.apply`, and keep what the output makes of the event."""
        state.changed = False
        appended = state.apply(event)
        if state.ended:
            self.withholding = True
        if out := self.output.event(raw, event, intact):
            if self.withholding:
                self.withheld.append(out)
            else:
                self.ready.append(out)
                self.opened = True
        return appended

    def add_other(self, frame: Frame) -> None:
        if out := self.output.other(frame):
            (self.withheld if self.withholding else self.ready).append(out)

    def follows(self, shape: Shape) -> bool:
        """Ask the output for a `follower` for frames of this shape. False if it has none."""
        frames = LookAlikes(
            shape.edges, shape.loose, bool(shape.lists), partial(follower_like, shape)
        )
        if follower := self.output.follow(frames):
            self.follower = follower
        return follower is not None

    def end(self) -> None:
        self.withholding = True
        if out := self.output.end():
            self.withheld.append(out)
