"""Beat's work in a cluster: dispatching to the live workers, and saying how that is going."""

import os
import socket
import time
from collections.abc import Callable

from redis import RedisError

from crawler import threads
from crawler.log import log
from crawler.scheduling import fleet
from crawler.scheduling.clock import ClockGuard, SetbackDetector, free_hosts_after_setback
from crawler.scheduling.database_watch import DatabaseWatch
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.scheduling.fleet import BeatHeartbeat, Trouble
from crawler.scheduling.roster import GONE_AFTER, Roster
from crawler.services import Services
from crawler.store import installation, leases
from crawler.store.leases import Batch

# Periodic jobs are sent again and again, so there is no use in queueing more than a few.
MOST_QUEUED_JOBS = 20
# Seconds for which beat counts as busy after it has sent a batch.
BUSY_FOR = 2.0
# Beat is in trouble when it has finished no dispatch for this many seconds.
STUCK_AFTER = 30.0


class ClusterDispatcher:
    def __init__(self, services: Services, send: Callable[[Batch], None]) -> None:
        self.workers_take_jobs = False
        self._db = services.db
        self._redis = services.redis
        self._settings = services.settings
        self._send = send
        self._roster = Roster()
        self._clock = ClockGuard(self._db)
        self._setbacks = SetbackDetector()
        self._database = DatabaseWatch()
        self._sent_at = -BUSY_FOR
        self._ticked_at = time.monotonic()

    @property
    def busy(self) -> bool:
        return time.monotonic() - self._sent_at < BUSY_FOR

    def start(self) -> None:
        with self._db.write() as tx:
            installation.put(tx, fleet.ALONE_SINCE, "")
            # This beat has never seen the workers that died before it started. Live ones renew in time.
            leases.end_no_later_than(tx, time.time() + GONE_AFTER)
        threads.start("heartbeat", self._send_heartbeats, essential=True)

    def tick(self) -> None:
        pools = self._find_pools()
        with self._database.watching("dispatch"):
            batches = self._claim(pools)
        for batch in batches:
            self._send(batch)
            self._sent_at = time.monotonic()
        fleet.note_tick(self._redis)
        self._ticked_at = time.monotonic()

    def _find_pools(self) -> list[Pool]:
        self.workers_take_jobs = False
        now = time.monotonic()
        self._roster.update(fleet.live_workers(self._redis, now), now)
        workers = self._roster.live()
        self._clock.peer_offsets = [worker.clock_offset for worker in workers]
        queued = fleet.queue_depths(self._redis, [fleet.JOBS_QUEUE, *{worker.queue for worker in workers}])
        if queued[fleet.JOBS_QUEUE] < MOST_QUEUED_JOBS:
            self.workers_take_jobs = any(not worker.browser for worker in workers)
        return self._roster.pools(queued)

    def _claim(self, pools: list[Pool]) -> list[Batch]:
        if not self.busy:
            # While it is busy, every commit measures the clock.
            self._clock.measure()
        if self._setbacks.clock_went_back():
            free_hosts_after_setback(self._db, self._settings)
        if abandoned := self._roster.take_abandoned_leases():
            with self._db.write() as tx:
                leases.renew(tx, abandoned, expires_at=0)
        return dispatch(self._db, self._settings, pools, time.time())

    def _trouble(self) -> Trouble | None:
        if trouble := self._clock.trouble or self._database.trouble:
            return trouble
        if time.monotonic() - self._ticked_at > STUCK_AFTER:
            return Trouble("beat", "is running, but finishes no dispatch")
        return None

    def _send_heartbeats(self) -> None:
        name = f"{os.getpid()}@{socket.gethostname()}"
        while True:
            heartbeat = BeatHeartbeat(name, trouble=self._trouble(), clock_offset=self._clock.offset)
            try:
                fleet.announce(self._redis, heartbeat)
            except RedisError as error:
                log.warning("cannot send a heartbeat", error=str(error))
            time.sleep(fleet.HEARTBEAT_EVERY)
