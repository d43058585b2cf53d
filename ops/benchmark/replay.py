"""Real posting times through the real scheduler, under `service` and under `adaptive`.

FILE holds one JSON object: each feed's name, and its posts' times in seconds since 1970. Each feed has three
free readers, who subscribe shortly before its first post. A post appears at its own time, and the scheduler
learns of it only from a check. Requests are counted up to the one that finds the last post. Delays are in
seconds.
"""

import argparse
import json
from bisect import bisect_right
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import repeat
from math import ceil
from pathlib import Path
from random import Random
from statistics import fmean, median

from crawler.model import DAY, MINUTE, Answer, Audience, Feed, Outcome
from crawler.policy.posts import EARLIEST_PLAUSIBLE, note_posts
from crawler.policy.rules import POLICIES, Policy
from crawler.policy.transitions import finish_check, reschedule

READERS = 3
COMPARED = ("service", "adaptive")
# Times are stored in 32 bits.
LATEST_TIME = 2**32 - 30 * DAY


@dataclass
class Result:
    requests: int = 0
    delays: list[float] = field(default_factory=list)

    def figures(self) -> dict[str, float]:
        delays = sorted(self.delays)
        return {
            "requests": self.requests,
            "median_delay": round(median(delays), 1),
            "mean_delay": round(fmean(delays), 1),
            "p95_delay": round(delays[ceil(0.95 * len(delays)) - 1], 1),
        }


def check(feed: Feed, posts: list[float], policy: Policy, now: float) -> list[float]:
    """One successful check of a feed that lists every post so far. Returns the new ones."""
    new = posts[feed.posts.stored : bisect_right(posts, now)]
    if new:
        note_posts(feed, new, policy, now, backfill=feed.posts.backfill)
        feed.posts.stored += len(new)
        feed.document.listed, feed.document.oldest_listed_at = feed.posts.stored, posts[0]
    finish_check(feed, Answer(Outcome.OK), policy, started_at=now, now=now)
    reschedule(feed, policy, now)
    return new


def replay(name: str, posts: list[float], policy: Policy) -> Result:
    """Follow one feed until a check has found its last post."""
    result = Result()
    # By name, so that a feed fares the same whichever others are replayed with it.
    random = Random(name)
    feed = Feed(random.randrange(1, 10**6), "", "", audience=Audience(READERS))
    now = posts[0] - random.uniform(0, DAY)
    while feed.posts.stored < len(posts):
        result.delays += [now - post for post in check(feed, posts, policy, now)]
        result.requests += 1
        assert feed.schedule.next_check_at is not None  # It has readers, and never fails.
        now = feed.schedule.next_check_at
    return result


def replay_all(feeds: dict[str, list[float]], policy: Policy) -> Result:
    total = Result()
    with ProcessPoolExecutor() as processes:
        for result in processes.map(replay, feeds, feeds.values(), repeat(policy)):
            total.requests += result.requests
            total.delays += result.delays
    return total


def read_times(path: Path, pattern: str = "*") -> dict[str, list[float]]:
    """The feeds whose names match and that have posts. Raises ValueError if the file is of another kind."""
    feeds = json.loads(path.read_bytes())
    if not isinstance(feeds, dict):
        raise ValueError("it must hold one object, of feeds' names and lists of times")
    for name, times in feeds.items():
        if not isinstance(times, list) or not all(map(_is_time, times)):
            raise ValueError(f"feed {name!r} must have a list of times, in seconds since 1970")
    chosen = {name: sorted(times) for name, times in feeds.items() if times and fnmatchcase(name, pattern)}
    if not chosen:
        raise ValueError("it holds no posts to replay")
    return chosen


def _is_time(value: object) -> bool:
    return isinstance(value, int | float) and EARLIEST_PLAUSIBLE <= value <= LATEST_TIME


def _print_table(figures: dict[str, dict[str, float]]) -> None:
    print(f"{'':10}{'requests':>10}{'median delay':>16}{'mean':>16}{'95th percentile':>16}")
    for name, each in figures.items():
        delays = (each[f"{kind}_delay"] / MINUTE for kind in ("median", "mean", "p95"))
        print(f"{name:10}{each['requests']:10,}" + "".join(f"{delay:12.1f} min" for delay in delays))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark.replay", description=__doc__)
    parser.add_argument("--times", type=Path, required=True, metavar="FILE")
    parser.add_argument("--only", default="*", metavar="PATTERN", help="feeds by name, such as 'site-*'")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    try:
        feeds = read_times(options.times, options.only)
    except (OSError, ValueError) as error:
        parser.error(f"{options.times}: {error}")
    figures = {name: replay_all(feeds, POLICIES[name]).figures() for name in COMPARED}
    if options.json:
        print(json.dumps(figures))
    else:
        _print_table(figures)


if __name__ == "__main__":
    main()
