"""The errors that a user is shown."""


class FeedwrightError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


class InvalidInput(FeedwrightError):
    """A URL, file, setting or argument that cannot be used."""


class NotFound(FeedwrightError):
    """The feed, entry or reader that was named does not exist."""


class Unavailable(FeedwrightError):
    """The database, Redis or the workers cannot be reached just now."""
