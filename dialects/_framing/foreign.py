"""Error messages for a body that is not a stream."""

from dialects._json.values import Json, dump
from dialects._result import Failure

UNSEPARATED = (
    "events with no blank lines between them: "
    "pass the bytes as they come, from iter_bytes() or iter_content(), and not lines"
)

BINARY_DATA = "binary data, perhaps compressed or UTF-16"

_EXCERPT = 200
# A key by which to tell each model family's chunks in a Bedrock invoke stream.
_MODEL_FAMILIES = {
    "messageStart": "Nova",
    "outputText": "Titan",
    "generation": "Llama",
    "outputs": "Mistral",
    "is_finished": "Cohere",
    "generations": "Cohere",
    "completion": "Claude's old text completions",
}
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


def other_model_family(chunk: Json) -> str:
    family = next((name for key, name in _MODEL_FAMILIES.items() if key in chunk), "")
    sign = family or f"its chunks have the keys {list(chunk)!a:.200}"
    return (
        f"a Bedrock invoke stream of another model family ({sign}), and bedrock-invoke reads only "
        "Claude's messages: ask with ConverseStream, which serves every model"
    )


def sniff(start: bytes) -> Failure | None:
    """What the body is, if its first bytes settle that it is no stream."""
    for signature, what in _SIGNATURES:
        if start.startswith(signature):
            return not_a_stream(what)
    if start.lstrip().startswith(b"<"):
        return not_a_stream(f"HTML or XML: {excerpt(start)}")
    if any(byte < 9 for byte in start[:5]):
        return not_a_stream(f"{BINARY_DATA}, or else a Bedrock frame that fails its CRC checksum")
    return None


def describe(stray: bytes) -> str:
    """Describe lines that are not SSE fields, for an error message."""
    if "\ufffd" in stray[:_EXCERPT].decode("utf-8", "replace")[:-1]:
        return "binary data, perhaps compressed"
    if b"data: " in stray:
        return f"text with an indent, a prefix or quoting before each `data:`: {excerpt(stray)}"
    return f"plain text or JSON with no `data:` lines: {excerpt(stray)}"


def excerpt(data: bytes) -> str:
    """Quoted, so that it holds no line break or control code."""
    words = data[:_EXCERPT].decode("utf-8", "replace").split()
    return dump(" ".join(words)).decode()
