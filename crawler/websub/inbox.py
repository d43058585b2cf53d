"""Pushes on their way from the callback to a worker.

They wait in Redis and not among the jobs, because a hub must be answered at once, even while the database is
down: some drop a subscriber after one error. A task and a transaction cost several times what an entry does,
so one task takes all the pushes that come within a moment of each other.
"""

import json
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from crawler.model import MINUTE, Unavailable
from crawler.services import Jobs
from crawler.settings import MIB
from crawler.websub import keys

if TYPE_CHECKING:
    from redis import Redis

# A task that has not started after this many seconds may be lost, so the next push sends another.
SEND_AGAIN_AFTER = 2
# A push that no worker has stored by then is taken for lost, and its feed is polled.
STORED_WITHIN = MINUTE
GATHER_SECONDS = 0.08

MOST_QUEUED = 10_000
# Bodies wait in Redis, so a feed may queue this many of the largest size in a minute and no more.
LARGEST_A_MINUTE = 3
# A push waits only if the queue would be this small with every push of its size. That bounds it at 300 MB.
QUEUE_BYTES = 32 * MIB
MOST_LOST_A_ROUND = 1000
BATCH = 100
BATCH_BYTES = MIB


class PushOutcome(StrEnum):
    """What the callback made of a push."""

    QUEUED = "queued"
    UNSIGNED = "unsigned"
    UNVERIFIABLE = "unverifiable"
    OVERSIZED = "oversized"
    FORGED = "forged"
    UNWANTED = "unwanted"


class Push(NamedTuple):
    feed_id: int
    topic: str
    # Its member of `keys.UNSTORED`.
    receipt: str
    content_type: str | None
    body: bytes


def admits(redis: "Redis", feed_id: int, size: int, max_push_bytes: int) -> bool:
    """Count a push against its feed's allowance. Is there space for it?"""
    key = keys.pushed_bytes(feed_id, int(time.time() // MINUTE))
    pipeline = redis.pipeline(transaction=False)
    pipeline.incrby(key, size)
    pipeline.expire(key, MINUTE)
    pipeline.llen(keys.INBOX)
    used, _, queued = pipeline.execute()
    return bool(used <= LARGEST_A_MINUTE * max_push_bytes and queued * size <= QUEUE_BYTES)


def put(redis: "Redis", jobs: Jobs, feed_id: int, topic: str, content_type: str | None, body: bytes) -> None:
    """A poll makes up for whatever is dropped from the queue, here or by a worker that dies."""
    receipt = json.dumps({"feed_id": feed_id, "nonce": secrets.token_hex(8)})
    pipeline = redis.pipeline(transaction=False)
    pipeline.zadd(keys.UNSTORED, {receipt: time.time() + STORED_WITHIN})
    pipeline.rpush(keys.INBOX, json.dumps([feed_id, topic, receipt, content_type]).encode() + b"\n" + body)
    pipeline.ltrim(keys.INBOX, -MOST_QUEUED, -1)
    pipeline.set(keys.TASK_SENT, 1, nx=True, ex=SEND_AGAIN_AFTER)
    needs_task = pipeline.execute()[-1]
    if needs_task:
        try:
            jobs.start_chore("take_push")
        except Unavailable:
            redis.delete(keys.INBOX, keys.TASK_SENT)
            raise


def gather(redis: "Redis") -> None:
    """Wait for more pushes to come. Any after that send a task of their own."""
    time.sleep(GATHER_SECONDS)
    redis.delete(keys.TASK_SENT)


def is_task_coming(redis: "Redis") -> bool:
    return bool(redis.exists(keys.TASK_SENT))


def take(redis: "Redis") -> list[Push]:
    pushes: list[Push] = []
    size = 0
    while len(pushes) < BATCH and size < BATCH_BYTES:
        stored: Any = redis.lpop(keys.INBOX)
        if stored is None:
            break
        head, _, body = stored.partition(b"\n")
        pushes.append(Push._make([*json.loads(head), body]))
        size += len(body)
    return pushes


def acknowledge(redis: "Redis", stored: Collection[Push]) -> None:
    redis.zrem(keys.UNSTORED, *(push.receipt for push in stored))


@contextmanager
def lost_pushes(redis: "Redis") -> Iterator[set[int]]:
    """The feeds of some pushes that were never stored. They are forgotten unless the block raises."""
    receipts: Any = redis.zrangebyscore(keys.UNSTORED, "-inf", time.time(), start=0, num=MOST_LOST_A_ROUND)
    yield {json.loads(receipt)["feed_id"] for receipt in receipts}
    if receipts:
        redis.zrem(keys.UNSTORED, *receipts)
