"""Celery beat with a scheduler that dispatches due feeds itself, so that no tick ever waits in a queue."""

import time
from collections import defaultdict
from typing import Any

from celery import beat, signals
from kombu.exceptions import OperationalError
from redis import RedisError

from beat_schedule import CHORES, DISPATCH_BUSY, DISPATCH_IDLE
from crawler.log import log
from crawler.model import Unavailable
from crawler.scheduling import fleet
from crawler.scheduling.dispatch import HOSTS_A_BATCH, Pool, dispatch
from crawler.services import Services
from crawler.store import installation
from tasks.app import CHECK_FEEDS, app, job_task

# Chores are sent again and again, so there is no use in queueing more than a few.
MOST_QUEUED_JOBS = 20


def run_beat(services: Services) -> None:
    with services.db.write() as tx:
        installation.put(tx, fleet.ALONE_SINCE, "")
    signals.setup_logging.connect(lambda **_: None, weak=False)
    Scheduler.services = services
    app.Beat(scheduler=f"{__name__}:Scheduler", quiet=True, redirect_stdouts=False).run()


class Scheduler(beat.Scheduler):
    services: Services

    def setup_schedule(self) -> None:
        self._workers: dict[str, fleet.Heartbeat] = {}
        self._chores_due = dict.fromkeys(CHORES, 0.0)
        self._claimed_at = 0.0
        log.info("beat ready")

    def tick(self, *args: Any, **kwargs: Any) -> float:
        try:
            self._tick(time.time())
        except (Unavailable, RedisError, OperationalError) as error:
            log.warning("cannot dispatch", error=str(error))
            return DISPATCH_IDLE
        return DISPATCH_BUSY if time.time() - self._claimed_at < 2 * DISPATCH_IDLE else DISPATCH_IDLE

    def _tick(self, now: float) -> None:
        redis = self.services.redis
        # Remembered here too, so that a wipe of Redis moves no host to another egress.
        self._workers |= {worker.worker: worker for worker in fleet.live_workers(redis, now)}
        self._workers = {name: w for name, w in self._workers.items() if now - w.at <= fleet.DEAD_AFTER}
        queued = fleet.queue_depths(redis, [fleet.JOBS_QUEUE, *{w.queue for w in self._workers.values()}])

        for batch in dispatch(self.services.db, self.services.settings, self._pools(queued, now), now):
            queue = fleet.queue_for(batch.egress, browser=batch.browser)
            self.app.send_task(
                CHECK_FEEDS, kwargs={"lease": batch.lease, "feeds": len(batch.feed_ids)}, queue=queue
            )
            self._claimed_at = now
        if any(not w.browser for w in self._workers.values()) and queued[fleet.JOBS_QUEUE] < MOST_QUEUED_JOBS:
            for name in [name for name, at in self._chores_due.items() if at <= now]:
                self.app.send_task(job_task(name), queue=fleet.JOBS_QUEUE)
                self._chores_due[name] = now + CHORES[name]
        redis.set(fleet.LAST_TICK, now)

    def _pools(self, queued: dict[str, int], now: float) -> list[Pool]:
        rooms: defaultdict[tuple[str, bool], int] = defaultdict(int)
        for worker in self._workers.values():
            if not worker.resting:
                # One that has missed a heartbeat keeps its hosts for a while, but is sent nothing.
                rooms[worker.egress, worker.browser] += (
                    worker.capacity if now - worker.at < 2 * fleet.HEARTBEAT_EVERY else 0
                )
        return [
            Pool(egress, room - queued[fleet.queue_for(egress, browser=browser)] * HOSTS_A_BATCH, browser)
            for (egress, browser), room in rooms.items()
        ]
