"""Sending jobs to a cluster's workers. A task names only a lease, so Flower shows nothing that is private."""

import time
from typing import Any

from redis import RedisError

from crawler.jobs.dispatch import Dispatcher
from crawler.jobs.kinds import KINDS
from crawler.model import Unavailable
from crawler.policy.hosts import egress_for
from crawler.scheduling import fleet
from crawler.scheduling.fleet import Heartbeat
from crawler.services import needing_redis
from crawler.store.jobs import Lane


class ClusterJobs(Dispatcher):
    def start_chore(self, name: str) -> None:
        self._workers(for_requests=False)
        _send_task(name, fleet.JOBS_QUEUE)

    def _count_runners(self, *, for_requests: bool) -> int:
        return len(self._workers(for_requests=for_requests))

    def _send(self, lane: Lane) -> None:
        queue = self._queue_for(lane.name) if KINDS[lane.kind].asks_hosts else fleet.JOBS_QUEUE
        _send_task(lane.kind, queue, lease=lane.lease)

    def _queue_for(self, host: str) -> str:
        """A host's jobs leave from the same egress as its checks."""
        egresses = {worker.egress for worker in self._workers(for_requests=True)}
        paused = self._services.budgets.current_pauses()
        # If all are paused, the job itself finds that out and answers in its own way.
        usable = {egress for egress in egresses if not paused.stopping(egress=egress)} or egresses
        return fleet.queue_for(egress_for(host, usable))

    def _workers(self, *, for_requests: bool) -> list[Heartbeat]:
        with needing_redis():
            live = [
                each for each in fleet.live_workers(self._services.redis, time.time()) if not each.browser
            ]
        if not live:
            raise Unavailable("no worker is running: start one with `feedwright worker`")
        able = [each for each in live if not (for_requests and each.resting)]
        if not able:
            raise Unavailable("no worker can make requests just now: `feedwright doctor` says why")
        return able


def _send_task(name: str, queue: str, **arguments: Any) -> None:
    # Celery is slow to import, and `serve` may never need it.
    from kombu.exceptions import OperationalError

    from tasks.app import TASK_PREFIX, app

    try:
        app.send_task(TASK_PREFIX + name, kwargs=arguments, queue=queue)
    except (RedisError, OperationalError) as error:
        raise Unavailable(f"cannot reach Redis: {error}") from error
