"""Admitting each request: the publisher has not opted out, and its host and server have budget."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from crawler.fetch.errors import FetchError
from crawler.model import MINUTE, Outcome, Unavailable
from crawler.policy import urls
from crawler.policy.hosts import TURN_SECONDS, spacing_of
from crawler.policy.rate_limits import Allowance, stated_allowance
from crawler.policy.servers import default_budget
from crawler.politeness import optouts
from crawler.politeness.servers import FEEDS_WAIT, ServerBudgets, TicketHolder
from crawler.settings import Settings
from crawler.store import hosts, pauses
from crawler.store.copies import copy_of
from crawler.store.database import Database
from crawler.store.leases import Visit

# How long a request waits for a busy host, beyond the spacing of the host's requests.
PATIENCE = 20.0
# How long it waits for a busy server. Even the short patience is longer than a feed's, or a server with a
# backlog of feeds would never have room for any other request.
SERVER_PATIENCE = 20.0
SHORT_PATIENCE = 2 * FEEDS_WAIT
# After waiting this many seconds for its host, a request looks again for an opt-out or a pause.
LONG_WAIT = 0.01


class HostBudget:
    """The pace and concurrency of requests to a host that this process has leased."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.next_request_at = visit.ready_at
        # Until its answers have shown how many requests it will take, it gets one at a time.
        self.concurrency = visit.concurrency if visit.states_limit is False else 1
        self.states_limit = bool(visit.states_limit)
        # What its latest answer stated, and until when that leaves no request.
        self.allowance: Allowance | None = None
        self.used_up_until = 0.0
        # The host has answered 429, so it gets no more requests during this lease.
        self.is_throttled = False
        self._is_near_limit = False
        self._in_flight = 0
        self._closed = False
        self._changed = threading.Condition(threading.Lock())

    def start_request(self, give_up_at: float, *, despite_pause: bool = False) -> bool:
        """Wait for a turn, which `end_request` must follow. False if the host is no longer ours."""
        with self._changed:
            while not self._closed:
                now = time.time()
                if not despite_pause and (self.is_throttled or self.used_up_until > max(give_up_at, now)):
                    raise _busy(self.visit.host)
                start_at = max(self.next_request_at, 0 if despite_pause else self.used_up_until)
                if now >= start_at and self._in_flight < self.concurrency:
                    self._in_flight += 1
                    self.next_request_at = now + self.visit.spacing
                    return True
                if now >= give_up_at + self.visit.spacing:
                    raise _busy(self.visit.host)
                self._changed.wait(start_at - now if now < start_at else 1)
            return False

    def delay_next_request(self, started_at: float) -> None:
        """A request has started later than its turn."""
        with self._changed:
            self.next_request_at = max(self.next_request_at, started_at + self.visit.spacing)

    def note_allowance(self, allowance: Allowance | None) -> None:
        """Take in what an answer has stated, or that it has stated nothing."""
        with self._changed:
            if allowance:
                self.allowance = allowance
                self.states_limit = True
                # Answers overtake each other, so near the limit only one at a time gives a true count.
                self._is_near_limit |= allowance.requests < 2 * self.visit.concurrency
                self.concurrency = 1 if self._is_near_limit else self.visit.concurrency
                if not allowance.requests:
                    self.used_up_until = max(self.used_up_until, time.time() + allowance.resets_in)
            elif not self.states_limit:
                self.concurrency = self.visit.concurrency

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
    """A host's permission for one request. The request must still wait for its server."""

    def __init__(self, db: Database, host: str, holder: TicketHolder, *, for_proof: bool, wait: bool) -> None:
        self.host = host
        self.for_proof = for_proof
        self.wait = wait
        self.give_up_at = time.time() + PATIENCE if wait else 0.0
        # The host's budget, if this process has leased it.
        self.budget: HostBudget | None = None
        self.started_at = 0.0
        self._db = db
        self._holder = holder

    @contextmanager
    def at_server(self, address: str) -> Iterator[None]:
        if not self._holder.wait_for_turn(address, SERVER_PATIENCE if self.wait else SHORT_PATIENCE):
            raise FetchError(Outcome.POSTPONED, f"the server of {self.host} has no budget left just now")
        self.started_at = time.time()
        if self.budget:
            self.budget.delay_next_request(self.started_at)
        yield

    def note_answer(self, headers: Mapping[str, str]) -> None:
        now = time.time()
        allowance = stated_allowance(headers, now)
        is_known = self.budget and self.budget.states_limit
        if self.budget:
            self.budget.note_allowance(allowance)
        if allowance and not (is_known and allowance.requests):
            # At once, and not with the check's result, so that it holds even if this process dies.
            with suppress(Unavailable), self._db.write() as tx:
                hosts.note_stated_limit(tx, self.host, 0 if allowance.requests else now + allowance.resets_in)


class Budgets:
    """A host has one holder in the cluster at a time: a batch, or a single request that borrows it."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._settings = settings
        self.current_pauses = copy_of(db, pauses.load)
        usual = default_budget(settings.host_rate, settings.host_concurrency)
        self.servers = ServerBudgets(db, usual, settings.fetch_timeout)
        self._held: dict[str, HostBudget] = {}
        self._opted_out = copy_of(db, optouts.blocked, version=optouts.VERSION)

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
        now = time.time()
        with suppress(Unavailable), self._db.read() as tx:
            spacing = hosts.current_spacing(tx, budget.visit.host, self._settings.host_rate)
            budget.next_request_at = min(budget.next_request_at, now + spacing)

    @contextmanager
    def admit(
        self,
        name: str,
        *,
        for_proof: bool,
        wait: bool,
        is_follow_up: bool,
        holder: TicketHolder | None = None,
    ) -> Iterator[HostTurn]:
        """Wrap one request to the host `name`. Only a proof of ownership passes an opt-out or a host's pause.

        A check brings the `holder` of the ticket that it has taken ahead at the server.
        """
        own_holder = holder or TicketHolder(self.servers)
        turn = HostTurn(self._db, urls.budget_host(name), own_holder, for_proof=for_proof, wait=wait)
        if wait and (is_follow_up or (holder and turn.host in self._held)):
            # This may be the second request of a check or of a redirect. If the host allows one a minute,
            # giving up and beginning again would never get further.
            turn.give_up_at += MINUTE
        self._refuse_if_stopped(name, turn)
        asked_at = time.monotonic()
        with self._taken(turn):
            if time.monotonic() - asked_at > LONG_WAIT:
                self._refuse_if_stopped(name, turn)
            try:
                yield turn
            finally:
                if not holder:
                    own_holder.close()
                    self.servers.settle()

    def _refuse_if_stopped(self, name: str, turn: HostTurn) -> None:
        if not turn.for_proof:
            self._refuse_if_opted_out(name)
        if self.current_pauses().stopping(host=turn.host):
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
        spacing = spacing_of(host, self._settings.host_rate, now)
        if not ours:
            free_at = now if turn.for_proof else max(now, host.paused_until)
            # A longer spacing or pause is not worth a thread, nor the time of whoever is waiting.
            if free_at >= turn.give_up_at + min(spacing, MINUTE):
                raise _busy(turn.host)
            time.sleep(min(0.25, max(host.ready_at - now, 0.05)))
            yield False
            return
        try:
            yield True
        finally:
            with self._db.write() as tx:
                hosts.give_back(tx, turn.host, until, max(now, turn.started_at) + spacing, time.time())

    def _refuse_if_opted_out(self, name: str) -> None:
        opted_out = self._opted_out()
        if not opted_out or opted_out.isdisjoint(domains := urls.covering_domains(name)):
            return
        # The copy is good enough to allow a request. A refusal is confirmed, in case the opt-out was lifted.
        with self._db.read() as tx:
            if any(choice.min_interval is None for choice in optouts.listed(tx, list(domains))):
                raise FetchError(Outcome.OPTED_OUT, f"the publisher of {name} has opted out")


def paused_by_operator(host: str) -> FetchError:
    # Without the operator's reason, because anyone may be shown this.
    return FetchError(Outcome.POSTPONED, f"the operator has paused requests to {host}; try again later")


def _busy(host: str) -> FetchError:
    return FetchError(Outcome.POSTPONED, f"{host} is paused or has no budget left just now; try again later")
