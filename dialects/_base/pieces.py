"""Cut a whole text into the pieces in which a model would have sent it."""

from typing import Any

from dialects._json.values import Json, Path, at, string


def pieces(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


def copies_in_pieces(holder: Json, size: int, *paths: Path) -> list[Json]:
    """A copy for each piece of the first text at one of these paths, or else the holder itself."""
    for path in paths:
        if text := string(at(holder, *path)):
            return [_with(holder, path, piece) for piece in pieces(text, size)]
    return [holder]


def _with(holder: Any, path: Path, text: str) -> Any:
    return holder | {path[0]: _with(holder[path[0]], path[1:], text)} if path else text
