"""A process's one checker: it accepts leased batches, and joins up the parts that work through them.

The `Visitor` checks each host's feeds on an `ElasticThreadPool`, the `Recorder` commits the results, and the
`LeaseRenewer` keeps the hosts ours meanwhile.
"""

import threading
import time
from collections.abc import Mapping
from functools import partial

from crawler import threads
from crawler.checking.attempt import Attempt
from crawler.checking.check import Fetch, check
from crawler.checking.parsing import ParseLimiter, Watchdog
from crawler.fetch.client import Client
from crawler.model import Fault, Feed, Unavailable
from crawler.policy import redirects, urls
from crawler.policy.check_requests import second_try_for
from crawler.policy.health import ISOLATE_AFTER
from crawler.policy.words import duration
from crawler.politeness.budgets import Budgets
from crawler.scheduling.database_watch import DatabaseWatch
from crawler.scheduling.fleet import Trouble
from crawler.settings import Settings
from crawler.store import feeds, leases
from crawler.store.database import Database
from crawler.store.leases import Batch
from crawler.worker.batches import RunningBatch, RunningBatches
from crawler.worker.isolation import check_in_subprocess
from crawler.worker.outage import OutageDetector
from crawler.worker.own_faults import OwnFaults, most_fetches
from crawler.worker.recorder import Recorder
from crawler.worker.renewal import FIRST_TERM, LeaseRenewer
from crawler.worker.threads import TICK, ElasticThreadPool
from crawler.worker.visits import HostVisit, Visitor

MOST_BROWSER_FETCHES = 2
# A long parse takes the whole core, which would shrink the pool to one thread. Fetches must go on beside it.
THREADS_DURING_LONG_PARSE = 9
# Seconds beyond the fetch timeout, after which a process that has finished no check is in trouble.
STUCK_MARGIN = 15.0
# A thread that found no descriptor free waits this long, so that fewer fetches run at once.
DESCRIPTOR_PAUSE = 1.0


class Checker:
    def __init__(
        self,
        db: Database,
        settings: Settings,
        clients: Mapping[str, Client],
        budgets: Budgets,
        *,
        browser: Fetch | None = None,
        exit_when_stuck: bool = False,
    ) -> None:
        """`clients` has one for each egress. With `browser`, that makes every fetch instead."""
        # Set whenever a batch has been accepted or results stored, because the capacity may have changed.
        self.progressed = threading.Event()
        self.database = DatabaseWatch()
        self._db = db
        self._settings = settings
        self._policy = settings.rules
        self._clients = clients
        self._budgets = budgets
        self._browser = browser
        self._accepting = threading.Lock()
        self._stopping = False

        self._batches = RunningBatches()
        self._pauses = budgets.pauses
        self._parse_limiter = ParseLimiter()
        own_roots = settings.ca_bundle is not None
        self._outages = {
            name: OutageDetector(client.route.egress, client.reaches, own_roots=own_roots)
            for name, client in clients.items()
        }
        self._faults = {name: OwnFaults(name) for name in clients}
        self._threads = ElasticThreadPool(
            MOST_BROWSER_FETCHES if browser else most_fetches(settings.max_fetches)
        )
        self._recorder = Recorder(
            db,
            self.database,
            self._policy,
            self._batches,
            self._outages,
            self._parse_limiter,
            stored=self.progressed,
        )
        self._visitor = Visitor(
            self._threads,
            budgets,
            find_server=self._find_server,
            check_feed=self._check_feed,
            record=self._recorder.put,
            may_fetch=self._may_fetch,
        )
        renewer = LeaseRenewer(db, self._batches, settings.lease_seconds)
        watchdog = Watchdog(self._parse_limiter, settings.parse_timeout) if exit_when_stuck else None

        self._recorder.start(is_idle=lambda: self._visitor.idle)
        renew = partial(renewer.run, self._recorder.is_alive, watchdog)
        threads.start("leases", renew, essential=True)
        threads.start("pool", self._tick_thread_pool, essential=True)

    @property
    def capacity(self) -> int:
        """How many more feeds this process could start soon."""
        return 0 if self._stopping else self._visitor.backlog.capacity

    @property
    def hosts_a_batch(self) -> int:
        return self._visitor.backlog.hosts_a_batch

    @property
    def held(self) -> int:
        """How many feeds it has accepted and not yet checked."""
        return self._visitor.backlog.held

    @property
    def idle(self) -> bool:
        return not self._batches.by_lease()

    @property
    def leases(self) -> list[int]:
        return list(self._batches.by_lease())

    def takes_work(self, egress: str) -> bool:
        return not self.is_resting(egress) and not self.database.trouble

    def trouble(self, egress: str) -> Trouble | None:
        """Why checks from this egress do not complete, if they do not."""
        if trouble := self.database.trouble:
            return trouble
        if trouble := self._faults[egress].trouble or self._outages[egress].trouble:
            return trouble
        waited = self._visitor.backlog.seconds_without_progress
        if waited > self._settings.fetch_timeout + STUCK_MARGIN:
            return Trouble("stuck", f"holds feeds, and has finished no check for {duration(waited)}")
        return None

    def probe_database(self) -> None:
        """After a batch could not be accepted, find out whether the next one could."""
        if self.database.is_failing("accept"):
            with self.database.watching("accept"):
                self._db.require_writable()

    def is_resting(self, egress: str) -> bool:
        return self._outages[egress].resting or self._faults[egress].resting

    def accept(self, lease: int, feeds_expected: int = 0) -> RunningBatch | None:
        """Start a batch and return at once. None if another worker has it, or its lease has ended."""
        with self._visitor.backlog.expecting(feeds_expected), self._accepting:
            if self._stopping:
                return None
            with self.database.watching("accept"), self._db.write() as tx:
                batch = leases.start(tx, lease, time.time() + min(self._settings.lease_seconds, FIRST_TERM))
                if batch is None:
                    return None
                # Since the claim, a feed may have lost its readers or been opted out.
                due = {feed.id: feed for feed in feeds.load(tx, batch.feed_ids) if _is_due(feed, batch)}
            if self._visitor.backlog.overloaded:
                # With no feeds to check, the visits release their hosts, and dispatch claims them again.
                due = {}
            running = self._batches.add(batch)
            self._visitor.start(running, due, self._clients[batch.egress].route)
            self.progressed.set()
            return running

    def stop(self, grace: float) -> None:
        """Start nothing more, let fetches in flight finish for a while, store them and hand back the rest."""
        self._stopping = True
        self.progressed.set()
        give_up_at = time.monotonic() + grace
        # Wait for a batch that is being accepted just now, so that it is handed back too.
        if self._accepting.acquire(timeout=grace):
            self._accepting.release()
        while not self._visitor.idle and time.monotonic() < give_up_at:
            time.sleep(TICK)
        self._visitor.abandon_all()
        self._recorder.stop(timeout=10)
        self._budgets.servers.hand_back()
        # Wake the background threads, so that they end.
        self._batches.busy.set()

    def _may_fetch(self, egress: str, host: str) -> bool:
        if self._stopping or self.is_resting(egress):
            return False
        try:
            return not self._pauses.current().stopping(egress=egress, host=host)
        except Unavailable:
            return False

    def _find_server(self, visit: HostVisit, feed: Feed) -> str | None:
        """The address that the check will ask first, if it will do so from this thread."""
        if self._browser or feed.health.lost_leases >= ISOLATE_AFTER:
            return None
        host = urls.hostname(redirects.first_url(feed, time.time()))
        return visit.connections.look_up_ahead(host, self._settings.fetch_timeout)

    def _check_feed(self, visit: HostVisit, feed: Feed) -> Attempt:
        batch = visit.running.batch
        if feed.health.lost_leases >= ISOLATE_AFTER:
            attempt = check_in_subprocess(self._settings, feed, batch.egress, visit.budget)
        else:
            fetch = self._browser or partial(self._clients[batch.egress].fetch, connections=visit.connections)
            attempt = check(self._db, self._settings, feed, fetch, self._parse_limiter)
        attempt.lease = batch.lease
        attempt.egress = batch.egress
        self._faults[batch.egress].observe(attempt)
        if attempt.answer.fault is Fault.DESCRIPTORS:
            time.sleep(DESCRIPTOR_PAUSE)
        attempt.second_try = second_try_for(
            feed,
            attempt.answer.outcome,
            self._policy,
            egress=batch.egress,
            other_egress=batch.other_egress,
            browser=batch.any_browser,
        )
        if attempt.reading is None:
            # No parsed document waits to be stored, so its memory is free already.
            self._parse_limiter.release(attempt.reserved_bytes)
            attempt.reserved_bytes = 0
        return attempt

    def _tick_thread_pool(self) -> None:
        while True:
            self._batches.busy.wait()
            if self._stopping and self._visitor.idle:
                return
            fewest = THREADS_DURING_LONG_PARSE if self._parse_limiter.has_long_parse() else 1
            # When stopping, a visit need not wait for its host's budget only to hand its feeds back.
            self._threads.tick(fewest, flush=self._stopping)
            time.sleep(TICK)


def _is_due(feed: Feed, batch: Batch) -> bool:
    return feed.schedule.next_check_at is not None and feed.schedule.next_check_at <= batch.claimed_at
