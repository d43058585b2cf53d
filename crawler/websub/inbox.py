"""Pushes on their way from the callback to a worker.

A task and a transaction cost several times what an entry does, so one job takes all the pushes that
come within a moment of each other.
"""

import json
import time
from typing import Any, NamedTuple

from crawler.model import MINUTE, Unavailable
from crawler.services import Services
from crawler.settings import MIB
from crawler.websub import fetches, state

QUEUE = state.PREFIX + "inbox"
# Set while a job that has yet to look at the queue is on its way. It expires in case that job is lost.
CALLED = state.PREFIX + "inbox:called"
CALL_AGAIN_AFTER = 2
GATHER = 0.08

MOST_QUEUED = 10_000
# Bodies wait in Redis, so a feed may queue this many of the largest size in a minute and no more.
LARGEST_A_MINUTE = 3
# A push waits only if the queue would be this small with every push of its size. That bounds it at 300 MB.
QUEUE_BYTES = 32 * MIB
BATCH, BATCH_BYTES = 100, MIB


class Push(NamedTuple):
    feed_id: int
    topic: str
    receipt: str
    body: bytes


def has_room(services: Services, feed_id: int, size: int) -> bool:
    key = f"{state.PREFIX}bytes:{feed_id}:{int(time.time() // MINUTE)}"
    used: Any = services.redis.incrby(key, size)
    if used == size:
        services.redis.expire(key, MINUTE)
    queued: Any = services.redis.llen(QUEUE)
    return bool(used <= LARGEST_A_MINUTE * services.settings.max_push_bytes and queued * size <= QUEUE_BYTES)


def put(services: Services, feed_id: int, topic: str, body: bytes) -> None:
    """Whatever is dropped from the queue, here or by a worker that dies, is insured by a poll."""
    pipeline = services.redis.pipeline(transaction=False)
    receipt = fetches.insure(pipeline, feed_id)
    pipeline.rpush(QUEUE, json.dumps([feed_id, topic, receipt]).encode() + b"\n" + body)
    pipeline.ltrim(QUEUE, -MOST_QUEUED, -1)
    pipeline.set(CALLED, 1, nx=True, ex=CALL_AGAIN_AFTER)
    if pipeline.execute()[-1]:
        try:
            services.jobs.submit("take_push")
        except Unavailable:
            services.redis.delete(QUEUE, CALLED)
            raise


def gather(services: Services) -> None:
    """Wait for more pushes to come. Any after that call a job of their own."""
    time.sleep(GATHER)
    services.redis.delete(CALLED)


def is_called(services: Services) -> bool:
    return bool(services.redis.exists(CALLED))


def take(services: Services) -> list[Push]:
    pushes: list[Push] = []
    size = 0
    while len(pushes) < BATCH and size < BATCH_BYTES:
        stored: Any = services.redis.lpop(QUEUE)
        if stored is None:
            break
        head, _, body = stored.partition(b"\n")
        pushes.append(Push._make([*json.loads(head), body]))
        size += len(body)
    return pushes
