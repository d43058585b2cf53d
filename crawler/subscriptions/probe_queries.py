"""Probes of former URLs, and the readers who wait for them."""

from collections.abc import Collection, Mapping

from sqlalchemy import delete, select, update

from crawler.store.dialects import Transaction
from crawler.store.tables import feeds, subscriptions
from crawler.subscriptions.queries import probe_readers, remove_subscription


def probe_ids(tx: Transaction, feed_ids: Collection[int]) -> list[int]:
    """The probes of these feeds' former URLs."""
    return list(tx.execute(select(feeds.c.id).where(tx.among(feeds.c.probe_for, feed_ids))).scalars())


def awaited_by(tx: Transaction, reader_id: str, feed_id: int) -> list[int]:
    """The probes that may yet give the reader another feed for this one."""
    theirs = select(probe_readers.c.feed_id).where(probe_readers.c.reader_id == reader_id)
    query = select(feeds.c.id).where(feeds.c.probe_for == feed_id, feeds.c.id.in_(theirs))
    return list(tx.execute(query).scalars())


def is_awaited(tx: Transaction, probe_id: int) -> bool:
    query = select(probe_readers.c.reader_id).where(probe_readers.c.feed_id == probe_id)
    return tx.execute(query.limit(1)).first() is not None


def add_reader(tx: Transaction, reader_id: str, keeps_feed: Mapping[int, bool]) -> None:
    """Let a reader wait for the probes whose ids are the keys."""
    rows = [
        {"reader_id": reader_id, "feed_id": probe_id, "keeps_feed": keeps}
        for probe_id, keeps in keeps_feed.items()
    ]
    tx.insert(probe_readers, rows, "ON CONFLICT DO NOTHING")


def keep_feeds(tx: Transaction, reader_ids: Collection[str], feed_ids: Collection[int]) -> None:
    """These readers have asked for URLs that do lead to these feeds, so no probe takes them away."""
    probes = select(feeds.c.id).where(tx.among(feeds.c.probe_for, feed_ids))
    theirs = tx.among(probe_readers.c.reader_id, reader_ids) & probe_readers.c.feed_id.in_(probes)
    tx.execute(update(probe_readers).where(theirs).values(keeps_feed=True))


def take_readers(tx: Transaction, probe_id: int) -> dict[str, bool]:
    """End the wait for a probe. Returns who waited, and whether each keeps the feed that they were given."""
    waiting = delete(probe_readers).where(probe_readers.c.feed_id == probe_id)
    return dict(tx.execute(waiting.returning(*probe_readers.c["reader_id", "keeps_feed"])).all())


def hand_over(tx: Transaction, waiting: Mapping[str, bool], source: int, target: int) -> None:
    """Subscribe the waiting readers to the target. Those who do not keep the source leave it."""
    theirs = select(subscriptions).where(
        subscriptions.c.feed_id == source, tx.among(subscriptions.c.reader_id, waiting)
    )
    rows = [{**row, "feed_id": target, "after_entry": 0} for row in tx.execute(theirs).mappings()]
    tx.insert(subscriptions, rows)
    for reader_id in (row["reader_id"] for row in rows):
        # Another of the source's former URLs may yet turn out to lead there.
        if not waiting[reader_id] and not awaited_by(tx, reader_id, source):
            remove_subscription(tx, reader_id, source)
