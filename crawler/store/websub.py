"""What the WebSub subscriber asks of the database."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select

from crawler.store.dialects import Transaction
from crawler.store.tables import entries, schedules

_SHAPES = select(
    entries.c.id,
    func.length(entries.c.content_html),
    entries.c.summary_html.is_not(None),
    entries.c.details,
    entries.c.updated_at,
)
_RECENT = _SHAPES.where(entries.c.feed_id == bindparam("feed_id")).order_by(entries.c.id.desc())


class Shape(NamedTuple):
    """How much there is to a stored entry."""

    length: int
    has_summary: bool
    has_enclosures: bool
    updated_at: float | None


def due(tx: Transaction, now: float, limit: int) -> list[int]:
    query = select(schedules.c.id).where(schedules.c.hub_due_at <= now).order_by(schedules.c.hub_due_at)
    return list(tx.execute(query.limit(limit)).scalars())


def with_hubs(tx: Transaction, after: int, limit: int) -> list[int]:
    query = select(schedules.c.id).where(schedules.c.id > after, schedules.c.hub_due_at.is_not(None))
    return list(tx.execute(query.order_by(schedules.c.id).limit(limit)).scalars())


def shapes(tx: Transaction, ids: Collection[int]) -> dict[int, Shape]:
    if not ids:
        return {}
    return {row[0]: _shape(row) for row in tx.execute(_SHAPES.where(tx.among(entries.c.id, ids)))}


def recent_shapes(tx: Transaction, feed_id: int, limit: int) -> list[Shape]:
    return [_shape(row) for row in tx.execute(_RECENT.limit(limit), {"feed_id": feed_id})]


def _shape(row: Any) -> Shape:
    _, length, has_summary, details, updated_at = row
    return Shape(length or 0, bool(has_summary), "enclosures" in json.loads(details), updated_at)
