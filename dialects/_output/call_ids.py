"""Call ids that a dialect's API takes when its client sends them back.

Clients store these, so every later release must read the format. It is set out in
docs/compatibility.md.
"""

import re
from typing import Final

RULES: Final = {
    "anthropic": re.compile(r"[a-zA-Z0-9_-]+"),
    "bedrock-invoke": re.compile(r"[a-zA-Z0-9_-]+"),
    "bedrock": re.compile(r"[a-zA-Z0-9_.:-]{1,64}"),
    "responses": re.compile(r"(?s).{1,64}"),
    # OpenAI takes 40 characters. The longer ids are Kimi's, vLLM's and OpenRouter's own.
    "chat": re.compile(r"(?s).{1,40}|.+:\d+|chatcmpl-tool-.+|tool_.+"),
}
_MARK = "sseid1"  # the 1 is the version
_ESCAPED, _HASHED = f"{_MARK}_", f"{_MARK}-"
_NEEDS_ESCAPE = re.compile(rb"[^a-zA-Z0-9_]")
_ESCAPE = re.compile(rb"-([0-9a-f]{2})")


def fitted_id(id: str, dialect: str) -> str:
    """An id that has our mark is rewritten too, so that no two ids have the same result."""
    rule = RULES.get(dialect)
    if not id.startswith((_ESCAPED, _HASHED)) and (rule is None or rule.fullmatch(id)):
        return id
    escaped = _ESCAPED + _NEEDS_ESCAPE.sub(lambda byte: b"-%02x" % byte[0][0], id.encode()).decode()
    return escaped if rule is None or rule.fullmatch(escaped) else _HASHED + digest(id)


def original_id(id: str) -> str:
    """The id that upstream issued, unless that was too long to keep."""
    if not id.startswith(_ESCAPED):
        return id
    utf8 = _ESCAPE.sub(lambda hex: bytes([int(hex[1], 16)]), id[len(_ESCAPED) :].encode())
    return utf8.decode(errors="replace") or id


def digest(text: str) -> str:
    from hashlib import sha256  # rarely needed, and slow to load

    return sha256(text.encode()).hexdigest()[:32]
