"""Lengths of time in seconds, and moments in seconds since the Unix epoch."""

from datetime import UTC, datetime

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY


def timestamp(moment: datetime) -> float:
    """A time without a zone is taken as UTC, like all of Feedwright's own."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
