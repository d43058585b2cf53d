"""Which entries make a page: of everything, of a feed, or of all that a reader subscribes to."""

from dataclasses import replace
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Select,
    Subquery,
    Text,
    bindparam,
    cast,
    func,
    literal,
    null,
    select,
    union_all,
)

from crawler.model import MINUTE
from crawler.policy.pages import Page
from crawler.store import folders, former_entries
from crawler.store.dialects import Transaction
from crawler.store.listing import Listing, Place
from crawler.store.tables import ENTRY_DATE, entries, feeds, former_links, former_subscriptions, subscriptions

# With this many feeds, sifting everyone's newest entries may be quicker than looking into each feed.
MANY_FEEDS = 2000
# How many are sifted for each one wanted, before giving that up.
ENTRIES_SIFTED = 150
# Ids rise with the time of finding, but one worker may take its ids this much later than another.
ID_DISORDER = 10 * MINUTE

_earlier = entries.alias()
# The first entry from an id onwards, and the id of the entry before that.
_FIRST_FROM = (
    select(
        *entries.c["id", "first_seen_at"],
        select(func.max(_earlier.c.id)).where(_earlier.c.id < bindparam("id")).scalar_subquery(),
    )
    .where(entries.c.id >= bindparam("id"))
    .order_by(entries.c.id)
    .limit(1)
)


def held_by_reader(reader: str, folder: folders.Folder = ()) -> Subquery:
    """Rows of (feed_id, after_entry): the reader has that feed's entries with ids above `after_entry`."""
    current, former = (
        select(table.c.feed_id, table.c.after_entry).where(table.c.reader_id == reader)
        for table in (subscriptions, former_subscriptions)
    )
    if folder:
        current = current.where(folders.holds_subscription(folder))
        # A feed that was merged away is in the folder of the feed that it became.
        became = select(feeds.c.merged_into).where(feeds.c.id == former_subscriptions.c.feed_id)
        in_folder = current.with_only_columns(subscriptions.c.feed_id)
        former = former.where(became.scalar_subquery().in_(in_folder))
    return union_all(current, former).subquery()


def held_by_feed(tx: Transaction, feed_id: int) -> Subquery:
    """The same for a feed. The entries of one that was merged away go on with its target's."""
    merge = select(feeds.c.merged_with, feeds.c.merged_after).where(feeds.c.merged_with.is_not(None))
    ranges = [(feed_id, 0)]
    while following := tx.execute(merge.where(feeds.c.id == ranges[-1][0])).first():
        ranges.append((following[0], following[1]))
    rows = (
        select(literal(held, BigInteger).label("feed_id"), literal(after, BigInteger).label("after_entry"))
        for held, after in ranges
    )
    return union_all(*rows).subquery()


def held_after(held: Subquery, feed_id: ColumnElement[int]) -> ColumnElement[int]:
    """The `after_entry` of a feed, or null if it is not held. One index lookup, however many are."""
    return (
        select(held.c.after_entry).where(held.c.feed_id == feed_id).correlate_except(held).scalar_subquery()
    )


def has_many_feeds(tx: Transaction, reader: str) -> bool:
    theirs = select(subscriptions.c.feed_id).where(subscriptions.c.reader_id == reader)
    return tx.execute(theirs.offset(MANY_FEEDS - 1).limit(1)).first() is not None


def of_everything(tx: Transaction, listing: Listing, limit: int) -> list[Place]:
    return _places(tx, _newest(_with_id_range(tx, listing)).limit(limit))


def of_feed(tx: Transaction, feed_id: int, listing: Listing, limit: int) -> list[Place]:
    return _gather(tx, held_by_feed(tx, feed_id), _with_id_range(tx, listing), limit)


def of_reader(tx: Transaction, reader: str, listing: Listing, limit: int) -> list[Place]:
    listing = _with_id_range(tx, listing)
    if has_many_feeds(tx, reader) and len(places := _sift(tx, reader, listing, limit)) == limit:
        return places
    return _gather(tx, held_by_reader(reader, listing.folder), listing, limit)


def of_link(tx: Transaction, page: Page, held: Subquery | None, listing: Listing, limit: int) -> list[Place]:
    """The entries that link to a page or used to, of the `held` feeds or of all."""
    query = select(former_links.c.entry_id).where(former_links.c.link_key == page.link_key)
    former = set(tx.execute(query).scalars())
    former.update(former_entries.successors(tx, former).values())
    ids = union_all(
        select(entries.c.id).where(entries.c.link_key == page.link_key),
        select(entries.c.id).where(tx.among(entries.c.id, former)),
    )
    # Adding 0 hides the order from the planner, which might walk all entries in it to find a few.
    order = ((key + 0).desc() for key in _sort_keys(listing))
    found = _newest(listing).where(entries.c.id.in_(ids)).order_by(None).order_by(*order)
    if held is not None:
        found = found.where(entries.c.id > held_after(held, entries.c.feed_id))
    return _places(tx, found.limit(limit))


def _with_id_range(tx: Transaction, listing: Listing) -> Listing:
    """No index holds the time of finding, so a binary search of the ids spares reading all of history."""
    since, until = listing.found_since, listing.found_until
    if since is None and until is None:
        return listing
    # Two subqueries, since SQLite reads the whole table for a `min` and a `max` in one.
    ends = (select(end(entries.c.id)).scalar_subquery() for end in (func.min, func.max))
    lowest, highest = tx.execute(select(*ends)).one()
    if lowest is None:
        return listing
    if since is not None:
        lowest, _ = _ids_around(tx, since - ID_DISORDER, lowest, highest)
    if until is not None:
        _, highest = _ids_around(tx, until + ID_DISORDER, lowest, highest)
    return replace(listing, id_range=(lowest, highest))


def _ids_around(tx: Transaction, moment: float, low: int, high: int) -> tuple[int, int]:
    """Entries below the first id were found before `moment`, and those above the second id were not.

    Ids have gaps of up to trillions, so each step also skips the gap that it lands in.
    """
    while high - low > 1 and (row := tx.execute(_FIRST_FROM, {"id": (low + high) // 2}).first()):
        entry_id, found_at, previous_id = row
        if found_at < moment:
            low = entry_id
        else:
            high = (previous_id or low) + 1
    return low, high


def _sift(tx: Transaction, reader: str, listing: Listing, limit: int) -> list[Place]:
    """The reader's own among everyone's newest entries. There may be too few."""
    key = _sort_keys(listing)[0]
    first_left_out = _newest(listing).with_only_columns(key).offset(limit * ENTRIES_SIFTED).limit(1)
    too_old = tx.execute(first_left_out).scalar()
    is_held = entries.c.id > held_after(held_by_reader(reader, listing.folder), entries.c.feed_id)
    query = _newest(listing).where(is_held).limit(limit)
    return _places(tx, query if too_old is None else query.where(key > too_old))


def _gather(tx: Transaction, held: Subquery, listing: Listing, limit: int) -> list[Place]:
    """The page can come only from the feeds with the newest entries, so just those are read."""
    key = _sort_keys(listing)[0]
    in_feed = _in_feed(held, listing)
    newest = in_feed.with_only_columns(key).limit(1).scalar_subquery()
    tops = select(held.c.feed_id, newest.label("newest")).cte().prefix_with("MATERIALIZED")
    # Feeds that tie for the last place are all kept.
    rank = func.rank().over(order_by=tops.c.newest.desc()).label("rank")
    ranked = select(tops, rank).where(tops.c.newest.is_not(None)).subquery()
    best = tx.execute(select(ranked).where(ranked.c.rank <= limit)).all()
    if len(best) >= limit:
        in_feed = in_feed.where(key >= min(feed.newest for feed in best))

    # SQLite has no lateral join, so each feed's ids come back joined into one string.
    listed = in_feed.limit(limit).subquery()
    joined = select(func.aggregate_strings(cast(listed.c.id, Text), ",")).scalar_subquery()
    query = select(joined).select_from(held).where(tx.among(held.c.feed_id, [feed.feed_id for feed in best]))
    ids = [int(entry_id) for ids in tx.execute(query).scalars() if ids for entry_id in ids.split(",")]
    if listing.order == "found":
        return [Place(None, entry_id) for entry_id in sorted(ids, reverse=True)[:limit]]
    dated = select(ENTRY_DATE, entries.c.id).where(tx.among(entries.c.id, ids))
    return sorted(_places(tx, dated), reverse=True)[:limit]


def _places(tx: Transaction, query: Select[Any, Any]) -> list[Place]:
    return [Place(*row) for row in tx.execute(query)]


def _newest(listing: Listing) -> Select[Any, Any]:
    date = ENTRY_DATE if listing.order == "published" else null()
    order = (key.desc() for key in _sort_keys(listing))
    return select(date, entries.c.id).where(*_conditions(listing)).order_by(*order)


def _in_feed(held: Subquery, listing: Listing) -> Select[Any]:
    """The listed entries of one of the held feeds, newest first."""
    keys = _sort_keys(listing)
    is_held = entries.c.id > held.c.after_entry
    if listing.order == "published" or listing.has_range:
        # Adding 0 hides the id from the planner, which might take the index of ids for that of dates.
        keys[-1] = entries.c.id if listing.order == "published" else entries.c.id + 0
        is_held = entries.c.id + 0 > held.c.after_entry
    # `feed_id IN (7, 7)`, with an order that starts with the feed, can use only the indexes by feed.
    # Given a plain `=`, PostgreSQL may walk every feed's entries backwards in search of this one's.
    return (
        select(entries.c.id)
        .where(entries.c.feed_id.in_([held.c.feed_id, held.c.feed_id]), is_held, *_conditions(listing))
        .order_by(entries.c.feed_id.desc(), *(key.desc() for key in keys))
        .correlate(held)
    )


def _sort_keys(listing: Listing) -> list[ColumnElement[Any]]:
    return [ENTRY_DATE, entries.c.id] if listing.order == "published" else [entries.c.id]


def _conditions(listing: Listing) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if listing.id_range:
        conditions.append(entries.c.id.between(*listing.id_range))
    if listing.found_since is not None:
        conditions.append(entries.c.first_seen_at >= listing.found_since)
    if listing.found_until is not None:
        conditions.append(entries.c.first_seen_at < listing.found_until)
    if listing.since is not None:
        conditions.append(listing.since <= ENTRY_DATE)
    until, before = listing.until, listing.before
    if before and before.date is None:
        conditions.append(entries.c.id < before.id)
    elif before and before.date is not None and (until is None or before.date < until):
        # Only the tighter of the two upper bounds is given, since SQLite starts from whichever it sees first.
        conditions += [before.date >= ENTRY_DATE, (before.date > ENTRY_DATE) | (entries.c.id < before.id)]
        until = None
    if until is not None:
        conditions.append(until > ENTRY_DATE)
    return conditions
