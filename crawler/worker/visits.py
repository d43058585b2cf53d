"""Visiting a host: checking a batch's feeds on it at the host's pace, and then releasing it."""

import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from crawler.checking.record import HostRelease
from crawler.fetch.transport import Connections
from crawler.model import Fault, Feed, Outcome, Priority
from crawler.policy import redirects
from crawler.policy.hosts import MOST_FEEDS_A_TURN, TURN_SECONDS
from crawler.politeness.budgets import SHORT_PATIENCE, Budgets, HostBudget
from crawler.politeness.servers import FEEDS_WAIT, Stage, TicketHolder
from crawler.worker.backlog import Backlog
from crawler.worker.batches import RunningBatch
from crawler.worker.recorder import Recorder
from crawler.worker.runner import CheckRunner
from crawler.worker.threads import TICK, ElasticThreadPool

# A feed that has not started this long after it could have is handed back, for dispatch to claim again.
START_WITHIN = 30.0
# A host whose server stays full for this long is handed back, so that its wait is not taken for lag.
LONGEST_WAIT_FOR_SERVER = 4.0
# A new host's first answer may say that it will take no second request, which waits this long to see.
FIRST_ANSWER_WITHIN = 3.0


class HostVisit:
    """A batch's feeds on one host. As many fetchers as the host allows take them from one queue."""

    def __init__(
        self,
        running: RunningBatch,
        budget: HostBudget,
        feeds: list[Feed],
        connections: Connections,
        backlog: Backlog,
    ) -> None:
        self.running = running
        self.budget = budget
        self.plan = budget.visit
        self.connections = connections
        self.fetchers = 0
        self._room_at_server = self.plan.concurrency
        # If its server has no budget: until when dispatch should leave the host.
        self.deferred_to = 0.0
        self.has_sent_request = False
        self._waiting = deque(feeds)
        self._next_feed_at = self.plan.ready_at
        self._started = False
        self._lock = threading.Lock()
        self._backlog = backlog
        backlog.add(len(feeds))

    @property
    def waiting_feeds(self) -> int:
        return len(self._waiting)

    @property
    def _most_fetchers(self) -> int:
        return min(self.budget.concurrency, self._room_at_server)

    @property
    def needs_all_fetchers(self) -> bool:
        return bool(self._waiting) and self.fetchers <= self._most_fetchers

    @property
    def next_turn_at(self) -> float:
        # Redirects, and other requests to this host, use its budget too.
        return max(self._next_feed_at, self.budget.next_request_at)

    @property
    def was_full(self) -> bool:
        """Did dispatch give it all that a visit may have? More of the host's feeds are then likely due."""
        feeds = len(self.plan.feed_ids)
        return feeds >= MOST_FEEDS_A_TURN or feeds * self.plan.spacing >= TURN_SECONDS

    def is_over(self, now: float) -> bool:
        """True if its lease is lost, its host has said to wait, or its feeds have waited too long."""
        if self.running.lease_lost or self.budget.is_throttled:
            return True
        if self.budget.used_up_until > now + TURN_SECONDS:
            return True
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

    def leave_to_other_fetchers(self, feed: Feed) -> bool:
        """The server has no room for the fetcher that took this feed. False if there is no other."""
        with self._lock:
            self._room_at_server = min(self._room_at_server, self.fetchers)
            if self._room_at_server == 1:
                return False
            self._room_at_server -= 1
            self._waiting.appendleft(feed)
            return True

    def hand_back_waiting_feeds(self) -> None:
        """They are still due in the database, so dispatch claims them again once the host is released."""
        with self._lock:
            self._backlog.remove(len(self._waiting))
            self._waiting.clear()

    def add_fetchers(self) -> int:
        """Count in as many more fetchers as the visit has room for. The caller must start that many."""
        with self._lock:
            added = max(min(self._most_fetchers - self.fetchers, len(self._waiting)), 0)
            self.fetchers += added
            return added

    def retire_fetcher(self, *, only_if_spare: bool = False) -> int | None:
        """Returns how many are left, or None if this one is still needed."""
        with self._lock:
            if only_if_spare and self.needs_all_fetchers:
                return None
            self.fetchers -= 1
            return self.fetchers


@dataclass(slots=True)
class Fetcher:
    """Checks a visit's feeds one after another. It has a thread only while it checks, not while it waits."""

    visit: HostVisit
    holder: TicketHolder
    # The feed that it has taken, while that waits for its server.
    feed: Feed | None = None


class Visitor:
    """Runs a process's visits side by side, so that none waits for a slow host."""

    def __init__(
        self,
        threads: ElasticThreadPool,
        budgets: Budgets,
        backlog: Backlog,
        runner: CheckRunner,
        recorder: Recorder,
    ) -> None:
        # Once this is set, no further check starts.
        self.stopping = False
        self._threads = threads
        self._budgets = budgets
        self._backlog = backlog
        self._runner = runner
        self._recorder = recorder
        self._visits: set[HostVisit] = set()
        self._lock = threading.Lock()

    @property
    def idle(self) -> bool:
        return not self._visits

    @property
    def longest_spacing(self) -> float:
        """How long a check may have to wait between two requests, for a host with a slow budget."""
        with self._lock:
            return max((visit.plan.spacing for visit in self._visits), default=0)

    def start(self, running: RunningBatch, due: Mapping[int, Feed]) -> None:
        """Visit each host of a batch, and check those of its feeds that are in `due`."""
        visits = []
        for plan in running.batch.visits:
            feeds = [due[feed_id] for feed_id in plan.feed_ids if feed_id in due]
            connections = self._runner.connections(running.batch.egress)
            visits.append(HostVisit(running, self._budgets.hold(plan), feeds, connections, self._backlog))
        with self._lock:
            self._visits.update(visits)
        for visit in visits:
            if visit.waiting_feeds:
                self._add_fetchers(visit)
            else:
                self._threads.schedule(partial(self._finish, visit, wait=True))

    def abandon_all(self) -> None:
        """Release every host now. The results of fetches that are still in flight will be dropped."""
        with self._lock:
            visits = list(self._visits)
        for visit in visits:
            self._finish(visit, wait=False)

    def _add_fetchers(self, visit: HostVisit) -> None:
        for _ in range(visit.add_fetchers()):
            fetcher = Fetcher(visit, TicketHolder(self._budgets.servers))
            self._threads.schedule(partial(self._take_turn, fetcher), at=visit.next_turn_at)

    def _take_turn(self, fetcher: Fetcher) -> None:
        """Check the host's next feed if it can be, and queue up again or retire."""
        visit = fetcher.visit
        visit.mark_started()
        try:
            again_at = self._check_next_feed(fetcher)
            # With no other call waiting, queueing up would only wake another thread to do the same.
            while (
                visit.needs_all_fetchers and again_at <= time.time() and not self._threads.has_waiting_calls
            ):
                again_at = self._check_next_feed(fetcher)
        except Exception:
            self._give_up(fetcher)
            self._retire(fetcher, visit.retire_fetcher())
            raise
        fetchers_left = None if fetcher.feed else visit.retire_fetcher(only_if_spare=True)
        if fetchers_left is None:
            self._threads.schedule(partial(self._take_turn, fetcher), at=again_at)
        else:
            self._retire(fetcher, fetchers_left)

    def _check_next_feed(self, fetcher: Fetcher) -> float:
        """Returns when the fetcher should take its next turn."""
        visit, now = fetcher.visit, time.time()
        egress = visit.running.batch.egress
        if self.stopping or visit.is_over(now) or not self._runner.may_fetch(egress, visit.plan.host):
            self._give_up(fetcher)
            return now
        if visit.budget.used_up_until > now + TICK:
            return visit.budget.used_up_until
        feed = fetcher.feed = fetcher.feed or visit.take_feed(now)
        if feed is None:
            return visit.next_turn_at
        if again_at := self._wait_for_server(fetcher, feed):
            return again_at
        fetcher.feed = None
        try:
            self._check(fetcher, feed)
        finally:
            self._backlog.mark_checked()
        if visit.waiting_feeds > 1:  # The answer may have shown that the host takes more at once.
            self._add_fetchers(visit)
        return visit.next_turn_at

    def _wait_for_server(self, fetcher: Fetcher, feed: Feed) -> float | None:
        """When to look again, unless the feed may be checked now. This way, waiting costs no thread."""
        visit = fetcher.visit
        address = self._runner.find_server(feed, visit.connections)
        if address is None:
            return None
        # A redirected check is half done, and its host's turn would go unused while it waited.
        goes_first = redirects.is_queued(feed) or feed.schedule.priority == Priority.URGENT
        requests = 1 + visit.waiting_feeds // visit.plan.concurrency
        ticket = fetcher.holder.ticket_for(address, requests, SHORT_PATIENCE if goes_first else FEEDS_WAIT)
        if ticket.stage is not Stage.ADMITTED:
            self._budgets.servers.settle_if_due()
        now = time.time()
        if ticket.stage is Stage.ADMITTED:
            return ticket.next_start if ticket.next_start > now + TICK else None
        if ticket.stage is Stage.REFUSED or now > ticket.next_start + LONGEST_WAIT_FOR_SERVER:
            fetcher.holder.close()
            if visit.leave_to_other_fetchers(feed):  # Their tickets would otherwise go unused.
                fetcher.feed = None
                return now
            visit.deferred_to = ticket.look_again_at
            self._give_up(fetcher)
        return ticket.look_again_at

    def _check(self, fetcher: Fetcher, feed: Feed) -> None:
        visit = fetcher.visit
        if visit.plan.states_limit is None and visit.waiting_feeds and not visit.has_sent_request:
            give_up_at = time.time() + FIRST_ANSWER_WITHIN
            self._threads.schedule(partial(self._go_on_without_first_answer, visit), at=give_up_at)
        visit.has_sent_request = True
        attempt = self._runner.run(visit.running.batch, feed, visit.budget, visit.connections, fetcher.holder)
        if attempt.answer.outcome is Outcome.THROTTLED:
            # After a redirect, it may be another host that asked us to slow down.
            if attempt.answer.host == visit.plan.host:
                visit.budget.is_throttled = True
            visit.hand_back_waiting_feeds()
        if attempt.answer.fault is Fault.DESCRIPTORS:
            visit.hand_back_waiting_feeds()  # That closes the connections which the visit keeps alive.
        if visit.budget.used_up_until > time.time() + TURN_SECONDS:
            visit.hand_back_waiting_feeds()
        if visit in self._visits:
            # A pause must reach the other processes soon, and so must what a reader is waiting for.
            is_awaited = (
                feed.schedule.priority == Priority.URGENT or attempt.answer.outcome is Outcome.THROTTLED
            )
            self._recorder.put(attempt, is_awaited=is_awaited)

    def _go_on_without_first_answer(self, visit: HostVisit) -> None:
        """One feed that hangs must not hold up the others of its host."""
        visit.budget.note_allowance(None)
        self._add_fetchers(visit)

    def _give_up(self, fetcher: Fetcher) -> None:
        fetcher.visit.hand_back_waiting_feeds()
        if fetcher.feed:
            fetcher.feed = None
            self._backlog.remove(1)

    def _retire(self, fetcher: Fetcher, fetchers_left: int | None) -> None:
        fetcher.holder.close()
        if not fetchers_left:
            self._finish(fetcher.visit, wait=True)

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
                self._recorder.put(release, is_awaited=visit.was_full)
