"""Delivering the event log to webhooks: each in a thread of its own, under a lease, one batch at a time."""

import secrets
import threading
import time
from typing import Any

from crawler.delivery import queries
from crawler.delivery.message import MOST_EVENTS, TIMEOUT, Failure, Message, pack, send
from crawler.log import log
from crawler.model import DAY, HOUR, Unavailable
from crawler.services import Services
from crawler.store import events
from crawler.store.dialects import Transaction
from crawler.store.events import Cursor, CursorExpired, CursorUnknown

# Renewed for each delivery, which it must outlast.
LEASE = TIMEOUT + 10
LONGEST_BACKOFF = HOUR
GIVE_UP_AFTER = 7 * DAY


def deliver_webhooks(services: Services) -> dict[str, int]:
    """Start on the webhooks that have events waiting. It waits for none, so none can hold up another."""
    with services.db.read() as tx:
        due = queries.due(tx, time.time())
    for webhook_id in due:
        threading.Thread(target=_guarded, args=(services, webhook_id), name="webhook", daemon=True).start()
    return {"started": len(due)}


def _guarded(services: Services, webhook_id: str) -> None:
    """After an error the lease runs out, and the batch is sent again."""
    try:
        drain(services, webhook_id)
    except Unavailable as error:
        log.warning("cannot deliver", webhook=webhook_id, error=str(error))
    except Exception:
        log.exception("a delivery crashed", webhook=webhook_id)


def drain(services: Services, webhook_id: str) -> None:
    """Deliver until the webhook has caught up or must wait, unless someone else is already at it."""
    lease, most = secrets.randbits(63), MOST_EVENTS
    while True:
        with services.db.write() as tx:
            webhook = queries.hold(tx, webhook_id, lease, time.time(), LEASE)
            if webhook is None:
                return
            message = _next_message(tx, webhook, most)
            if message is None:
                queries.note(tx, webhook, lease=None, leased_until=0)
                return
            queries.note(tx, webhook, batch=message.size)

        failure = send(services, webhook, message)
        if failure is None:
            place = Cursor.parse(message.last_cursor)._asdict()
            changes = {**place, **queries.NOT_FAILING, "batch": None, "delivered_at": time.time()}
        elif failure.status == 413 and message.size > 1:
            changes, most = {"batch": None}, message.size // 2
        else:
            changes = _after_failure(webhook, failure, time.time())
        with services.db.write() as tx:
            queries.note(tx, webhook, **changes)


def _next_message(tx: Transaction, webhook: Any, most: int) -> Message | None:
    now = time.time()
    if not webhook.enabled or webhook.retry_at > now:
        return None
    delivered = str(Cursor(webhook.number, webhook.tag))
    try:
        found, scanned = events.read(tx, delivered, webhook.batch or most, queries.filter_of(webhook))
    except (CursorExpired, CursorUnknown):
        # Going on from the oldest event would hide the gap.
        error = "events that it had not received have left the log: replay it from a cursor that is kept"
        queries.note(tx, webhook, **_disabled(webhook, error, now))
        return None
    if not found:
        # Past what its filter leaves out, or retention would overtake a webhook that is up to date.
        queries.note(tx, webhook, **Cursor.parse(scanned)._asdict(), batch=None)
        return None
    return pack(found)


def _after_failure(webhook: Any, failure: Failure, now: float) -> dict[str, Any]:
    failures, since = webhook.failures + 1, webhook.failing_since or now
    counted = {"failures": failures, "failing_since": since}
    if failure.status == 410:
        return counted | _disabled(webhook, failure.error, now)
    if now - since >= GIVE_UP_AFTER:
        return counted | _disabled(
            webhook, f"{failure.error}, after failing for {GIVE_UP_AFTER // DAY} days", now
        )
    wait = min(max(2 ** (failures - 1), failure.retry_after), LONGEST_BACKOFF)
    log.warning("delivery failed", webhook=webhook.id, error=failure.error, retry_in=wait)
    return counted | {"retry_at": now + wait, "last_error": failure.error, "last_error_at": now}


def _disabled(webhook: Any, error: str, now: float) -> dict[str, Any]:
    log.error("webhook disabled", webhook=webhook.id, error=error)
    return {"enabled": False, "last_error": error, "last_error_at": now}
