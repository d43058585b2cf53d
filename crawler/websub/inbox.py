"""Pushes on their way from the callback to a worker.

A task and a transaction cost several times what an entry does, so one job takes all the pushes that
come within a moment of each other.
"""

import json
import time
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from crawler.model import MINUTE, Unavailable
from crawler.services import Jobs
from crawler.settings import MIB
from crawler.websub import keys, polls

if TYPE_CHECKING:
    from redis import Redis

# A job that has not started after this many seconds may be lost, so the next push submits another.
SUBMIT_AGAIN_AFTER = 2
GATHER_SECONDS = 0.08

MOST_QUEUED = 10_000
# Bodies wait in Redis, so a feed may queue this many of the largest size in a minute and no more.
LARGEST_A_MINUTE = 3
# A push waits only if the queue would be this small with every push of its size. That bounds it at 300 MB.
QUEUE_BYTES = 32 * MIB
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
    # Cancels the poll that stands in for the push if it is lost.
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
    pipeline = redis.pipeline(transaction=False)
    receipt = polls.plan_fallback(pipeline, feed_id)
    pipeline.rpush(keys.INBOX, json.dumps([feed_id, topic, receipt, content_type]).encode() + b"\n" + body)
    pipeline.ltrim(keys.INBOX, -MOST_QUEUED, -1)
    pipeline.set(keys.JOB_SUBMITTED, 1, nx=True, ex=SUBMIT_AGAIN_AFTER)
    needs_job = pipeline.execute()[-1]
    if needs_job:
        try:
            jobs.submit("take_push")
        except Unavailable:
            redis.delete(keys.INBOX, keys.JOB_SUBMITTED)
            raise


def gather(redis: "Redis") -> None:
    """Wait for more pushes to come. Any after that submit a job of their own."""
    time.sleep(GATHER_SECONDS)
    redis.delete(keys.JOB_SUBMITTED)


def is_job_coming(redis: "Redis") -> bool:
    return bool(redis.exists(keys.JOB_SUBMITTED))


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
