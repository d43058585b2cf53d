"""Claiming due feeds. A lease holds whole hosts, which is what keeps a budget across the cluster."""

import json
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, literal_column, select, text, update

from crawler.model import Host, Priority, SecondTry
from crawler.policy.hosts import MOST_FEEDS_A_TURN
from crawler.store.dialects import Transaction
from crawler.store.hosts import COLUMNS
from crawler.store.tables import hosts, leases

# A host may be claimed this long before its budget allows a request: the batch has to travel.
LOOKAHEAD = 1.0


class Visit(NamedTuple):
    """One host's share of a batch."""

    host: str
    feed_ids: list[int]
    ready_at: float
    spacing: float
    concurrency: int
    states_limit: bool | None = None


@dataclass(slots=True)
class Batch:
    egress: str
    browser: bool
    # What else was running at the claim, which decides whether a failure gets a second try.
    other_egress: bool
    any_browser: bool
    visits: list[Visit]
    lease: int = 0
    claimed_at: float = 0.0

    @property
    def feed_ids(self) -> list[int]:
        return [feed_id for visit in self.visits for feed_id in visit.feed_ids]


class DueFeed(NamedTuple):
    id: int
    second_try: SecondTry | None


class DueHost(NamedTuple):
    host: Host
    # For each priority: since when a feed has been due, and the due feeds in order.
    since: list[float | None]
    feeds: list[list[DueFeed]]


def _claimable(now: float, paused: Collection[str]) -> ColumnElement[bool]:
    free = (
        hosts.c.lease.is_(None)
        & (hosts.c.ready_at <= now + LOOKAHEAD)
        & (hosts.c.paused_until <= now)
        & (hosts.c.wanted_until <= now)
    )
    return free & hosts.c.name.not_in(paused) if paused else free


def waiting_since(tx: Transaction, now: float, paused: Collection[str]) -> dict[Priority, float]:
    """For each priority with work that could start, when its oldest feed came due."""
    columns = [hosts.c[f"due_{priority}"] for priority in Priority]
    firsts = (
        select(due).where(due <= now, _claimable(now, paused)).order_by(due).limit(1) for due in columns
    )
    row = tx.execute(select(*(first.scalar_subquery() for first in firsts))).one()
    return {priority: since for priority, since in zip(Priority, row, strict=True) if since is not None}


def due_hosts(
    tx: Transaction,
    priority: Priority,
    buckets: list[int] | None,
    now: float,
    *,
    limit: int,
    usual: int,
    paused: Collection[str],
) -> list[DueHost]:
    """Lock hosts that have budget and due feeds. A host's backlog costs only the feeds that are taken.

    Each host comes with up to `usual` feeds of each priority, or MOST_FEEDS_A_TURN if it has a budget of its
    own. With `buckets`, a short page may not be the last: only an empty one is.
    """
    due = hosts.c[f"due_{priority}"]
    query = (
        select(*COLUMNS, hosts.c.due_0, hosts.c.due_1, hosts.c.due_2)
        .where(due <= now, _claimable(now, paused))
        .order_by(due)
        .limit(limit)
        .with_for_update(skip_locked=True, key_share=True)
        .add_columns(*_due_feeds(tx.joined))
    )
    if buckets is not None:
        # Another egress may be millions of hosts behind, and they must not be read to be passed over.
        waiting = select(hosts.c.name, due).where(due <= now, _claimable(now, paused))
        query = query.where(tx.earliest_among(hosts.c.bucket, buckets, waiting, limit))
    rows = tx.execute(query, {"now": now, "usual": usual}).all()
    return [
        DueHost(Host(*row[:-6]), list(row[-6:-3]), [_parse(listed) for listed in row[-3:]]) for row in rows
    ]


@cache
def _due_feeds(joined: str) -> list[Any]:
    # SQLite has no LATERAL, but both databases let a scalar subquery see the outer row.
    def first(priority: Priority, limit: int | str) -> str:
        return (
            f"(SELECT {joined}(id || '=' || coalesce(second_try, ''), ',') FROM ("
            f"SELECT id, second_try FROM schedules WHERE host = hosts.name AND priority = {priority}"
            f" AND next_check_at <= :now ORDER BY next_check_at LIMIT {limit}) AS due)"
        )

    return [
        text(
            f"CASE WHEN hosts.due_{priority} IS NULL OR hosts.due_{priority} > :now THEN NULL"
            f" WHEN hosts.rate IS NULL THEN {first(priority, ':usual')}"
            f" ELSE {first(priority, MOST_FEEDS_A_TURN)} END"
        )
        for priority in Priority
    ]


def _parse(listed: str | None) -> list[DueFeed]:
    """`listed` is what `_due_feeds` selects: each id and its second try, as in `12=,13=browser`."""
    pairs = (item.partition("=") for item in listed.split(",")) if listed else ()
    return [DueFeed(int(feed_id), SecondTry.parse(tried) if tried else None) for feed_id, _, tried in pairs]


def grant(tx: Transaction, batches: list[Batch], now: float, expires_at: float) -> None:
    rows, held = [], []
    for batch in batches:
        # Random, so that a task from before a restore cannot meet a later lease of the same number.
        batch.lease, batch.claimed_at = secrets.randbits(52), now
        content = json.dumps(
            [batch.egress, batch.browser, batch.other_egress, batch.any_browser, batch.visits]
        )
        rows.append(
            {
                "id": batch.lease,
                "claimed_at": now,
                "expires_at": expires_at,
                "started": False,
                "batch": content,
            }
        )
        held += [{"name": visit.host, "lease": batch.lease} for visit in batch.visits]
    tx.insert(leases, rows)
    tx.update(hosts, held)


def start(tx: Transaction, lease: int, expires_at: float) -> Batch | None:
    """The batch, for the first worker that asks while the lease lasts."""
    change = update(leases).where(leases.c.id == lease, ~leases.c.started)
    row = tx.execute(change.values(started=True, expires_at=expires_at).returning(leases)).first()
    return _batch(row) if row else None


def renew(tx: Transaction, ids: Collection[int], expires_at: float) -> set[int]:
    change = update(leases).where(tx.among(leases.c.id, ids)).values(expires_at=expires_at)
    return set(tx.execute(change.returning(leases.c.id)).scalars())


def end_no_later_than(tx: Transaction, latest: float) -> None:
    tx.execute(update(leases).where(leases.c.expires_at > latest).values(expires_at=latest))


def hold(tx: Transaction, ids: Collection[int]) -> set[int]:
    """Those that still exist. They cannot be reaped until this transaction ends."""
    query = select(leases.c.id).where(tx.among(leases.c.id, ids)).with_for_update(read=True, key_share=True)
    return set(tx.execute(query).scalars())


def end(tx: Transaction, ids: Collection[int]) -> None:
    if ids:
        tx.execute(delete(leases).where(tx.among(leases.c.id, ids)))


def egresses_of(tx: Transaction, ids: Collection[int]) -> dict[int, str]:
    if not ids:
        return {}
    return {
        row.id: _batch(row).egress for row in tx.execute(select(leases).where(tx.among(leases.c.id, ids)))
    }


def any_expired(tx: Transaction, now: float) -> bool:
    return (
        tx.execute(select(literal_column("1")).where(leases.c.expires_at < now).limit(1)).first() is not None
    )


def reap(tx: Transaction, now: float) -> list[tuple[Batch, bool]]:
    """End the expired leases. Gives each batch, and whether a worker had started it."""
    rows = tx.execute(select(leases).where(leases.c.expires_at < now).with_for_update(skip_locked=True)).all()
    end(tx, [row.id for row in rows])
    return [(_batch(row), row.started) for row in rows]


def waits_for_budget(tx: Transaction, now: float, paused_until: float, paused: Collection[str]) -> bool:
    """Is a feed due on a free host that is neither in `paused` nor paused beyond the given time?"""
    free = hosts.c.lease.is_(None) & (hosts.c.paused_until <= paused_until) & hosts.c.name.not_in(paused)
    return any(
        tx.execute(select(hosts.c.name).where(hosts.c[f"due_{priority}"] <= now, free).limit(1)).first()
        for priority in Priority
    )


def _batch(row: Any) -> Batch:
    # During an upgrade, a newer beat may have added items at the end of either list.
    egress, browser, other_egress, any_browser, visits, *_ = json.loads(row.batch)
    visits = [Visit(*visit[: len(Visit._fields)]) for visit in visits]
    return Batch(egress, browser, other_egress, any_browser, visits, row.id, row.claimed_at)
