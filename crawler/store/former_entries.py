"""Ids of entries that a merge found the target to have already. They go on opening the target's entry."""

from collections.abc import Collection, Mapping

from sqlalchemy import delete, select

from crawler.store.dialects import Transaction
from crawler.store.tables import entries, former_entries


def replace(tx: Transaction, feed_id: int, entry_map: Mapping[int, int]) -> None:
    """Remove a merged feed's entries that are keys of the map, in favour of its values."""
    if not entry_map:
        return
    rows = [{"id": old, "feed_id": feed_id, "entry_id": new} for old, new in entry_map.items()]
    tx.insert(former_entries, rows)
    tx.execute(delete(entries).where(tx.among(entries.c.id, entry_map.keys())))
    tx.counters["entries"] -= len(rows)


def successors(tx: Transaction, ids: Collection[int]) -> dict[int, int]:
    """The entry that each former id among these has become, over any number of merges."""
    if not ids:
        return {}
    query = select(former_entries.c.id, former_entries.c.entry_id).where(tx.among(former_entries.c.id, ids))
    found = {row.id: row.entry_id for row in tx.execute(query)}
    later = successors(tx, set(found.values()))
    return {old: later.get(new, new) for old, new in found.items()}
