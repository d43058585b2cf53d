"""What beat remembers of the workers between ticks. Times are by its monotonic clock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from crawler.scheduling import fleet
from crawler.scheduling.dispatch import Pool
from crawler.scheduling.fleet import Heartbeat
from crawler.scheduling.troubles import Cause

# A worker that has been silent for this long loses its leases, however long they had left to run.
GONE_AFTER = 45.0


class Roster:
    def __init__(self) -> None:
        # Remembered here as well as in Redis, so that a wipe of Redis moves no host to another egress.
        self._heartbeats: dict[tuple[str, float], Heartbeat] = {}
        self._updated_at = 0.0
        # Since when beat has read the heartbeats without a break. A worker's silence counts only from
        # then, because Redis or beat itself may have been down before.
        self._watching_since = 0.0

    def update(self, heartbeats: Sequence[Heartbeat], now: float) -> None:
        if now - self._updated_at > fleet.DEAD_AFTER:
            self._watching_since = now
        self._updated_at = now
        self._heartbeats |= {(each.worker, each.started_at): each for each in heartbeats}

    def live(self) -> list[Heartbeat]:
        return [each for each in self._heartbeats.values() if self._updated_at - each.at <= fleet.DEAD_AFTER]

    def take_abandoned_leases(self) -> list[int]:
        """Those of workers that are gone, or that may not write because of their clocks."""
        abandoned = []
        for heartbeat in list(self._heartbeats.values()):
            if self._updated_at - max(heartbeat.at, self._watching_since) > GONE_AFTER:
                abandoned += heartbeat.leases
                del self._heartbeats[heartbeat.worker, heartbeat.started_at]
            elif heartbeat.trouble and heartbeat.trouble.cause == Cause.CLOCK:
                abandoned += heartbeat.leases
        return abandoned

    def pools(self, queued: Mapping[str, int]) -> list[Pool]:
        """`queued` gives the length of each live worker's queue."""
        by_queue: defaultdict[str, list[Heartbeat]] = defaultdict(list)
        for worker in self.live():
            if not worker.resting:
                by_queue[worker.queue].append(worker)
        return [self._pool_of(workers, queued[queue]) for queue, workers in by_queue.items()]

    def _pool_of(self, workers: list[Heartbeat], queued_batches: int) -> Pool:
        # A worker that has missed a heartbeat keeps its hosts for a while, but is sent nothing.
        punctual = [each for each in workers if self._updated_at - each.at < 2 * fleet.HEARTBEAT_EVERY]
        # The workers share a queue, so every batch must be small enough for the slowest of them.
        hosts_a_batch = min(worker.hosts_a_batch for worker in workers)
        capacity = sum(worker.capacity for worker in punctual) - queued_batches * hosts_a_batch
        return Pool(workers[0].egress, capacity, workers[0].browser, hosts_a_batch)
