"""What the passing of time changes: readers lapse, and old rows expire."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from crawler.content import queries as content_queries
from crawler.entries import queries as entry_queries
from crawler.model import DAY, Raced, Unavailable
from crawler.politeness.queries import delete_abandoned_tickets
from crawler.services import Services
from crawler.store import jobs, retention
from crawler.store.dialects import Transaction
from crawler.subscriptions.readers import lapse_readers

# Each step stops after this long, and the next round goes on from there.
SECONDS_A_STEP = 10
# An icon that is due again still stands in if its site is down, so it is kept for a while longer.
STALE_ICONS_KEPT = 60 * DAY


def keep_house(services: Services) -> dict[str, int]:
    """Safe to run twice at once, and in small transactions that hold nothing up."""
    settings, now = services.settings, time.time()
    checks_before = now - settings.check_retention_days * DAY
    steps: dict[str, Callable[[Transaction], int]] = {
        "readers_lapsed": partial(lapse_readers, services.policy, now),
        "checks_expired": lambda tx: retention.expire_checks(tx, checks_before),
        "events_expired": lambda tx: retention.expire_events(tx, now - settings.event_retention_days * DAY),
        "answers_expired": lambda tx: jobs.expire_unclaimed(tx, now),
        "robots_expired": lambda tx: content_queries.expire_robots(tx, now),
        "icons_expired": lambda tx: content_queries.expire_icons(tx, now - STALE_ICONS_KEPT),
    }
    if days := settings.entry_retention_days:
        steps["entries_expired"] = lambda tx: entry_queries.expire_entries(
            tx, now - days * DAY, retention.BATCH
        )
        steps["articles_expired"] = content_queries.expire
    done = dict.fromkeys(steps, 0)
    for name, step in steps.items():
        stop_at = time.monotonic() + SECONDS_A_STEP
        while time.monotonic() < stop_at:
            try:
                with services.db.write() as tx:
                    count = step(tx)
            except Raced:
                continue
            done[name] += count
            if not count:
                break
    with services.db.write() as tx:
        delete_abandoned_tickets(tx, now)
    # A backup holds the tables for a while, and the next round will do as well.
    with suppress(Unavailable), services.db.write() as tx:
        retention.rotate_partitions(tx, now, checks_before)
    return done
