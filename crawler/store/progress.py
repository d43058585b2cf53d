"""How the crawl is doing, from running totals and bounded scans, so that it is as quick at any size."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from sqlalchemy import BigInteger, ColumnElement, GenerativeSelect, cast, func, select, union_all

from crawler.model import HOUR, MINUTE, STATES, Priority
from crawler.policy.hosts import rate_of
from crawler.store import views, waits
from crawler.store.dialects import Transaction
from crawler.store.feeds import DEMAND_SCALE
from crawler.store.hosts import slowed
from crawler.store.shapes import JSON
from crawler.store.tables import counters, feed_urls, hosts, schedules

# Counting stops here. Past it, lag says more than a count does.
MOST_DUE_COUNTED = 100_000
MANY_FEEDS = 500_000
# How many feeds stand for all, where all would have to be read.
SAMPLE = 5000
MOST_COUNTED_A_HOST = 20_000
# A feed has no interval until its first check. Until then it counts as hourly, so that an import shows.
_DEMAND = func.sum(float(MINUTE) / func.coalesce(schedules.c.interval_seconds, HOUR))
_LOAD_BY_HOST = (
    select(schedules.c.host, func.count(), _DEMAND)
    .where(schedules.c.next_check_at.is_not(None))
    .group_by(schedules.c.host)
)
_TOTALS = select(counters.c.name, cast(func.sum(counters.c.value), BigInteger)).group_by(counters.c.name)


@dataclass(frozen=True, slots=True)
class Summary:
    feeds: int
    states: dict[str, int]
    entries: int
    # Feeds that are waiting or in flight, and whether there are more than were counted.
    due: int
    due_capped: bool
    lag_seconds: float
    budget_wait_seconds: float
    demand_per_second: float


def totals(tx: Transaction, prefix: str) -> dict[str, int]:
    """The counters named `prefix:…`, by the rest of their names."""
    # The range is for the index. It ends in a letter, because collations disagree about punctuation.
    near = counters.c.name.between(prefix, prefix + "z")
    query = _TOTALS.where(near, counters.c.name.startswith(prefix + ":", autoescape=True))
    return {name[len(prefix) + 1 :]: value for name, value in tx.execute(query)}


def summary(tx: Transaction, now: float, *, lag: float) -> Summary:
    states = dict.fromkeys(STATES, 0) | totals(tx, "state")
    # Counting due feeds takes a lookup for each host, which is slow in a large database. If very many hosts
    # are due there, their number stands in, since each has at least one feed due.
    due = _count_due_hosts(tx, now) if sum(states.values()) > MANY_FEEDS else 0
    roughly = due > SAMPLE
    due = due if roughly else count_due(tx, now)
    return Summary(
        feeds=sum(states.values()),
        states=states,
        entries=tx.counter("entries"),
        due=due,
        due_capped=roughly or due >= MOST_DUE_COUNTED,
        lag_seconds=round(lag, 1),
        budget_wait_seconds=round(waits.for_budget(tx, now), 1),
        demand_per_second=round(tx.counter("demand") / DEMAND_SCALE, 4),
    )


def count_due(tx: Transaction, now: float) -> int:
    """Feeds that are waiting or in flight."""
    due = union_all(
        *(
            select(schedules.c.priority)
            .join_from(hosts, schedules, hosts.c.name == schedules.c.host)
            .where(hosts.c[f"due_{priority}"] <= now)
            .where(schedules.c.priority == int(priority), schedules.c.next_check_at <= now)
            for priority in Priority
        )
    )
    return _count(tx, due)


def _count_due_hosts(tx: Transaction, now: float) -> int:
    columns = [hosts.c[f"due_{priority}"] for priority in Priority]
    return _count(tx, union_all(*(select(due).where(due <= now) for due in columns)))


def _count(tx: Transaction, rows: GenerativeSelect) -> int:
    some = rows.limit(MOST_DUE_COUNTED).subquery()
    return int(tx.execute(select(func.count()).select_from(some)).scalar_one())


def checks_a_minute(tx: Transaction, now: float, minutes: int) -> list[int]:
    """Oldest first. The last is the minute that is still running."""
    names = [f"minute:{int(now // MINUTE) - ago}" for ago in reversed(range(minutes))]
    found = dict(tx.execute(_TOTALS.where(tx.among(counters.c.name, names))).all())
    return [found.get(name, 0) for name in names]


def recent_outcomes(tx: Transaction, now: float, minutes: int) -> dict[str, Counter[str]]:
    """How each egress's attempts have ended lately, first tries included."""
    current = int(now // MINUTE)
    recent = counters.c.name.between(f"minute:{current - minutes}", f"minute:{current + 1}")
    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, value in tx.execute(_TOTALS.where(recent)):
        if len(parts := name.split(":")) == 4:
            outcomes[parts[2]][parts[3]] += value
    return dict(outcomes)


def count_paused(tx: Transaction, now: float) -> int:
    return _count(tx, select(hosts.c.name).where(_is_paused(now)))


def paused_hosts(tx: Transaction, now: float, limit: int) -> list[JSON]:
    """Those with the longest pause ahead of them first."""
    paused = select(*hosts.c["name", "paused_until", "throttled_by"]).where(_is_paused(now))
    some = paused.limit(SAMPLE).subquery()
    return [
        {"host": name, "until": views.rfc3339(until), "feed_id": feed_id}
        for name, until, feed_id in tx.execute(select(some).order_by(some.c.paused_until.desc()).limit(limit))
    ]


def slowed_hosts(tx: Transaction, default_rate: float, now: float, limit: int) -> list[JSON]:
    """Those that have a slower budget after answering 429."""
    return [
        {
            "host": host.name,
            "budget_per_minute": round(rate_of(host, default_rate, now), 2),
            "usual_per_minute": host.rate or default_rate,
            "until": views.rfc3339(host.slowed_until),
        }
        for host in slowed(tx, now, limit)
    ]


def _is_paused(now: float) -> ColumnElement[bool]:
    return hosts.c.throttled_by.is_not(None) & (hosts.c.paused_until > now)


def busiest_hosts(tx: Transaction, default_rate: float, limit: int) -> list[JSON]:
    """The hosts of which the schedule asks most. A sample finds them, and all but the largest are counted."""
    total = sum(totals(tx, "state").values())
    ids = _sample_of_feeds(tx, total)
    sampled = _LOAD_BY_HOST.where(tx.among(schedules.c.id, ids)).order_by(_DEMAND.desc(), schedules.c.host)
    scale = total / max(len(ids), 1)
    # A host that a sample met once or twice may well have no other feed.
    sampled = sampled.having(func.count() >= (3 if total > SAMPLE else 1)).limit(limit)
    estimates = {host: (count * scale, float(asked) * scale) for host, count, asked in tx.execute(sampled)}
    countable = [host for host, (count, _) in estimates.items() if count <= MOST_COUNTED_A_HOST]
    exact = tx.execute(_LOAD_BY_HOST.where(tx.among(schedules.c.host, countable)))
    counted = {host: (count, float(asked)) for host, count, asked in exact}
    budgets = select(hosts.c.name, hosts.c.rate).where(tx.among(hosts.c.name, list(estimates)))
    rates = dict(tx.execute(budgets).all())
    return [
        {
            "host": host,
            "feeds": round(count),
            "demand_per_minute": round(asked, 2),
            "budget_per_minute": rates.get(host) or default_rate,
            "estimated": host not in counted,
        }
        for host, (count, asked) in sorted((estimates | counted).items(), key=lambda each: -each[1][1])
    ]


def _sample_of_feeds(tx: Transaction, total: int) -> set[int]:
    # URLs are indexed by their hashes, so the first few are as good as a random draw.
    drawn = select(feed_urls.c.feed_id).order_by(feed_urls.c.key).limit(SAMPLE)
    return set(tx.execute(drawn if total > SAMPLE else select(schedules.c.id)).scalars())
