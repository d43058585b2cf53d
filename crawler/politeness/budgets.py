"""Admitting each request: the publisher has not opted out, and its host and server have budget."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from crawler.fetch.errors import FetchError
from crawler.model import MINUTE, Outcome, Unavailable
from crawler.policy import urls
from crawler.policy.hosts import TURN_SECONDS, spacing_of
from crawler.politeness import optouts
from crawler.politeness.servers import ServerBudgets
from crawler.settings import Settings
from crawler.store import hosts
from crawler.store.database import Database
from crawler.store.leases import Visit
from crawler.store.pauses import CachedPauses

# How long a request waits for a busy host, beyond the spacing of the host's requests.
PATIENCE = 20.0
# The same for a busy server. It outlasts the claim of a process that has died.
SERVER_PATIENCE = 20.0
# A request that would rather not wait still gives this process time to claim a share of the server.
SHORT_PATIENCE = 1.0
OPTOUTS_STALE_AFTER = 1.0


class HostBudget:
    """The pace and concurrency of requests to a host that this process has leased."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.next_request_at = visit.ready_at
        # The host has asked us to slow down, so it gets no more requests during this lease.
        self.paused = False
        self._in_flight = 0
        self._closed = False
        self._changed = threading.Condition(threading.Lock())

    def start_request(self, give_up_at: float, *, despite_pause: bool = False) -> bool:
        """Wait for a turn, which `end_request` must follow. False if the host is no longer ours."""
        with self._changed:
            while not self._closed:
                now = time.time()
                if self.paused and not despite_pause:
                    raise _busy(self.visit.host, self.next_request_at)
                too_soon = now < self.next_request_at
                if not too_soon and self._in_flight < self.visit.concurrency:
                    self._in_flight += 1
                    self.next_request_at = now + self.visit.spacing
                    return True
                if now >= give_up_at + self.visit.spacing:
                    raise _busy(self.visit.host, self.next_request_at)
                self._changed.wait(self.next_request_at - now if too_soon else 1)
            return False

    def delay_next_request(self, started_at: float) -> None:
        """A request has started later than its turn."""
        with self._changed:
            self.next_request_at = max(self.next_request_at, started_at + self.visit.spacing)

    def end_request(self) -> None:
        with self._changed:
            self._in_flight -= 1
            self._changed.notify_all()

    def close(self, *, wait: bool) -> None:
        """Give no more turns. With `wait`, return only when the requests in flight have ended."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            while wait and self._in_flight:
                self._changed.wait()


class HostTurn:
    """A host's leave for one request, which must also wait for its server."""

    def __init__(self, servers: ServerBudgets, host: str, *, for_proof: bool, wait: bool) -> None:
        self.host = host
        self.for_proof = for_proof
        self.wait = wait
        self.give_up_at = time.time() + PATIENCE if wait else 0.0
        # The host's budget, if this process has leased it.
        self.budget: HostBudget | None = None
        self.started_at = 0.0
        self._servers = servers

    @contextmanager
    def at_server(self, address: str) -> Iterator[None]:
        share = self._servers.start_request(address, SERVER_PATIENCE if self.wait else SHORT_PATIENCE)
        if share is None:
            raise FetchError(Outcome.POSTPONED, f"the server of {self.host} has no budget left just now")
        try:
            self.started_at = time.time()
            if self.budget:
                self.budget.delay_next_request(self.started_at)
            yield
        finally:
            self._servers.end_request(share)

    def note_answer(self, headers: Mapping[str, str]) -> None:
        pass


class Budgets:
    """A host has one holder in the cluster at a time: a batch, or a single request that borrows it."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._settings = settings
        self.pauses = CachedPauses(db)
        self.servers = ServerBudgets(db, settings)
        self._held: dict[str, HostBudget] = {}
        # A copy of the opted-out domains, read again when their version in the database changes.
        self._optouts: frozenset[str] = frozenset()
        self._optouts_version = 0
        self._optouts_checked_at = -OPTOUTS_STALE_AFTER
        self._optouts_lock = threading.Lock()

    def hold(self, visit: Visit) -> HostBudget:
        """Keep a leased host's budget in memory, so that its requests need not ask the database."""
        budget = HostBudget(visit)
        self._held[visit.host] = budget
        return budget

    def release(self, budget: HostBudget, *, wait: bool) -> None:
        # If this lease was lost, a later one may hold the host by now.
        if self._held.get(budget.visit.host) is budget:
            self._held.pop(budget.visit.host, None)
        budget.close(wait=wait)
        if budget.visit.spacing > TURN_SECONDS:
            self._follow_lifted_budget(budget)

    def _follow_lifted_budget(self, budget: HostBudget) -> None:
        """The operator may have raised a slow budget during the lease, which the old one must not outlast."""
        with suppress(Unavailable), self._db.read() as tx:
            spacing = hosts.current_spacing(tx, budget.visit.host, self._settings.host_rate)
            budget.next_request_at = min(budget.next_request_at, time.time() + spacing)

    @contextmanager
    def admit(self, name: str, *, for_proof: bool, wait: bool) -> Iterator[HostTurn]:
        """Wrap one request to the host `name`. Only a proof of ownership passes an opt-out or a 429."""
        turn = HostTurn(self.servers, urls.budget_host(name), for_proof=for_proof, wait=wait)
        self._refuse_if_stopped(name, turn)
        with self._taken(turn):
            self._refuse_if_stopped(name, turn)  # Again, because the turn may have been long in coming.
            yield turn

    def _refuse_if_stopped(self, name: str, turn: HostTurn) -> None:
        if not turn.for_proof:
            self._refuse_if_opted_out(name)
        if self.pauses.current().stopping(host=turn.host):
            raise paused_by_operator(turn.host)

    @contextmanager
    def _taken(self, turn: HostTurn) -> Iterator[None]:
        while True:
            budget = self._held.get(turn.host)
            if budget and budget.start_request(turn.give_up_at, despite_pause=turn.for_proof):
                turn.budget = budget
                try:
                    yield
                finally:
                    budget.end_request()
                return
            with self._borrowed(turn) as ours:
                if ours:
                    yield
                    return

    @contextmanager
    def _borrowed(self, turn: HostTurn) -> Iterator[bool]:
        """Try to take a host for one request. If it is busy, wait a moment and yield False."""
        now = time.time()
        # If this process dies, the host comes free by itself.
        until = now + self._settings.fetch_timeout
        with self._db.write() as tx:
            host, ours = hosts.borrow(tx, turn.host, now, until, despite_pause=turn.for_proof, wait=turn.wait)
        spacing = spacing_of(host, self._settings.host_rate)
        if not ours:
            free_at = now if turn.for_proof else max(now, host.paused_until)
            if free_at >= turn.give_up_at + min(spacing, MINUTE):
                raise _busy(turn.host, free_at + spacing)
            time.sleep(min(0.25, max(host.ready_at - now, 0.05)))
            yield False
            return
        try:
            yield True
        finally:
            with self._db.write() as tx:
                hosts.give_back(tx, turn.host, until, max(now, turn.started_at) + spacing, time.time())

    def _refuse_if_opted_out(self, name: str) -> None:
        # The copy is good enough to allow a request. A refusal is confirmed, in case the opt-out was lifted.
        if self._is_blocked(name, OPTOUTS_STALE_AFTER) and self._is_blocked(name, 0):
            raise FetchError(Outcome.OPTED_OUT, f"the publisher of {name} has opted out")

    def _is_blocked(self, name: str, stale_after: float) -> bool:
        age = time.monotonic() - self._optouts_checked_at
        # One thread renews the copy early, so that hundreds of others need not queue behind it.
        if age >= stale_after / 2 and self._optouts_lock.acquire(blocking=age >= stale_after):
            try:
                if time.monotonic() - self._optouts_checked_at >= stale_after / 2:
                    self._refresh_optouts()
            finally:
                self._optouts_lock.release()
        return bool(self._optouts) and not self._optouts.isdisjoint(urls.covering_domains(name))

    def _refresh_optouts(self) -> None:
        with self._db.read() as tx:
            version = tx.counter(optouts.VERSION)
            if version != self._optouts_version:
                self._optouts = optouts.blocked(tx)
                self._optouts_version = version
        self._optouts_checked_at = time.monotonic()


def paused_by_operator(host: str) -> FetchError:
    # Without the operator's reason, because anyone may be shown this.
    return FetchError(Outcome.POSTPONED, f"the operator has paused requests to {host}; try again later")


def _busy(host: str, retry_at: float) -> FetchError:
    problem = f"{host} is paused or has no budget left just now; try again later"
    return FetchError(Outcome.POSTPONED, problem, retry_at=retry_at)
