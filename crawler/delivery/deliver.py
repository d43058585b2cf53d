"""Delivering the event log to webhooks. One job sends one batch, and each webhook is a lane of its own."""

import time
from typing import Any

from crawler.delivery import queries, rewinds
from crawler.delivery.message import MOST_EVENTS, Failure, Message, pack, send
from crawler.log import log
from crawler.model import DAY, HOUR
from crawler.model.jobs import Failed, Job
from crawler.services import Services
from crawler.store import events, jobs
from crawler.store.dialects import Transaction
from crawler.store.events import Cursor, CursorExpired, CursorUnknown

LONGEST_RETRY_AFTER = HOUR
GIVE_UP_AFTER = 7 * DAY


def deliver_webhooks(services: Services) -> dict[str, int]:
    """A chore: give a job to each webhook that has events waiting, and start those at once."""
    now = time.time()
    with services.db.read() as tx:
        behind = queries.behind_without_job(tx)
    if behind:
        with services.db.write() as tx:
            jobs.add(tx, [queries.job_for(webhook_id, now) for webhook_id in behind], now)
        services.jobs.dispatch([queries.KIND])
    return {"queued": len(behind)}


def deliver_batch(services: Services, job: Job) -> None:
    """A change by the app replaces the job, so that the outcome of this delivery cannot undo the change."""
    last_sent = rewinds.last_sent(services, job.key)
    with services.db.write() as tx:
        webhook = queries.load(tx, job.key) if jobs.is_current(tx, job) else None
        if webhook is None:
            return
        rewound = rewinds.is_undone(tx, last_sent)
        message = _next_message(tx, webhook, job.payload.get("most_events", MOST_EVENTS), rewound=rewound)
        if message is None:
            return
        queries.note(tx, webhook.id, batch=message.size)

    # The cursor is noted before sending, since the app may take a batch whose answer we never get. After a
    # rewind, the old cursor stays until the app has answered, so that a retry says `rewound` again.
    if not rewound:
        rewinds.note_sent(services, webhook.id, message.last_cursor)
    failure = send(services, webhook, message)
    if rewound and failure is None:
        log.warning("told a webhook that events it had were undone", webhook=webhook.id)
        rewinds.note_sent(services, webhook.id, message.last_cursor)
    with services.db.write() as tx:
        now = time.time()
        if not jobs.is_current(tx, job):
            return
        if failure is None:
            place = Cursor.parse(message.last_cursor)._asdict()
            queries.note(tx, webhook.id, **place, **queries.NOT_FAILING, batch=None, delivered_at=now)
            jobs.add(tx, [queries.job_for(webhook.id, now, **job.payload)], now, replacing=True)
            return
        if failure.status == 413 and message.size > 1:
            queries.note(tx, webhook.id, batch=None)
            jobs.add(
                tx, [queries.job_for(webhook.id, now, most_events=message.size // 2)], now, replacing=True
            )
            return
        queries.note(tx, webhook.id, **_after_failure(webhook, failure, now))
    raise Failed(failure.error, retry_after=min(failure.retry_after, LONGEST_RETRY_AFTER))


def _next_message(tx: Transaction, webhook: Any, most: int, *, rewound: bool) -> Message | None:
    if not webhook.enabled:
        return None
    delivered = str(Cursor(webhook.number, webhook.tag))
    try:
        found, scanned = events.read(tx, delivered, webhook.batch or most, queries.filter_of(webhook))
    except (CursorExpired, CursorUnknown):
        # Going on from the oldest event would hide the gap.
        error = "events that it had not received have left the log: replay it from a cursor that is kept"
        queries.note(tx, webhook.id, **_disabled(webhook, error, time.time()))
        return None
    if not found:
        # Move past the events that its filter leaves out, or retention would overtake its cursor.
        queries.note(tx, webhook.id, **Cursor.parse(scanned)._asdict(), batch=None)
        return None
    if rewound:
        found[0]["rewound"] = True
    return pack(found)


def _after_failure(webhook: Any, failure: Failure, now: float) -> dict[str, Any]:
    since = webhook.failing_since or now
    counted = {"failures": webhook.failures + 1, "failing_since": since}
    if failure.status == 410:
        return counted | _disabled(webhook, failure.error, now)
    if now - since >= GIVE_UP_AFTER:
        return counted | _disabled(
            webhook, f"{failure.error}, after failing for {GIVE_UP_AFTER // DAY} days", now
        )
    log.warning("delivery failed", webhook=webhook.id, error=failure.error)
    return counted | {"last_error": failure.error, "last_error_at": now}


def _disabled(webhook: Any, error: str, now: float) -> dict[str, Any]:
    log.error("webhook disabled", webhook=webhook.id, error=error)
    return {"enabled": False, "last_error": error, "last_error_at": now}
