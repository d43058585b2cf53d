"""Committing finished attempts: entries, validators, the next check and the events, all together."""

import random
from bisect import bisect_left
from collections.abc import Collection, Sequence
from typing import NamedTuple

from crawler.checking.check import Attempt
from crawler.checking.moves import follow_move, merge
from crawler.entries.ingest import Document, ingest
from crawler.log import log
from crawler.model import MINUTE, Feed, FeedInfo, Outcome
from crawler.policy.answers import settle
from crawler.policy.rules import Policy
from crawler.policy.schedule import is_pushed, request_check
from crawler.politeness import optouts
from crawler.store import feeds, leases, tables
from crawler.store.database import Database
from crawler.store.dialects import Event
from crawler.store.feeds import Editor, editing
from crawler.store.progress import FETCH_BUCKETS
from crawler.store.views import check_id


class HostRelease(NamedTuple):
    """A batch is done with a host. The last one ends the lease."""

    lease: int
    host: str
    ready_at: float


def record(
    db: Database,
    policy: Policy,
    attempts: Sequence[Attempt],
    releases: Sequence[HostRelease],
    ended: Collection[int],
    now: float,
) -> None:
    with db.write() as tx, editing(tx, policy, now) as editor:
        ours = leases.hold(tx, {attempt.lease for attempt in attempts})
        editor.lock([attempt.feed.id for attempt in attempts if attempt.lease in ours])
        current = [
            attempt
            for attempt in attempts
            if attempt.lease in ours and attempt.feed.id in editor
            # Otherwise this is the second try at a commit that had in fact gone through.
            if editor[attempt.feed.id].checked_at == attempt.feed.checked_at
        ]
        _record_checks(editor, [attempt for attempt in current if _is_final(editor, attempt)])
        editor.hosts.released |= {host: (lease, ready_at) for lease, host, ready_at in releases}
        leases.end(tx, ended)


def retract_failures(db: Database, policy: Policy, feed_ids: Collection[int], now: float) -> None:
    """Take back the last failure of feeds that turn out to have met our own outage."""
    with db.write() as tx, editing(tx, policy, now) as editor:
        for feed in editor.lock(feed_ids):
            if feed.failures and not feed.gone:
                feed.failures -= 1
                request_check(feed, now)
                if not feed.failures:
                    feed.cause = feed.error = None
                    tx.events.append(Event("feed.recovered", feed.id, now))


def _is_final(editor: Editor, attempt: Attempt) -> bool:
    """Deal with an attempt that does not end its check."""
    feed, outcome, tx = editor[attempt.feed.id], attempt.answer.outcome, editor.tx
    if outcome is Outcome.POSTPONED:
        feed.postponed_until = editor.now + random.uniform(MINUTE, 5 * MINUTE)
        return False
    if outcome is Outcome.OPTED_OUT:
        tx.events += [Event("feed.opted_out", feed.id, editor.now) for _ in optouts.apply(tx, [feed])]
        if feed.opted_out:
            return False
    tx.tallies[f"checks:{attempt.egress}:{outcome}"] += 1
    tx.tallies[f"minute:{int(editor.now // MINUTE)}:{attempt.egress}:{outcome}"] += 1
    tx.tallies[f"fetch_seconds:{FETCH_BUCKETS[bisect_left(FETCH_BUCKETS, attempt.seconds)]}"] += 1
    tx.tallies["fetch_milliseconds"] += round(attempt.seconds * 1000)
    if not outcome.succeeded:
        ids = {"feed_id": feed.id, "check_id": check_id(attempt.lease, feed.id), "host": feed.host}
        result = {"outcome": outcome.value, "error": attempt.answer.error, "retry": attempt.second_try}
        log.info("fetch failed", **ids, egress=attempt.egress, **result)
    if attempt.second_try:
        feed.retry = attempt.second_try
    return not attempt.second_try


def _record_checks(editor: Editor, attempts: list[Attempt]) -> None:
    tx, now = editor.tx, editor.now
    merges: dict[int, Feed] = {}
    documents: dict[int, Document] = {}
    for attempt in attempts:
        feed = editor[attempt.feed.id]
        if attempt.answer.outcome.succeeded and (target := follow_move(editor, feed, attempt.answer)):
            merges[feed.id] = target
        if attempt.reading and (feed.stored or feed.id not in merges):
            documents[feed.id] = Document(feed, attempt.reading, attempt.previous)
    ingest(editor, list(documents.values()))
    feeds.save_infos(tx, {feed_id: d.reading.info for feed_id, d in documents.items() if d.reading.info})

    rows = []
    for attempt in attempts:
        feed, answer = editor[attempt.feed.id], attempt.answer
        document = documents.get(feed.id)
        rows.append(
            {
                "feed_id": feed.id,
                "at": now,
                "lease": attempt.lease,
                "size": min(answer.size, 2**31 - 1),
                "milliseconds": round(attempt.seconds * 1000),
                "created": document.created if document else 0,
                "status": answer.status,
                "second_try": feed.retry is not None,
                "outcome": answer.outcome.value,
                "egress": attempt.egress,
                "error": answer.error,
            }
        )
        _note_hub(feed, attempt, document, now)
        if event := settle(feed, answer, editor.policy, started_at=attempt.started_at, now=now):
            tx.events.append(Event(event, feed.id, now))
        if answer.outcome is Outcome.THROTTLED:
            wait = editor.policy.first_backoff if answer.retry_after is None else answer.retry_after
            editor.hosts.throttled.append((answer.host or feed.host, feed.id, wait))
        elif answer.status is not None:
            editor.hosts.answered |= {feed.host, answer.host or feed.host}
    tx.insert(tables.checks, rows)
    tx.tallies[f"minute:{int(now // MINUTE)}"] += len(rows)

    for attempt in attempts:
        if (target := merges.get(attempt.feed.id)) and target.id in editor:
            merge(editor, editor[attempt.feed.id], target, attempt.reading)


def _note_hub(feed: Feed, attempt: Attempt, document: Document | None, now: float) -> None:
    """Keep what the document says of itself, and notice a hub that has not done its job."""
    info: FeedInfo | None = document.reading.info if document else None
    hub = attempt.hub
    if document and info:
        feed.head_hash, feed.suggested_interval = document.reading.head_hash, info.suggested_interval
    if info or hub:
        # Link headers come first. A header that names only the hub leaves the topic to the document.
        hub_url = hub[0] if hub else info.hub_url if info else None
        topic_url = (hub and hub[1]) or (info.self_url if info else feed.topic_url)
        if (hub_url or feed.hub_url) and (hub_url, topic_url) != (feed.hub_url, feed.topic_url):
            feed.hub_due_at = now
        feed.hub_url, feed.topic_url = hub_url, topic_url
    asked_at = feed.requested_at
    # WebSub's own polls are no evidence against the hub. Unlike a refresh, they come with an earliest time.
    asked_by_websub = asked_at is not None and (
        feed.postponed_until is not None or (feed.pushed_at or 0) >= min(asked_at, feed.checked_at or 0)
    )
    if document and document.created and is_pushed(feed, now) and not asked_by_websub:
        feed.push_missed, feed.hub_due_at = True, now
