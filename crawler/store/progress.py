"""How the crawl is doing, from running totals and bounded scans, so that it is as quick at any size."""

from sqlalchemy import func, select, union_all

from crawler.model import Priority
from crawler.store.dialects import Transaction
from crawler.store.feeds import DEMAND_SCALE
from crawler.store.tables import hosts, schedules, tallies
from crawler.store.views import JSON

STATES = ("new", "active", "failing", "gone", "idle", "opted_out")
# Counting stops here. Past it, lag says more than a count does.
MOST_DUE_COUNTED = 100_000
# Upper bounds, in seconds, of the `fetch_seconds:` tallies.
FETCH_BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, float("inf"))


def totals(tx: Transaction, prefix: str) -> dict[str, int]:
    """The tallies named `prefix:…`, by the rest of their names."""
    query = select(tallies).where(tallies.c.name.startswith(prefix + ":", autoescape=True))
    return {name[len(prefix) + 1 :]: value for name, value in tx.execute(query)}


def summary(tx: Transaction, now: float) -> JSON:
    states = dict.fromkeys(STATES, 0) | totals(tx, "state")
    lag, budget_wait = _waits(tx, now)
    due = count_due(tx, now)
    return {
        "feeds": sum(states.values()),
        "entries": tx.tally("entries"),
        "due": due,
        "due_capped": due >= MOST_DUE_COUNTED,
        "lag_seconds": round(lag, 1),
        "budget_wait_seconds": round(budget_wait, 1),
        "states": states,
        "demand_per_second": round(tx.tally("demand") / DEMAND_SCALE, 4),
    }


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
    return int(
        tx.execute(select(func.count()).select_from(due.limit(MOST_DUE_COUNTED).subquery())).scalar_one()
    )


def _waits(tx: Transaction, now: float) -> tuple[float, float]:
    """How long the longest-waiting feed has waited for a worker, and for its host's budget."""
    lag = budget_wait = 0.0
    for priority in Priority:
        due = hosts.c[f"due_{priority}"]
        query = select(due, hosts.c.ready_at, hosts.c.paused_until, hosts.c.lease).where(due <= now)
        for since, ready_at, paused_until, lease in tx.execute(query.order_by(due).limit(2000)).all():
            allowed_at = max(since, ready_at, paused_until)
            budget_wait = max(budget_wait, min(allowed_at, now) - since)
            if lease is None:
                lag = max(lag, now - allowed_at)
    return lag, budget_wait
