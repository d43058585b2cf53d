"""Requests wait in one queue for each hub's host, and hosts take turns at a few task threads."""

import time
from typing import TYPE_CHECKING, Any

from crawler.model import MINUTE
from crawler.policy import urls
from crawler.services import Services
from crawler.websub import state
from crawler.websub.callbacks import Callback
from crawler.websub.subscription import Subscription

if TYPE_CHECKING:
    from redis import Redis

# Hosts with a queue, by when their next turn may start; and hosts whose turn it is, by when it lapses.
WAITING = state.PREFIX + "waiting"
RUNNING = state.PREFIX + "running"

# In the whole cluster, so that most of any worker's threads are free for pushes.
MOST_AT_ONCE = 16
# When the turn of a worker that has died is given up.
LAPSES_AFTER = 2 * MINUTE


def enqueue(redis: "Redis", callback: Callback, subscription: Subscription, now: float) -> None:
    host = urls.budget_host_of(urls.normalise(subscription.hub))
    # A lease that is running out goes before any backlog of new subscriptions.
    place = 0 if subscription.until > now else now
    pipeline = redis.pipeline()
    pipeline.zadd(_queue(host), {f"{callback.feed_id} {callback.name}": place}, nx=True)
    pipeline.zadd(WAITING, {host: now}, nx=True)
    pipeline.execute()


def pop(redis: "Redis", host: str) -> Callback | None:
    popped: Any = redis.zpopmin(_queue(host))
    if not popped:
        return None
    feed_id, name = popped[0][0].decode().split()
    return Callback(int(feed_id), name)


def start(services: Services) -> int:
    """Give the hosts that have waited longest a turn each, as far as there is room."""
    redis, now, started = services.redis, time.time(), 0
    for host in state.due(redis, WAITING, now, MOST_AT_ONCE):
        pipeline = redis.pipeline()
        pipeline.zremrangebyscore(RUNNING, "-inf", now)
        pipeline.zadd(RUNNING, {host: now + LAPSES_AFTER}, nx=True)
        pipeline.zcard(RUNNING)
        _, ours, running = pipeline.execute()
        if not ours:
            continue
        if running > MOST_AT_ONCE:
            redis.zrem(RUNNING, host)
            break
        redis.zadd(WAITING, {host: now + LAPSES_AFTER})
        services.jobs.submit(
            "ask_hub", near=f"http://[{host}]" if ":" in host else f"http://{host}", host=host
        )
        started += 1
    return started


def end(redis: "Redis", host: str, rest: float) -> None:
    """With no `rest`, the host's queue was found empty."""
    pipeline = redis.pipeline()
    pipeline.zrem(RUNNING, host)
    pipeline.zrem(WAITING, host)
    if rest:
        pipeline.zadd(WAITING, {host: time.time() + rest})
    pipeline.exists(_queue(host))
    if pipeline.execute()[-1]:  # A request may have come just now.
        redis.zadd(WAITING, {host: time.time()}, nx=True)


def _queue(host: str) -> str:
    return f"{state.PREFIX}queue:{host}"
