"""A model's name, in a path."""

import re
from urllib.parse import quote, unquote

from dialects._request_error import RequestError

# Gemini's and Vertex's paths, and Azure's.
_MODEL = re.compile(r"/models/([^/]+):\w+$|/deployments/([^/]+)/")


def model_in(path: str) -> str:
    found = _MODEL.search(re.sub("%3[aA]", ":", path.partition("?")[0]))
    return unquote(found[1] or found[2]) if found else ""


def segment(model: str) -> str:
    """HTTP clients resolve dots in a path, even quoted ones, so those are refused."""
    if not model.strip(".") or ".." in re.split(r"[/\\]", model):
        raise RequestError("model", "it is not a model's name")
    return quote(model, safe="")
