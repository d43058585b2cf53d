"""What the WebSub subscriber asks of the database."""

import json
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import func, select

from crawler.store.dialects import Transaction
from crawler.store.tables import entries, feeds, schedules

_SHAPES = select(
    entries.c.feed_id,
    func.length(entries.c.content_html),
    entries.c.summary_html.is_not(None),
    entries.c.details,
)


class Shape(NamedTuple):
    """How much there is to a stored entry."""

    length: int
    has_summary: bool
    has_enclosures: bool


def awaiting_review(tx: Transaction, limit: int) -> list[int]:
    query = select(schedules.c.id).where(schedules.c.hub_due_at.is_not(None)).order_by(schedules.c.hub_due_at)
    return list(tx.execute(query.limit(limit)).scalars())


def with_hubs(tx: Transaction, after: int, limit: int) -> list[int]:
    query = select(feeds.c.id).where(feeds.c.id > after, feeds.c.hub_url.is_not(None))
    return list(tx.execute(query.order_by(feeds.c.id).limit(limit)).scalars())


def recent_shapes(tx: Transaction, feed_ids: Collection[int], each: int) -> defaultdict[int, list[Shape]]:
    others = entries.alias()
    newest_first = select(others.c.id).where(others.c.feed_id == schedules.c.id).order_by(others.c.id.desc())
    oldest = func.coalesce(newest_first.offset(each - 1).limit(1).scalar_subquery(), 0)
    query = _SHAPES.join(schedules, schedules.c.id == entries.c.feed_id)
    found = defaultdict(list)
    for row in tx.execute(query.where(tx.among(schedules.c.id, feed_ids), entries.c.id >= oldest)):
        found[row.feed_id].append(_shape(row))
    return found


def _shape(row: Any) -> Shape:
    _, length, has_summary, details = row
    return Shape(length or 0, bool(has_summary), "enclosures" in json.loads(details))
