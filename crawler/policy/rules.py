"""A policy: the numbers and switches that the scheduler reads. Durations are in seconds."""

from dataclasses import dataclass
from typing import Any

from crawler.model import DAY, HOUR, MINUTE


@dataclass(frozen=True, slots=True)
class Policy:
    # How often a feed posts
    window: int = 30 * DAY
    busy_posts: int = 30
    busy_period: int = 60 * HOUR
    busy_fastest: int = 30 * MINUTE
    busy_slowest: int = 2 * HOUR
    tiers: tuple[tuple[int, int], ...] = ((10, 2 * HOUR), (5, 3 * HOUR), (1, 4 * HOUR))
    quiet_interval: int = DAY
    dormant_after: int = 365 * DAY
    dormant_interval: int = 7 * DAY
    scroll_entries: int = 10
    scroll_fastest: int = 10 * MINUTE
    follow_habits: bool = False

    # Who reads it
    small_audience: int = 3
    small_audience_factor: float = 2
    small_audience_fastest: int = HOUR
    paid_interval: int = HOUR
    boost_interval: int = 10 * MINUTE
    inactive_after: int = 30 * DAY
    articles_need_paid_plan: bool = True
    # Whether an app may ask for articles that no reader is opening.
    articles_on_order: bool = True

    # WebSub
    push_factor: float = 6
    push_fastest: int = 3 * HOUR
    push_slowest: int = 18 * HOUR

    # Failures
    first_backoff: int = 15 * MINUTE
    longest_backoff: int = DAY
    backoff_steps: tuple[int, ...] = ()
    longest_retry_after: int = DAY
    missing_for: int = 30 * DAY
    missing_checks: int = 5
    second_address: bool = True
    browser: bool = True

    # Moves
    merge_checks: int = 3
    merge_after: int = DAY
    look_back_after_410: bool = True

    # Everything
    fastest: int = 0
    spread: float = 0.1
    obey_hints: bool = False


def is_sensible(name: str, value: Any) -> bool:
    """Would the scheduler work with this value in this field?"""
    if name == "tiers":
        return bool(value) and all(_is_in_range(seconds, least=1) for _, seconds in value)
    if name == "backoff_steps":
        return all(_is_in_range(seconds, least=1) for seconds in value)
    if name == "spread":
        return bool(0 <= value < 1)
    if name.endswith("_factor"):
        return bool(1 <= value <= 100)
    may_be_zero = name in (
        "fastest",
        "small_audience",
        "small_audience_fastest",
        "merge_after",
        "missing_for",
    )
    return isinstance(value, bool) or _is_in_range(value, least=0 if may_be_zero else 1)


def _is_in_range(number: float, *, least: int) -> bool:
    return least <= number <= 3650 * DAY


POLICIES = {
    "service": Policy(),
    "adaptive": Policy(follow_habits=True),
    "device": Policy(
        fastest=15 * MINUTE,
        backoff_steps=(HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, DAY),
        articles_on_order=False,
        second_address=False,
        browser=False,
        look_back_after_410=False,
    ),
}
