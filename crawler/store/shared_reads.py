"""Reading the end of the event log for many waiting clients at once.

Clients whose filters cannot differ on the new events share one read. So 5,000 readers who do not follow the
feed that has just posted cost one read together, and all who do follow it cost one more.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import func, null, select

from crawler.store import events, shapes, tables
from crawler.store.dialects import Transaction
from crawler.store.event_filters import EventFilter
from crawler.store.events import Cursor, CursorExpired, CursorUnknown
from crawler.store.feeds import with_former_ids

# A client that is further behind than this reads alone.
MOST_SHARED = 20_000


class Ask(NamedTuple):
    """What one client would pass to `events.read`."""

    after: Cursor
    limit: int
    wanted: EventFilter


class Page(NamedTuple):
    events: list[shapes.Event]
    next: Cursor


def read_for_all(
    tx: Transaction, asks: list[Ask]
) -> Iterator[tuple[list[int], Page | CursorExpired | CursorUnknown]]:
    """Each result, with the positions in `asks` of all the clients that it answers."""
    # One client's read stands for the others, so no subscription may change in between.
    newest = Cursor.parse(events.freeze(tx)).number
    start = max(min(ask.after.number for ask in asks), newest - MOST_SHARED)
    news = _News(tx, start, {ask.wanted.reader for ask in asks if ask.wanted.reader is not None})
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for position, (after, limit, wanted) in enumerate(asks):
        groups[after, limit, news.what_matters_of(wanted) if after.number >= start else wanted].append(
            position
        )
    for positions in groups.values():
        after, limit, wanted = asks[positions[0]]
        try:
            found, following = events.read(tx, str(after), limit, wanted)
        except (CursorExpired, CursorUnknown) as error:
            yield positions, error
        else:
            yield positions, Page(found, Cursor.parse(following))


class _News:
    """The feeds and readers that the events after a number concern."""

    def __init__(self, tx: Transaction, after: int, readers: Collection[str]) -> None:
        log, feeds = tables.events.c, tables.feeds.c
        rows = tx.execute(select(log.feed_id, log.reader_id).where(log.id > after).distinct()).all()
        feed_ids = {row.feed_id for row in rows}
        live = select(func.coalesce(feeds.merged_into, feeds.id)).where(tx.among(feeds.id, feed_ids))
        # Filters treat feeds that were merged as one, so each brings in all the others.
        self._feed_ids = feed_ids.union(with_former_ids(tx, tx.execute(live).scalars().all()))
        # An event may be for one reader alone.
        self._named_readers = {row.reader_id for row in rows}
        self._subscriptions = _subscriptions(tx, readers, self._feed_ids)

    def what_matters_of(self, wanted: EventFilter) -> Hashable:
        """Two filters for which this is equal match the same of these events."""
        is_quiet = wanted.feed_id is not None and wanted.feed_id not in self._feed_ids
        feed = "any feed with no news" if is_quiet else wanted.feed_id
        return wanted.types, wanted.backfill, wanted.entry, feed, self._what_matters_of_reader(wanted)

    def _what_matters_of_reader(self, wanted: EventFilter) -> Hashable:
        if wanted.reader is None:
            return None
        if wanted.reader in self._named_readers:
            return wanted
        rows = self._subscriptions.get(wanted.reader)
        if not rows:
            return ()
        held = frozenset(
            (row.feed_id, row.after_entry, row.folder if wanted.folder else None) for row in rows
        )
        return wanted.folder, held


def _subscriptions(
    tx: Transaction, readers: Collection[str], feed_ids: Collection[int]
) -> dict[str, list[Any]]:
    """Each reader's subscriptions to these feeds, former ones included."""
    found = defaultdict(list)
    for table in (tables.subscriptions, tables.former_subscriptions) if readers and feed_ids else ():
        folder = table.c.get("folder", null().label("folder"))
        query = select(table.c.reader_id, table.c.feed_id, table.c.after_entry, folder).where(
            tx.among(table.c.feed_id, feed_ids), tx.among(table.c.reader_id, readers)
        )
        for row in tx.execute(query):
            found[row.reader_id].append(row)
    return found
