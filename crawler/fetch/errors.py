"""Why a request got no usable answer."""

from crawler.model import FeedwrightError, Outcome
from crawler.policy.urls import redact
from crawler.policy.words import printable


class FetchError(FeedwrightError):
    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(printable(redact(message)))
        self.outcome = outcome
