"""A feed's habit in words, such as "usually posts on weekdays at about 14:00 UTC"."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from statistics import median

from crawler.model import DAY, HOUR, MINUTE, WEEK
from crawler.policy.habits import time_in_week
from crawler.policy.words import listed

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAYS, _WEEKEND = {0, 1, 2, 3, 4}, {5, 6}
_LATEST_POSTS = 60
# "Usually" stands for this share of the posts.
_USUALLY = 0.75
# A time of day is named if this share of the posts is within an hour around it.
_NOTABLE = 0.15
_MOST_TIMES = 3
# Posts round the clock would need 18 hours for that share.
_LONGEST_STRETCH = 15 * HOUR


def describe(times: Sequence[int]) -> str:
    latest = times[-_LATEST_POSTS:]
    parts = [part for part in (_days(latest), _hours(latest) or _minute(latest)) if part]
    return " ".join(["usually posts", *parts]) if parts else "posts more at some times than at others"


def _days(times: Sequence[int]) -> str | None:
    if times[-1] - times[0] < WEEK:
        return None
    posts = Counter(int(time_in_week(at) // DAY) for at in times)
    days = {day for day, number in posts.items() if number > max(posts.values()) / 4}
    if days <= _WEEKDAYS and len(days) >= 4:
        return "on weekdays"
    if days == _WEEKEND:
        return "at weekends"
    if len(days) <= 4:
        return "on " + listed([DAY_NAMES[day] + "s" for day in sorted(days)])
    return None


def _hours(times: Sequence[int]) -> str | None:
    of_day = sorted(at % DAY for at in times)
    if peaks := _peaks(of_day):
        return f"at about {listed([_clock(peak) for peak in peaks])} UTC"
    start, end = _shortest_stretch(of_day)
    if end - start > _LONGEST_STRETCH:
        return None
    return f"between {_clock(start // HOUR * HOUR)} and {_clock((end // HOUR + 1) * HOUR)} UTC"


def _minute(times: Sequence[int]) -> str | None:
    """For a feed that posts round the clock."""
    minutes = Counter(round(at / MINUTE / 5) * 5 % 60 for at in times)
    [(minute, posts)] = minutes.most_common(1)
    if posts < len(times) / 2:
        return None
    return f"at about {minute} minutes past the hour" if minute else "on the hour"


def _peaks(of_day: list[int]) -> list[float]:
    """A few times of day that have most of the posts between them, or none."""
    peaks: list[float] = []
    left = of_day
    while left and len(peaks) < _MOST_TIMES:
        fullest = _fullest_hour(left)
        if len(fullest) < _NOTABLE * len(of_day):
            break
        peaks.append(median(fullest) % DAY)
        taken = {at % DAY for at in fullest}
        left = [at for at in left if at not in taken]
    return sorted(peaks) if len(left) <= (1 - _USUALLY) * len(of_day) else []


def _fullest_hour(of_day: list[int]) -> list[int]:
    two_days = _two_days(of_day)
    hours = (two_days[first : bisect_right(two_days, start + HOUR)] for first, start in enumerate(of_day))
    return max(hours, key=len)


def _shortest_stretch(of_day: list[int]) -> tuple[int, int]:
    """The shortest part of the day with most of the posts in it. It may end on the next day."""
    last = int(_USUALLY * len(of_day))
    stretches = zip(of_day, _two_days(of_day)[last:], strict=False)
    return min(stretches, key=lambda stretch: stretch[1] - stretch[0])


def _two_days(of_day: list[int]) -> list[int]:
    return of_day + [at + DAY for at in of_day]


def _clock(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / MINUTE / 15) * 15, 60)
    return f"{hours % 24:02}:{minutes:02}"
