"""The validator's report, in its public JSON shape."""

from dataclasses import dataclass, field
from typing import Literal

from crawler.model import Enclosure
from crawler.policy.week import Week
from crawler.policy.words import count, printable

# An error stops the feed from being read, a warning costs its publisher or readers, a note is advice.
LEVELS = ("error", "warning", "note")
_HIDES_OTHERS = ("partly_checked", "malformed", "cut_short")


@dataclass(frozen=True, slots=True)
class Problem:
    level: Literal["error", "warning", "note"]
    code: str
    message: str
    fix: str


@dataclass(frozen=True, slots=True)
class Sample:
    """Some fields of an entry, as apps receive them."""

    title: str | None
    published_at: str | None
    url: str | None
    image: str | None
    enclosures: list[Enclosure]


@dataclass(frozen=True, slots=True)
class Updates:
    """The schedule, and the checks by what they found: one number of checks an hour, oldest first."""

    # The feed that these figures, and those of `Delivery`, are of. It may not be the one that was fetched.
    feed_url: str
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
    # Fewer than `entries`, if the feed is very long.
    entries_checked: int = 0
    bytes: int = 0
    hub_url: str | None = None
    first_entries: list[Sample] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # As in "Looks good" or "2 warnings". None if no feed could be read.
    verdict: str | None = None
    # None unless this installation crawls the feed.
    updates: Updates | None = None
    delivery: Delivery | None = None
    # What the publisher asked for, if anything.
    min_interval_seconds: int | None = None
    # When the feed can be fetched, if its host was paused or had no budget left.
    retry_at: str | None = None


def verdict(report: Report) -> str:
    """Of a feed that was read. It claims no more than was checked."""
    warnings = sum(problem.level == "warning" for problem in report.problems)
    is_partial = any(problem.code in _HIDES_OTHERS for problem in report.problems)
    if warnings:
        return ("At least " if is_partial else "") + count(warnings, "warning")
    return f"No warning in the first {report.entries_checked:,} entries" if is_partial else "Looks good"


def quote(text: str) -> str:
    """The publisher's own text, as a message shows it."""
    return f"“{printable(text, 200)}”"
