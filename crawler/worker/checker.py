"""A process's one checker: it accepts leased batches, and joins up the parts that work through them.

Work flows one way. The `Visitor` paces each host's feeds on an `ElasticThreadPool`, the `CheckRunner` checks
one feed, and the `Recorder` commits the results. The `LeaseRenewer` keeps the hosts ours meanwhile. Any of
them may enter a fault in `Troubles`.
"""

import resource
import threading
import time

from crawler import threads
from crawler.checking.check import Fetch
from crawler.log import log
from crawler.model import Feed
from crawler.policy.words import duration
from crawler.scheduling.troubles import Cause, Troubles
from crawler.services import Services
from crawler.store import feeds, leases
from crawler.store.leases import Batch
from crawler.worker.backlog import Backlog
from crawler.worker.batches import RunningBatch, RunningBatches
from crawler.worker.recorder import Recorder
from crawler.worker.renewal import FIRST_TERM, LeaseRenewer
from crawler.worker.runner import CheckRunner
from crawler.worker.threads import TICK, ElasticThreadPool
from crawler.worker.visits import Visitor

MOST_BROWSER_FETCHES = 2
# A long parse takes the whole core, which would shrink the pool to one thread. Fetches must go on beside it.
THREADS_DURING_LONG_PARSE = 9
# Seconds beyond the fetch timeout, after which a process that has finished no check is in trouble.
STUCK_MARGIN = 15.0
# For the database, Redis, the web server, name lookups and imports.
RESERVED_DESCRIPTORS = 96


class Checker:
    def __init__(
        self, services: Services, *, browser: Fetch | None = None, exit_when_stuck: bool = False
    ) -> None:
        """If `browser` is given, it makes every fetch in place of the HTTP client."""
        settings = services.settings
        self.troubles = Troubles()
        # Set whenever a batch has been accepted or results stored, because the capacity may have changed.
        self.progressed = threading.Event()
        self._services = services
        self._accepting = threading.Lock()

        self._batches = RunningBatches()
        self._parse_limiter = services.parse_limiter
        self._threads = ElasticThreadPool(
            MOST_BROWSER_FETCHES if browser else _most_fetches(settings.max_fetches)
        )
        self._backlog = Backlog(self._threads.most)
        self._recorder = Recorder(
            services, self.troubles, self._batches, self._backlog, self._parse_limiter, stored=self.progressed
        )
        runner = CheckRunner(services, self._parse_limiter, self.troubles, browser)
        self._visitor = Visitor(self._threads, services.budgets, self._backlog, runner, self._recorder)
        renewer = LeaseRenewer(services.db, self._batches, settings.lease_seconds)
        watchdog = self._parse_limiter.start_watchdog(settings.parse_timeout) if exit_when_stuck else None

        self._recorder.start()
        threads.start("leases", lambda: renewer.run(self._recorder.is_alive, watchdog), essential=True)
        threads.start("pool", self._tick_thread_pool, essential=True)

    @property
    def capacity(self) -> int:
        """How many more feeds this process could start soon."""
        return 0 if self._visitor.stopping else self._backlog.capacity

    @property
    def hosts_a_batch(self) -> int:
        return self._backlog.hosts_a_batch

    @property
    def held(self) -> int:
        """How many feeds it has accepted and not yet checked."""
        return self._backlog.held

    @property
    def idle(self) -> bool:
        return not self._batches.by_lease()

    @property
    def leases(self) -> list[int]:
        return list(self._batches.by_lease())

    def probe_database(self) -> None:
        """After a batch could not be accepted, find out whether the next one could."""
        if self.troubles.is_failing("accept"):
            with self.troubles.using_database("accept"):
                self._services.db.require_writable()

    def accept(self, lease: int, feeds_expected: int = 0) -> RunningBatch | None:
        """Start a batch and return at once. None if another worker has it, or its lease has ended."""
        first_term = min(self._services.settings.lease_seconds, FIRST_TERM)
        with self._backlog.expecting(feeds_expected), self._accepting:
            if self._visitor.stopping:
                return None
            with self.troubles.using_database("accept"), self._services.db.write() as tx:
                batch = leases.start(tx, lease, time.time() + first_term)
                if batch is None:
                    return None
                # Since the claim, a feed may have lost its readers or been opted out.
                due = {feed.id: feed for feed in feeds.load(tx, batch.feed_ids) if _is_due(feed, batch)}
            if self._backlog.overloaded:
                # With no feeds to check, the visits release their hosts, and dispatch claims them again.
                due = {}
            running = self._batches.add(batch)
            self._visitor.start(running, due)
            self.progressed.set()
            return running

    def stop(self, grace: float) -> None:
        """Start nothing more, let fetches in flight finish for a while, store them and hand back the rest."""
        self._visitor.stopping = True
        self.progressed.set()
        give_up_at = time.monotonic() + grace
        # Wait for a batch that is being accepted just now, so that it is handed back too.
        if self._accepting.acquire(timeout=grace):
            self._accepting.release()
        while not self._visitor.idle and time.monotonic() < give_up_at:
            time.sleep(TICK)
        self._visitor.abandon_all()
        self._recorder.stop(timeout=10)
        self._services.budgets.servers.close_all()
        # Wake the background threads, so that they end.
        self._batches.busy.set()

    def _tick_thread_pool(self) -> None:
        while True:
            self._batches.busy.wait()
            if self._visitor.stopping and self._visitor.idle:
                return
            fewest = THREADS_DURING_LONG_PARSE if self._parse_limiter.has_long_parse() else 1
            # When stopping, a visit need not wait for its host's budget only to hand its feeds back.
            self._threads.tick(fewest, flush=self._visitor.stopping)
            self._report_if_stuck()
            time.sleep(TICK)

    def _report_if_stuck(self) -> None:
        waited = self._backlog.seconds_without_progress
        allowed = self._services.settings.fetch_timeout + STUCK_MARGIN
        if waited > allowed and waited > allowed + self._visitor.longest_spacing:
            detail = f"holds feeds, and has finished no check for {duration(waited)}"
            self.troubles.report(Cause.STUCK, detail, lasts=1)


def _is_due(feed: Feed, batch: Batch) -> bool:
    return feed.schedule.next_check_at is not None and feed.schedule.next_check_at <= batch.claimed_at


def _most_fetches(wanted: int) -> int:
    """How many fetches the limit on open files allows. Each has a socket, and may have a file."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        return wanted
    possible = max((limit - RESERVED_DESCRIPTORS) // 2, 1)
    if possible < wanted:
        log.warning(
            "fetching fewer feeds at once: raise the limit on open files", limit=limit, fetches=possible
        )
    return min(wanted, possible)
