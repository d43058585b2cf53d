"""Keeping each feed's record in Redis and its schedule in the database in step."""

import secrets
import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from redis import RedisError

from crawler.model import MINUTE, Feed, Unavailable
from crawler.model.jobs import FIRST, Job
from crawler.policy import push, urls
from crawler.services import Services, needing_redis
from crawler.store import jobs
from crawler.store.dialects import Transaction
from crawler.store.feeds import Editor
from crawler.websub import callbacks, inbox, keys, migration, polls, queries, records, sweeps
from crawler.websub.callbacks import Callbacks
from crawler.websub.choice import Record, in_use, next_review_at, reconcile, usable_hubs, why_not
from crawler.websub.report import why_off
from crawler.websub.subscription import EntryMissed, Subscription, transition

if TYPE_CHECKING:
    from redis import Redis

BATCH = 200
# A round stops after this long, so that rounds seldom overlap. The next goes on from there.
ROUND_SECONDS = 2
# What was posted between the last poll and the start of a lease is never pushed. A gap this long is polled.
CATCH_UP_AFTER = 15 * MINUTE


@needing_redis()
def review_hubs(services: Services) -> dict[str, int]:
    """A chore: review the feeds that have changed, and make up for what Redis or a worker has lost."""
    if why_off(services.settings):
        return {"reset": sweeps.forget_leases(services.feeds, sweeps.OFF)}
    try:
        migration.migrate(services)
        reset = sweeps.forget_leases(
            services.feeds, f"{_epoch(services.redis)}@{services.settings.public_url}"
        )
        sweeps.ask_for_daily_reviews(services.feeds)
        remembered: Any = services.redis.spop(keys.UNREVIEWED, BATCH)
        review_or_remember(services, [int(feed_id) for feed_id in remembered])
        with inbox.lost_pushes(services.redis) as feed_ids:
            polls.request(services.feeds, feed_ids)
        return {"reset": reset, "polls": len(feed_ids), "reviewed": _review_changed(services)}
    except RedisError:
        # No push can be taken, and `run` goes on polling without Redis.
        sweeps.forget_leases(services.feeds, sweeps.OFF)
        raise


def review_due(services: Services, batch: list[Job]) -> None:
    """The job for a feed that has a request to a hub due, or whose lease ends."""
    if not why_off(services.settings):
        review(services, [int(job.key) for job in batch])


def review(services: Services, feed_ids: Collection[int]) -> None:
    """Queue whatever requests these feeds need, and tell the scheduler of their leases."""
    if not feed_ids:
        return
    ours = callbacks.load(services.db, services.settings)
    # The feeds stay locked while Redis is changed, so two reviews cannot save their leases out of order.
    with services.feeds.edit() as editor:
        feeds = {feed.id: feed for feed in editor.lock(feed_ids)}
        now = time.time()

        def edit(feed_id: int, record: Record) -> Record:
            feed = feeds.get(feed_id)  # A feed that was merged away has only its record left.
            if feed and feed.push.push_missed:
                record = {name: transition(each, EntryMissed(), now) for name, each in record.items()}
            return reconcile(record, _candidates(ours, feed, now) if feed else {}, now)

        revised = records.revise(services.redis, feed_ids, edit)
        _plan_next_steps(editor.tx, revised, now)
        for feed in feeds.values():
            _save_lease(editor, feed, in_use(revised[feed.id]))


def review_or_remember(services: Services, feed_ids: Collection[int]) -> None:
    """For feeds whose records have changed. If the database is down, Redis keeps them for `review_hubs`."""
    try:
        review(services, feed_ids)
    except Unavailable:
        services.redis.sadd(keys.UNREVIEWED, *feed_ids)
        raise


def _plan_next_steps(tx: Transaction, revised: dict[int, Record], now: float) -> None:
    requests, reviews = [], []
    for feed_id, record in revised.items():
        requests += [_request(feed_id, name, each, now) for name, each in record.items() if each.is_due(now)]
        if review_at := next_review_at(record, now):
            reviews.append(Job("review_feed", str(feed_id), review_at))
    jobs.add(tx, requests, now)
    jobs.add(tx, reviews, now, replacing=True)


def _request(feed_id: int, name: str, subscription: Subscription, now: float) -> Job:
    host = urls.budget_host_of(urls.normalise(subscription.hub))
    # A lease that is running out goes before any backlog of new subscriptions.
    due_at = FIRST if subscription.has_lease(now) else now
    return Job("ask_hub", f"{feed_id}-{name}", due_at, host, {"feed_id": feed_id, "name": name})


def _candidates(ours: Callbacks, feed: Feed, now: float) -> Record:
    """A subscription for each hub that the feed could use, as it would start."""
    topic = feed.push.topic_url
    if not topic or why_not(feed):
        return {}
    candidates = {}
    for hub in usable_hubs(feed):
        callback = ours.callback_for(feed.id, hub, topic)
        candidates[callback.name] = Subscription(
            hub, topic, ours.url(callback), secrets.token_hex(), ask_at=now
        )
    return candidates


def _save_lease(editor: Editor, feed: Feed, subscription: Subscription | None) -> None:
    now = editor.now
    lease_ends_at = subscription.lease_ends_at if subscription else None
    is_new_lease = lease_ends_at is not None and feed.push.push_until is None
    push.finish_review(feed.push, subscription.hub if subscription else None, lease_ends_at)
    has_gap = now - (feed.health.checked_at or now) > CATCH_UP_AFTER
    if is_new_lease and has_gap and feed.request.requested_at is None:
        polls.poll_soon(feed, editor.policy, now)


def _review_changed(services: Services) -> int:
    """Review the feeds that were marked for it, as a check does when a feed names another hub."""
    reviewed = 0
    stop_at = time.monotonic() + ROUND_SECONDS
    while time.monotonic() < stop_at:
        with services.db.read() as tx:
            feed_ids = queries.awaiting_review(tx, BATCH)
        if not feed_ids:
            break
        review(services, feed_ids)
        reviewed += len(feed_ids)
    return reviewed


def _epoch(redis: "Redis") -> str:
    pipeline = redis.pipeline()
    pipeline.set(keys.EPOCH, secrets.token_hex(8), nx=True)
    pipeline.get(keys.EPOCH)
    return str(pipeline.execute()[1].decode())
