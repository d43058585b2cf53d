"""The validator's report, in its public JSON shape."""

from dataclasses import dataclass, field
from typing import Literal

from crawler.policy.week import Week
from crawler.policy.words import printable

# An error stops the feed from being read, a warning costs its publisher or readers, a note is advice.
LEVELS = ("error", "warning", "note")


@dataclass(frozen=True, slots=True)
class Problem:
    level: Literal["error", "warning", "note"]
    code: str
    message: str
    fix: str


@dataclass(frozen=True, slots=True)
class Sample:
    title: str | None
    published_at: str | None


@dataclass(frozen=True, slots=True)
class Updates:
    """The schedule, and the checks by what they found: one number of checks an hour, oldest first."""

    state: str
    reason: str
    checked_at: str | None
    next_check_at: str | None
    # That time has come, and the check waits for its host's budget or for a worker.
    is_due: bool
    hourly_checks: dict[str, list[int]]
    week: Week
    # How many entries arrived in those hours, by poll or by push.
    new_entries: int


@dataclass(frozen=True, slots=True)
class Delivery:
    """`checks`, their share and their bytes (after decompression) cover the same hours as `Updates`."""

    interval_seconds: int | None
    subscribers: int
    checks: int
    not_modified_share: float | None
    bytes: int
    push: bool
    median_delay_seconds: int | None


@dataclass(slots=True)
class Report:
    url: str
    # None if no feed could be read.
    format: str | None = None
    title: str | None = None
    entries: int = 0
    bytes: int = 0
    hub_url: str | None = None
    first_entries: list[Sample] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # None unless this installation crawls the feed.
    updates: Updates | None = None
    delivery: Delivery | None = None
    # What the publisher asked for, if anything.
    min_interval_seconds: int | None = None
    # When the feed can be fetched, if its host was paused or had no budget left.
    retry_at: str | None = None


def quote(text: str) -> str:
    """The publisher's own text, as a message shows it."""
    return f"“{printable(text, 200)}”"
