"""The heartbeat of `run` and `poll`. They need no Redis, so it is kept in the database."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from crawler.scheduling import fleet
from crawler.scheduling.fleet import Heartbeat
from crawler.store import installation
from crawler.store.dialects import Transaction

KEY = "standalone_heartbeats"
# Seconds. It is slower than a worker's, because each is a write to disk.
HEARTBEAT_EVERY = 10.0
DEAD_AFTER = 40.0


def announce(tx: Transaction, heartbeats: Sequence[Heartbeat]) -> None:
    """The process gives one for each egress, and none as it ends."""
    installation.put(tx, KEY, "\n".join(json.dumps(asdict(heartbeat)) for heartbeat in heartbeats))


def live(tx: Transaction, now: float) -> list[Heartbeat]:
    records = (installation.get(tx, KEY) or "").splitlines()
    heartbeats = [fleet.parse(Heartbeat, record) for record in records]
    return [heartbeat for heartbeat in heartbeats if heartbeat and abs(now - heartbeat.at) <= DEAD_AFTER]
