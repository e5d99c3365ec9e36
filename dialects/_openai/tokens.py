"""For the fast path: what may differ between two chunks of a run."""

from dialects._base.tokens import Growing
from dialects._json.values import Json, Path
from dialects._openai.envelope import IDENTITY, LASTING, Envelope


def lists_in(entry: Json) -> list[Growing]:
    """The token ids and logprobs in a chunk's only choice."""
    lists = []
    for key in ("logprobs", "token_ids"):
        if (value := entry.get(key)) and type(value) is list:
            lists.append(Growing(("choices", 0, key)))
        elif type(value) is dict:
            names = [name for name, inner in value.items() if inner and type(inner) is list]
            lists += [Growing(("choices", 0, key, name)) for name in names]
    return lists


def may_vary_in(envelope: Envelope, path: Path) -> bool:
    """As `TokenRules.may_vary`, for a path outside the choices."""
    if path[0] == "created":
        return bool(envelope.fields.get("created"))
    return path[0] not in IDENTITY and path[0] not in LASTING
