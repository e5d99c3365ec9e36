"""A model's name, in a path."""

import re
from urllib.parse import quote, unquote

from dialects._request_error import RequestError


def model_in(path: str) -> str:
    """In Gemini's and Vertex's paths, where a gateway's names may hold a slash, and in Azure's."""
    path = re.sub("%3[aA]", ":", path.partition("?")[0])
    in_googles = path.partition("/models/")[2].rpartition(":")[0]
    return unquote(in_googles or path.partition("/deployments/")[2].partition("/")[0])


def segment(model: str) -> str:
    """HTTP clients resolve dots in a path, even quoted ones, so those are refused."""
    if not model.strip(".") or ".." in re.split(r"[/\\]", model):
        raise RequestError("model", "it is not a model's name")
    return quote(model, safe="")
