"""Make a failing input as small as it can be while it fails in the same place."""

import traceback
from collections.abc import Callable

from fuzz import reference

Target = Callable[[bytes], None]


def failure_site(target: Target, data: bytes) -> tuple[str, int | None] | None:
    try:
        target(data)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return frame.filename, frame.lineno
    return None


def shrink(target: Target, data: bytes) -> bytes:
    site = failure_site(target, data)
    if site is None:
        return data
    frames, tail = reference.frames(data)
    frames.append(tail)
    for width in (16, 4, 2, 1, 1):
        at = 0
        while at < len(frames):
            shorter = frames[:at] + frames[at + width :]
            if failure_site(target, b"".join(shorter)) == site:
                frames = shorter
            else:
                at += 1
    return b"".join(frames)
