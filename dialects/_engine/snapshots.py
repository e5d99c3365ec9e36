"""Copies of a response that is still growing."""

from dataclasses import dataclass, field
from typing import Any

from dialects._json.values import is_finite, without_infinities

# Lists under these keys gain an entry per token, and an entry never changes. So snapshots share
# the entries, and each is looked at once, however many snapshots are taken.
_PER_TOKEN = ("logprobs", "logprobsResult", "token_ids")


@dataclass(slots=True)
class _Shared:
    source: list[Any]
    """Held, so that no other list can get its `id`."""
    entries: list[Any] = field(default_factory=list)


class Snapshots:
    def __init__(self) -> None:
        self._shared: dict[int, _Shared] = {}  # by the source's identity
        self._earlier = self._shared

    def copy(self, response: Any) -> Any:
        """One that later events will not change, with null for NaN and infinities."""
        self._earlier, self._shared = self._shared, {}
        return self._copy(response, False)

    def _copy(self, value: Any, is_per_token: bool) -> Any:
        if type(value) is dict:
            return {k: self._copy(v, is_per_token or k in _PER_TOKEN) for k, v in value.items()}
        if type(value) is not list:
            return without_infinities(value)
        if not is_per_token:
            return [self._copy(child, False) for child in value]
        shared = self._shared[id(value)] = self._earlier.get(id(value)) or _Shared(value)
        news = value[len(shared.entries) :]
        shared.entries += news if is_finite({"": news}) else without_infinities(news)
        return shared.entries.copy()
