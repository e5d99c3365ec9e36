"""A request in no dialect. Each dialect's reader makes one, and each writer spells one."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from dialects._json.values import Json
from dialects._result import Fault

Role = Literal["system", "user", "assistant"]

_LOSSES = {
    "dropped-setting": "the target has no such setting, or refuses it in this request",
    "dropped-cache-mark": "the target has no place for these cache marks",
    "dropped-tool": "a provider's own tool exists only there",
    "dropped-item": "what a provider's own tools did is left out",
    "dropped-reasoning": "the reasoning is another provider's, is not signed, or is refused there",
    "dropped-signature": "the signature is another provider's",
    "dropped-citation": "citations are left out, and their text is kept",
    "dropped-constraint": "the target cannot enforce all of a schema or grammar",
}
_MOST_DETAILS = 32


class Losses:
    """What had no place. One entry per code, which names the fields."""

    def __init__(self) -> None:
        self._details: dict[str, dict[str, None]] = {}

    def add(self, code: str, detail: str = "") -> None:
        details = self._details.setdefault(code, {})
        if detail and len(details) < _MOST_DETAILS:
            details[ascii(detail[:60])[1:-1]] = None  # a client chose it, and it goes into logs

    def faults(self) -> list[Fault]:
        return [
            Fault(code, _LOSSES[code] + (f" ({', '.join(details)})" if details else ""), 0)
            for code, details in self._details.items()
        ]


@dataclass(slots=True)
class Words:
    text: str
    cache: Json | None = None
    """The prompt is to be cached up to here. It is spelled as Anthropic's `cache_control`."""


@dataclass(slots=True)
class Media:
    """An image, a document, audio or video."""

    source: Json
    """The client's own part, for an error to name."""
    mime: str
    data: str = ""
    """In standard base64. Either this or `url` is given."""
    url: str = ""
    name: str = ""
    detail: str = ""
    cache: Json | None = None


@dataclass(slots=True)
class Thought:
    """Reasoning, a signature, or both."""

    text: str = ""
    issuer: str = ""
    """The dialect that it came from, if that is known."""
    signature: str = ""
    is_encrypted: bool = False
    call_id: str = ""
    """The call that the signature belongs to."""
    origin: Json = field(default_factory=dict)
    """What else its issuer needs back, such as the id of its item."""
    cache: Json | None = None


@dataclass(slots=True)
class ToolUse:
    id: str
    name: str
    arguments: str | Json
    namespace: str = ""
    cache: Json | None = None


@dataclass(slots=True)
class ToolResult:
    id: str
    parts: list[Words | Media]
    name: str = ""
    """Its call's. Until the two are paired, only a client that gives no ids has set it."""
    is_error: bool = False
    cache: Json | None = None


Part = Words | Media | Thought | ToolUse | ToolResult


@dataclass(slots=True)
class Message:
    role: Role
    parts: list[Part]


@dataclass(slots=True)
class Tool:
    name: str
    description: str
    schema: Json
    strict: bool = False
    namespace: str = ""
    form: str = "function"
    """What the client declared, as in `ToolCall.kind`. Upstream always gets a function."""
    cache: Json | None = None


@dataclass(slots=True)
class ToolChoice:
    source: tuple[Json, str]
    """The client's field, for an error to name."""
    mode: str
    """It is "auto", "none" or "required"."""
    among: list[tuple[str, str]] = field(default_factory=list)
    """Each allowed tool's namespace and name. Empty if all are allowed."""

    @property
    def names(self) -> list[str]:
        return [name for _, name in self.among]

    @property
    def forced(self) -> str:
        """The one tool that must be called, if there is one."""
        return self.among[0][1] if self.mode == "required" and len(self.among) == 1 else ""


@dataclass(slots=True)
class OutputFormat:
    schema: Json | None = None
    """`None` for any JSON object."""
    name: str = ""
    description: str = ""
    strict: bool = True


@dataclass(slots=True)
class Conversation:
    losses: Losses
    model: str = ""
    streaming: bool = False
    messages: list[Message] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    is_legacy: bool = False
    used_ids: Collection[str] = ()
    """These two are for the answer, and `ClientRequest` explains them."""
    choice: ToolChoice | None = None
    parallel_calls: bool | None = None
    output: OutputFormat | None = None
    effort: str = ""
    """In OpenAI's words, from "none" to "max"."""
    budget: int | None = None
    """Tokens to think with. 0 is none, and -1 leaves it to the model."""
    is_in_claudes_terms: bool = False
    """Then an effort does not ask for thinking, and a budget of -1 asks for the adaptive kind."""
    max_tokens: int | None = None
    default_max_tokens: int = 0
    stops: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """Sampling and the like, under chat's names."""

    def add(self, role: Role, parts: list[Part]) -> None:
        self.messages.append(Message(role, parts))

    def settings_as(self, names: dict[str, str]) -> Json:
        """The settings that the target has, under its own names. The rest are listed."""
        for name in self.settings:
            if name not in names:
                self.losses.add("dropped-setting", name)
        return {names[name]: value for name, value in self.settings.items() if name in names}

    def first_stops(self, most: int) -> list[str]:
        if len(self.stops) > most:
            self.losses.add("dropped-setting", f"stop sequences after the first {most}")
        return self.stops[:most]
