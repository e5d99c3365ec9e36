"""Wrap one provider's signature so that another's clients carry it, and unwrap it again.

Clients store these with their conversations, so every later release must read this format. It is
set out in docs/compatibility.md.
"""

from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Final

from dialects._json.values import Json, dump, mapping, parse, string

# The 01 is the version. Eight characters are whole base64 groups, so that the mark and the payload
# together are valid base64, which Gemini's and Bedrock's SDKs demand.
MARK: Final = "ssesig01"
_IN_ID = f"_{MARK}"


@dataclass(frozen=True, slots=True)
class Signature:
    """A signature or encrypted reasoning that a client has sent back."""

    dialect: str
    """Whose it is."""
    value: str
    """Exactly as it came."""
    call_id: str | None = None
    """The id, as the client has it, of the call that it signs."""
    encrypted: bool = field(default=False, compare=False)
    """The value is the reasoning itself, as in Anthropic's `redacted_thinking`."""


def wrap(signature: Signature, *, text: str = "", origin: Json | None = None) -> str:
    """`text` is the reasoning that it signs, and `origin` is as in `Note`."""
    fields: Json = {"dialect": signature.dialect, "value": signature.value}
    if signature.call_id is not None:
        fields["call_id"] = signature.call_id
    if signature.encrypted:
        fields["encrypted"] = True
    if text:
        fields["text"] = text
    if origin:
        fields["origin"] = origin
    payload = dump(fields)
    # Spaces fill the last group, so that there is no `=` for a client to drop or refuse.
    return MARK + b64encode(payload + b" " * (-len(payload) % 3)).decode()


def payload_of(text: str) -> Json:
    """Empty unless `wrap` made the text. It may be in either of base64's alphabets."""
    if not text.startswith(MARK):
        return {}
    try:
        return mapping(parse(b64decode(text[len(MARK) :], b"-_", validate=True)))
    except ValueError:
        return {}


def unwrap(text: str) -> Signature | None:
    fields = payload_of(text)
    dialect, value, call_id = (string(fields.get(key)) for key in ("dialect", "value", "call_id"))
    if not (dialect and value):
        return None
    return Signature(dialect, value, call_id or None, fields.get("encrypted") is True)


def signed_id(id: str, wrapped: str) -> str:
    """A call's id with its signature, for clients that keep nothing else of a call."""
    return f"{id}_{wrapped.replace('+', '-').replace('/', '_')}"  # some refuse these in an id


def split_id(id: str) -> tuple[str, str]:
    """The two things that `signed_id` joined. The second is empty for any other id."""
    plain, mark, payload = id.rpartition(_IN_ID)
    return (plain, MARK + payload) if mark else (id, "")


def unwrap_id(id: str) -> Signature | None:
    """The signature that `signed_id` put in this id, if any."""
    found = unwrap(split_id(id)[1])
    return found and Signature(found.dialect, found.value, id, found.encrypted)
