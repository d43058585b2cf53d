"""When in the week a feed is likely to post, learnt from the times of its last posts.

The likelihood is the product of three: by the time of day, by the day of the week, and by the minute of the
hour, since scheduled posts come out on the hour. Each is a histogram of the posts, smoothed and mixed with
chance in the proportions that best foretell each post from the others.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import log
from operator import mul, truediv
from typing import NamedTuple

from crawler.model import DAY, HOUR, MINUTE, WEEK
from crawler.policy.posts import SAME_MOMENT

_FIRST_MONDAY = 4 * DAY
# The week is cut into slots. A post that is scheduled for a round time appears within about a minute, so
# slots start a minute late, and a check at the end of the post's slot comes soon after it.
SLOT = 5 * MINUTE
SLOTS = WEEK // SLOT
FIRST_SLOT_AT = MINUTE

_FEWEST_POSTS = 4
# A habit must make the posts e^this times likelier than chance does. Posts at random rarely reach that.
_LEAST_EVIDENCE = 4.0
# As if this many posts had come at random, so that a short history allows for surprises.
_SURPRISES = 1.0
_FITTING_ROUNDS = 6


class _Cycle(NamedTuple):
    period: int
    bin_width: int
    # The ways to smooth its histogram: over how many bins to either side a post is spread.
    reaches: tuple[int, ...]


_TIME_OF_DAY = _Cycle(DAY, SLOT, (6, 24))
_DAY_OF_WEEK = _Cycle(WEEK, DAY, (0,))
_MINUTE_OF_HOUR = _Cycle(HOUR, SLOT, (0,))


class _Profile(NamedTuple):
    # For each slot of the week, how many times likelier than chance a post is.
    likelihoods: list[float]
    # The logarithm of how much better than chance it foretells the posts.
    evidence: float


def time_in_week(at: float) -> float:
    return (at - _FIRST_MONDAY) % WEEK


def likelihoods(times: Sequence[int]) -> list[float] | None:
    """The relative likelihood of a post in each slot, or None if the sorted `times` show no habit."""
    samples = {
        _TIME_OF_DAY: times,
        _DAY_OF_WEEK: _whole_weeks(times),
        _MINUTE_OF_HOUR: _after_a_pause(times),
    }
    profiles = [_learn(posts, cycle) for cycle, posts in samples.items() if len(posts) >= _FEWEST_POSTS]
    profiles = [profile for profile in profiles if profile.evidence > 0]
    if sum(profile.evidence for profile in profiles) < _LEAST_EVIDENCE:
        return None
    product = profiles[0].likelihoods
    for profile in profiles[1:]:
        product = list(map(mul, product, profile.likelihoods))
    return product


def _whole_weeks(times: Sequence[int]) -> Sequence[int]:
    """A busy feed's history is short, and must not cover some days more often than others."""
    if not times:
        return times
    weeks = (times[-1] - times[0]) // WEEK
    return times[bisect_right(times, times[-1] - weeks * WEEK) :]


def _after_a_pause(times: Sequence[int]) -> Sequence[int]:
    """Of a steady stream, one post in each `SAME_MOMENT` is remembered. That rhythm is not the feed's."""
    return [later for earlier, later in pairwise(times) if later - earlier > 1.25 * SAME_MOMENT]


def _learn(times: Sequence[int], cycle: _Cycle) -> _Profile:
    length = cycle.period // cycle.bin_width
    bins = [(at - _FIRST_MONDAY - FIRST_SLOT_AT) // cycle.bin_width for at in times]
    histogram = [0] * length
    for each in bins:
        histogram[each % length] += 1

    # The first of each is chance.
    curves, forecasts = [[1.0] * length], [[1.0] * len(bins)]
    for reach in cycle.reaches:
        nearby = _sums_within(histogram, reach)
        narrowness = length / (2 * reach + 1)
        curves.append([posts / len(bins) * narrowness for posts in nearby])
        forecasts.append([share * narrowness for share in _shares_of_others(bins, nearby, reach)])

    weights = _best_weights(forecasts)
    by_slot = [each for each in _mix(curves, weights) for _ in range(cycle.bin_width // SLOT)]
    return _Profile(by_slot * (WEEK // cycle.period), sum(map(log, _mix(forecasts, weights))))


def _sums_within(histogram: list[int], reach: int) -> list[int]:
    """For each bin, the posts within `reach` bins of it. The histogram's ends join."""
    length = len(histogram)
    before = [0, *accumulate(histogram * 3)]
    return [before[centre + reach + 1] - before[centre - reach] for centre in range(length, 2 * length)]


def _shares_of_others(bins: list[int], nearby: list[int], reach: int) -> list[float]:
    """For each post, the share of other occasions' posts that were near it in the cycle."""
    shares = []
    for each in bins:
        # A burst of posts on one occasion is no habit.
        same_occasion = bisect_right(bins, each + reach) - bisect_left(bins, each - reach)
        shares.append((nearby[each % len(nearby)] - same_occasion) / max(len(bins) - same_occasion, 1))
    return shares


def _best_weights(forecasts: list[list[float]]) -> list[float]:
    """Each row's weight in the mix that foretells the posts best, by expectation-maximisation."""
    weights = [1 / len(forecasts)] * len(forecasts)
    for _ in range(_FITTING_ROUNDS):
        mixed = _mix(forecasts, weights)
        explained = [
            weight * sum(map(truediv, row, mixed)) for weight, row in zip(weights, forecasts, strict=True)
        ]
        explained[0] += _SURPRISES
        weights = [each / (len(mixed) + _SURPRISES) for each in explained]
    return weights


def _mix(rows: list[list[float]], weights: list[float]) -> list[float]:
    return [sum(map(mul, weights, column)) for column in zip(*rows, strict=True)]
