"""Which entries make a page: of everything, of a feed, or of all that a reader subscribes to."""

from typing import Any

from sqlalchemy import Select, Text, case, cast, func, select, union_all

from crawler.store.dialects import Transaction
from crawler.store.tables import entries, feeds, former_subscriptions, subscriptions

# With this many feeds, sifting everyone's newest entries may be quicker than looking into each feed.
MANY_FEEDS = 2000
# How many are sifted for each one wanted, before giving that up.
ENTRIES_SIFTED = 150

_HOLDINGS = (subscriptions, former_subscriptions)


def of_everything(tx: Transaction, before: int, limit: int) -> list[int]:
    return list(tx.execute(_newest(before, limit)).scalars())


def of_feed(tx: Transaction, feed_id: int, before: int, limit: int) -> list[int]:
    """Those of a feed that was merged away go on with its target's."""
    merge = select(feeds.c.merged_with, feeds.c.merged_after).where(feeds.c.merged_with.is_not(None))
    ranges = [(feed_id, 0)]
    while following := tx.execute(merge.where(feeds.c.id == ranges[-1][0])).first():
        ranges.append((following[0], following[1]))
    ids = [found for each in ranges for found in tx.execute(_in_feed(before, limit, *each)).scalars()]
    return sorted(ids, reverse=True)[:limit]


def of_reader(tx: Transaction, reader: str, before: int, limit: int) -> list[int]:
    theirs = select(subscriptions.c.feed_id).where(subscriptions.c.reader_id == reader)
    has_many = tx.execute(theirs.offset(MANY_FEEDS - 1).limit(1)).first()
    if has_many and len(ids := _sift(tx, reader, before, limit)) == limit:
        return ids
    return sorted(_gather(tx, reader, before, limit), reverse=True)[:limit]


def _sift(tx: Transaction, reader: str, before: int, limit: int) -> list[int]:
    too_old = tx.execute(_newest(before, 1).offset(limit * ENTRIES_SIFTED)).scalar() or 0
    held_after = (
        select(table.c.after_entry)
        .where(table.c.reader_id == reader, table.c.feed_id == entries.c.feed_id)
        .scalar_subquery()
        for table in _HOLDINGS
    )
    recent = _newest(before, limit).where(entries.c.id > too_old)
    return list(tx.execute(recent.where(entries.c.id > func.coalesce(*held_after))).scalars())


def _gather(tx: Transaction, reader: str, before: int, limit: int) -> list[int]:
    """The page can come only from the feeds with the newest entries, so just those are read."""
    held = union_all(
        *(
            select(table.c.feed_id, table.c.after_entry).where(table.c.reader_id == reader)
            for table in _HOLDINGS
        )
    ).subquery()
    newest = _in_feed(before, 1, held.c.feed_id, held.c.after_entry).scalar_subquery().label("newest")
    tops = tx.execute(select(held.c.feed_id, newest).order_by(newest.desc().nulls_last()).limit(limit)).all()
    tops = [top for top in tops if top.newest is not None]
    floor = tops[-1].newest - 1 if len(tops) == limit else 0
    after = case((held.c.after_entry > floor, held.c.after_entry), else_=floor)
    # SQLite has no lateral join, so each feed's ids come back joined into one string.
    listed = _in_feed(before, limit, held.c.feed_id, after).correlate(held).subquery()
    joined = select(func.aggregate_strings(cast(listed.c.id, Text), ",")).scalar_subquery()
    query = select(joined).select_from(held).where(tx.among(held.c.feed_id, [top.feed_id for top in tops]))
    return [int(entry_id) for ids in tx.execute(query).scalars() if ids for entry_id in ids.split(",")]


def _newest(before: int, limit: int) -> Select[Any]:
    return select(entries.c.id).where(entries.c.id < before).order_by(entries.c.id.desc()).limit(limit)


def _in_feed(before: int, limit: int, feed_id: Any, after: Any) -> Select[Any]:
    # A list of two and an order by both columns leave only the index on (feed_id, id) to serve this.
    # Given a plain `=`, PostgreSQL may walk every feed's entries backwards in search of this one's.
    return (
        select(entries.c.id)
        .where(entries.c.feed_id.in_([feed_id, feed_id]), entries.c.id > after, entries.c.id < before)
        .order_by(entries.c.feed_id.desc(), entries.c.id.desc())
        .limit(limit)
    )
