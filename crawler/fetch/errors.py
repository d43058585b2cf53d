"""Why a request got no usable answer."""

import errno
import time

from crawler.model import Fault, FeedwrightError, Hop, Outcome, Unavailable
from crawler.model.jobs import Postponed
from crawler.policy.urls import redact
from crawler.policy.words import printable

# Seconds. The way to a paused host may lead through another's redirect, which each try would request again.
_POSTPONED_FOR = 30.0
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS)


class FetchError(FeedwrightError):
    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(printable(redact(message)))
        self.outcome = outcome
        # The redirects that were met before it, and whether a later request could go on from the last.
        self.hops: list[Hop] = []
        self.is_resumable = False

    def raise_if_postponed(self) -> None:
        """For a job: the site was not asked, which is no failure of the site's."""
        if self.outcome is Outcome.POSTPONED:
            raise Postponed(str(self), until=time.time() + _POSTPONED_FOR) from self


class OwnFault(Unavailable):
    """The request failed on our side. It says nothing about the site."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def raise_if_out_of_descriptors(error: BaseException) -> None:
    if isinstance(error, OSError) and error.errno in _SHORTAGES:
        raise OwnFault(Fault.DESCRIPTORS, f"it cannot open a socket or a file: {error.strerror}") from error
