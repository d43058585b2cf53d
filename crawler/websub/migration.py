"""Converting what 1.0 and 2.0 left in Redis, once. Callbacks, secrets and leases are kept.

Their due times and queues of requests become jobs. Each step may be repeated, so two processes can do it at
once, and one that dies halfway loses nothing.
"""

import json
import time
from typing import Any

from crawler.model.jobs import Job
from crawler.services import Services
from crawler.store import jobs
from crawler.websub import keys, polls, records
from crawler.websub.choice import Record
from crawler.websub.subscription import State, Subscription

_BATCH = 1000
_RECORDS_OF_1_0 = keys.PREFIX + "feed:"
_PUSH_COUNTS_OF_1_0 = keys.PREFIX + "pushes"
# Sorted sets of due times. A member of 2.0's one set reads "review 12" or "poll 12 …". 1.0 had a set for each
# action, whose members lack the first word.
_TIMERS = {"due": "", "asks": "review ", "fetches": "poll ", "repeats": "repeat "}
# Each request that was queued has a review among the timers, and each push in the inbox has a poll.
_COVERED_BY_TIMERS = ("queue:*", "waiting", "running", "inbox", "leases")


def migrate(services: Services) -> None:
    redis = services.redis
    if redis.exists(keys.MIGRATED):
        return
    old_keys = list(redis.scan_iter(_RECORDS_OF_1_0 + "*", _BATCH))
    for start in range(0, len(old_keys), _BATCH):
        _convert_records(services, old_keys[start : start + _BATCH])
    redis.transaction(_move_counts, _PUSH_COUNTS_OF_1_0)
    for name, action in _TIMERS.items():
        while _convert_timers(services, keys.PREFIX + name, action):
            pass
    for pattern in _COVERED_BY_TIMERS:
        for key in redis.scan_iter(keys.PREFIX + pattern, _BATCH):
            redis.delete(key)
    redis.set(keys.MIGRATED, 1)


def _convert_records(services: Services, old_keys: list[bytes]) -> None:
    values: Any = services.redis.mget(old_keys)
    old: dict[int, Record] = {}
    for key, value in zip(old_keys, values, strict=True):
        feed_id = int(key.decode().removeprefix(_RECORDS_OF_1_0))
        old[feed_id] = {name: _subscription(fields) for name, fields in json.loads(value or "{}").items()}
    records.revise(services.redis, old, lambda feed_id, current: current or old[feed_id])
    services.redis.delete(*old_keys)


def _convert_timers(services: Services, key: str, action: str) -> int:
    """All are acted on at once. A review that comes early only plans the next one."""
    members: Any = services.redis.zrange(key, 0, _BATCH - 1)
    if not members:
        return 0
    timers = [(action + member.decode()).split() for member in members]
    polls.request(services.feeds, {int(timer[1]) for timer in timers if timer[0] in ("poll", "repeat")})
    now = time.time()
    with services.db.write() as tx:
        jobs.add(tx, [Job("review_feed", timer[1], now) for timer in timers if timer[0] == "review"], now)
    services.redis.zrem(key, *members)
    return len(members)


def _move_counts(pipeline: Any) -> None:
    counts = pipeline.hgetall(_PUSH_COUNTS_OF_1_0)
    pipeline.multi()
    for outcome, number in counts.items():
        pipeline.hincrby(keys.COUNTS, outcome, int(number))
    pipeline.delete(_PUSH_COUNTS_OF_1_0)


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
