"""The event stream that boto3 hands to its caller, without the HTTP response under it."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from botocore.eventstream import EventStream
from botocore.parsers import EventStreamJSONParser

from fuzz.binary import shape


def parse(chunks: list[bytes], dialect: str) -> Iterator[dict[str, Any]]:
    body = SimpleNamespace(stream=lambda: chunks)
    return iter(EventStream(body, shape(dialect), EventStreamJSONParser(), "ConverseStream"))
