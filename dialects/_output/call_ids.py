"""Call ids that a dialect's API takes when its client sends them back.

Clients store these, so every later release must read the format. It is set out in
docs/compatibility.md.
"""

import re
from collections.abc import Collection
from itertools import chain, count
from typing import Final

RULES: Final = {
    "anthropic": re.compile(r"[a-zA-Z0-9_-]+"),
    "bedrock-invoke": re.compile(r"[a-zA-Z0-9_-]+"),
    "bedrock": re.compile(r"[a-zA-Z0-9_.:-]{1,64}"),
    "responses": re.compile(r"(?s).{1,64}"),
    # OpenAI takes 40 characters. The longer ids are Kimi's, vLLM's and OpenRouter's own.
    "chat": re.compile(r"(?s).{1,40}|.+:\d+|chatcmpl-tool-.+|tool_.+"),
}
_ANY = re.compile(r"(?s).+")
_MARK = "sseid1"  # the 1 is the version
_ESCAPED, _HASHED = f"{_MARK}_", f"{_MARK}-"
_NEEDS_ESCAPE = re.compile(rb"[^a-zA-Z0-9_]")
_ESCAPE = re.compile(rb"-([0-9a-f]{2})")


def fitted_id(id: str, dialect: str, used: Collection[str] = ()) -> str:
    """An id that has our mark is rewritten too, so that no two ids have the same result.

    One that the conversation has `used` gets a number, since Claude Code discards such a call.
    """
    rule = RULES.get(dialect, _ANY)
    if rule.fullmatch(id) and not id.startswith((_ESCAPED, _HASHED)) and id not in used:
        return id
    escaped = _ESCAPED + _NEEDS_ESCAPE.sub(lambda byte: b"-%02x" % byte[0][0], id.encode()).decode()
    numbered = (f"{escaped}--{number}" for number in count(2))
    free = next(each for each in chain([escaped], numbered) if each not in used)
    return free if rule.fullmatch(free) else _HASHED + digest(free)


def original_id(id: str) -> str:
    """The id that upstream issued, unless that was too long to keep."""
    if not id.startswith(_ESCAPED):
        return id
    escaped = id.removeprefix(_ESCAPED).partition("--")[0].encode()
    utf8 = _ESCAPE.sub(lambda hex: bytes([int(hex[1], 16)]), escaped)
    return utf8.decode(errors="replace") or id


def digest(text: str) -> str:
    from hashlib import sha256  # rarely needed, and slow to load

    return sha256(text.encode()).hexdigest()[:32]
