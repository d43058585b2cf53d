"""A week's checks, placed where posts are likely."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from math import ceil, floor, sqrt
from typing import NamedTuple

from crawler.model import MINUTE, WEEK
from crawler.policy.habits import FIRST_SLOT_AT, SLOT, SLOTS, time_in_week

# Feeds with the same habit are checked up to this much apart.
_STAGGER = 8 * MINUTE
_SCALING_ROUNDS = 20
_REFINING_ROUNDS = 2
# Times are kept in units that let a week fit in two bytes.
_TICK = 10


class Limits(NamedTuple):
    """The number of checks in a week, and the bounds of the wait between two, in seconds."""

    checks: int
    shortest_wait: float
    longest_wait: float

    @property
    def fewest_slots(self) -> int:
        return ceil(self.shortest_wait / SLOT)

    @property
    def most_slots(self) -> int:
        return floor(self.longest_wait / SLOT)

    @property
    def leave_a_choice(self) -> bool:
        return self.checks > 1 and self.fewest_slots < SLOTS / self.checks < self.most_slots


def place_checks(likelihoods: Sequence[float], limits: Limits, phase: float) -> bytes:
    """The times of the week's checks, packed. `phase`, in [0, 1), sets feeds with the same habit apart."""
    slots = _spread_by_rate(_checks_by_slot(likelihoods, limits), limits.checks, phase)
    slots = _refine(slots, likelihoods, limits)
    times = [(FIRST_SLOT_AT + slot * SLOT + phase * _STAGGER) % WEEK for slot in slots]
    return array("H", sorted(int(at // _TICK) for at in times)).tobytes()


def _checks_by_slot(likelihoods: Sequence[float], limits: Limits) -> list[float]:
    """The mean delay is least if checks follow the square root of the rate of posts (Sia and Cho, 2007).

    What is cut from a slot that would have too many checks goes to the others, and the reverse.
    """
    fewest, most = 1 / limits.most_slots, 1 / limits.fewest_slots
    wanted = list(map(sqrt, likelihoods))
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


def _spread_by_rate(rates: list[float], checks: int, phase: float) -> list[int]:
    """The slots at whose starts the checks are made, if each slot is due `rates[slot]` of a check."""
    due_by = list(accumulate(rates))
    return [bisect_left(due_by, (number + phase) * due_by[-1] / checks) for number in range(checks)]


def _refine(slots: list[int], likelihoods: Sequence[float], limits: Limits) -> list[int]:
    """Move each check to the best slot between its neighbours, which is just after a peak and not before.

    A check saves the posts since the previous one their wait for the next.
    """
    # Three weeks, so that the first and the last check of the middle one have neighbours too.
    posts_before = [0.0, *accumulate([*likelihoods] * 3)]
    slots = [slot + SLOTS for slot in slots]
    fewest, most = limits.fewest_slots, limits.most_slots
    for _ in range(_REFINING_ROUNDS):
        for position in range(len(slots)):
            previous = slots[position - 1] if position else slots[-1] - SLOTS
            following = slots[position + 1] if position + 1 < len(slots) else slots[0] + SLOTS
            earliest = max(previous + fewest, following - most)
            latest = min(following - fewest, previous + most)
            found = posts_before[previous]
            savings = [
                (posts_before[slot] - found) * (following - slot) for slot in range(earliest, latest + 1)
            ]
            if savings:
                slots[position] = earliest + savings.index(max(savings))
    return slots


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
