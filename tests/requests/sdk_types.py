"""Check a request against its vendor's own types."""

from collections.abc import Iterator
from functools import cache

from fuzz.request_rules import check_rules


def check(dialect, body):
    check_rules(dialect, body)
    _validator(dialect)(body)


@cache
def _validator(dialect):
    if dialect == "gemini":
        return _gemini
    if dialect == "bedrock":
        import botocore.session
        from botocore.validate import validate_parameters

        model = botocore.session.get_session().get_service_model("bedrock-runtime")
        shape = model.operation_model("Converse").input_shape
        return lambda body: validate_parameters(body | {"modelId": "m"}, shape)
    from anthropic.types.message_create_params import MessageCreateParams
    from openai.types.chat.completion_create_params import CompletionCreateParams
    from openai.types.responses.response_create_params import ResponseCreateParams
    from pydantic import TypeAdapter

    types = {"chat": CompletionCreateParams, "responses": ResponseCreateParams}
    adapter = TypeAdapter(types.get(dialect, MessageCreateParams))
    return lambda body: _assert_all_known(body, adapter.validate_python(body))


# The API takes the first three, which the SDK has retired. The rest are other chat servers'.
_BEYOND_THE_TYPES = {
    *("temperature", "top_p", "top_k"),
    *("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content"),
}


def _assert_all_known(given, validated):
    """pydantic checks an `Iterable` only as it is read, and drops unknown keys."""
    if isinstance(validated, dict):
        for key in given.keys() - (_BEYOND_THE_TYPES - validated.keys()):
            _assert_all_known(given[key], validated[key])
    elif isinstance(validated, (list, Iterator)):
        for pair in zip(given, validated, strict=True):
            _assert_all_known(*pair)


def _gemini(body):
    from google.genai import types

    for content in body["contents"]:
        types.Content.model_validate(content)
    rest = {
        key: value for key, value in body.items() if key not in ("contents", "generationConfig")
    }
    types.GenerateContentConfig.model_validate(rest | body.get("generationConfig", {}))
