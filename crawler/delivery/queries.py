"""Webhooks: each is a place in the event log. While it is behind, it has a job that delivers from there."""

import time
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Table, Text, delete, select, update

from crawler.model import NotFound
from crawler.model.jobs import Job
from crawler.policy import urls
from crawler.store import events, folders, jobs
from crawler.store.dialects import Transaction
from crawler.store.event_filters import EventFilter, parse_types
from crawler.store.shapes import Webhook
from crawler.store.tables import key, metadata, required
from crawler.store.views import rfc3339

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
    Column("delivered_at", Double),
    required("failures", Integer, "0"),
    Column("failing_since", Double),
    Column("last_error", Text),
    Column("last_error_at", Double),
    # Its filter. The types are separated by commas.
    Column("types", Text),
    Column("feed_id", BigInteger),
    Column("reader_id", Text),
    Column("folder", Text),
    Column("backfill", Boolean),
)

KIND = "deliver_webhook"
NOT_FAILING = {"failures": 0, "failing_since": None}


def add(tx: Transaction, wanted: EventFilter, **values: Any) -> None:
    columns = {"types": ",".join(wanted.types), "feed_id": wanted.feed_id, "reader_id": wanted.reader}
    columns |= {"folder": folders.to_column(wanted.folder), "backfill": wanted.backfill}
    tx.insert(webhooks, [{"enabled": True, **columns, **values}])


def filter_of(row: Any) -> EventFilter:
    folder, backfill = folders.from_column(row.folder), row.backfill is not False
    return EventFilter(parse_types(row.types), row.feed_id, row.reader_id, folder, backfill)


def change(tx: Transaction, webhook_id: str, *, replay: bool = False, **values: Any) -> None:
    """A change by the app ends any back-off, and voids the outcome of a delivery under way."""
    now = time.time()
    jobs.add(tx, [job_for(webhook_id, now)], now, replacing=True)
    note(tx, webhook_id, **NOT_FAILING, replays=webhooks.c.replays + int(replay), **values)


def remove(tx: Transaction, webhook_id: str) -> None:
    get(tx, webhook_id)
    tx.execute(delete(webhooks).where(webhooks.c.id == webhook_id))


def job_for(webhook_id: str, now: float, **payload: Any) -> Job:
    return Job(KIND, webhook_id, now, lane=webhook_id, payload=payload)


def behind_without_job(tx: Transaction) -> list[str]:
    query = select(webhooks.c.id).where(webhooks.c.enabled, webhooks.c.number < tx.counter("events"))
    behind = set(tx.execute(query).scalars())
    return sorted(behind - jobs.find(tx, KIND, behind).keys()) if behind else []


def load(tx: Transaction, webhook_id: str) -> Any:
    return tx.execute(select(webhooks).where(webhooks.c.id == webhook_id)).first()


def note(tx: Transaction, webhook_id: str, **values: Any) -> None:
    tx.execute(update(webhooks).where(webhooks.c.id == webhook_id).values(values))


def get(tx: Transaction, webhook_id: str) -> Webhook:
    for row in tx.execute(select(webhooks).where(webhooks.c.id == webhook_id)).all():
        return _view(tx, row, tx.counter("events"))
    raise NotFound(f"there is no webhook {webhook_id}")


def every(tx: Transaction) -> list[Webhook]:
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
        "lag_events": max((each["lag_events"] for each in enabled), default=0),
        "lag_seconds": max((each["lag_seconds"] for each in enabled), default=0),
    }


def _view(tx: Transaction, row: Any, newest: int) -> Webhook:
    retry = jobs.find(tx, KIND, [row.id]).get(row.id) if row.enabled and row.failures else None
    waiting_since = events.time_after(tx, row.number) if row.number < newest else None
    return {
        "id": row.id,
        "url": urls.masked(row.url),
        "types": row.types.split(",") if row.types else [],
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
        "retry_at": rfc3339(retry.due_at) if retry else None,
        "last_error_at": rfc3339(row.last_error_at),
        "delivered_at": rfc3339(row.delivered_at),
        "created_at": rfc3339(row.created_at),
    }
