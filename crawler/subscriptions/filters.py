"""Turning the filters that someone typed into a filter on the event log, or a folder."""

from collections.abc import Iterable, Sequence

from crawler.formats.text import one_line
from crawler.model import InvalidInput
from crawler.store import feeds
from crawler.store.dialects import Transaction
from crawler.store.event_filters import EventFilter, parse_types
from crawler.store.folders import Folder
from crawler.subscriptions.readers import require_reader


def event_filter(
    tx: Transaction,
    types: str | Iterable[str] | None,
    feed: int | str | None,
    reader: str | None,
    folder: str | Sequence[str] | None = None,
    backfill: bool = True,
) -> EventFilter:
    if reader is not None:
        require_reader(tx, reader)
    feed_id = None if feed is None else feeds.find(tx, feed, follow_merge=False)
    return EventFilter(parse_types(types), feed_id, reader, parse_folder(folder, reader), backfill)


def parse_folder(given: str | Sequence[str] | None, reader: str | None) -> Folder:
    """One name, or several from the outermost inwards."""
    names = [given] if isinstance(given, str) else given or ()
    folder = tuple(filter(None, map(one_line, names)))
    if len(folder) < len(names):
        # An unset variable in a script must not widen a filter to all that the reader has.
        raise InvalidInput("a folder's name cannot be empty")
    if folder and reader is None:
        raise InvalidInput("a folder belongs to a reader: name the reader too")
    return folder
