"""Erasing a feed, or a reader, with all that is stored of them.

Rows are found by the names of their columns, so a feature's new table is covered as soon as it has a
`feed_id`, an `entry_id` or a `reader_id`.
"""

from collections.abc import Collection, Iterator

from sqlalchemy import Table, delete, select

from crawler.content import icons
from crawler.content import queries as content_queries
from crawler.log import log
from crawler.maintenance.schema import whole_schema
from crawler.model import Feed, NotFound, Unavailable
from crawler.services import Services, needing_redis
from crawler.store import events, feeds, tables
from crawler.store.dialects import Transaction
from crawler.store.feeds import Editor
from crawler.subscriptions import probe_queries, readers
from crawler.subscriptions import queries as subscription_queries
from crawler.websub.report import why_off
from crawler.websub.review import BATCH, review


def erase_feed(services: Services, name: int | str) -> int:
    """Erase a feed for all its readers, with the feeds that were merged into it. Returns its id."""
    erased = services.feeds.change(lambda editor: _erase_feeds(editor, [editor.lock_named(name)]))
    services.db.purge_log()
    _leave_hubs(services, erased)
    return erased[0]


def forget_reader(services: Services, reader: str) -> None:
    """Erase a reader, their subscriptions, and the private feeds that nobody else reads."""
    readers.check_reader(reader)
    erased = services.feeds.change(lambda editor: _forget(editor, reader))
    services.db.purge_log()
    _leave_hubs(services, erased)


def _forget(editor: Editor, reader: str) -> list[int]:
    """Returns every id of the feeds that were erased with the reader."""
    tx = editor.tx
    if subscription_queries.lock(tx, reader, create=False) is None:
        raise NotFound(f"there is no reader {reader}")
    had = readers.remove_reader(editor, reader)
    had += editor.lock(subscription_queries.left_private_feeds(tx, reader))
    theirs = {feed.id for feed in had if feed.private}
    erased = _erase_feeds(editor, editor.lock(theirs - subscription_queries.followed(tx, theirs)))
    for table in _tables_with("reader_id"):
        tx.execute(delete(table).where(table.c.reader_id == reader))
    events.erase_readers_own(tx, reader)
    return erased


def _erase_feeds(editor: Editor, locked: list[Feed]) -> list[int]:
    """Returns the feeds' ids, and then every other id that they have had."""
    tx = editor.tx
    ids = feeds.with_former_ids(tx, [feed.id for feed in locked])
    probes = editor.lock(probe_queries.probe_ids(tx, ids))
    ids += [probe.id for probe in probes]
    content_queries.erase(tx, ids, icons.keys_of(tx, ids))
    _erase_entries(tx, ids)
    for table in _tables_with("feed_id"):
        tx.execute(delete(table).where(tx.among(table.c.feed_id, ids)))
    events.erase(tx, ids)
    editor.delete(locked + probes)
    return ids


def _erase_entries(tx: Transaction, feed_ids: Collection[int]) -> None:
    theirs = tx.among(tables.entries.c.feed_id, feed_ids)
    for table in _tables_with("entry_id"):
        if "feed_id" not in table.c:
            tx.execute(delete(table).where(table.c.entry_id.in_(select(tables.entries.c.id).where(theirs))))
    removed = tx.execute(delete(tables.entries).where(theirs).returning(tables.entries.c.id)).all()
    tx.counters["entries"] -= len(removed)


def _tables_with(column: str) -> Iterator[Table]:
    """Events are left out: their rows have to stay, for the cursors that point at them."""
    for table in whole_schema().sorted_tables:
        if column in table.c and table is not tables.events:
            yield table


def _leave_hubs(services: Services, feed_ids: list[int]) -> None:
    """A review finds that the feeds are gone: it unsubscribes, and then drops their records in Redis."""
    if why_off(services.settings):
        return
    try:
        with needing_redis():
            for start in range(0, len(feed_ids), BATCH):
                review(services, feed_ids[start : start + BATCH])
    except Unavailable as error:
        log.warning("erased feeds will leave their hubs when their leases are due", error=str(error))
