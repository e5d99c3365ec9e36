"""The steps of the SDK's `stream()` helpers, without the HTTP response under them."""

from collections.abc import Iterator
from typing import Any

from openai import omit
from openai._models import construct_type
from openai._streaming import ServerSentEvent, SSEDecoder
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.lib.streaming.responses import ResponseStreamState
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent


def decode(chunks: list[bytes], dialect: str) -> Iterator[ServerSentEvent]:
    return SSEDecoder().iter_bytes(iter(chunks))


def assemble(chunks: list[bytes], dialect: str) -> Iterator[str]:
    yield _chat(chunks) if dialect == "chat" else _responses(chunks)


def _chat(chunks: list[bytes]) -> str:
    state = ChatCompletionStreamState()
    for chunk in _typed(chunks, ChatCompletionChunk):
        state.handle_chunk(chunk)
    return state.current_completion_snapshot.choices[0].message.content or ""


def _responses(chunks: list[bytes]) -> str:
    state = ResponseStreamState(input_tools=omit, text_format=omit)
    for event in _typed(chunks, ResponseStreamEvent):
        state.handle_event(event)
    return state._completed_response.output_text


def _typed(chunks: list[bytes], model: Any) -> Iterator[Any]:
    for event in SSEDecoder().iter_bytes(iter(chunks)):
        if event.data.startswith("[DONE]"):
            return
        yield construct_type(type_=model, value=event.json())
