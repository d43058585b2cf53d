"""Taking over what version 1.0 left in Redis. Its callbacks, secrets, queues and inbox are kept."""

import json
from typing import TYPE_CHECKING, Any

from crawler.websub import keys, timers
from crawler.websub.choice import Record
from crawler.websub.subscription import State, Subscription
from crawler.websub.timers import Action, Timer

if TYPE_CHECKING:
    from redis import Redis

_TIMER_SETS = {
    keys.PREFIX + "asks": Action.REVIEW,
    keys.PREFIX + "fetches": Action.POLL,
    keys.PREFIX + "repeats": Action.REPEAT_POLL,
}
_LEASES = keys.PREFIX + "leases"
_PUSH_COUNTS = keys.PREFIX + "pushes"
_BATCH = 5000


def record_key(feed_id: int) -> str:
    """A record is read from here until it is next saved."""
    return f"{keys.PREFIX}feed:{feed_id}"


def decode_record(value: bytes) -> Record:
    return {name: _subscription(fields) for name, fields in json.loads(value).items()}


def move_keys(redis: "Redis") -> None:
    """Move the old due times into the one set, and the old counts into the new."""
    if not redis.exists(*_TIMER_SETS, _LEASES, _PUSH_COUNTS):
        return
    for key, action in _TIMER_SETS.items():
        while _move_timers(redis, key, action):
            pass
    redis.transaction(_move_counts, _PUSH_COUNTS)


def _move_timers(redis: "Redis", key: str, action: Action) -> int:
    members: Any = redis.zrange(key, 0, _BATCH - 1, withscores=True)
    pipeline = redis.pipeline()
    for member, at in members:
        timers.schedule_if_absent(pipeline, Timer.parse(f"{action} {member.decode()}"), at)
        pipeline.zrem(key, member)
    pipeline.execute()
    return len(members)


def _move_counts(pipeline: Any) -> None:
    counts = pipeline.hgetall(_PUSH_COUNTS)
    pipeline.multi()
    for outcome, number in counts.items():
        pipeline.hincrby(keys.COUNTS, outcome, int(number))
    pipeline.delete(_PUSH_COUNTS, _LEASES)


def _subscription(old: dict[str, Any]) -> Subscription:
    return Subscription(
        old["hub"],
        old["topic"],
        old["callback"],
        old["secret"],
        state=_state(old),
        ask_at=old["ask_at"],
        tries=old["tries"],
        lease_ends_at=old["until"] or None,
        verified_at=old["verified_at"] or None,
        secret_exposed=not old["trusted"],
        error=old["error"],
    )


def _state(old: dict[str, Any]) -> State:
    if old["leaving"]:
        return State.LEAVING
    if old["pending"]:
        return State.ASKED
    if old["error"]:
        return State.REFUSED
    return State.ACTIVE if old["until"] else State.NEW
