"""For the fast path: what may differ between two chunks of a run."""

from dialects._json.values import Path
from dialects._openai.envelope import IDENTITY, LASTING, Envelope


def may_vary_in(envelope: Envelope, path: Path) -> bool:
    """As `TokenRules.may_vary`, for a path outside the choices."""
    if path[0] == "created":
        return bool(envelope.fields.get("created"))
    return path[0] not in IDENTITY and path[0] not in LASTING
