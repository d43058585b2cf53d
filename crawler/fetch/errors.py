"""Why a request got no usable answer."""

from crawler.model import FeedwrightError, Outcome
from crawler.policy.urls import redact


class FetchError(FeedwrightError):
    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(printable(redact(message)))
        self.outcome = outcome


def printable(text: str, limit: int = 400) -> str:
    """Errors quote what servers sent, and end up in databases and terminals."""
    return "".join(char if char.isprintable() else " " for char in text[:limit])
