"""The overview's figures as sentences, the same in a terminal and on a page."""

from crawler.monitor.overview import RATE_MINUTES
from crawler.policy.words import count, duration
from crawler.store.views import JSON


def capacity(view: JSON) -> str:
    demand, done = (rate(view[name]) for name in ("demand_per_second", "checks_per_second"))
    return (
        f"{view['health']['verdict']}: the schedule demands {demand} checks a second,"
        f" and the last {RATE_MINUTES} minutes averaged {done}"
    )


def pause(listed: JSON) -> str:
    """`listed` is one of the overview's `pauses`."""
    subject = f"{listed['scope']} {listed['name']}".strip()
    return f"{subject}, since {listed['since']}" + (f": {listed['reason']}" if listed["reason"] else "")


def rate(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2g}" if value < 10 else f"{value:.1f}"


def due(view: JSON) -> str:
    return f"{view['due']:,}{'+' * view['due_capped']}"


def cluster(view: JSON) -> str:
    if not view["clustered"]:
        return "none: a single process"
    if view["redis"] == "down":
        return "unknown: Redis is down"
    age = view["tick_age_seconds"]
    beat = "beat has not ticked" if age is None else f"beat ticked {duration(age)} ago"
    queued = count(sum(view["queues"].values()), "task")
    return f"{count(len(view['workers']), 'worker')}, {queued} queued, {beat}"


def webhooks(health: JSON) -> str:
    if not health["webhooks"]:
        return "none"
    behind = f"{count(health['lag_events'], 'event')} and {duration(health['lag_seconds'])} behind"
    states = f"{health['failing']} failing, {health['disabled']} disabled"
    return f"{health['webhooks']} ({states}), {behind if health['lag_events'] else 'up to date'}"
