"""Visiting a host: checking a batch's feeds on it at the host's pace, and then releasing it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial

from crawler.checking.attempt import Attempt
from crawler.checking.record import HostRelease
from crawler.fetch.transport import Connections, Route
from crawler.model import Fault, Feed, Outcome, Priority
from crawler.policy import redirects
from crawler.politeness.budgets import Budgets, HostBudget
from crawler.politeness.shares import LONGEST_QUEUE
from crawler.worker.backlog import Backlog
from crawler.worker.batches import RunningBatch
from crawler.worker.threads import TICK, ElasticThreadPool

# A feed that has not started this long after it could have is handed back, for dispatch to claim again.
START_WITHIN = 30.0
# A host that its server keeps refusing is handed back, so that its wait is not taken for lag.
LONGEST_WAIT_FOR_SERVER = 4.0


class HostVisit:
    """A batch's feeds on one host. As many fetchers as the host allows take them from one queue.

    A fetcher is not a thread. It uses one for a single check, so waiting for the host's budget costs none.
    """

    def __init__(
        self, running: RunningBatch, budget: HostBudget, feeds: list[Feed], route: Route, backlog: Backlog
    ) -> None:
        self.running = running
        self.budget = budget
        self.plan = budget.visit
        # Even with no feed to check, it takes one fetcher to release the host.
        self.active_fetchers = max(min(self.plan.concurrency, len(feeds)), 1)
        self.connections = Connections(route, self.active_fetchers)
        # If its server has no budget: until when dispatch should leave the host.
        self.deferred_to = 0.0
        self.refused_since: float | None = None
        self._waiting = deque(feeds)
        self._next_feed_at = self.plan.ready_at
        self._started = False
        self._lock = threading.Lock()
        self._backlog = backlog
        backlog.add(len(feeds))

    @property
    def has_waiting_feeds(self) -> bool:
        return bool(self._waiting)

    @property
    def waiting_feeds(self) -> int:
        return len(self._waiting)

    @property
    def next_turn_at(self) -> float:
        # Redirects, and other requests to this host, use its budget too.
        return max(self._next_feed_at, self.budget.next_request_at)

    def is_overdue(self, now: float) -> bool:
        could_start_at = max(self.running.accepted_at, self.plan.ready_at)
        return now > could_start_at + START_WITHIN + self.plan.spacing

    def mark_started(self) -> None:
        with self._lock:
            if not self._started:
                self._started = True
                self._backlog.mark_started(len(self._waiting))

    def take_feed(self, now: float) -> Feed | None:
        """The next feed, unless none is left or it is too soon for another request."""
        with self._lock:
            if not self._waiting or self._next_feed_at > now + TICK:
                return None
            self._next_feed_at = max(self._next_feed_at, now) + self.plan.spacing
            return self._waiting.popleft()

    def put_back(self, feed: Feed, retry_at: float) -> None:
        """Its server has no budget for it yet."""
        now = time.time()
        with self._lock:
            self._waiting.appendleft(feed)
            self._next_feed_at = retry_at
            refused_since = self.refused_since = self.refused_since or now
        if retry_at > min(now + LONGEST_QUEUE, refused_since + LONGEST_WAIT_FOR_SERVER):
            self.deferred_to = retry_at
            self.hand_back_waiting_feeds()

    def hand_back_waiting_feeds(self) -> None:
        """They are still due in the database, so dispatch claims them again once the host is released."""
        with self._lock:
            self._backlog.remove(len(self._waiting))
            self._waiting.clear()

    def retire_fetcher(self) -> int:
        """Returns how many are still active."""
        with self._lock:
            self.active_fetchers -= 1
            return self.active_fetchers


class Visitor:
    """Runs a process's visits side by side, so that none waits for a slow host."""

    def __init__(
        self,
        threads: ElasticThreadPool,
        budgets: Budgets,
        *,
        find_server: Callable[[HostVisit, Feed], str | None],
        check_feed: Callable[[HostVisit, Feed], Attempt],
        record: Callable[[Attempt | HostRelease], None],
        may_fetch: Callable[[str, str], bool],
    ) -> None:
        """`may_fetch` is asked before each check, with the egress and the host."""
        self.backlog = Backlog(threads.most)
        self._threads = threads
        self._budgets = budgets
        self._find_server = find_server
        self._check_feed = check_feed
        self._record = record
        self._may_fetch = may_fetch
        self._visits: set[HostVisit] = set()
        self._lock = threading.Lock()

    @property
    def idle(self) -> bool:
        return not self._visits

    def start(self, running: RunningBatch, due: Mapping[int, Feed], route: Route) -> None:
        """Visit each host of a batch, and check those of its feeds that are in `due`."""
        visits = []
        for plan in running.batch.visits:
            feeds = [due[feed_id] for feed_id in plan.feed_ids if feed_id in due]
            budget = self._budgets.hold(plan)
            visits.append(HostVisit(running, budget, feeds, route, self.backlog))
        with self._lock:
            self._visits.update(visits)
        for visit in visits:
            for _ in range(visit.active_fetchers):
                self._threads.schedule(partial(self._take_turn, visit), at=visit.plan.ready_at)

    def abandon_all(self) -> None:
        """Release every host now. The results of fetches that are still in flight will be dropped."""
        with self._lock:
            visits = list(self._visits)
        for visit in visits:
            self._finish(visit, wait=False)

    def _take_turn(self, visit: HostVisit) -> None:
        """Check the host's next feed, and queue up again behind the other hosts."""
        now = time.time()
        visit.mark_started()
        if self._must_give_up(visit, now):
            visit.hand_back_waiting_feeds()
        try:
            if feed := visit.take_feed(now):
                self._check_or_put_back(visit, feed)
        finally:
            if visit.has_waiting_feeds:
                self._threads.schedule(partial(self._take_turn, visit), at=visit.next_turn_at)
            else:
                still_active = visit.retire_fetcher()
                if not still_active:
                    self._finish(visit, wait=True)

    def _must_give_up(self, visit: HostVisit, now: float) -> bool:
        if visit.running.lease_lost or visit.is_overdue(now):
            return True
        return not self._may_fetch(visit.running.batch.egress, visit.plan.host)

    def _check_or_put_back(self, visit: HostVisit, feed: Feed) -> None:
        """Take the server's turn first, so that waiting for it costs no thread."""
        servers = self._budgets.servers
        address = self._find_server(visit, feed)
        # A redirected check is half done, and its host's turn would go unused while it waited.
        goes_first = redirects.is_queued(feed) or feed.schedule.priority == Priority.URGENT
        if address and (retry_at := servers.reserve(address, visit.waiting_feeds + 1, goes_first=goes_first)):
            visit.put_back(feed, retry_at)
            return
        visit.refused_since = None
        try:
            self._check(visit, feed)
        finally:
            servers.cancel_reservation()

    def _check(self, visit: HostVisit, feed: Feed) -> None:
        try:
            attempt = self._check_feed(visit, feed)
        finally:
            self.backlog.mark_checked()
        if attempt.answer.outcome is Outcome.THROTTLED:
            # After a redirect, it may be another host that asked us to slow down.
            if attempt.answer.host == visit.plan.host:
                visit.budget.paused = True
            visit.hand_back_waiting_feeds()
        if attempt.answer.fault is Fault.DESCRIPTORS:
            visit.hand_back_waiting_feeds()  # That closes the connections which the visit keeps alive.
        if visit in self._visits:
            self._record(attempt)

    def _finish(self, visit: HostVisit, *, wait: bool) -> None:
        self._budgets.release(visit.budget, wait=wait)
        visit.connections.close()
        release = HostRelease(
            visit.running.batch.lease, visit.plan.host, visit.budget.next_request_at, visit.deferred_to
        )
        with self._lock:
            # An abandoned visit comes here a second time when its last fetch ends.
            if visit in self._visits:
                self._visits.remove(visit)
                self._record(release)
