"""The leased batches that a process is working on, and how many more feeds it can take."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from crawler.checking.check import Attempt
from crawler.checking.record import HostRelease
from crawler.store.leases import Batch

# Feeds that may wait for a thread: about a second's work, so that a worker never idles between dispatches.
MOST_QUEUED = 800
# All the feeds that a process may have, counting those that wait for their host's budget.
MOST_HELD = 3000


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


class Backlog:
    """Counts the feeds that have been accepted, and neither checked nor handed back yet."""

    def __init__(self) -> None:
        self.held = 0
        # The held feeds whose host no thread has turned to yet. Many of them mean that the core is busy.
        self.queued = 0
        self._progressed_at = 0.0
        self._lock = threading.Lock()

    @property
    def capacity(self) -> int:
        """How many more feeds could start soon."""
        return max(min(MOST_QUEUED - self.queued, MOST_HELD - self.held), 0)

    @property
    def overloaded(self) -> bool:
        """Workers share a queue, so one of them may be given far more than it asked for."""
        return self.queued > 2 * MOST_QUEUED or self.held > 2 * MOST_HELD

    @property
    def seconds_without_progress(self) -> float:
        """For how long it has held feeds, and been done with none."""
        return time.monotonic() - self._progressed_at if self.held else 0.0

    def add(self, feeds: int) -> None:
        with self._lock:
            if not self.held:
                self._progressed_at = time.monotonic()
            self.held += feeds
            self.queued += feeds

    def mark_started(self, feeds: int) -> None:
        with self._lock:
            self.queued -= feeds

    def remove(self, feeds: int) -> None:
        with self._lock:
            self.held -= feeds
            if feeds:
                self._progressed_at = time.monotonic()
