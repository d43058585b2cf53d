"""The one set of due times. A member reads "review 12": what is to be done, and to which feed."""

from collections.abc import Collection
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from crawler.websub import keys

if TYPE_CHECKING:
    from redis import Redis


class Action(StrEnum):
    REVIEW = "review"  # A request to a hub is due, or a lease ends.
    POLL = "poll"  # A push asked for a poll that could not be made at once.
    REPEAT_POLL = "repeat"  # That poll may have met a stale cache.
    END_COOLDOWN = "cooldown"  # Until then, pushes cause no further poll.


class Timer(NamedTuple):
    action: Action
    feed_id: int
    # Tells a feed's timers for one action apart.
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.action} {self.feed_id} {self.detail}".rstrip()

    @classmethod
    def parse(cls, member: str) -> "Timer":
        action, feed_id, *detail = member.split(maxsplit=2)
        return cls(Action(action), int(feed_id), *detail)


def schedule(redis: "Redis", timer: Timer, at: float) -> None:
    redis.zadd(keys.TIMERS, {str(timer): at})


def schedule_if_absent(redis: "Redis", timer: Timer, at: float) -> bool:
    return bool(redis.zadd(keys.TIMERS, {str(timer): at}, nx=True))


def cancel(redis: "Redis", timers: Collection[Timer]) -> None:
    if timers:
        redis.zrem(keys.TIMERS, *map(str, timers))


def due(redis: "Redis", now: float, limit: int) -> list[Timer]:
    """The earliest timers whose time has come. Each stays until cancelled, so a failure loses none."""
    members: Any = redis.zrangebyscore(keys.TIMERS, "-inf", now, start=0, num=limit)
    return [Timer.parse(member.decode()) for member in members]
