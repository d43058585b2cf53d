"""Working through leased batches: hundreds of fetches in flight, and none waiting for a slow host."""

import faulthandler
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import partial

from crawler.checking.check import Attempt, Fetch, check
from crawler.checking.parsing import ParseRoom
from crawler.checking.record import Departure
from crawler.fetch.transport import Connections
from crawler.log import log
from crawler.model import Feed, Outcome, Unavailable
from crawler.policy.answers import ISOLATE_AFTER, second_try
from crawler.politeness.budgets import Gate
from crawler.services import Services
from crawler.store import feeds, leases
from crawler.store.leases import Batch
from crawler.worker.isolation import check_alone
from crawler.worker.recorder import Recorder
from crawler.worker.threads import TICK, Threads

# Feeds that may wait for a thread: about a second's work, so that a worker never idles between ticks.
BACKLOG = 800
# Feeds in hand, counting those that wait for their host's budget.
MOST_HELD = 3000
# What has not started this long after its batch arrived is handed back.
START_SOON = 30.0


@dataclass(slots=True)
class Work:
    """A batch in hand, and how it has gone so far."""

    batch: Batch
    hosts_left: int
    accepted_at: float = field(default_factory=time.time)
    lost: bool = False
    outcomes: Counter[str] = field(default_factory=Counter)
    done: threading.Event = field(default_factory=threading.Event)


@dataclass(slots=True, eq=False)
class _Stay:
    """A visit under way. Each of its lanes takes the next waiting feed."""

    work: Work
    gate: Gate
    connections: Connections
    waiting: deque[Feed]
    lanes: int
    next_start: float
    untouched: int


class Checker:
    def __init__(
        self, services: Services, browser: Fetch | None = None, *, exit_when_stuck: bool = False
    ) -> None:
        self.progressed = threading.Event()
        self._services, self._browser, self._exit_when_stuck = services, browser, exit_when_stuck
        self._lock, self._door = threading.Lock(), threading.Lock()
        self._work: dict[int, Work] = {}
        self._stays: set[_Stay] = set()
        self._held = self._untouched = 0
        self._stopping = False
        self._busy = threading.Event()
        self._parse_room = ParseRoom()
        self._threads = Threads(2 if browser else services.settings.max_fetches)
        self._recorder = Recorder(
            services,
            self._parse_room,
            is_idle=lambda: not self._stays,
            last_of_lease=self._last_of_lease,
            on_stored=self._on_stored,
        )
        for target in (self._keep_time, self._keep_leases):
            threading.Thread(target=target, name="keeper", daemon=True).start()

    @property
    def room(self) -> int:
        """How many more feeds this process could start soon."""
        return 0 if self._stopping else max(min(BACKLOG - self._untouched, MOST_HELD - self._held), 0)

    @property
    def held(self) -> int:
        return self._held

    @property
    def idle(self) -> bool:
        return not self._work

    def is_resting(self, egress: str) -> bool:
        return self._recorder.watches[egress].resting

    def accept(self, lease: int) -> Work | None:
        """Start a batch and return at once. None if another worker has it, or its lease has ended."""
        with self._door:
            return None if self._stopping else self._start(lease)

    def _start(self, lease: int) -> Work | None:
        services, now = self._services, time.time()
        with services.db.write() as tx:
            if (batch := leases.start(tx, lease, now + services.settings.lease_seconds)) is None:
                return None
            # Since the claim, a feed may have lost its readers or been opted out.
            due = {feed.id: feed for feed in feeds.load(tx, batch.feed_ids) if _is_due(feed, batch)}
        if self._untouched > 2 * BACKLOG or self._held > 2 * MOST_HELD:
            due.clear()
        work, stays = Work(batch, len(batch.visits)), []
        route = services.clients[batch.egress].route
        for visit in batch.visits:
            waiting = deque(due[feed_id] for feed_id in visit.feed_ids if feed_id in due)
            lanes = max(min(visit.concurrency, len(waiting)), 1)
            gate, connections = services.budgets.hold(visit), Connections(route, lanes)
            stays.append(_Stay(work, gate, connections, waiting, lanes, visit.ready_at, len(waiting)))
        with self._lock:
            self._work[lease] = work
            self._stays.update(stays)
            self._held, self._untouched = self._held + len(due), self._untouched + len(due)
            self._busy.set()
        for stay in stays:
            for _ in range(stay.lanes):
                self._threads.put(partial(self._step, stay), stay.next_start)
        return work

    def stop(self, grace: float) -> None:
        """Start nothing more, let fetches in flight finish for a while, store them and hand back the rest."""
        self._stopping, give_up_at = True, time.monotonic() + grace
        if self._door.acquire(timeout=grace):  # A batch that is being accepted just now is handed back too.
            self._door.release()
        while self._stays and time.monotonic() < give_up_at:
            time.sleep(TICK)
        for stay in list(self._stays):
            self._depart(stay, wait=False)
        self._recorder.stop(timeout=10)
        self._busy.set()

    def _step(self, stay: _Stay) -> None:
        """Check a host's next feed, and queue up again behind the other hosts."""
        work, visit, now = stay.work, stay.gate.visit, time.time()
        late = now > max(work.accepted_at, visit.ready_at) + START_SOON + visit.spacing
        with self._lock:
            self._untouched, stay.untouched = self._untouched - stay.untouched, 0
            if late or work.lost or self._stopping or self.is_resting(work.batch.egress):
                self._hand_back(stay)
            feed = None
            if stay.waiting and stay.next_start <= now + TICK:
                feed, stay.next_start = stay.waiting.popleft(), max(stay.next_start, now) + visit.spacing
        try:
            if feed is not None:
                self._check(stay, feed)
        finally:
            with self._lock:
                self._held -= feed is not None
                goes_on = bool(stay.waiting)
                stay.lanes -= not goes_on
                last = not stay.lanes
            if goes_on:
                self._threads.put(partial(self._step, stay), max(stay.next_start, stay.gate.next_start))
            elif last:
                self._depart(stay)

    def _check(self, stay: _Stay, feed: Feed) -> None:
        services, batch = self._services, stay.work.batch
        if feed.lost_leases >= ISOLATE_AFTER:
            attempt = check_alone(services, feed, batch.egress, stay.gate)
        else:
            fetch = self._browser or partial(
                services.clients[batch.egress].fetch, connections=stay.connections
            )
            attempt = check(services, feed, fetch, self._parse_room)
        outcome, attempt.lease, attempt.egress = attempt.answer.outcome, batch.lease, batch.egress
        attempt.second_try = second_try(
            feed,
            outcome,
            services.policy,
            egress=batch.egress,
            other_egress=batch.other_egress,
            browser=batch.any_browser,
        )
        if attempt.reading is None:
            self._parse_room.release(attempt.held)
            attempt.held = 0
        if outcome is Outcome.THROTTLED:
            stay.gate.paused |= attempt.answer.host == stay.gate.visit.host
            with self._lock:
                self._hand_back(stay)
        if stay in self._stays:
            self._recorder.put(attempt)

    def _hand_back(self, stay: _Stay) -> None:
        self._held -= len(stay.waiting)
        stay.waiting.clear()

    def _depart(self, stay: _Stay, *, wait: bool = True) -> None:
        self._services.budgets.let_go(stay.gate, wait=wait)
        stay.connections.close()
        with self._lock:
            if stay not in self._stays:
                return
            self._stays.remove(stay)
            self._recorder.put(Departure(stay.work.batch.lease, stay.gate.visit.host, stay.gate.next_start))

    def _last_of_lease(self, departures: list[Departure]) -> set[int]:
        leaving = Counter(departure.lease for departure in departures)
        return {lease for lease, hosts in leaving.items() if self._work[lease].hosts_left == hosts}

    def _on_stored(self, attempts: list[Attempt], departures: list[Departure]) -> None:
        with self._lock:
            for attempt in attempts:
                if work := self._work.get(attempt.lease):
                    work.outcomes[attempt.answer.outcome.value] += 1
            for departure in departures:
                work = self._work[departure.lease]
                work.hosts_left -= 1
                if not work.hosts_left:
                    self._work.pop(departure.lease).done.set()
            if not self._work and not self._stopping:
                self._busy.clear()
        self.progressed.set()

    def _keep_time(self) -> None:
        while self._busy.wait() and (self._stays or not self._stopping):
            # A long parse takes the whole core, and fetches must keep moving beside it.
            self._threads.tick(1 + 8 * self._parse_room.has_long_parse(), flush=self._stopping)
            time.sleep(TICK)

    def _keep_leases(self) -> None:
        settings, renewed_at = self._services.settings, time.time()
        # If results can no longer be stored, the leases must run out, and the exit timer with them.
        while self._recorder.alive:
            if not self._busy.is_set():
                if self._exit_when_stuck:
                    faulthandler.cancel_dump_traceback_later()
                self._busy.wait(5)
                continue
            if self._exit_when_stuck:
                self._parse_room.exit_unless_called_again(settings.parse_timeout)
            time.sleep(min(settings.lease_seconds / 8, settings.parse_timeout / 4, 1))
            if time.time() - renewed_at < settings.lease_seconds / 4 or not (work := dict(self._work)):
                continue
            try:
                with self._services.db.write() as tx:
                    ours = leases.renew(tx, work, time.time() + settings.lease_seconds)
            except Unavailable as error:
                log.warning("cannot renew leases", error=str(error))
                continue
            renewed_at = time.time()
            for lease in work.keys() - ours:
                work[lease].lost = True


def _is_due(feed: Feed, batch: Batch) -> bool:
    return feed.next_check_at is not None and feed.next_check_at <= batch.claimed_at
