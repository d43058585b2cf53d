"""The overview's figures as sentences, the same in a terminal and on a page."""

from crawler.monitor.overview import RATE_MINUTES
from crawler.monitor.records import Overview
from crawler.policy.pauses import Pause, Scope
from crawler.policy.words import count, duration
from crawler.store.shapes import JSON
from crawler.store.views import rfc3339


def capacity(view: Overview) -> str:
    demand, done = rate(view.schedule.demand_per_second), rate(view.checks_per_second)
    return (
        f"{view.health.verdict}: the schedule demands {demand} checks a second,"
        f" and the last {RATE_MINUTES} minutes averaged {done}"
    )


def pause(paused: Pause) -> str:
    why = f": {paused.reason}" if paused.reason else ""
    return f"{paused.subject}, since {rfc3339(paused.since)}{why}"


def how_to_resume(paused: Pause) -> str:
    option = "" if paused.scope is Scope.EVERYTHING else f" --{paused.scope} {paused.name}"
    return f"`feedwright resume{option}`"


def rate(value: float) -> str:
    """As in 0.017, 42.5 and 1,200."""
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 10 else f"{value:.2g}"


def due(view: Overview) -> str:
    return f"{view.schedule.due:,}{'+' * view.schedule.due_capped}"


def cluster(view: Overview) -> str:
    if not view.clustered:
        return "none: a single process"
    if view.cluster.redis == "down":
        return "unknown: Redis is down"
    age = view.cluster.tick_age_seconds
    beat = "beat has not ticked" if age is None else f"beat ticked {duration(age)} ago"
    queued = count(sum(view.cluster.queues.values()), "task")
    return f"{count(len(view.cluster.workers), 'worker')}, {queued} queued, {beat}"


def jobs(view: Overview) -> str:
    lag, kind = max(((lag, kind) for kind, lag in view.job_lags.items()), default=(0, ""))
    return f"the longest wait is {duration(lag)}, for {kind}" if lag >= 1 else "none is waiting for a worker"


def webhooks(health: JSON) -> str:
    if not health["webhooks"]:
        return "none"
    behind = f"{count(health['lag_events'], 'event')} and {duration(health['lag_seconds'])} behind"
    states = f"{health['failing']} failing, {health['disabled']} disabled"
    return f"{health['webhooks']} ({states}), {behind if health['lag_events'] else 'up to date'}"
