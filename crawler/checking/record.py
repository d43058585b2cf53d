"""Committing finished attempts: entries, validators, the next check and the events, all together."""

import random
from collections.abc import Collection, Sequence
from typing import NamedTuple

from crawler.checking import history, last_answers, looking_back, redirects
from crawler.checking.attempt import Attempt
from crawler.checking.merges import merge
from crawler.checking.moves import follow_move
from crawler.checking.refusals import is_rate_limit
from crawler.entries.documents import Document
from crawler.entries.feed_fields import store_feed_fields
from crawler.entries.ingest import ingest
from crawler.model import MINUTE, Answer, CheckReason, Fault, Feed, Outcome
from crawler.policy import check_requests, health, hub_discovery, push
from crawler.policy.posts import ask_for_news_since
from crawler.policy.rules import Policy
from crawler.policy.transitions import finish_check
from crawler.store import leases
from crawler.store.database import Database
from crawler.store.dialects import Event
from crawler.store.feeds import Editor, FeedStore, editing
from crawler.subscriptions import probes


class HostRelease(NamedTuple):
    """A batch is done with a host. The last one ends the lease."""

    lease: int
    host: str
    ready_at: float
    # If its server has no budget: until when dispatch should leave it.
    deferred_to: float = 0.0


def record(
    db: Database,
    policy: Policy,
    attempts: Sequence[Attempt],
    releases: Sequence[HostRelease],
    ended: Collection[int],
    now: float,
) -> None:
    def commit(editor: Editor) -> None:
        tx = editor.tx
        ours = leases.hold(tx, {attempt.lease for attempt in attempts})
        checked = [attempt.feed for attempt in attempts if attempt.lease in ours]
        editor.lock([feed.id for feed in checked] + [feed.probe_for for feed in checked if feed.probe_for])
        finished = []
        for attempt in attempts:
            if attempt.lease not in ours or not _is_unrecorded(editor, attempt):
                continue
            feed = editor[attempt.feed.id]
            if _set_aside(editor, feed, attempt):
                continue
            history.count_attempt(tx, attempt, now)
            if is_rate_limit(attempt.answer) and _wait_after_429(editor, feed, attempt):
                continue
            if attempt.second_try:
                check_requests.set_second_try(feed, attempt.second_try)
            elif feed.probe_for is None or _becomes_a_feed(editor, feed, attempt):
                finished.append(attempt)
            else:
                _update_host(editor, feed, attempt.answer)
        _record_checks(editor, finished)
        editor.hosts.released |= {each.host: (each.lease, each.ready_at) for each in releases}
        editor.hosts.deferred |= {each.host: each.deferred_to for each in releases if each.deferred_to}
        leases.end(tx, ended)

    FeedStore(db, policy).change(commit, now)


def retract_failures(db: Database, policy: Policy, feed_ids: Collection[int], now: float) -> None:
    """Take back the last failure of feeds that turn out to have met our own outage."""
    with db.write() as tx, editing(tx, policy, now) as editor:
        for feed in editor.lock(feed_ids):
            if not feed.health.failures or feed.health.gone:
                continue
            check_requests.request_check(feed, CheckReason.RECOVERY, now)
            if event := health.retract_failure(feed.health):
                tx.events.append(Event(event, feed.id, now))


def _is_unrecorded(editor: Editor, attempt: Attempt) -> bool:
    """A commit is tried again if its answer was lost, and the first try may have gone through."""
    if attempt.feed.id not in editor:
        return False  # The feed was merged or erased meanwhile.
    feed = editor[attempt.feed.id]
    if (feed.url, feed.headers) != (attempt.feed.url, attempt.feed.headers):
        return False  # The app has changed what is to be asked, so the answer is of no use.
    return feed.health.checked_at == attempt.feed.health.checked_at


def _set_aside(editor: Editor, feed: Feed, attempt: Attempt) -> bool:
    """Deal with an attempt that says nothing about the feed, and say whether this was one."""
    answer = attempt.answer
    if answer.fault in (Fault.DESCRIPTORS, Fault.PROXY):
        return True  # Any feed would have met it. This one is still due, and the worker slows down.
    if answer.must_queue:
        redirects.join_queue(editor, feed, answer)
        return True
    if answer.outcome is not Outcome.POSTPONED:
        redirects.leave_queue(editor, feed)
    if answer.outcome is Outcome.OPTED_OUT:
        redirects.meet_opt_out(editor, feed, answer)
        if feed.publisher.opted_out:
            return True
    if answer.outcome in (Outcome.POSTPONED, Outcome.OPTED_OUT):
        wait = answer.retry_after or random.uniform(MINUTE, 5 * MINUTE)
        check_requests.postpone(feed, editor.now + wait)
        return True
    return False


def _wait_after_429(editor: Editor, feed: Feed, attempt: Attempt) -> bool:
    """Slow the host down, and put the check off. False if the feed has had 429s for so long that it fails."""
    answer, now = attempt.answer, editor.now
    # A feed that gets one 429 after another has a limit of its own, which must not slow a whole host.
    if feed.health.throttled_since is None:
        editor.hosts.slowed.add(answer.host or feed.host)
    wait = health.count_429(feed.health, answer.retry_after, editor.policy, now)
    if wait is None:
        return False
    check_requests.postpone(feed, now + max(wait, feed.publisher.min_interval or 0))
    _update_host(editor, feed, answer)
    history.add_checks(editor.tx, [attempt], {}, now)
    return True


def _record_checks(editor: Editor, attempts: list[Attempt]) -> None:
    tx, now = editor.tx, editor.now
    merges: dict[int, Feed] = {}
    documents: dict[int, Document] = {}
    for attempt in attempts:
        feed = editor[attempt.feed.id]
        document = _document_of(feed, attempt)
        answer = attempt.answer
        if answer.outcome.succeeded and (target := follow_move(editor, feed, answer, document)):
            merges[feed.id] = target
            if feed.posts.news_since is not None:  # The target's first fetch will stand for this one's.
                ask_for_news_since(target.posts, feed.posts.news_since)
        if document and (feed.posts.stored or feed.id not in merges):
            documents[feed.id] = document
    redirects.remember_hosts(editor, attempts)
    ingest(editor, list(documents.values()))
    checked = [editor[attempt.feed.id] for attempt in attempts if attempt.answer.outcome.succeeded]
    store_feed_fields(editor, checked, list(documents.values()))
    history.add_checks(tx, attempts, {feed_id: each.created for feed_id, each in documents.items()}, now)
    last_answers.keep(tx, attempts, now)

    for attempt in attempts:
        feed = editor[attempt.feed.id]
        _update_hub(feed, attempt, documents.get(feed.id), now)
        _update_host(editor, feed, attempt.answer)
        if event := finish_check(feed, attempt.answer, editor.policy, started_at=attempt.started_at, now=now):
            tx.events.append(Event(event, feed.id, now))
        looking_back.ask_if_due(editor, feed, attempt.answer)

    for attempt in attempts:
        if (target := merges.get(attempt.feed.id)) and target.id in editor:
            merge(editor, editor[attempt.feed.id], target, attempt.reading)


def _document_of(feed: Feed, attempt: Attempt) -> Document | None:
    if attempt.reading is None:
        return None
    same_body = attempt.answer.body_hash == feed.validators.body_hash
    return Document(feed, attempt.reading, attempt.previous, same_body=same_body)


def _becomes_a_feed(editor: Editor, probe: Feed, attempt: Attempt) -> bool:
    """Act on a probe's check. True if the check is now a feed's, and is yet to be recorded."""
    if looking_back.conclude(editor, probe, attempt):
        return False
    return probes.conclude(editor, probe, attempt.answer, attempt.started_at)


def _update_host(editor: Editor, feed: Feed, answer: Answer) -> None:
    """Pause a host that said to slow down, and trust one again that has answered."""
    answering_host = answer.host or feed.host
    if answer.outcome is Outcome.THROTTLED:
        wait = editor.policy.first_backoff if answer.retry_after is None else answer.retry_after
        editor.hosts.throttled.append((answering_host, feed.id, wait))
    elif answer.status is not None:
        editor.hosts.answered |= {feed.host, answering_host}


def _update_hub(feed: Feed, attempt: Attempt, document: Document | None, now: float) -> None:
    """Keep the hubs that the feed names, and notice one that has not done its job."""
    if document and document.reading.info:
        links = hub_discovery.discover(feed.url, attempt.header_links, document.reading.info)
        push.name_hubs(feed.push, links, hub_discovery.header_hash(attempt.header_links), now)
    if document and document.news and feed.request.requested_by is not CheckReason.PUSH:
        push.count_missed_post(feed.push, now)
