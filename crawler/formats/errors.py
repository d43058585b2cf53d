"""Why a document, or a part of one, was refused."""

from crawler.model import FeedwrightError, InvalidInput


class NotAFeed(FeedwrightError):
    """The body is not RSS, Atom or JSON Feed, or too little of it arrived."""


class TooLarge(FeedwrightError):
    """The document is past a limit that the operator sets."""


class TooManyEntries(TooLarge):
    """The document holds more entries than the operator allows."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"the feed holds more than {limit:,} entries; FEEDWRIGHT_MAX_ENTRIES sets the limit")


class Unreadable(InvalidInput):
    """An entry or a piece of markup that is empty, or would cost far more to read than its size."""
