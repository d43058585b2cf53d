"""Writing entries, their identity keys and the snapshot of a feed's last document."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Select, bindparam, delete, func, select, update

from crawler.entries.documents import Placed, Snapshot
from crawler.entries.stored import StoredEntry
from crawler.policy.identity.traits import Traits
from crawler.policy.removals import Times
from crawler.store import entry_fields
from crawler.store.dialects import Event, Row, Transaction
from crawler.store.tables import ENTRY_DATE, entries, entry_keys, feeds, former_links, snapshots

_SLICE = struct.Struct("<5q")
_UNDECIDED = struct.Struct("<2q")
_SNAPSHOT = select(snapshots).where(snapshots.c.feed_id == bindparam("feed_id"))


def load_snapshot(tx: Transaction, feed_id: int) -> Snapshot | None:
    row = tx.execute(_SNAPSHOT, {"feed_id": feed_id}).first()
    if row is None:
        return None
    slices = {values[0]: Placed._make(values[1:]) for values in _SLICE.iter_unpack(row.slices)}
    undecided = dict(_UNDECIDED.iter_unpack(row.undecided or b""))
    return Snapshot(row.parser, slices, undecided, row.changes or "")


def save_snapshots(tx: Transaction, by_feed: dict[int, Snapshot]) -> None:
    rows = [
        {
            "feed_id": feed_id,
            "parser": snapshot.parser,
            "slices": b"".join(_SLICE.pack(hashed, *placed) for hashed, placed in snapshot.slices.items()),
            "undecided": b"".join(_UNDECIDED.pack(*each) for each in snapshot.undecided.items()) or None,
            "changes": snapshot.changes,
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


def load_entries(tx: Transaction, ids: Collection[int]) -> dict[int, StoredEntry]:
    if not ids:
        return {}
    rows = tx.execute(select(entries).where(tx.among(entries.c.id, ids))).all()
    return {row.id: StoredEntry(row) for row in rows}


def latest_entries(tx: Transaction, feed_id: int, limit: int) -> list[StoredEntry]:
    return [StoredEntry(row) for row in tx.execute(newest_first(feed_id).limit(limit))]


def found_after(tx: Transaction, feed_id: int, entry_id: int, limit: int) -> dict[int, int]:
    """The `posted_at` of the feed's entries that were found after `entry_id`, and are not marked removed."""
    query = newest_first(feed_id).where(entries.c.id > entry_id, entries.c.removed_at.is_(None))
    rows = tx.execute(query.with_only_columns(entries.c.id, entries.c.posted_at).limit(limit))
    return {row.id: row.posted_at for row in rows}


def newest_first(feed_id: int) -> Select[*tuple[Any, ...]]:
    # `feed_id IN (7, 7)`, with an order that starts with the feed, keeps PostgreSQL to the index by feed.
    query = select(entries).where(entries.c.feed_id.in_([feed_id, feed_id]))
    return query.order_by(entries.c.feed_id.desc(), entries.c.id.desc())


def published_at(tx: Transaction, moments: Collection[tuple[int, float]]) -> Sequence[Any]:
    """The id, feed id, date and title of the entries with each (feed id, date)."""
    if not moments:
        return []
    wanted = tx.pairs(moments)
    same = (entries.c.feed_id == wanted.c.id) & (wanted.c.at == ENTRY_DATE)
    query = select(entries.c.id, entries.c.feed_id, ENTRY_DATE, entries.c.title)
    return tx.execute(query.join_from(wanted, entries, same)).all()


def story_keys_in(
    tx: Transaction, feed_ids: Collection[int], link_keys: Collection[int]
) -> defaultdict[int, dict[int, int]]:
    """For each of the feeds, the story keys of its entries that link to one of these pages, by entry id."""
    found = defaultdict[int, dict[int, int]](dict)
    if link_keys:
        # Adding 0 hides the feed from the planner, which might read all of a feed's entries.
        query = select(*entries.c["feed_id", "id", "story_key"]).where(
            tx.among(entries.c.link_key, link_keys),
            tx.among(entries.c.feed_id + 0, feed_ids),
            entries.c.story_key.is_not(None),
        )
        for feed_id, entry_id, key in tx.execute(query):
            found[feed_id][entry_id] = key
    return found


def save_former_links(tx: Transaction, rows: Sequence[Row]) -> None:
    tx.insert(former_links, rows, "ON CONFLICT DO NOTHING")


def entry_times(tx: Transaction, ids: Collection[int]) -> dict[int, Times]:
    query = select(*entries.c["id", "published_at", "first_seen_at"]).where(tx.among(entries.c.id, ids))
    return {row.id: Times(row.published_at, row.first_seen_at) for row in tx.execute(query)}


def newest_found_since(tx: Transaction, feed_id: int, since: float) -> int | None:
    """The id of a feed's latest entry, if it was first seen after that time."""
    newest = select(func.max(entries.c.id)).where(entries.c.feed_id == feed_id).scalar_subquery()
    query = select(entries.c.id).where(entries.c.id == newest, entries.c.first_seen_at > since)
    return tx.execute(query).scalar()


def seldom_returned(tx: Transaction, ids: Collection[int], limit: int) -> list[int]:
    """Those of the entries that have come back from a removal fewer than `limit` times."""
    if not ids:
        return []
    query = select(entries.c.id).where(tx.among(entries.c.id, ids), entries.c.returns < limit)
    return list(tx.execute(query).scalars())


def mark_removed(tx: Transaction, ids: Collection[int], now: float) -> Sequence[Any]:
    """Returns the id and feed id of those that were not marked already."""
    if not ids:
        return []
    change = update(entries).where(tx.among(entries.c.id, ids), entries.c.removed_at.is_(None))
    change = change.values(removed_at=now, announce_at=None)
    return sorted(tx.execute(change.returning(entries.c.id, entries.c.feed_id)).all())


def mark_returned(tx: Transaction, ids: Collection[int], now: float) -> Sequence[Any]:
    """Returns each one's id and feed id."""
    change = update(entries).where(tx.among(entries.c.id, ids))
    change = change.values(removed_at=None, announce_at=None, announced_at=now, returns=entries.c.returns + 1)
    return sorted(tx.execute(change.returning(entries.c.id, entries.c.feed_id)).all())


def feed_rows(tx: Transaction, ids: Collection[int]) -> dict[int, Any]:
    if not ids:
        return {}
    return {row.id: row for row in tx.execute(select(feeds).where(tx.among(feeds.c.id, ids)))}


def save_feed_rows(tx: Transaction, columns: Mapping[int, Row], parser: int) -> None:
    tx.update(feeds, [{"id": feed_id, "fields_parser": parser, **row} for feed_id, row in columns.items()])


def announce_held_edits(tx: Transaction, ids: Collection[int], now: float) -> None:
    """Raise the one event that stands for each entry's edits since its last, unless it was put off again."""
    change = update(entries).where(tx.among(entries.c.id, ids), entries.c.announce_at <= now)
    change = change.values(announce_at=None, announced_at=now)
    rows = tx.execute(change.returning(*entries.c["id", "feed_id", "held_changes"])).all()
    for entry_id, feed_id, held in rows:
        # Version 2.0 held edits back without noting their fields.
        changed = held.split() if held else [*entry_fields.FIELDS]
        tx.events.append(Event("entry.updated", feed_id, now, entry_id, detail={"changed": changed}))


def expire_entries(tx: Transaction, before: float, limit: int) -> int:
    """Remove a batch of old entries. Their keys stay, with their story keys and one for their content."""
    # Ids rise with time, so the oldest few are all that need looking at.
    oldest = select(entries.c.id).order_by(entries.c.id).limit(limit)
    gone = delete(entries).where(entries.c.id.in_(oldest), entries.c.first_seen_at < before)
    rows = tx.execute(gone.returning(entries)).all()
    keys = [
        {"feed_id": row.feed_id, "key": key, "entry_id": row.id}
        for row in rows
        for key in (Traits(StoredEntry(row).as_entry()).lasting_key, row.story_key)
        if key
    ]
    feed_ids, ids = {row.feed_id for row in rows}, [row.id for row in rows]
    tx.execute(
        delete(former_links).where(
            tx.among(former_links.c.feed_id, feed_ids), tx.among(former_links.c.entry_id, ids)
        )
    )
    tx.insert(entry_keys, keys, "ON CONFLICT DO NOTHING")
    tx.counters["entries"] -= len(rows)
    return len(rows)
