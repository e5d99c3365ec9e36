"""Reasoning that comes back from a client, and how much of it is asked for."""

from typing import Final

from dialects._base.signatures import MARK, payload_of, split_id
from dialects._json.values import Json, at, mapping, objects, string
from dialects._requests.conversation import Conversation, Losses, Part, Thought
from dialects._requests.fields import optional

# The largest is the most that every Gemini model takes.
BUDGETS: Final = {
    "none": 0,
    "minimal": 1024,
    "low": 2048,
    "medium": 4096,
    "high": 16384,
    "xhigh": 24576,
    "max": 24576,
}


def read_effort(holder: Json, key: str, losses: Losses) -> str:
    """Providers have words of their own, such as Groq's "default"."""
    effort = optional(holder, key, str).lower()
    if effort and effort not in BUDGETS:
        losses.add("dropped-setting", key)
    return effort if effort in BUDGETS else ""


def effort_of(conversation: Conversation) -> str:
    budget = conversation.budget
    if conversation.effort or budget is None:
        return conversation.effort
    if budget == 0:  # most models refuse the effort "none", whether or not they can reason
        conversation.losses.add("dropped-setting", "thinking turned off")
        return ""
    if budget < 0:
        return "medium"
    return "low" if budget < BUDGETS["medium"] else "medium" if budget < BUDGETS["high"] else "high"


def budget_of(conversation: Conversation) -> int | None:
    budget = conversation.budget
    return BUDGETS.get(conversation.effort, budget) if budget in (None, -1) else budget


def thought(text: str, signature: str, client: str) -> Thought:
    """A signature that we have not wrapped is from a provider of the client's own dialect."""
    if not signature.startswith(MARK):
        return Thought(text, client if signature else "", signature)
    return _unwrapped(payload_of(signature), text)


def _unwrapped(fields: Json, text: str = "") -> Thought:
    return Thought(
        string(fields.get("text", text)),
        string(fields.get("dialect")) or "unknown",
        string(fields.get("value")),
        fields.get("encrypted") is True,
        string(fields.get("call_id")),
        mapping(fields.get("origin")),
    )


def reunite(parts: list[Part]) -> list[Part]:
    """Join signatures to their text, for a client that has the two apart.

    A signature brings its text with it, which the plain reasoning then only repeats. One that
    `carry_signatures` alone has wrapped does not, and signs the reasoning just before it.
    """
    if any(type(part) is Thought and part.signature and part.text for part in parts):
        return [part for part in parts if type(part) is not Thought or part.issuer]
    joined: list[Part] = []
    for part in parts:
        last = joined[-1] if joined else None
        if type(part) is Thought and signs_text(part) and type(last) is Thought and not last.issuer:
            part.text = last.text
            joined.pop()
        joined.append(part)
    return joined


def signs_text(thought: Thought) -> bool:
    is_alone = thought.is_encrypted or thought.call_id or thought.issuer == "gemini"
    return bool(thought.signature) and not is_alone


def in_call_id(id: str) -> list[Thought]:
    """What a chat client's call id carries: the call's signature, or the reasoning before it."""
    if not (wrapped := split_id(id)[1]):
        return []
    fields = payload_of(wrapped)
    return [*map(_unwrapped, objects(at(fields, "origin", "before")) or [fields])]


def leave_out(thought: Thought, losses: Losses) -> None:
    if thought.text:
        losses.add("dropped-reasoning")
    if thought.signature:
        losses.add("dropped-signature")
