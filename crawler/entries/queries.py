"""Writing entries, their identity keys and the snapshot of a feed's last document."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, func, insert, literal, select, update

from crawler.entries.documents import Placed, Snapshot
from crawler.entries.stored import StoredEntry
from crawler.policy.identity.traits import Traits
from crawler.store.dialects import Event, Transaction
from crawler.store.tables import ENTRY_DATE, entries, entry_keys, snapshots

_SLICE = struct.Struct("<5q")
_SNAPSHOT = select(snapshots).where(snapshots.c.feed_id == bindparam("feed_id"))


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


def load_entries(tx: Transaction, ids: Collection[int]) -> dict[int, StoredEntry]:
    if not ids:
        return {}
    rows = tx.execute(select(entries).where(tx.among(entries.c.id, ids))).all()
    return {row.id: StoredEntry(row) for row in rows}


def published_at(tx: Transaction, moments: Collection[tuple[int, float]]) -> Sequence[Any]:
    """The id, feed id, date and title of the entries with each (feed id, date)."""
    if not moments:
        return []
    wanted = tx.pairs(moments)
    same = (entries.c.feed_id == wanted.c.id) & (wanted.c.at == ENTRY_DATE)
    query = select(entries.c.id, entries.c.feed_id, ENTRY_DATE, entries.c.title)
    return tx.execute(query.join_from(wanted, entries, same)).all()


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


def expire_entries(tx: Transaction, before: float, limit: int) -> int:
    """Remove a batch of old entries. Their keys stay, with one more in place of their content."""
    # Ids rise with time, so the oldest few are all that need looking at.
    oldest = select(entries.c.id).order_by(entries.c.id).limit(limit)
    gone = delete(entries).where(entries.c.id.in_(oldest), entries.c.first_seen_at < before)
    rows = tx.execute(gone.returning(entries)).all()
    keys = [
        {"feed_id": row.feed_id, "key": key, "entry_id": row.id}
        for row in rows
        if (key := Traits(StoredEntry(row).as_entry()).lasting_key)
    ]
    tx.insert(entry_keys, keys, "ON CONFLICT DO NOTHING")
    tx.counters["entries"] -= len(rows)
    return len(rows)
