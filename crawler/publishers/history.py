"""How a feed that we crawl has fared lately."""

from statistics import median

from crawler.model import HOUR, Feed, Outcome
from crawler.policy.push import is_pushed
from crawler.policy.week import week_of
from crawler.publishers import queries
from crawler.publishers.report import Delivery, Updates
from crawler.store import hosts
from crawler.store.dialects import Transaction
from crawler.store.views import rfc3339

HOURS = 48
ENTRIES_TIMED = 100


def history(tx: Transaction, feed: Feed, shown_url: str, now: float) -> tuple[Updates, Delivery]:
    checks = queries.checks_since(tx, feed.id, now - HOURS * HOUR)
    hourly = {kind: [0] * HOURS for kind in ("new_entries", "nothing_new", "not_modified", "failed")}
    for check in checks:
        if check.outcome == Outcome.OK:
            kind = "new_entries" if check.created else "nothing_new"
        else:
            kind = "not_modified" if check.outcome == Outcome.NOT_MODIFIED else "failed"
        hourly[kind][-1 - int(max(now - check.at, 0) // HOUR)] += 1
    delays = queries.delays(tx, feed.id, ENTRIES_TIMED)
    next_check_at = feed.schedule.next_check_at
    if next_check_at is not None:
        next_check_at = max(next_check_at, hosts.load(tx, feed.host).paused_until)
    updates = Updates(
        shown_url,
        feed.schedule.state,
        feed.schedule.reason,
        rfc3339(feed.health.checked_at),
        rfc3339(next_check_at),
        next_check_at is not None and next_check_at <= now,
        hourly,
        week_of(feed),
        queries.count_entries_since(tx, feed.id, now - HOURS * HOUR),
    )
    return updates, Delivery(
        interval_seconds=feed.schedule.interval_seconds,
        subscribers=feed.audience.subscribers,
        checks=len(checks),
        not_modified_share=sum(hourly["not_modified"]) / len(checks) if checks else None,
        bytes=sum(check.size for check in checks),
        push=is_pushed(feed.push, now),
        median_delay_seconds=round(median(delays)) if delays else None,
    )
