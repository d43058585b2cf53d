"""Admitting each request: the publisher has not opted out, and the host's budget allows it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from crawler.fetch.errors import FetchError
from crawler.model import MINUTE, Outcome
from crawler.policy import urls
from crawler.policy.hosts import spacing_of
from crawler.politeness import optouts
from crawler.settings import Settings
from crawler.store import hosts
from crawler.store.database import Database
from crawler.store.leases import Visit

# How long a request waits for a busy host, beyond the spacing of the host's requests.
PATIENCE = 20.0
OPTOUTS_STALE_AFTER = 1.0


class Gate:
    """The budget of a host that this process holds."""

    def __init__(self, visit: Visit) -> None:
        self.visit, self.next_start = visit, visit.ready_at
        self._changed = threading.Condition(threading.Lock())
        self._inside, self._closed = 0, False
        self.paused = False

    def enter(self, give_up_at: float) -> bool:
        """Wait for a turn. False if the host is no longer ours."""
        with self._changed:
            while not self._closed:
                now = time.time()
                if self.paused:
                    raise _busy(self.visit.host)
                if self._inside < self.visit.concurrency and now >= self.next_start:
                    self._inside, self.next_start = self._inside + 1, now + self.visit.spacing
                    return True
                if now >= give_up_at + self.visit.spacing:
                    raise _busy(self.visit.host)
                self._changed.wait(self.next_start - now if now < self.next_start else 1)
            return False

    def leave(self) -> None:
        with self._changed:
            self._inside -= 1
            self._changed.notify_all()

    def close(self, *, wait: bool) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            while wait and self._inside:
                self._changed.wait()


class Budgets:
    """A host has one holder in the cluster at a time: a batch, or a single request that borrows it."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self._held: dict[str, Gate] = {}
        self._lock = threading.Lock()
        self._blocked: frozenset[str] = frozenset()
        self._version, self._looked_at = 0, -OPTOUTS_STALE_AFTER

    def hold(self, visit: Visit) -> Gate:
        gate = self._held[visit.host] = Gate(visit)
        return gate

    def let_go(self, gate: Gate, *, wait: bool = True) -> None:
        if self._held.get(gate.visit.host) is gate:
            self._held.pop(gate.visit.host, None)
        gate.close(wait=wait)

    @contextmanager
    def admit(self, name: str, for_proof: bool) -> Iterator[None]:
        if not for_proof:
            self._refuse_if_opted_out(name)
        with self._turn(urls.budget_host(name)):
            if not for_proof:  # Again, because the turn may have been long in coming.
                self._refuse_if_opted_out(name)
            yield

    @contextmanager
    def _turn(self, host: str) -> Iterator[None]:
        give_up_at = time.time() + PATIENCE
        while True:
            if (gate := self._held.get(host)) and gate.enter(give_up_at):
                try:
                    yield
                finally:
                    gate.leave()
                return
            with self._borrowed(host, give_up_at) as ours:
                if ours:
                    yield
                    return

    @contextmanager
    def _borrowed(self, name: str, give_up_at: float) -> Iterator[bool]:
        now = time.time()
        # If this process dies, the host comes free by itself.
        until = now + self._settings.fetch_timeout
        with self._db.write() as tx:
            host, ours = hosts.borrow(tx, name, now, until)
        spacing = spacing_of(host, self._settings.host_rate)
        if not ours:
            if max(now, host.paused_until) >= give_up_at + min(spacing, MINUTE):
                raise _busy(name)
            time.sleep(min(0.25, max(host.ready_at - now, 0.05)))
            yield False
            return
        try:
            yield True
        finally:
            with self._db.write() as tx:
                hosts.give_back(tx, name, until, now + spacing)

    def _refuse_if_opted_out(self, name: str) -> None:
        if self._is_blocked(name, OPTOUTS_STALE_AFTER) and self._is_blocked(name, 0):
            raise FetchError(Outcome.OPTED_OUT, f"the publisher of {name} has opted out")

    def _is_blocked(self, name: str, stale_after: float) -> bool:
        with self._lock:
            if time.monotonic() - self._looked_at >= stale_after:
                with self._db.read() as tx:
                    if (version := tx.tally(optouts.VERSION)) != self._version:
                        self._blocked, self._version = optouts.blocked(tx), version
                self._looked_at = time.monotonic()
        return bool(self._blocked) and not self._blocked.isdisjoint(urls.covering_domains(name))


def _busy(host: str) -> FetchError:
    return FetchError(Outcome.POSTPONED, f"{host} is paused or has no budget left just now; try again later")
