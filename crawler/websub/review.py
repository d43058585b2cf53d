"""Keeping each feed's subscriptions in Redis and its schedule in the database in step."""

import time
from collections.abc import Collection
from functools import partial

from redis import RedisError

from crawler.model import HOUR, MINUTE, Feed
from crawler.services import Services, needing_redis
from crawler.store import feeds, installation
from crawler.store.feeds import editing
from crawler.websub import callbacks, fetches, queries, state, turns
from crawler.websub.callbacks import Callback
from crawler.websub.report import why_off
from crawler.websub.subscription import Subscription, current, reconcile, why_not

BATCH = 200
# Each step stops after this long, so that rounds seldom overlap. The next goes on from there.
SECONDS_A_STEP = 2
# In case a queued request is lost with its worker.
QUEUE_AGAIN_AFTER = HOUR
# What was posted between the last poll and the start of a lease is never pushed. A gap this long is polled.
CATCH_UP_AFTER = 15 * MINUTE


@needing_redis()
def review_hubs(services: Services) -> dict[str, int]:
    if why_off(services.settings):
        return {"reset": _reset(services, "off")}
    try:
        return {
            "reset": _reset(services, f"{state.epoch(services.redis)}@{services.settings.public_url}"),
            "fetches": fetches.request_due(services) + fetches.repeat_due(services),
            "reviewed": _review_due(services),
            "hubs_asked": turns.start(services),
        }
    except RedisError:
        _reset(services, "off")  # No push can be taken, and `run` goes on polling without Redis.
        raise


def review(services: Services, feed_ids: Collection[int]) -> None:
    """Queue whatever requests these feeds need, and tell the scheduler of their leases."""
    while feed_ids:
        now = time.time()
        with services.db.read() as tx:
            before = {feed.id: feed for feed in feeds.load(tx, feed_ids)}
        plans = {feed_id: _plan(services, feed_id, before.get(feed_id), now) for feed_id in feed_ids}
        with services.db.write() as tx, editing(tx, services.policy, now) as editor:
            feed_ids = []
            for feed in editor.lock(before):
                if feed.push.hub_due_at != before[feed.id].push.hub_due_at:  # The plan may be stale.
                    feed_ids.append(feed.id)
                    continue
                was_unheard = (
                    feed.push.push_until is None and now - (feed.health.checked_at or now) > CATCH_UP_AFTER
                )
                feed.push.push_until, feed.push.hub_due_at = plans[feed.id]
                if was_unheard and feed.push.push_until and feed.request.requested_at is None:
                    fetches.poll_soon(feed, services.policy, now)


def wanted(services: Services, feed: Feed | None) -> state.Held:
    """The subscription that a feed should have, if any, as it would start."""
    if feed is None or not feed.push.hub_url or not feed.push.topic_url or why_not(feed):
        return {}
    callback = callbacks.callback_for(services, feed.id, feed.push.hub_url, feed.push.topic_url)
    address = callbacks.address(services, callback)
    return {callback.name: Subscription(feed.push.hub_url, feed.push.topic_url, address)}


def _plan(services: Services, feed_id: int, feed: Feed | None, now: float) -> tuple[float | None, ...]:
    """The end of the feed's lease, and when to look at it again."""

    def edit(should_have: state.Held, held: state.Held) -> state.Held:
        reconcile(held, should_have, now)
        if feed and feed.push.push_missed and (subscription := current(held)):
            subscription.renew_after_miss()
        return held

    held = state.change(services.redis, feed_id, partial(edit, wanted(services, feed)))
    times = []
    for name, subscription in held.items():
        if subscription.ask_at <= now:
            turns.enqueue(services.redis, Callback(feed_id, name), subscription, now)
        times.append(subscription.ask_at if subscription.ask_at > now else now + QUEUE_AGAIN_AFTER)
    if not times:
        services.redis.zrem(state.ASKS, feed_id)
        return None, None
    services.redis.zadd(state.ASKS, {str(feed_id): min(times)})
    if (running := current(held)) and running.until > now:
        return running.until, min(*times, running.until)
    return None, min(times)


def _review_due(services: Services) -> int:
    reviewed, now = 0, time.time()
    while time.time() < now + SECONDS_A_STEP:
        with services.db.read() as tx:
            ids = set(queries.due(tx, now, BATCH))
        ids.update(map(int, state.due(services.redis, state.ASKS, now, BATCH)))
        if not ids:
            break
        review(services, ids)
        reviewed += len(ids)
    return reviewed


def _reset(services: Services, epoch: str) -> int:
    """When the epoch changes, believe no lease until its feed has been reviewed again.

    A note holds the epoch and the last feed done, which is empty once all are.
    """
    reset, now = 0, time.time()
    while time.time() < now + SECONDS_A_STEP:
        with services.db.read() as tx:
            noted, _, after = (installation.get(tx, "websub_epoch") or "off ").rpartition(" ")
            if noted == epoch and not after:
                break
            ids = queries.with_hubs(tx, int(after) if noted == epoch else 0, 5 * BATCH)
        with services.db.write() as tx, editing(tx, services.policy, now) as editor:
            for feed in editor.lock(ids):
                feed.push.push_until, feed.push.hub_due_at = None, now
            installation.put(tx, "websub_epoch", f"{epoch} {ids[-1] if ids else ''}")
        reset += len(ids)
    return reset
