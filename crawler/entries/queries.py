"""Writing entries, their identity keys and the snapshot of a feed's last document."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import bindparam, func, insert, literal, select, update

from crawler.store.dialects import Event, Transaction
from crawler.store.tables import entries, entry_keys, snapshots

_SLICE = struct.Struct("<5q")
_SNAPSHOT = select(snapshots).where(snapshots.c.feed_id == bindparam("feed_id"))
UNREADABLE = 0


class Placed(NamedTuple):
    """The entry that a slice is (UNREADABLE if none), and when it entered the feed (0 if unknown)."""

    entry_id: int
    posted_at: int
    # The slice's exact key and its likeness, as `policy.identity` makes them.
    exact: int = 0
    likeness: int = 0


@dataclass(slots=True)
class Snapshot:
    parser: int
    slices: dict[int, Placed]


@dataclass(slots=True)
class Revision:
    """What deciding on an edit needs to know of a stored entry."""

    id: int
    feed_id: int
    posted_at: int
    fingerprint: int
    renamings: int
    edits: int
    announced_at: float | None
    announce_at: float | None


def load_snapshot(tx: Transaction, feed_id: int) -> Snapshot | None:
    row = tx.execute(_SNAPSHOT, {"feed_id": feed_id}).first()
    if row is None:
        return None
    slices = {values[0]: Placed._make(values[1:]) for values in _SLICE.iter_unpack(row.slices)}
    return Snapshot(row.parser, slices)


def save_snapshots(tx: Transaction, by_feed: dict[int, Snapshot]) -> None:
    rows = [
        {
            "feed_id": feed_id,
            "parser": snapshot.parser,
            "slices": b"".join(_SLICE.pack(hashed, *placed) for hashed, placed in snapshot.slices.items()),
        }
        for feed_id, snapshot in by_feed.items()
    ]
    tx.upsert(snapshots, rows)


def known_keys(tx: Transaction, wanted: Iterable[tuple[int, int]]) -> defaultdict[int, dict[int, int]]:
    """For each feed, the entry that each of the wanted (feed, key) pairs stands for."""
    known: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for feed_id, key, entry_id in tx.lookup(
        entry_keys, [{"feed_id": feed, "key": key} for feed, key in wanted]
    ):
        known[feed_id][key] = entry_id
    return known


def save_keys(tx: Transaction, keys: dict[tuple[int, int], int], *, fresh: bool) -> None:
    rows = [{"feed_id": feed, "key": key, "entry_id": entry_id} for (feed, key), entry_id in keys.items()]
    (tx.insert if fresh else tx.upsert)(entry_keys, rows)


def copy_keys(tx: Transaction, source: int, target: int) -> None:
    """Let a feed recognise what another one has stored."""
    theirs = entry_keys.alias()
    taken = select(theirs.c.key).where(theirs.c.feed_id == target, theirs.c.key == entry_keys.c.key).exists()
    missing = select(literal(target), entry_keys.c.key, entry_keys.c.entry_id).where(
        entry_keys.c.feed_id == source, ~taken
    )
    tx.execute(insert(entry_keys).from_select(["feed_id", "key", "entry_id"], missing))


def revisions(tx: Transaction, ids: Collection[int]) -> dict[int, Revision]:
    if not ids:
        return {}
    query = select(*(entries.c[name] for name in Revision.__slots__)).where(tx.among(entries.c.id, ids))
    return {row[0]: Revision(*row) for row in tx.execute(query).all()}


def newest_id(tx: Transaction, feed_id: int) -> int:
    return tx.execute(select(func.max(entries.c.id)).where(entries.c.feed_id == feed_id)).scalar() or 0


def announce_held_edits(tx: Transaction, now: float, limit: int) -> int:
    """Raise the one event that stands for a restless entry's edits since its last."""
    due = (
        select(entries.c.id)
        .where(entries.c.announce_at <= now)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    change = update(entries).where(entries.c.id.in_(due)).values(announce_at=None, announced_at=now)
    rows = tx.execute(change.returning(entries.c.id, entries.c.feed_id)).all()
    tx.events += [Event("entry.updated", feed_id, now, entry_id) for entry_id, feed_id in rows]
    return len(rows)
