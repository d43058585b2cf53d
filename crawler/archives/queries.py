"""The walks that are under way, and the progress that each shows on its feed."""

import json
from dataclasses import asdict, dataclass, field

from sqlalchemy import Column, Double, Integer, Table, Text, delete, func, select, update

from crawler.store.dialects import Transaction
from crawler.store.tables import feeds, hosts, key, metadata, required

# A row lasts until its walk ends.
walks = Table(
    "archive_walks",
    metadata,
    key("feed_id"),
    required("due_at", Double),
    Column("next_url", Text),
    required("pages", Integer),
    required("entries", Integer),
    required("failures", Integer),
    required("visited", Text),
)


@dataclass(slots=True)
class Walk:
    feed_id: int
    due_at: float
    # None stands for the feed itself, where a walk starts.
    next_url: str | None = None
    pages: int = 0
    entries: int = 0
    # Failed requests for the next page.
    failures: int = 0
    # Hashes of the addresses and of the contents of the pages so far.
    visited: list[int] = field(default_factory=list)


def load(tx: Transaction, feed_id: int) -> Walk | None:
    row = tx.execute(select(walks).where(walks.c.feed_id == feed_id)).mappings().first()
    return Walk(**{**row, "visited": json.loads(row["visited"])}) if row else None


def save(tx: Transaction, walk: Walk, reason: str | None = None) -> None:
    """The caller holds the feed's lock, as for `end`."""
    tx.upsert(walks, [asdict(walk) | {"visited": json.dumps(walk.visited)}])
    _show(tx, walk, "running", reason)


def end(tx: Transaction, walk: Walk, state: str, reason: str) -> None:
    tx.execute(delete(walks).where(walks.c.feed_id == walk.feed_id))
    _show(tx, walk, state, reason)


def _show(tx: Transaction, walk: Walk, state: str, reason: str | None) -> None:
    progress = {"state": state, "pages": walk.pages, "entries": walk.entries, "reason": reason}
    tx.update(feeds, [{"id": walk.feed_id, "archive_progress": json.dumps(progress)}])


def next_due_at(tx: Transaction) -> float | None:
    due_at: float | None = tx.execute(select(func.min(walks.c.due_at))).scalar()
    return due_at


def claim(tx: Transaction, now: float, until: float, limit: int) -> dict[int, str]:
    """Put off the walks that have been due longest. Returns the URL of each one's feed."""
    due = select(walks.c.feed_id).where(walks.c.due_at <= now).order_by(walks.c.due_at).limit(limit)
    ids = list(tx.execute(due.with_for_update(skip_locked=True)).scalars())
    tx.execute(update(walks).where(tx.among(walks.c.feed_id, ids)).values(due_at=until))
    return dict(tx.execute(select(feeds.c.id, feeds.c.url).where(tx.among(feeds.c.id, ids))).all())


def is_host_spare(tx: Transaction, name: str, now: float, until: float) -> bool:
    """Has the host budget now, and no check under way or due before `until`?"""
    host = tx.execute(select(hosts).where(hosts.c.name == name)).first()
    if host is None:
        return True
    if host.lease is not None or max(host.ready_at, host.paused_until) > now:
        return False
    return all(due is None or due > until for due in (host.due_0, host.due_1, host.due_2))
