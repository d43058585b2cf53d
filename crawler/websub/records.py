"""Each feed's record in Redis. It changes atomically, together with the counts."""

import json
import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from crawler.websub import keys
from crawler.websub.callbacks import Callback
from crawler.websub.choice import Record, in_use
from crawler.websub.subscription import Event, State, Subscription, transition

if TYPE_CHECKING:
    from redis import Redis


class Change(NamedTuple):
    before: Subscription
    after: Subscription


class _Stored(NamedTuple):
    record: Record
    # The field of `keys.COUNTS` that includes it.
    counted_as: str | None


def load(redis: "Redis", feed_id: int) -> Record:
    return _read(redis, [feed_id])[feed_id].record


def apply(
    redis: "Redis", callback: Callback, event: Event, only_if: Callable[[Subscription], bool] = lambda _: True
) -> Change | None:
    """Put one subscription through an event. None if there is no such subscription, or `only_if` says no."""
    feed_id, now = callback.feed_id, time.time()

    def attempt(pipeline: Any) -> Any:
        stored = _read(pipeline, [feed_id])[feed_id]
        before = stored.record.get(callback.name)
        if before is None or not only_if(before):
            return None
        after = transition(before, event, now)
        pipeline.multi()
        _write(pipeline, feed_id, stored.record | {callback.name: after}, stored.counted_as)
        return Change(before, after)

    return cast(Change | None, redis.transaction(attempt, keys.record(feed_id), value_from_callable=True))


def revise(
    redis: "Redis", feed_ids: Collection[int], edit: Callable[[int, Record], Record]
) -> dict[int, Record]:
    """Edit the feeds' records. It starts afresh if another process changes one of them meanwhile."""

    def attempt(pipeline: Any) -> Any:
        stored = _read(pipeline, feed_ids)
        revised = {feed_id: edit(feed_id, stored[feed_id].record) for feed_id in feed_ids}
        pipeline.multi()
        for feed_id, record in revised.items():
            _write(pipeline, feed_id, record, stored[feed_id].counted_as)
        return revised

    watched = map(keys.record, feed_ids)
    return cast(dict[int, Record], redis.transaction(attempt, *watched, value_from_callable=True))


def _read(redis: "Redis", feed_ids: Collection[int]) -> dict[int, _Stored]:
    values: Any = redis.mget(map(keys.record, feed_ids))
    found = {feed_id: _decode(value or b"{}") for feed_id, value in zip(feed_ids, values, strict=True)}
    return {feed_id: _Stored(record, _count_field(record)) for feed_id, record in found.items()}


def _decode(value: bytes) -> Record:
    return {
        name: Subscription(**fields | {"state": State(fields["state"])})
        for name, fields in json.loads(value).items()
    }


def _write(pipeline: "Redis", feed_id: int, record: Record, counted_as: str | None) -> None:
    if kept := {name: asdict(each) for name, each in record.items() if each.state is not State.ENDED}:
        pipeline.set(keys.record(feed_id), json.dumps(kept))
    else:
        pipeline.delete(keys.record(feed_id))
    changes = Counter([_count_field(record)])
    changes[counted_as] -= 1
    for field, change in changes.items():
        if field and change:
            pipeline.hincrby(keys.COUNTS, field, change)


def _count_field(record: Record) -> str | None:
    subscription = in_use(record)
    if subscription is None:
        return None
    return "verified" if subscription.lease_ends_at else "unverified"
