"""What beat remembers of the workers between ticks. Times are by its monotonic clock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from crawler.scheduling import fleet
from crawler.scheduling.dispatch import HOSTS_A_BATCH, Pool
from crawler.scheduling.fleet import Heartbeat

# A worker that has been silent for this long loses its leases, however long they had left to run.
GONE_AFTER = 45.0


class Roster:
    def __init__(self) -> None:
        # Remembered here as well as in Redis, so that a wipe of Redis moves no host to another egress.
        self._heartbeats: dict[str, Heartbeat] = {}
        self._updated_at = 0.0
        # Since when beat has had an unbroken view. Silence before that may have been Redis's, or its own.
        self._watching_since = 0.0

    def update(self, heartbeats: Sequence[Heartbeat], now: float) -> None:
        if now - self._updated_at > fleet.DEAD_AFTER:
            self._watching_since = now
        self._updated_at = now
        self._heartbeats |= {heartbeat.worker: heartbeat for heartbeat in heartbeats}

    def live(self) -> list[Heartbeat]:
        return [each for each in self._heartbeats.values() if self._updated_at - each.at <= fleet.DEAD_AFTER]

    def take_abandoned_leases(self) -> list[int]:
        """Those of workers that are gone, or that may not write because of their clocks."""
        abandoned = []
        for heartbeat in list(self._heartbeats.values()):
            if self._updated_at - max(heartbeat.at, self._watching_since) > GONE_AFTER:
                abandoned += heartbeat.leases
                del self._heartbeats[heartbeat.worker]
            elif heartbeat.trouble and heartbeat.trouble.cause == "clock":
                abandoned += heartbeat.leases
        return abandoned

    def pools(self, queued: Mapping[str, int]) -> list[Pool]:
        """`queued` gives the length of each live worker's queue."""
        capacities: defaultdict[tuple[str, bool], int] = defaultdict(int)
        for worker in self.live():
            if worker.resting:
                continue
            # One that has missed a heartbeat keeps its hosts for a while, but is sent nothing.
            is_punctual = self._updated_at - worker.at < 2 * fleet.HEARTBEAT_EVERY
            capacities[worker.egress, worker.browser] += worker.capacity if is_punctual else 0
        pools = []
        for (egress, browser), capacity in capacities.items():
            already_sent = queued[fleet.queue_for(egress, browser=browser)] * HOSTS_A_BATCH
            pools.append(Pool(egress, capacity - already_sent, browser))
        return pools
