"""Who is alive in a cluster, and how they are doing: heartbeats in Redis, which heal if it is wiped.

Times in Redis are by Redis's own clock, so a machine whose clock is wrong can neither outlive its death nor
take the others for dead. They are converted to the reader's clock as they are read.
"""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from crawler.policy.hosts import HOSTS_A_BATCH

if TYPE_CHECKING:
    from redis import Redis

# Redis keys: hashes of the last heartbeat of each worker and each beat, and the time of the last dispatch.
WORKERS = "feedwright:heartbeats"
BEATS = "feedwright:beats"
LAST_TICK = "feedwright:last_tick"
# A key in the database: when `run` last started with Redis. Beat empties it as it starts.
ALONE_SINCE = "alone_since"
# Jobs that any worker can do.
JOBS_QUEUE = "jobs"

HEARTBEAT_EVERY = 2.0
# A worker, or beat, that has been silent for this many seconds counts as dead.
DEAD_AFTER = 10.0


class Trouble(NamedTuple):
    """Why a process's work does not complete, as the process itself has found."""

    # One word, such as `database`. `troubles.py` lists them, with advice for each.
    cause: str
    # What follows the process's name in a sentence, such as "cannot use the database".
    detail: str


@dataclass(frozen=True, slots=True)
class Heartbeat:
    """A worker's. A new field needs a default, because older versions run alongside during an upgrade."""

    worker: str
    egress: str
    browser: bool = False
    # It takes no new feeds just now, and `trouble` says why.
    resting: bool = False
    # How many more feeds it could start soon, and how many it has accepted and not yet checked.
    capacity: int = 0
    held: int = 0
    # The largest batch that it would like.
    hosts_a_batch: int = HOSTS_A_BATCH
    at: float = 0.0
    trouble: Trouble | None = None
    leases: list[int] = field(default_factory=list)
    # Tells a restarted worker from the process that had its name before.
    started_at: float = 0.0
    # How many seconds its clock is ahead of the database's.
    clock_offset: float = 0.0

    @property
    def queue(self) -> str:
        return queue_for(self.egress, browser=self.browser)


@dataclass(frozen=True, slots=True)
class BeatHeartbeat:
    beat: str
    at: float = 0.0
    trouble: Trouble | None = None
    clock_offset: float = 0.0


H = TypeVar("H", Heartbeat, BeatHeartbeat)


def queue_for(egress: str, *, browser: bool = False) -> str:
    return f"{'browser' if browser else 'egress'}.{egress}"


def announce(redis: "Redis", heartbeat: Heartbeat | BeatHeartbeat) -> None:
    record = json.dumps(asdict(heartbeat) | {"at": _redis_time(redis)})
    if isinstance(heartbeat, Heartbeat):
        redis.hset(WORKERS, heartbeat.worker, record)
    else:
        redis.hset(BEATS, heartbeat.beat, record)


def live_workers(redis: "Redis", now: float) -> list[Heartbeat]:
    return _live(redis, WORKERS, Heartbeat, now)


def live_beats(redis: "Redis", now: float) -> list[BeatHeartbeat]:
    return _live(redis, BEATS, BeatHeartbeat, now)


def clock_offsets(redis: "Redis", *, except_of: str) -> list[float]:
    """The clock offsets of all live beats and workers, leaving out the worker named `except_of`."""
    others = [worker for worker in live_workers(redis, 0) if worker.worker != except_of]
    return [each.clock_offset for each in live_beats(redis, 0)] + [each.clock_offset for each in others]


def _live(redis: "Redis", key: str, kind: type[H], now: float) -> list[H]:
    """Also deletes the heartbeats of the dead."""
    records: Any = redis.hgetall(key)
    redis_now = _redis_time(redis)
    live, dead = [], []
    for name, record in sorted(records.items()):
        heartbeat = parse(kind, record)
        if heartbeat and abs(redis_now - heartbeat.at) <= DEAD_AFTER:
            live.append(replace(heartbeat, at=now - (redis_now - heartbeat.at)))
        else:
            dead.append(name)
    if dead:
        redis.hdel(key, *dead)
    return live


def parse(kind: type[H], record: bytes | str) -> H | None:
    """Fields that a newer version has added are passed over. None if the record makes no sense at all."""
    try:
        stated = json.loads(record)
        known = {each.name: stated[each.name] for each in fields(kind) if each.name in stated}
        known["at"] = float(stated["at"])
        if trouble := known.get("trouble"):
            known["trouble"] = Trouble(*trouble[:2])
        return kind(**known)
    except (ValueError, TypeError, KeyError):
        return None


def queue_depths(redis: "Redis", queues: list[str]) -> dict[str, int]:
    pipeline = redis.pipeline(transaction=False)
    for queue in queues:
        pipeline.llen(queue)
    return dict(zip(queues, pipeline.execute(), strict=True))


def require_writable(redis: "Redis") -> None:
    """A replica, or a Redis that is full, answers every read. This write changes nothing, but is refused."""
    redis.set("feedwright:never_set", "", xx=True)


def note_tick(redis: "Redis") -> None:
    redis.set(LAST_TICK, _redis_time(redis))


def tick_age(redis: "Redis") -> float | None:
    """Seconds since any beat last finished a dispatch."""
    at: Any = redis.get(LAST_TICK)
    return max(_redis_time(redis) - float(at), 0) if at else None


def _redis_time(redis: "Redis") -> float:
    seconds, microseconds = redis.time()
    return seconds + microseconds / 1e6
