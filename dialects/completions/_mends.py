"""What only completions can get wrong. The mends that they share with chat are in `_base`."""

from dialects._base.mends import wrong_type
from dialects._base.state import State
from dialects._json.values import Json, mapping


def missing_text(state: State, entry: Json) -> None:
    """Some servers leave it out beside the finish reason, and clients join it unchecked."""
    said = mapping(entry.get("delta") or entry.get("message"))
    if any(value for key, value in said.items() if key != "role"):
        state.lost("wrong-type", "a choice is in chat's shape, with no text")
    else:
        wrong_type(state, "text", entry.get("text"), "a string")
    entry["text"] = ""
