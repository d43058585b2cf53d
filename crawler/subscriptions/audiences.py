"""Each feed's audience: how many active readers it has, and what their plans and subscriptions ask for."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Integer, cast, func, select

from crawler.model import LOCAL_READER, Audience, Feed
from crawler.policy.check_requests import cancel_request
from crawler.store.dialects import Transaction
from crawler.store.tables import readers, subscriptions


def _how_many(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.sum(cast(condition, Integer))


_PAYS = readers.c.plan != "free"
_ASKS = subscriptions.c.interval_seconds.is_not(None)
# A feed's id, and then the fields of `Audience`.
_AUDIENCES = (
    select(
        subscriptions.c.feed_id,
        func.count(),
        _how_many(_PAYS),
        _how_many(subscriptions.c.boost & (_PAYS | (readers.c.id == LOCAL_READER))),
        _how_many(_ASKS),
        _how_many(_ASKS & _PAYS),
        func.min(subscriptions.c.interval_seconds),
    )
    .join_from(subscriptions, readers, subscriptions.c.reader_id == readers.c.id)
    .where(readers.c.active)
    .group_by(subscriptions.c.feed_id)
)


@contextmanager
def counting(tx: Transaction, locked: Sequence[Feed], reader_ids: Collection[str] | None) -> Iterator[None]:
    """Carry into the feeds' audiences what the block changes about these readers, or about anyone.

    Only the named readers are counted, so joining a feed costs the same however many read it.
    """
    theirs = tx.among(subscriptions.c.feed_id, [feed.id for feed in locked])
    if reader_ids is not None:
        theirs &= tx.among(subscriptions.c.reader_id, reader_ids)
    before = _audiences(tx, theirs)
    yield
    after = _audiences(tx, theirs)

    asked_anew = []
    for feed in locked:
        old = before.get(feed.id, Audience())
        new = after.get(feed.id, Audience())
        _add_difference(feed.audience, old, new)
        if old.subscribers and not feed.audience.subscribers:
            cancel_request(feed)
        if old.asked_interval != new.asked_interval:
            asked_anew.append(feed)
    _find_shortest_intervals(tx, asked_anew)


def _audiences(tx: Transaction, condition: ColumnElement[bool]) -> dict[int, Audience]:
    return {feed_id: Audience(*values) for feed_id, *values in tx.execute(_AUDIENCES.where(condition))}


def _add_difference(audience: Audience, old: Audience, new: Audience) -> None:
    audience.subscribers += new.subscribers - old.subscribers
    audience.paid += new.paid - old.paid
    audience.boosted += new.boosted - old.boosted
    audience.asking += new.asking - old.asking
    audience.paid_asking += new.paid_asking - old.paid_asking


def _find_shortest_intervals(tx: Transaction, locked: Sequence[Feed]) -> None:
    """A minimum cannot be kept by differences, so it is read again from the subscriptions that ask."""
    if not locked:
        return
    askers = _audiences(tx, _ASKS & tx.among(subscriptions.c.feed_id, [feed.id for feed in locked]))
    for feed in locked:
        feed.audience.asked_interval = askers.get(feed.id, Audience()).asked_interval
