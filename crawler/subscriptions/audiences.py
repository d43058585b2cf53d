"""Each feed's counts of active readers: all of them, the paid ones, and those who boost it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Integer, cast, func, select

from crawler.model import LOCAL_READER, Feed
from crawler.policy.check_requests import cancel_request
from crawler.store.dialects import Transaction
from crawler.store.tables import readers, subscriptions

_PAYS = readers.c.plan != "free"
_SHARES = (
    select(
        subscriptions.c.feed_id,
        func.count(),
        func.sum(cast(_PAYS, Integer)),
        func.sum(cast(subscriptions.c.boost & (_PAYS | (readers.c.id == LOCAL_READER)), Integer)),
    )
    .join_from(subscriptions, readers, subscriptions.c.reader_id == readers.c.id)
    .where(readers.c.active)
    .group_by(subscriptions.c.feed_id)
)
_NOBODY = (0, 0, 0)


@contextmanager
def counting(tx: Transaction, locked: Sequence[Feed], reader_ids: Collection[str] | None) -> Iterator[None]:
    """Carry into the feeds' counts what the block changes about these readers, or about anyone.

    Only the named readers are counted, so joining a feed costs the same however many read it.
    """
    query = _SHARES.where(tx.among(subscriptions.c.feed_id, [feed.id for feed in locked]))
    if reader_ids is not None:
        query = query.where(tx.among(subscriptions.c.reader_id, reader_ids))
    before = {row[0]: row[1:] for row in tx.execute(query).all()}
    yield
    after = {row[0]: row[1:] for row in tx.execute(query).all()}
    for feed in locked:
        old, new = before.get(feed.id, _NOBODY), after.get(feed.id, _NOBODY)
        feed.audience.subscribers += new[0] - old[0]
        feed.audience.paid += new[1] - old[1]
        feed.audience.boosted += new[2] - old[2]
        if old[0] and not feed.audience.subscribers:
            cancel_request(feed)
