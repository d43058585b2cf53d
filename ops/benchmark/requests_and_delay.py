"""Thirty days of simulated posting through the real scheduler, beside polling every hour."""

import argparse
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from random import Random
from statistics import quantiles

from crawler.model import DAY, HOUR, MINUTE, Answer, Audience, Feed, Outcome
from crawler.policy.posts import note_posts
from crawler.policy.rules import POLICIES
from crawler.policy.transitions import finish_check, reschedule

START = 1_800_000_000.0
END = START + 30 * DAY
POLICY = POLICIES["service"]


@dataclass
class Totals:
    feeds: int = 0
    requests: int = 0
    missed: int = 0
    delays: list[float] = field(default_factory=list)


def invent(random: Random, number: int) -> tuple[Feed, list[float], int]:
    """A feed with its readers, its posting times, and how many entries its document holds."""
    # The median feed posts once a week, one in seven daily or more; a fifth stopped long ago.
    rate = min(random.lognormvariate(-1.95, 1.8), 200) / DAY
    last = START - random.uniform(30, 900) * DAY if random.random() < 0.2 else END
    window, posts = random.choice((10, 20, 20, 50)), [last - random.expovariate(rate)]
    while posts[-1] > START or len(posts) < window or posts[-window] > START:
        posts.append(posts[-1] - random.expovariate(rate))
    readers = min(int(random.paretovariate(1)), 10_000)
    paid, boosted = random.random() > 0.95**readers, random.random() > 0.998**readers
    return (
        Feed(number, "", "", audience=Audience(readers, paid or boosted, boosted)),
        posts[::-1],
        window,
    )


def replay(feed: Feed, posts: list[float], window: int, first: float, *, hourly: bool) -> Totals:
    result, now, seen = Totals(feeds=1), first, 0
    while now < END:
        published = bisect_right(posts, now)
        listed = max(published - window, 0)
        new = posts[max(listed, seen) : published]
        if result.requests:
            result.delays += [now - post for post in new]
            result.missed += max(listed - seen, 0)
        result.requests, seen = result.requests + 1, published
        if hourly:
            now += HOUR
            continue
        note_posts(feed, new, POLICY, now, backfill=feed.posts.backfill)
        feed.posts.stored, feed.document.listed, feed.document.oldest_listed_at = (
            feed.posts.stored + len(new),
            published - listed,
            posts[listed],
        )
        finish_check(feed, Answer(Outcome.OK), POLICY, started_at=now, now=now)
        reschedule(feed, POLICY, now)
        now = feed.schedule.next_check_at or END
    return result


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark.requests_and_delay", description=__doc__)
    parser.add_argument("--feeds", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    random, totals = Random(options.seed), defaultdict[str, Totals](Totals)
    for number in range(1, options.feeds + 1):
        (feed, posts, window), first = invent(random, number), START + random.uniform(0, HOUR)
        hourly, scheduled = (replay(feed, posts, window, first, hourly=hourly) for hourly in (True, False))
        group = "  boosted" if feed.audience.boosted else "  paid" if feed.audience.paid else "  free"
        for name, result in (("Every hour", hourly), ("Feedwright", scheduled), (group, scheduled)):
            total = totals[name]
            total.feeds, total.requests = total.feeds + 1, total.requests + result.requests
            total.missed += result.missed
            total.delays += result.delays
    print("              feeds   requests  a feed a day    posts  missed  median delay  95th percentile")
    for name, total in totals.items():
        cuts = quantiles(total.delays, n=20)
        print(
            f"{name:11} {total.feeds:7,} {total.requests:10,} {total.requests / total.feeds / 30:13.1f}"
            f" {len(total.delays) + total.missed:8,} {total.missed:7,}"
            f" {cuts[9] / MINUTE:9.0f} min {cuts[18] / MINUTE:12.0f} min"
        )


if __name__ == "__main__":
    main()
