"""A week's checks, placed where posts are likely."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from crawler.model import WEEK
from crawler.policy.habits import SLOT, time_in_week

# The mean delay is least if checks follow the square root of the rate of posts (Sia and Cho, 2007).
# A little more than that costs the mean next to nothing, and shortens the usual delay.
_EXPONENT = 0.6
_SCALING_ROUNDS = 20
# Times are kept in units that let a week fit in two bytes.
_TICK = 10


class Limits(NamedTuple):
    checks: int
    shortest_wait: float
    longest_wait: float


def place_checks(likelihoods: Sequence[float], limits: Limits, phase: float) -> bytes:
    """The times of the week's checks, packed. `phase`, in [0, 1), sets feeds with the same habit apart."""
    rates = _checks_by_slot(likelihoods, limits)
    made_before = [0.0, *accumulate(rates)]
    step = made_before[-1] / limits.checks
    ticks = array("H")
    for number in range(limits.checks):
        target = (number + phase) * step
        slot = max(bisect_left(made_before, target) - 1, 0)
        within = (target - made_before[slot]) / rates[slot]
        ticks.append(int((slot + within) * SLOT / _TICK))
    return ticks.tobytes()


def _checks_by_slot(likelihoods: Sequence[float], limits: Limits) -> list[float]:
    """What is cut from a slot that would have too many checks goes to the others, and the reverse."""
    fewest, most = SLOT / limits.longest_wait, SLOT / limits.shortest_wait
    wanted = [likelihood**_EXPONENT for likelihood in likelihoods]
    ordered = sorted(wanted)
    sums = [0.0, *accumulate(ordered)]
    low, high = fewest / ordered[-1], most / ordered[0]
    for _ in range(_SCALING_ROUNDS):
        scale = (low * high) ** 0.5
        first, last = bisect_left(ordered, fewest / scale), bisect_left(ordered, most / scale)
        checks = first * fewest + scale * (sums[last] - sums[first]) + (len(ordered) - last) * most
        if checks > limits.checks:
            high = scale
        else:
            low = scale
    scaled = [low * each for each in wanted]
    return [fewest if rate < fewest else most if rate > most else rate for rate in scaled]


def check_times(timetable: bytes) -> list[int]:
    """Seconds since Monday at 00:00 UTC."""
    return [tick * _TICK for tick in memoryview(timetable).cast("H")]


def wait_after(timetable: bytes, checked_at: float) -> float:
    """A check stands for the time that is nearest to it, so one that was early or late adds no other."""
    ticks = memoryview(timetable).cast("H")
    now = time_in_week(checked_at)

    def time_of(position: int) -> int:
        weeks, index = divmod(position, len(ticks))
        return weeks * WEEK + ticks[index] * _TICK

    following = bisect_left(ticks, now / _TICK)
    if time_of(following) - now < now - time_of(following - 1):
        following += 1
    return time_of(following) - now
