"""Webhooks: each is a place in the event log, and a lease for whoever is delivering from there."""

import time
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Table, Text, delete, select, update

from crawler.model import NotFound
from crawler.policy import urls
from crawler.store import events, folders
from crawler.store.dialects import Transaction
from crawler.store.event_filters import EventFilter, parse_types
from crawler.store.tables import key, metadata, required
from crawler.store.views import JSON, rfc3339

webhooks = Table(
    "webhooks",
    metadata,
    key("id", Text),
    required("url", Text),
    required("secret", Text),
    required("created_at", Double),
    required("enabled", Boolean),
    # The cursor of the last event delivered.
    required("number", BigInteger),
    required("tag", Integer),
    # How many events the delivery under way holds, so that a retry is the same message.
    Column("batch", Integer),
    required("replays", Integer, "0"),
    # Counts the app's changes, which the outcome of a delivery begun earlier must not undo.
    required("version", Integer, "0"),
    Column("lease", BigInteger),
    required("leased_until", Double, "0"),
    Column("delivered_at", Double),
    required("failures", Integer, "0"),
    Column("failing_since", Double),
    required("retry_at", Double, "0"),
    Column("last_error", Text),
    Column("last_error_at", Double),
    # Its filter. The types are separated by commas.
    Column("types", Text),
    Column("feed_id", BigInteger),
    Column("reader_id", Text),
    Column("folder", Text),
    Column("backfill", Boolean),
)

NOT_FAILING = {"failures": 0, "failing_since": None, "retry_at": 0}


def add(tx: Transaction, wanted: EventFilter, **values: Any) -> None:
    columns = {"types": ",".join(wanted.types), "feed_id": wanted.feed_id, "reader_id": wanted.reader}
    columns |= {"folder": folders.to_column(wanted.folder), "backfill": wanted.backfill}
    tx.insert(webhooks, [{"enabled": True, **columns, **values}])


def filter_of(row: Any) -> EventFilter:
    folder, backfill = folders.from_column(row.folder), row.backfill is not False
    return EventFilter(parse_types(row.types), row.feed_id, row.reader_id, folder, backfill)


def change(tx: Transaction, webhook_id: str, *, replay: bool = False, **values: Any) -> None:
    """Make one of the app's changes. Each ends any back-off."""
    counts = {"version": webhooks.c.version + 1, "replays": webhooks.c.replays + int(replay)}
    tx.execute(update(webhooks).where(webhooks.c.id == webhook_id).values(NOT_FAILING | counts | values))


def remove(tx: Transaction, webhook_id: str) -> None:
    get(tx, webhook_id)
    tx.execute(delete(webhooks).where(webhooks.c.id == webhook_id))


def due(tx: Transaction, now: float) -> list[str]:
    query = select(webhooks.c.id).where(
        webhooks.c.enabled,
        webhooks.c.number < tx.counter("events"),
        webhooks.c.retry_at <= now,
        webhooks.c.leased_until <= now,
    )
    return list(tx.execute(query).scalars())


def hold(tx: Transaction, webhook_id: str, lease: int, now: float, seconds: float) -> Any:
    """Take or renew the lease. Gives the row, or None if it is gone or someone else has the lease."""
    free = (webhooks.c.lease == lease) | (webhooks.c.leased_until <= now)
    take = update(webhooks).where(webhooks.c.id == webhook_id, free)
    return tx.execute(take.values(lease=lease, leased_until=now + seconds).returning(webhooks)).first()


def note(tx: Transaction, held: Any, **values: Any) -> None:
    """Change a row that `hold` gave, unless the lease was lost or the app has changed it since."""
    same = (webhooks.c[name] == getattr(held, name) for name in ("id", "lease", "version"))
    tx.execute(update(webhooks).where(*same).values(values))


def get(tx: Transaction, webhook_id: str) -> JSON:
    for row in tx.execute(select(webhooks).where(webhooks.c.id == webhook_id)).all():
        return _view(tx, row, tx.counter("events"))
    raise NotFound(f"there is no webhook {webhook_id}")


def every(tx: Transaction) -> list[JSON]:
    rows = tx.execute(select(webhooks).order_by(webhooks.c.created_at)).all()
    newest = tx.counter("events")
    return [_view(tx, row, newest) for row in rows]


def health(tx: Transaction) -> dict[str, float]:
    """Counts, and the largest lag. A disabled webhook's lag only grows, so it is left out."""
    found = every(tx)
    enabled = [each for each in found if each["state"] != "disabled"]
    return {
        "webhooks": len(found),
        "failing": sum(each["state"] == "failing" for each in found),
        "disabled": len(found) - len(enabled),
        **{lag: max((each[lag] for each in enabled), default=0) for lag in ("lag_events", "lag_seconds")},
    }


def _view(tx: Transaction, row: Any, newest: int) -> JSON:
    waiting_since = events.time_after(tx, row.number) if row.number < newest else None
    return {
        "id": row.id,
        "url": urls.masked(row.url),
        "types": list(parse_types(row.types)),
        "feed": row.feed_id,
        "reader": row.reader_id,
        "folder": list(folders.from_column(row.folder)),
        "backfill": row.backfill is not False,
        "state": "disabled" if not row.enabled else "failing" if row.failures else "active",
        "cursor": str(events.Cursor(row.number, row.tag)),
        "lag_events": newest - row.number,
        "lag_seconds": round(max(time.time() - waiting_since, 0), 1) if waiting_since else 0,
        "failures": row.failures,
        "last_error": row.last_error,
        "retry_at": rfc3339(row.retry_at) if row.enabled and row.failures else None,
        **{name: rfc3339(getattr(row, name)) for name in ("last_error_at", "delivered_at", "created_at")},
    }
