"""Feeds that were merged away, and how far their entries have been compared with their target's."""

from collections.abc import Collection

from sqlalchemy import select, update

from crawler.entries.queries import newest_first
from crawler.entries.stored import StoredEntry
from crawler.store.dialects import Transaction
from crawler.store.feeds import LARGEST_ID
from crawler.store.tables import entries, feeds

_IS_PAIRING = feeds.c.unpaired_below.is_not(None)


def merged_into(tx: Transaction, target_ids: Collection[int]) -> dict[int, int]:
    """The target of each feed that has become one of these and still has entries of its own."""
    if not target_ids:
        return {}
    first_entry = select(entries.c.id).where(entries.c.feed_id == feeds.c.id).limit(1).scalar_subquery()
    query = select(feeds.c.id, feeds.c.merged_into).where(
        tx.among(feeds.c.merged_into, target_ids), first_entry.is_not(None)
    )
    return {row.id: row.merged_into for row in tx.execute(query)}


def held_by(tx: Transaction, feed_id: int, entry_ids: Collection[int]) -> set[int]:
    query = select(entries.c.id, entries.c.feed_id).where(tx.among(entries.c.id, entry_ids))
    return {row.id for row in tx.execute(query) if row.feed_id == feed_id}


def queue_for_pairing(tx: Transaction, source_ids: Collection[int]) -> None:
    tx.execute(update(feeds).where(tx.among(feeds.c.id, source_ids)).values(unpaired_below=LARGEST_ID))


def next_to_pair(tx: Transaction) -> int | None:
    return tx.execute(select(feeds.c.id).where(_IS_PAIRING).limit(1)).scalar()


def is_pairing_into(tx: Transaction, target_id: int) -> bool:
    query = select(feeds.c.id).where(feeds.c.merged_into == target_id, _IS_PAIRING)
    return tx.execute(query.limit(1)).first() is not None


def take_batch(tx: Transaction, source_id: int, limit: int) -> list[StoredEntry]:
    """A merged feed's newest entries that are yet to be compared. They then count as compared."""
    this_feed = feeds.c.id == source_id
    below = tx.execute(select(feeds.c.unpaired_below).where(this_feed)).scalar() or 0
    query = newest_first(source_id).where(entries.c.id < below)
    batch = [StoredEntry(row) for row in tx.execute(query.limit(limit))]
    rest_below = batch[-1].id if len(batch) == limit else None
    tx.execute(update(feeds).where(this_feed).values(unpaired_below=rest_below))
    return batch
