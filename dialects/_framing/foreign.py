"""Name the cause when a body is no stream."""

from dialects._base.json import dump
from dialects._result import Failure

UNSEPARATED = (
    "events with no blank lines between them: "
    "pass the bytes as they come, from iter_bytes() or iter_content(), and not lines"
)

_EXCERPT = 200
_SIGNATURES = (
    (b"\x1f\x8b", "gzip data: decompress it first, or ask with Accept-Encoding: identity"),
    (b"\x28\xb5\x2f\xfd", "zstd data: decompress it first, or ask with Accept-Encoding: identity"),
    ((b"\xff\xfe", b"\xfe\xff"), "UTF-16 text: convert it to UTF-8"),
    (b"HTTP/", "an HTTP message: pass the body without its headers"),
)


def not_a_stream(what: str) -> Failure:
    return Failure(f"the body is not an LLM event stream; it is {what}", "not_a_stream")


def wrong_dialect(found: str, expected: str) -> Failure:
    message = f"the body is in the {found} dialect, not in {expected}: name upstream's dialect"
    return Failure(message, "not_a_stream")


def sniff(start: bytes) -> Failure | None:
    """What the body is, if its first bytes settle that it is no stream."""
    for signature, what in _SIGNATURES:
        if start.startswith(signature):
            return not_a_stream(what)
    if start.lstrip().startswith(b"<"):
        return not_a_stream(f"HTML or XML: {excerpt(start)}")
    if any(byte < 9 for byte in start[:5]):
        return not_a_stream("binary data, perhaps compressed or UTF-16")
    return None


def describe(stray: bytes) -> str:
    """What lines that are no fields are."""
    if "\ufffd" in stray[:_EXCERPT].decode("utf-8", "replace")[:-1]:
        return "binary data, perhaps compressed"
    return f"plain text or JSON with no `data:` lines: {excerpt(stray)}"


def excerpt(data: bytes) -> str:
    """Quoted, so that it holds no line break or control code."""
    words = data[:_EXCERPT].decode("utf-8", "replace").split()
    return dump(" ".join(words)).decode()
