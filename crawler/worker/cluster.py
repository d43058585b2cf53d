"""A worker's place in a cluster: its checker, and the heartbeat that says how that is doing."""

import time
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError

from crawler import threads
from crawler.fetch.sockets import check_egress
from crawler.log import log
from crawler.model import InvalidInput, Unavailable
from crawler.scheduling import fleet
from crawler.scheduling.clock import ClockGuard
from crawler.scheduling.fleet import Heartbeat
from crawler.scheduling.refreshes import retry_refused
from crawler.scheduling.troubles import DURATION, Cause
from crawler.services import Services
from crawler.worker.checker import Checker

# Seconds. A heartbeat goes out as soon as the capacity changes, but no more often than this.
SHORTEST_HEARTBEAT_GAP = 0.05
# When tasks have waited in its queues for this long and it has received none, a worker connects again.
RECONNECT_AFTER = 10.0
# If that has not helped by now, it is in trouble.
DEAF_AFTER = 30.0


class ClusterWorker:
    def __init__(self, services: Services, name: str, egress: str, *, browser: bool) -> None:
        if egress not in services.egresses:
            known = ", ".join(services.egresses)
            raise InvalidInput(f"FEEDWRIGHT_EGRESSES has no egress {egress!r}: it has {known}")
        services.egresses = {egress: services.egresses[egress]}
        check_egress(services.egresses[egress])
        retry_refused(services.feeds, services.settings.allow_networks)

        self.name = name
        self.services = services
        self.checker = _make_checker(services, egress, browser=browser)
        self._started_at = time.time()
        self._egress = egress
        self._browser = browser
        self._queue = fleet.queue_for(egress, browser=browser)
        self._troubles = self.checker.troubles
        self._clock = ClockGuard(services.db, self._troubles)
        self._clock.measure()
        # The last time that its queues were empty, or that it received a task.
        self._caught_up_at = time.monotonic()
        self._reconnected_at = 0.0

    @property
    def queues(self) -> list[str]:
        return [self._queue] if self._browser else [self._queue, fleet.JOBS_QUEUE]

    @property
    def takes_work(self) -> bool:
        return self._clock.is_trusted and not self._troubles.is_resting(self._egress)

    @property
    def runs_jobs(self) -> bool:
        return not self._troubles.is_resting()

    def start_heartbeats(self, reconnect: Callable[[], None]) -> None:
        """`reconnect` replaces the connection by which tasks arrive."""
        self._caught_up_at = time.monotonic()
        threads.start("self-check", self._examine_itself, essential=True)
        threads.start("heartbeat", lambda: self._send_heartbeats(reconnect), essential=True)

    def note_task_received(self) -> None:
        self._note_caught_up()

    def _note_caught_up(self) -> None:
        self._caught_up_at = time.monotonic()
        self._troubles.clear(Cause.QUEUE)

    def stop(self, grace: float) -> None:
        self.checker.stop(grace)
        # Beat goes by the last heartbeat for a few seconds more, so that must ask for no feeds.
        with suppress(RedisError):
            fleet.announce(self.services.redis, self._heartbeat())

    def _heartbeat(self) -> Heartbeat:
        return Heartbeat(
            worker=self.name,
            egress=self._egress,
            browser=self._browser,
            resting=not self.takes_work,
            capacity=self.checker.capacity,
            hosts_a_batch=self.checker.hosts_a_batch,
            held=self.checker.held,
            trouble=self._troubles.worst(self._egress),
            leases=self.checker.leases,
            started_at=self._started_at,
            clock_offset=self._clock.offset,
        )

    def _send_heartbeats(self, reconnect: Callable[[], None]) -> None:
        """This thread never uses the database, so that it can report one that has gone silent."""
        announced = False
        while True:
            self.checker.progressed.clear()
            try:
                fleet.announce(self.services.redis, self._heartbeat())
                self._watch_queues(reconnect)
            except RedisError as error:
                log.warning("cannot send a heartbeat", error=str(error))
                self._note_caught_up()  # No task can arrive, and that is not this worker's fault.
            if not announced:
                log.info("worker ready", worker=self.name, egress=self._egress)
                announced = True
            time.sleep(SHORTEST_HEARTBEAT_GAP)
            self.checker.progressed.wait(fleet.HEARTBEAT_EVERY)

    def _watch_queues(self, reconnect: Callable[[], None]) -> None:
        """A connection that falls silent while it waits for a task raises no error, ever."""
        now = time.monotonic()
        if now - self._caught_up_at < min(fleet.HEARTBEAT_EVERY, RECONNECT_AFTER):
            return
        if not any(fleet.queue_depths(self.services.redis, self.queues).values()):
            self._note_caught_up()
            return
        detail = f"has taken no task from its queue for {DURATION}"
        self._troubles.report(Cause.QUEUE, detail, after=DEAF_AFTER)
        if now - max(self._caught_up_at, self._reconnected_at) > RECONNECT_AFTER:
            self._reconnected_at = now
            reconnect()

    def _examine_itself(self) -> None:
        """A worker in trouble is sent no work, so no work would ever show that the trouble has ended."""
        while True:
            try:
                if offsets := fleet.clock_offsets(self.services.redis, except_of=self.name):
                    self._clock.peer_offsets = offsets
                with self._troubles.using_database("self-check"):
                    self._clock.measure()
                self.checker.probe_database()
            except (Unavailable, RedisError) as error:
                log.warning("self-check failed", error=str(error))
            time.sleep(fleet.HEARTBEAT_EVERY)


def _make_checker(services: Services, egress: str, *, browser: bool) -> Checker:
    fetch = None
    if browser:
        from crawler.fetch.browser import Browser

        fetch = Browser(services.clients[egress], services.settings).fetch
    return Checker(services, browser=fetch, exit_when_stuck=True)
