"""Subscriptions in Redis: one record for each feed, changed atomically."""

import json
import secrets
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar, cast

from crawler.websub.callbacks import Callback
from crawler.websub.subscription import Subscription, current

if TYPE_CHECKING:
    from redis import Redis

PREFIX = "feedwright:websub:"
# Feeds by the end of their lease, which is 0 without one.
LEASES = PREFIX + "leases"
# Feeds by when a hub is next to be asked. It finds those that a merge took out of the schedule.
ASKS = PREFIX + "asks"
# How many pushes came to each end.
PUSHES = PREFIX + "pushes"
PUSH_OUTCOMES = ("queued", "unsigned", "unverifiable", "oversized", "forged", "unwanted")

Held = dict[str, Subscription]
T = TypeVar("T")


def load(redis: "Redis", feed_id: int) -> Held:
    stored: Any = redis.get(_key(feed_id))
    return {name: Subscription(**fields) for name, fields in json.loads(stored or "{}").items()}


def change(redis: "Redis", feed_id: int, edit: Callable[[Held], T]) -> T:
    """Apply `edit` and save the result. It is applied afresh if another process got there first."""

    def attempt(pipeline: Any) -> Any:
        held = load(pipeline, feed_id)
        result = edit(held)
        pipeline.multi()
        if held:
            pipeline.set(_key(feed_id), json.dumps({name: asdict(each) for name, each in held.items()}))
        else:
            pipeline.delete(_key(feed_id))
        if subscription := current(held):
            pipeline.zadd(LEASES, {str(feed_id): subscription.until})
        else:
            pipeline.zrem(LEASES, feed_id)
        return result

    return cast(T, redis.transaction(attempt, _key(feed_id), value_from_callable=True))


def amend(redis: "Redis", callback: Callback, edit: Callable[[Subscription], T]) -> T | None:
    """`change` for one subscription, if it still exists."""
    return change(
        redis, callback.feed_id, lambda held: edit(held[callback.name]) if callback.name in held else None
    )


def due(redis: "Redis", key: str, now: float, limit: int) -> list[str]:
    """The earliest members of a sorted set whose time has come."""
    members: Any = redis.zrangebyscore(key, "-inf", now, start=0, num=limit)
    return [member.decode() for member in members]


def epoch(redis: "Redis") -> str:
    """A value that lasts as long as Redis keeps its data."""
    pipeline = redis.pipeline()
    pipeline.set(PREFIX + "epoch", secrets.token_hex(8), nx=True)
    pipeline.get(PREFIX + "epoch")
    return str(pipeline.execute()[1].decode())


def _key(feed_id: int) -> str:
    return f"{PREFIX}feed:{feed_id}"
