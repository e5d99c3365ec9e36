"""What providers' codes and messages say about a failure: its class, and how long to wait."""

import math
import re
from collections.abc import Mapping
from typing import Any, Final

from dialects._json.values import Json, mapping, objects, string

OVERFLOW_CODE: Final = "context_length_exceeded"
_OVERFLOW_CODES = (OVERFLOW_CODE, "too_many_prompt_tokens", "exceed_context_size_error")
# Most providers have no code for a prompt that does not fit, and are known by their wording.
_OVERFLOW_WORDING = re.compile(
    "(prompt|input) (is )?too long"  # Anthropic, Bedrock, Ollama
    "|exceeds the maximum number of tokens allowed"  # Gemini
    "|max(imum)? (context|prompt|model) length"  # vLLM, OpenRouter, DeepSeek, xAI, Mistral
    "|(exceed(s|ed)?|(long|great)er than) (the )?(model'?s? |available )?"
    "context (window|size|length|limit)"  # OpenAI, Anthropic, llama.cpp, Together, LM Studio
    "|context.?(length|window).?exceed"  # MiniMax, and gateways that quote a code
    "|input tokens exceed"  # Bedrock, OpenAI
    "|total length of all messages is too long"  # Perplexity
    "|reduce the length of the messages"  # Groq, Cerebras
    r"|prompt token count of \d+ exceeds"  # Copilot
    "|exceeded model token limit"  # Kimi
    "|prompt exceeds max length"  # Z.ai
    "|range of input length should be"  # Alibaba
    r"|`inputs` tokens \+ `max_new_tokens` must be",  # TGI
    re.IGNORECASE,
)

_NO_CREDIT_CODE = re.compile(
    "insufficient_(user_)?(quota|credit|balance)|usage_not_included|billing|arrearage"
    "|(usage|spend)_limit|credit_balance|budget_exceeded|exceeded_current_quota",
    re.IGNORECASE,
)
# Not "you exceeded your current quota", which Gemini also says of a limit per minute.
_NO_CREDIT_WORDING = re.compile(
    "credit balance is too low|reached your specified (workspace )?API usage limits"  # Anthropic
    "|insufficient (account )?(balance|credits)"  # DeepSeek, OpenRouter, Z.ai
    "|credits are depleted"  # Gemini
    "|(reached|exceeded) (its|your) (monthly )?spend(ing)? (limit|cap)",  # xAI, Gemini
    re.IGNORECASE,
)

# Words in a code, type or status that settle the class, by the HTTP status that goes with them.
_TELLING_WORDS = (
    (429, "insufficient_quota usage_limit spend_limit rate_limit ratelimit resource_exhausted"),
    (429, "too_many_requests toomanyrequests slow_down throttling modelnotready"),
    (400, "servicequotaexceeded"),
    (529, "overloaded_error"),
    (503, "overloaded unavailable insufficient_system_resource"),
    (403, "permission accessdenied forbidden"),
    (401, "authenticat unauthorized api_key account_deactivated"),
    (504, "timeout deadline_exceeded"),
    (404, "not_found notfound"),
    (413, "too_large"),
)
# These count only without a status: servers put `invalid_request_error` on almost anything.
_REQUEST_WORDS = (
    *("invalid", "bad_request", "badrequest", "validation", "precondi", "unsupported", "image"),
    *("context_length", "policy", "content_filter", "data_residency", "data_inspection"),
    *("above_max", "below_min", "missing_required", "unknown_parameter", "out_of_range"),
)

_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = r"(\d{1,9}(?:\.\d{1,12})?) ?(ms|milli|s|m|h)[a-z]{0,8} ?"
_ASKS_TO_WAIT = re.compile(rf"(?:try again|retry) (?:in|after) ((?:{_AMOUNT}){{1,3}})")
_DELAY_KEYS = ("retry_after", "retry_after_seconds", "resets_in_seconds")


def is_overflow(code: str | None, message: str) -> bool:
    return code in _OVERFLOW_CODES or bool(_OVERFLOW_WORDING.search(message))


def has_no_credit(code: str | None, message: str) -> bool:
    """Whether a quota, a balance or a spending limit is used up, so that retrying cannot help."""
    return bool(_NO_CREDIT_CODE.search(string(code)) or _NO_CREDIT_WORDING.search(message))


def told_status(words: str) -> int:
    """The status that an error's code and type, in lower case, leave no doubt about, or 0."""
    for status, telling in _TELLING_WORDS:
        if any(word in words for word in telling.split()):
            return status
    return 0


def blames_the_request(words: str) -> bool:
    return any(word in words for word in _REQUEST_WORDS)


def delay_in_headers(headers: Mapping[str, Any]) -> float | None:
    """The seconds that these headers, named in lower case, ask a client to wait."""
    if (milliseconds := _seconds(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    after = headers.get("retry-after")
    if (seconds := _seconds(after)) is not None or after is None:
        return seconds
    from email.utils import parsedate_to_datetime as date  # slow to import, and seldom needed

    try:  # a date, which counts from upstream's own clock
        return max((date(after) - date(headers["date"])).total_seconds(), 0.0)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        return None


def delay_in_error(error: Json, message: str) -> float | None:
    """The seconds that an error asks a client to wait: in a field, or else in its message."""
    fields = error | mapping(error.get("metadata"))
    details = objects(error.get("details"))  # Google's `RetryInfo`
    values = [*map(fields.get, _DELAY_KEYS), *(detail.get("retryDelay") for detail in details)]
    for value in values:
        if (seconds := _seconds(value)) is not None:
            return seconds
    if asked := _ASKS_TO_WAIT.search(message.lower()):
        amounts = re.findall(_AMOUNT, asked[1])
        return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in amounts)
    return None


def _seconds(value: Any) -> float | None:
    try:
        seconds = float(value.removesuffix("s") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 <= seconds < math.inf and type(value) is not bool else None
