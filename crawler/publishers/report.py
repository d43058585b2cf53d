"""The validator's report, in its public JSON shape."""

from dataclasses import dataclass, field
from typing import Literal

from crawler.policy.week import Week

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
    """The schedule, and the checks by what they found: one number an hour, oldest first."""

    state: str
    reason: str
    checked_at: str | None
    next_check_at: str | None
    hourly_checks: dict[str, list[int]]
    week: Week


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
