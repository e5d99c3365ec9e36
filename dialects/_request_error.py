"""The error for a request that cannot be translated."""

from dialects._failure import Failure


class RequestError(ValueError):
    """The request is malformed, or has something that the target has no place for."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(field, reason)
        self.field = field
        """The path to what is wrong, such as `messages[2].content`."""
        self.failure = Failure(f"{field}: {reason}", "invalid_request")
        """For `Dialect.error_body`. Its status is 400."""

    def __str__(self) -> str:
        return self.failure.message
