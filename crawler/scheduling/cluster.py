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
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.scheduling.fleet import BeatHeartbeat
from crawler.scheduling.roster import GONE_AFTER, Roster
from crawler.scheduling.troubles import Cause, Troubles
from crawler.services import Services
from crawler.store import installation, leases
from crawler.store.leases import Batch

# Beat sends no job or chore while this many tasks wait in the jobs' queue. They are sent again anyway.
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
        self._troubles = Troubles()
        self._clock = ClockGuard(self._db, self._troubles)
        self._setbacks = SetbackDetector()
        self._sent_at = -BUSY_FOR
        self._expect_dispatch()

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
        with self._troubles.using_database("dispatch"):
            batches = self._claim(pools)
        for batch in batches:
            self._send(batch)
            self._sent_at = time.monotonic()
        fleet.note_tick(self._redis)
        self._expect_dispatch()

    def _expect_dispatch(self) -> None:
        """Beat is in trouble unless it gets here again in time."""
        self._troubles.clear(Cause.BEAT)
        self._troubles.report(Cause.BEAT, "is running, but finishes no dispatch", after=STUCK_AFTER)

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
        self._clock.measure()
        if self._setbacks.clock_went_back():
            free_hosts_after_setback(self._db, self._settings)
        if abandoned := self._roster.take_abandoned_leases():
            with self._db.write() as tx:
                leases.renew(tx, abandoned, expires_at=0)
        return dispatch(self._db, self._settings, pools, time.time())

    def _send_heartbeats(self) -> None:
        name = f"{os.getpid()}@{socket.gethostname()}"
        while True:
            heartbeat = BeatHeartbeat(name, trouble=self._troubles.worst(), clock_offset=self._clock.offset)
            try:
                fleet.announce(self._redis, heartbeat)
            except RedisError as error:
                log.warning("cannot send a heartbeat", error=str(error))
            time.sleep(fleet.HEARTBEAT_EVERY)
