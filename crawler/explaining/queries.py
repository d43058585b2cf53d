"""What the log, the checks and the webhooks say of one post or feed."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select

from crawler.delivery.queries import webhooks
from crawler.policy.removals import Times
from crawler.store import feeds, timelines
from crawler.store.dialects import Transaction
from crawler.store.event_filters import EventFilter
from crawler.store.tables import checks, entries, events, subscriptions

MOST_READ = 1000


class Logged(NamedTuple):
    id: int
    type: str
    at: float
    feed_id: int
    entry_id: int | None
    detail: dict[str, Any]


def events_of_post(tx: Transaction, ids: Mapping[int, int]) -> list[Logged]:
    """Oldest first. `ids` has the feed of each id that the post has had."""
    of_post = tx.among(events.c.entry_id, ids.keys()) & events.c.type.startswith("entry.")
    return _latest(tx, set(ids.values()), of_post, MOST_READ)[::-1]


def moves_since(tx: Transaction, ids: Mapping[int, int], entry_id: int) -> list[Logged]:
    """The moves and merges of the post's feeds. A large merge is announced in several events."""
    is_move = (events.c.type == "feed.moved") & (events.c.at > times_of(tx, entry_id).first_seen_at)
    found = _latest(tx, set(ids.values()), is_move | (events.c.type == "feed.merged"), MOST_READ)
    first_of_each = {event.id if event.type == "feed.moved" else -event.feed_id: event for event in found}
    return list(first_of_each.values())


def latest_gaps(tx: Transaction, feed_id: int, limit: int) -> list[Logged]:
    return _latest(tx, [feed_id], events.c.type == "feed.gap", limit)


def _latest(
    tx: Transaction, feed_ids: Collection[int], wanted: ColumnElement[bool], limit: int
) -> list[Logged]:
    # Adding 0 hides the primary key from the planner, which might read the whole log backwards.
    query = (
        select(events).where(tx.among(events.c.feed_id, feed_ids), wanted).order_by((events.c.id + 0).desc())
    )
    return [
        Logged(row.id, row.type, row.at, row.feed_id, row.entry_id, json.loads(row.detail or "{}"))
        for row in tx.execute(query.limit(limit))
    ]


def matching(tx: Transaction, event_ids: Collection[int], wanted: EventFilter) -> set[int]:
    query = select(events.c.id).where(tx.among(events.c.id, event_ids), *wanted.conditions(tx))
    return set(tx.execute(query).scalars())


def times_of(tx: Transaction, entry_id: int) -> Times:
    query = select(entries.c.published_at, entries.c.first_seen_at).where(entries.c.id == entry_id)
    return Times(*tx.execute(query).one())


def checks_until(tx: Transaction, feed_id: int, until: float) -> Sequence[Any]:
    """The time and outcome of each, oldest first. A check has the same time as the entries that it found."""
    query = select(checks.c.at, checks.c.outcome).where(checks.c.feed_id == feed_id, checks.c.at <= until)
    return tx.execute(query.order_by(checks.c.at.desc()).limit(MOST_READ)).all()[::-1]


def subscribed_at(tx: Transaction, reader: str, feed_id: int) -> float | None:
    theirs = (subscriptions.c.reader_id == reader) & (subscriptions.c.feed_id == feed_id)
    return tx.execute(select(subscriptions.c.created_at).where(theirs)).scalar()


def is_listed_for(tx: Transaction, reader: str, entry_id: int) -> bool:
    is_held = entries.c.id > timelines.held_after(timelines.held_by_reader(reader), entries.c.feed_id)
    return tx.execute(select(entries.c.id).where(entries.c.id == entry_id, is_held)).first() is not None


def webhooks_for(tx: Transaction, feed_ids: Collection[int], reader: str | None, limit: int) -> Sequence[Any]:
    """Without those that are for another feed, or for another reader than the one given."""
    live = [feeds.find(tx, feed_id) for feed_id in feed_ids]
    of_feed = webhooks.c.feed_id.is_(None) | tx.among(webhooks.c.feed_id, feeds.with_former_ids(tx, live))
    query = select(webhooks).where(of_feed)
    if reader is not None:
        query = query.where(webhooks.c.reader_id.is_(None) | (webhooks.c.reader_id == reader))
    return tx.execute(query.order_by(webhooks.c.created_at).limit(limit)).all()
