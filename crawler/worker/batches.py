"""The leased batches that a process is working on, and how many more feeds it can take."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from crawler.checking.attempt import Attempt
from crawler.checking.record import HostRelease
from crawler.store.leases import Batch


@dataclass(slots=True)
class RunningBatch:
    """A batch that this process has accepted, and how it has gone so far."""

    batch: Batch
    hosts_left: int
    accepted_at: float = field(default_factory=time.time)
    # The lease ran out before it was renewed, so another worker may have these hosts by now.
    lease_lost: bool = False
    outcomes: Counter[str] = field(default_factory=Counter)
    done: threading.Event = field(default_factory=threading.Event)


class RunningBatches:
    """A batch runs from when it is accepted until the release of its last host has been committed."""

    def __init__(self) -> None:
        # Set while any batch is running, so that background threads can sleep when none is.
        self.busy = threading.Event()
        self._by_lease: dict[int, RunningBatch] = {}
        self._lock = threading.Lock()

    def add(self, batch: Batch) -> RunningBatch:
        running = RunningBatch(batch, hosts_left=len(batch.visits))
        with self._lock:
            self._by_lease[batch.lease] = running
            self.busy.set()
        return running

    def by_lease(self) -> dict[int, RunningBatch]:
        with self._lock:
            return dict(self._by_lease)

    def leases_ended_by(self, releases: list[HostRelease]) -> set[int]:
        """The leases that will hold no host once these releases are committed."""
        released = Counter(release.lease for release in releases)
        return {lease for lease, hosts in released.items() if self._by_lease[lease].hosts_left == hosts}

    def count_stored(self, attempts: list[Attempt], releases: list[HostRelease]) -> None:
        with self._lock:
            for attempt in attempts:
                if running := self._by_lease.get(attempt.lease):
                    running.outcomes[attempt.answer.outcome.value] += 1
            for release in releases:
                running = self._by_lease[release.lease]
                running.hosts_left -= 1
                if running.hosts_left == 0:
                    del self._by_lease[release.lease]
                    running.done.set()
            if not self._by_lease:
                self.busy.clear()
