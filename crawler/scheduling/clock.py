"""Keeping a wrong clock from harming the schedule.

Budgets, leases and next checks are stored as times. One that is written by a clock two hours ahead would
block its host for two hours, long after the clock had been put right.
"""

import time
from collections.abc import Collection
from math import inf

from crawler.log import log
from crawler.model import Unavailable
from crawler.policy.words import duration
from crawler.scheduling.troubles import Cause, Troubles
from crawler.settings import Settings
from crawler.store import hosts, leases
from crawler.store.database import Database
from crawler.store.dialects import Transaction

# Seconds by which clocks may differ.
TOLERANCE = 30.0
# Seconds for which a measurement of the clock holds, unless the clock jumps.
MEASURE_EVERY = 1.0


def is_wrong(offset: float, peer_offsets: Collection[float]) -> bool:
    """Is this machine's clock wrong? Offsets are seconds ahead of the database's clock.

    If the two clocks disagree, the peers vote: ours is right only if more of them side with it.
    """
    if abs(offset) <= TOLERANCE or not peer_offsets:
        return False
    with_us = sum(abs(peer - offset) <= TOLERANCE for peer in peer_offsets)
    with_database = sum(abs(peer) <= TOLERANCE for peer in peer_offsets)
    return with_us <= with_database


class ClockGuard:
    """Lets a process commit nothing while its clock is wrong. Workers and beats are each other's peers."""

    def __init__(self, db: Database, troubles: Troubles) -> None:
        # How many seconds this machine's clock is ahead of the database's.
        self.offset = 0.0
        self.peer_offsets: list[float] = []
        self._db = db
        self._troubles = troubles
        self._measured_at = -inf
        # With SQLite there is only one machine, and so only one clock.
        if not db.is_sqlite:
            db.before_commit = self._refuse_if_wrong

    @property
    def is_trusted(self) -> bool:
        """Stricter than having no trouble: an odd clock needs a peer that agrees."""
        if abs(self.offset) <= TOLERANCE:
            return True
        return bool(self.peer_offsets) and not is_wrong(self.offset, self.peer_offsets)

    def measure(self) -> None:
        if not self._db.is_sqlite and self._is_stale():
            with self._db.read() as tx:
                self._measure(tx)

    def _is_stale(self) -> bool:
        """The age is taken by the wall clock, so that a jump in either direction makes it look stale."""
        return abs(time.time() - self._measured_at) >= MEASURE_EVERY

    def _refuse_if_wrong(self, tx: Transaction) -> None:
        if self._is_stale():
            self._measure(tx)
        if is_wrong(self.offset, self.peer_offsets):
            raise Unavailable(f"this machine {self._detail()}")

    def _measure(self, tx: Transaction) -> None:
        measured_at = time.time()
        self.offset = tx.clock_offset()
        self._measured_at = measured_at
        if is_wrong(self.offset, self.peer_offsets):
            self._troubles.report(Cause.CLOCK, self._detail(), rests=inf)
        else:
            self._troubles.clear(Cause.CLOCK)

    def _detail(self) -> str:
        direction = "ahead of" if self.offset > 0 else "behind"
        return f"has a clock that is {duration(abs(self.offset))} {direction} the database's"


class SetbackDetector:
    def __init__(self) -> None:
        self._last_seen = time.time()

    def clock_went_back(self) -> bool:
        """Since the last call."""
        before = self._last_seen
        self._last_seen = time.time()
        return self._last_seen < before - TOLERANCE


def free_hosts_after_setback(db: Database, settings: Settings) -> None:
    """`ClockGuard` misses this case: all the clocks were ahead together, as on a single machine."""
    log.warning("the clock went back: freeing the hosts that it would block")
    now = time.time()
    with db.write() as tx:
        leases.end_no_later_than(tx, now + settings.lease_seconds)
        hosts.limit_waits(tx, settings.host_rate, now)
