"""What the client raises."""


class FeedwrightError(Exception):
    """Any error of this package."""


class ApiError(FeedwrightError):
    """A request failed. `code` is the API's, such as `not_found`. `status` is None if nothing answered."""

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        super().__init__(code, message, status)
        self.code = code
        self.message = message
        self.status = status

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Unavailable(ApiError):
    """Feedwright, its database or a proxy in front of it is away. The same request may work later."""


class InvalidSignature(FeedwrightError):
    """A webhook's body was not signed with this secret, or was signed too long ago."""
