"""Why a request got no usable answer."""

from crawler.model import FeedwrightError, Hop, Outcome
from crawler.policy.urls import redact
from crawler.policy.words import printable


class FetchError(FeedwrightError):
    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(printable(redact(message)))
        self.outcome = outcome
        # The redirects that were met before it, and whether a later request could go on from the last.
        self.hops: list[Hop] = []
        self.is_resumable = False
