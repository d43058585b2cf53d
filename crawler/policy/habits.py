"""When in the week a feed is likely to post, learnt from the times of its last posts.

Each pattern is one guess at how posts repeat, such as "within 20 minutes of the same time each day".
The patterns are mixed, each by how well it foretells the feed's own posts from its other ones.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import log
from operator import mul, truediv
from typing import NamedTuple

from crawler.model import DAY, HOUR, MINUTE, WEEK

# The week is cut into slots, from Monday at 00:00 UTC.
SLOT = 5 * MINUTE
SLOTS = WEEK // SLOT
_FIRST_MONDAY = 4 * DAY

_FEWEST_POSTS = 5
# A habit must make the posts e^this times likelier than chance does. Posts at random rarely reach that.
_LEAST_EVIDENCE = 3.0
# As if this many posts had come at random, so that a short history leaves room for surprise.
_SURPRISES = 1.0
_FITTING_ROUNDS = 8
# Habits drift, and clocks change twice a year: a post counts half as much as one this many posts later.
_HALF_LIFE = 30


class _Pattern(NamedTuple):
    period: int
    # How far to either side of a post's time the next may fall.
    reach: int


_PATTERNS = (
    _Pattern(DAY, 5 * MINUTE),
    _Pattern(DAY, 30 * MINUTE),
    _Pattern(DAY, 2 * HOUR),
    _Pattern(WEEK, 5 * MINUTE),
    _Pattern(WEEK, HOUR),
    _Pattern(WEEK, 4 * HOUR),
)


def time_in_week(at: float) -> float:
    return (at - _FIRST_MONDAY) % WEEK


def likelihoods(times: Sequence[int]) -> list[float] | None:
    """How likely a post is in each slot, with a mean of 1; or None if the sorted `times` show no habit."""
    if len(times) < _FEWEST_POSTS:
        return None
    forecasts = [_forecasts(times, pattern) for pattern in _PATTERNS]
    chance, *shares = _fit([[1.0] * len(times), *forecasts])
    evidence = sum(log(chance + sum(map(mul, shares, post))) for post in zip(*forecasts, strict=True))
    if evidence < _LEAST_EVIDENCE:
        return None
    return _mix(times, chance, shares)


def _forecasts(times: Sequence[int], pattern: _Pattern) -> list[float]:
    """For each post, how many times likelier than chance the pattern makes it, going by the other posts."""
    period, reach = pattern
    phases = sorted(at % period for at in times)
    around_the_clock = [phase + turn for turn in (-period, 0, period) for phase in phases]
    forecasts = []
    for at in times:
        alike = _count_near(around_the_clock, at % period, reach)
        # A burst of posts on one occasion is no habit.
        same_occasion = _count_near(times, at, reach)
        others = max(len(times) - same_occasion, 1)
        forecasts.append((alike - same_occasion) / others * period / (2 * reach))
    return forecasts


def _count_near(ordered: Sequence[int], centre: int, reach: int) -> int:
    return bisect_right(ordered, centre + reach) - bisect_left(ordered, centre - reach)


def _fit(forecasts: list[list[float]]) -> list[float]:
    """Each row's share in the best mix, by expectation-maximisation. The first row is chance."""
    posts = list(zip(*forecasts, strict=True))
    shares = [1 / len(forecasts)] * len(forecasts)
    for _ in range(_FITTING_ROUNDS):
        mixed = [sum(map(mul, shares, post)) for post in posts]
        explained = [
            share * sum(map(truediv, row, mixed)) for share, row in zip(shares, forecasts, strict=True)
        ]
        explained[0] += _SURPRISES
        shares = [each / (len(posts) + _SURPRISES) for each in explained]
    return shares


def _mix(times: Sequence[int], chance: float, shares: list[float]) -> list[float]:
    weights = [0.5 ** (age / _HALF_LIFE) for age in reversed(range(len(times)))]
    total = sum(weights)
    slots = [int(time_in_week(at) // SLOT) for at in times]
    # By how much the likelihood rises or falls at each slot of a day, and of a week.
    steps = {period: [0.0] * (period // SLOT) for period in (DAY, WEEK)}
    for (period, reach), share in zip(_PATTERNS, shares, strict=True):
        _add_pattern(steps[period], slots, weights, reach // SLOT, share / total)
    daily, weekly = list(accumulate(steps[DAY])), accumulate(steps[WEEK])
    return [chance + by_day + by_week for by_day, by_week in zip(daily * 7, weekly, strict=True)]


def _add_pattern(
    steps: list[float], slots: list[int], weights: list[float], reach: int, share: float
) -> None:
    length, width = len(steps), 2 * reach + 1
    for slot, weight in zip(slots, weights, strict=True):
        height = share * weight * length / width
        start, end = (slot - reach) % length, (slot - reach + width) % length
        steps[start] += height
        steps[end] -= height
        if end < start:  # It runs on past the end of the period, into its start.
            steps[0] += height
