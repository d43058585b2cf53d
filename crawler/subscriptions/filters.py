"""Turning the `types`, `feed` and `reader` that someone typed into a filter on the event log."""

from collections.abc import Iterable

from crawler.store import feeds
from crawler.store.dialects import Transaction
from crawler.store.event_filters import EventFilter, parse_types
from crawler.subscriptions.readers import require_reader


def event_filter(
    tx: Transaction, types: str | Iterable[str] | None, feed: int | str | None, reader: str | None
) -> EventFilter:
    if reader is not None:
        require_reader(tx, reader)
    feed_id = None if feed is None else feeds.find(tx, feed, follow_merge=False)
    return EventFilter(parse_types(types), feed_id, reader)
