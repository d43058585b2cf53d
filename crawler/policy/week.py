"""A feed's week, hour by hour, as its pages draw it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from crawler.model import HOUR, WEEK, Feed
from crawler.policy.habits import time_in_week
from crawler.policy.posts import post_times
from crawler.policy.timetable import check_times


@dataclass(frozen=True)
class Week:
    """Each list has a number for each hour, from Monday at 00:00 UTC."""

    # The feed's remembered posts.
    posts: list[int]
    # The checks that are planned, or None if they do not follow a habit.
    checks: list[int] | None


def week_of(feed: Feed) -> Week:
    timetable = feed.timetable.check_times
    posts = _by_hour(map(time_in_week, post_times(feed.posts)))
    return Week(posts, _by_hour(check_times(timetable)) if timetable else None)


def _by_hour(times: Iterable[float]) -> list[int]:
    counts = Counter(int(at % WEEK // HOUR) for at in times)
    return [counts[hour] for hour in range(WEEK // HOUR)]
