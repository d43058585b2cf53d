"""Ids of entries that a merge found the target to have already. They go on opening the target's entry."""

from collections.abc import Collection, Mapping

from sqlalchemy import delete, select

from crawler.store.dialects import Transaction
from crawler.store.tables import entries, former_entries, former_links


def replace(tx: Transaction, feed_id: int, entry_map: Mapping[int, int]) -> None:
    """Remove a merged feed's entries that are keys of the map, in favour of its values."""
    if not entry_map:
        return
    rows = [{"id": old, "feed_id": feed_id, "entry_id": new} for old, new in entry_map.items()]
    tx.insert(former_entries, rows)
    gone = delete(entries).where(tx.among(entries.c.id, entry_map.keys()))
    links = [
        {"link_key": row.link_key, "entry_id": row.id, "feed_id": feed_id}
        for row in tx.execute(gone.returning(entries.c.id, entries.c.link_key))
        if row.link_key is not None
    ]
    tx.insert(former_links, links, "ON CONFLICT DO NOTHING")
    tx.counters["entries"] -= len(rows)


def successors(tx: Transaction, ids: Collection[int]) -> dict[int, int]:
    """The entry that each former id among these has become, over any number of merges."""
    if not ids:
        return {}
    query = select(former_entries.c.id, former_entries.c.entry_id).where(tx.among(former_entries.c.id, ids))
    found = {row.id: row.entry_id for row in tx.execute(query)}
    later = successors(tx, set(found.values()))
    return {old: later.get(new, new) for old, new in found.items()}


def with_former_ids(tx: Transaction, entry_id: int) -> dict[int, int]:
    """Every id that a post has had, given any of them, each with its feed's. Empty if it is not stored."""
    entry_id = successors(tx, [entry_id]).get(entry_id, entry_id)
    stored = tx.execute(select(entries.c.id, entries.c.feed_id).where(entries.c.id == entry_id))
    found = later = {row.id: row.feed_id for row in stored}
    while later:
        query = select(former_entries).where(tx.among(former_entries.c.entry_id, later.keys()))
        later = {row.id: row.feed_id for row in tx.execute(query)}
        found = found | later
    return found
