"""Turning the filters that someone typed into a filter on the event log, or a folder."""

from collections.abc import Iterable, Sequence

from crawler.formats.text import one_line
from crawler.model import InvalidInput, NotFound
from crawler.store import feeds, former_entries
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
    entry: int | None = None,
) -> EventFilter:
    if reader is not None:
        require_reader(tx, reader)
    feed_id = None if feed is None else feeds.find(tx, feed, follow_merge=False)
    ids = {} if entry is None else former_entries.with_former_ids(tx, feeds.storable_id(entry))
    if entry is not None and not ids:
        raise NotFound(f"there is no entry {entry}")
    in_folder = parse_folder(folder, reader)
    return EventFilter(parse_types(types), feed_id, reader, in_folder, backfill, tuple(ids.items()))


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
