"""Why a request got no usable answer."""

import errno

from crawler.model import Fault, FeedwrightError, Hop, Outcome, Unavailable
from crawler.policy.urls import redact
from crawler.policy.words import printable

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS)


class FetchError(FeedwrightError):
    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(printable(redact(message)))
        self.outcome = outcome
        # The redirects that were met before it, and whether a later request could go on from the last.
        self.hops: list[Hop] = []
        self.is_resumable = False


class OwnFault(Unavailable):
    """The request failed on our side. It says nothing about the site."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def raise_if_out_of_descriptors(error: BaseException) -> None:
    if isinstance(error, OSError) and error.errno in _SHORTAGES:
        raise OwnFault(Fault.DESCRIPTORS, f"it cannot open a socket or a file: {error.strerror}") from error
