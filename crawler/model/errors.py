"""The errors that a user is shown."""

from collections.abc import Collection


class FeedwrightError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


class InvalidInput(FeedwrightError):
    """A URL, file, setting or argument that cannot be used."""


class NotFound(FeedwrightError):
    """The feed, entry or reader that was named does not exist."""


class Unavailable(FeedwrightError):
    """The database, Redis or the workers cannot be reached just now."""


class Raced(Unavailable):
    """Another transaction got there first. `FeedStore.change` then starts this one again."""

    def __init__(self, feed_ids: Collection[int] = ()) -> None:
        super().__init__("a feed is being changed by someone else: try again")
        self.feed_ids = feed_ids


class DiskFull(Unavailable):
    """The database has no room for what it was to store."""
