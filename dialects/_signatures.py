"""Find carried signatures in the request that follows a translated answer."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any

from dialects._base.signatures import Signature, unwrap, unwrap_id
from dialects._json.values import load

# The fields that can hold a signature, in every dialect and in google-genai's objects.
_OPAQUE_KEYS = frozenset(
    (
        *("signature", "data", "encrypted_content", "redactedContent"),
        *("thoughtSignature", "thought_signature"),
    )
)
# A call's id, in the call and in its result.
_ID_KEYS = frozenset(("id", "call_id", "tool_call_id", "tool_use_id", "toolUseId"))
# An object at one of these is a tool's input or output, which may quote anything.
_TOOL_DATA_KEYS = frozenset(("input", "args", "arguments", "response", "json"))


def signatures_in(request: Mapping[str, Any] | list[Any] | bytes | str) -> list[Signature]:
    """What `carry_signatures=True` wrapped, in the order in which the request has it.

    `request` is its JSON, parsed or not, in any dialect, or any part of that, such as one message.
    """
    if isinstance(request, (bytes, bytearray, str)):
        try:
            request = load(request.encode() if isinstance(request, str) else bytes(request))
        except ValueError as error:
            raise ValueError(f"the request is not JSON: {error}") from None
    if not isinstance(request, (Mapping, list)):
        raise TypeError(
            f"expected the request's JSON, got {type(request).__name__}: "
            "for an SDK's object, pass its to_dict()"
        )
    found, seen_ids = [], set()
    for key, text in _strings(request):
        if key in _OPAQUE_KEYS:
            found.append(unwrap(text))
        elif key in _ID_KEYS and text not in seen_ids:
            seen_ids.add(text)
            found.append(unwrap_id(text))
    return [signature for signature in found if signature]


def _strings(root: Any) -> Iterator[tuple[Any, str]]:
    """Each string with its key, in order. It does not recurse, since a client chose the depth."""
    stack = [(None, root)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, bytes) and key in _OPAQUE_KEYS:  # as an SDK has decoded it
            yield key, b64encode(value).decode()
        elif isinstance(value, (list, tuple)):
            stack += ((None, entry) for entry in reversed(value))
        elif isinstance(value, Mapping) and key not in _TOOL_DATA_KEYS:
            stack += reversed(list(value.items()))
