"""Keeping each feed's record in Redis and its schedule in the database in step."""

import secrets
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

from redis import RedisError

from crawler.model import MINUTE, Feed
from crawler.policy import push
from crawler.services import Services, needing_redis
from crawler.store.feeds import Editor
from crawler.websub import callbacks, keys, polls, queries, records, sweeps, timers, turns, upgrade
from crawler.websub.callbacks import Callbacks
from crawler.websub.choice import Record, in_use, reconcile, usable_hubs, why_not
from crawler.websub.report import why_off
from crawler.websub.subscription import EntryMissed, Subscription, transition
from crawler.websub.timers import Action

if TYPE_CHECKING:
    from redis import Redis

BATCH = 200
# A round stops after this long, so that rounds seldom overlap. The next goes on from there.
ROUND_SECONDS = 2
# What was posted between the last poll and the start of a lease is never pushed. A gap this long is polled.
CATCH_UP_AFTER = 15 * MINUTE


@needing_redis()
def review_hubs(services: Services) -> dict[str, int]:
    """One round: do whatever has come due, and give waiting hubs their turns."""
    if why_off(services.settings):
        return {"reset": sweeps.forget_leases(services.feeds, sweeps.OFF)}
    try:
        reset = sweeps.forget_leases(
            services.feeds, f"{_epoch(services.redis)}@{services.settings.public_url}"
        )
        sweeps.ask_for_daily_reviews(services.feeds)
        upgrade.move_keys(services.redis)
        done = _run_due(services)
        return {"reset": reset, **done, "hubs_asked": turns.start(services.redis, services.jobs)}
    except RedisError:
        # No push can be taken, and `run` goes on polling without Redis.
        sweeps.forget_leases(services.feeds, sweeps.OFF)
        raise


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

        revised = records.revise(services.redis, feed_ids, edit, now)
        for feed in feeds.values():
            _save_lease(editor, feed, in_use(revised[feed.id]))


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


def _run_due(services: Services) -> dict[str, int]:
    """Act on the timers that are due, and review the feeds that have changed."""
    done = {"polls": 0, "reviewed": 0}
    now = time.time()
    while time.time() < now + ROUND_SECONDS:
        due = timers.due(services.redis, now, BATCH)
        with services.db.read() as tx:
            to_review = set(queries.awaiting_review(tx, BATCH))
        if not due and not to_review:
            break
        done["polls"] += polls.run_timers(services.redis, services.feeds, due)
        to_review |= {timer.feed_id for timer in due if timer.action is Action.REVIEW}
        review(services, to_review)
        done["reviewed"] += len(to_review)
    return done


def _epoch(redis: "Redis") -> str:
    pipeline = redis.pipeline()
    pipeline.set(keys.EPOCH, secrets.token_hex(8), nx=True)
    pipeline.get(keys.EPOCH)
    return str(pipeline.execute()[1].decode())
