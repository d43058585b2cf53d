"""Fairness between hubs: requests wait in one queue for each host, and hosts take turns at a few threads."""

import time
from typing import TYPE_CHECKING, Any

from crawler.model import MINUTE
from crawler.policy import urls
from crawler.services import Jobs
from crawler.websub import keys
from crawler.websub.callbacks import Callback
from crawler.websub.subscription import Subscription

if TYPE_CHECKING:
    from redis import Redis

# In the whole cluster, so that most of any worker's threads are free for pushes.
MOST_AT_ONCE = 16
# When the turn of a worker that has died is given up.
LAPSES_AFTER = 2 * MINUTE


def enqueue(pipeline: "Redis", callback: Callback, subscription: Subscription, now: float) -> None:
    host = urls.budget_host_of(urls.normalise(subscription.hub))
    # A lease that is running out goes before any backlog of new subscriptions.
    place = 0 if subscription.has_lease(now) else now
    pipeline.zadd(keys.hub_queue(host), {f"{callback.feed_id} {callback.name}": place}, nx=True)
    pipeline.zadd(keys.WAITING, {host: now}, nx=True)


def pop(redis: "Redis", host: str) -> Callback | None:
    popped: Any = redis.zpopmin(keys.hub_queue(host))
    if not popped:
        return None
    feed_id, name = popped[0][0].decode().split()
    return Callback(int(feed_id), name)


def start(redis: "Redis", jobs: Jobs) -> int:
    """Give the hosts that have waited longest a turn each, up to the cluster's limit."""
    now = time.time()
    started = 0
    waiting: Any = redis.zrangebyscore(keys.WAITING, "-inf", now, start=0, num=MOST_AT_ONCE)
    for host in map(bytes.decode, waiting):
        pipeline = redis.pipeline()
        pipeline.zremrangebyscore(keys.RUNNING, "-inf", now)
        pipeline.zadd(keys.RUNNING, {host: now + LAPSES_AFTER}, nx=True)
        pipeline.zcard(keys.RUNNING)
        _, is_ours, running = pipeline.execute()
        if not is_ours:
            continue
        if running > MOST_AT_ONCE:
            redis.zrem(keys.RUNNING, host)
            break
        redis.zadd(keys.WAITING, {host: now + LAPSES_AFTER})
        jobs.submit("ask_hub", near=f"http://[{host}]" if ":" in host else f"http://{host}", host=host)
        started += 1
    return started


def end(redis: "Redis", host: str, pause: float) -> None:
    """With no `pause`, the host's queue was found empty."""
    pipeline = redis.pipeline()
    pipeline.zrem(keys.RUNNING, host)
    pipeline.zrem(keys.WAITING, host)
    if pause:
        pipeline.zadd(keys.WAITING, {host: time.time() + pause})
    pipeline.exists(keys.hub_queue(host))
    if pipeline.execute()[-1]:  # A request may have come just now.
        redis.zadd(keys.WAITING, {host: time.time()}, nx=True)
