"""Who is alive in a cluster: heartbeats in Redis, which rebuild themselves if it is wiped."""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redis import Redis

# Redis keys: a hash of each worker's last heartbeat, and the time of beat's last dispatch.
HEARTBEATS = "feedwright:heartbeats"
LAST_TICK = "feedwright:last_tick"
# A key in the database: when `run` last started with Redis. Beat empties it as it starts.
ALONE_SINCE = "alone_since"
# Jobs that any worker can do.
JOBS_QUEUE = "jobs"

HEARTBEAT_EVERY = 2.0
# A worker, or beat, that has been silent for this many seconds counts as dead.
DEAD_AFTER = 10.0


@dataclass(frozen=True, slots=True)
class Heartbeat:
    worker: str
    egress: str
    browser: bool
    # Its egress reaches no host just now.
    resting: bool
    # How many more feeds it could start soon, and how many it has accepted and not yet checked.
    capacity: int
    held: int
    at: float

    @property
    def queue(self) -> str:
        return queue_for(self.egress, browser=self.browser)


def queue_for(egress: str, *, browser: bool = False) -> str:
    return f"{'browser' if browser else 'egress'}.{egress}"


def announce(redis: "Redis", heartbeat: Heartbeat) -> None:
    redis.hset(HEARTBEATS, heartbeat.worker, json.dumps(asdict(heartbeat)))


def live_workers(redis: "Redis", now: float) -> list[Heartbeat]:
    """Also deletes the heartbeats of the dead."""
    records: Any = redis.hvals(HEARTBEATS)
    heartbeats = [Heartbeat(**json.loads(record)) for record in records]
    if dead := [heartbeat.worker for heartbeat in heartbeats if now - heartbeat.at > DEAD_AFTER]:
        redis.hdel(HEARTBEATS, *dead)
    return [heartbeat for heartbeat in heartbeats if heartbeat.worker not in dead]


def queue_depths(redis: "Redis", queues: list[str]) -> dict[str, int]:
    pipeline = redis.pipeline(transaction=False)
    for queue in queues:
        pipeline.llen(queue)
    return dict(zip(queues, pipeline.execute(), strict=True))


def last_tick(redis: "Redis") -> float | None:
    at: Any = redis.get(LAST_TICK)
    return float(at) if at else None
