"""How many more feeds a process can take: about a second's work, at the pace that it has been going.

With less it would idle between dispatches. With more it would sit on feeds that other workers could check.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from crawler.policy.hosts import HOSTS_A_BATCH

# Feeds that may wait for a thread: before anything is known of the pace, and at any pace.
USUAL_QUEUE = 800
LONGEST_QUEUE = 4000
# The pace is the number of feeds checked in this many seconds.
PACE_SECONDS = 1.5
# Feeds that a process may have beyond its queue. Most of them wait for their host's budget.
MOST_STARTED = 2200


class Backlog:
    """Counts the feeds that have been accepted, and neither checked nor handed back yet."""

    def __init__(self, most_fetches: int) -> None:
        self.held = 0
        # The held feeds whose host no thread has turned to yet. Many of them mean that the core is busy.
        self.queued = 0
        # Feeds in batches that have arrived, and wait to be accepted.
        self._arriving = 0
        self._shortest_queue = min(USUAL_QUEUE, 3 * most_fetches)
        self._checked_at: deque[float] = deque(maxlen=LONGEST_QUEUE)
        self._progressed_at = 0.0
        self._lock = threading.Lock()

    @property
    def capacity(self) -> int:
        """How many more feeds could start soon."""
        limit = self._queue_limit()
        return max(min(limit - self.queued, limit + MOST_STARTED - self.held) - self._arriving, 0)

    @property
    def hosts_a_batch(self) -> int:
        """A batch has a fixed cost, but a large one would be more than a slow worker's share."""
        limit = self._queue_limit()
        return min(max(limit // 3, 1), max(limit // 8, HOSTS_A_BATCH))

    @property
    def overloaded(self) -> bool:
        """Workers share a queue, so one of them may be given far more than it asked for."""
        limit = self._queue_limit()
        return self.queued > 2 * limit or self.held > 2 * (limit + MOST_STARTED)

    @property
    def seconds_without_progress(self) -> float:
        """For how long it has held feeds, and been done with none."""
        return time.monotonic() - self._progressed_at if self.held else 0.0

    @contextmanager
    def expecting(self, feeds: int) -> Iterator[None]:
        """A busy process is slow to accept a batch, and must not ask for more meanwhile."""
        with self._lock:
            self._arriving += feeds
        try:
            yield
        finally:
            with self._lock:
                self._arriving -= feeds

    def add(self, feeds: int) -> None:
        with self._lock:
            if not self.held:
                self._progressed_at = time.monotonic()
            self.held += feeds
            self.queued += feeds

    def mark_started(self, feeds: int) -> None:
        with self._lock:
            self.queued -= feeds

    def mark_checked(self) -> None:
        with self._lock:
            self.held -= 1
            self._progressed_at = time.monotonic()
            self._checked_at.append(self._progressed_at)

    def remove(self, feeds: int) -> None:
        with self._lock:
            self.held -= feeds
            if feeds:
                self._progressed_at = time.monotonic()

    def _queue_limit(self) -> int:
        since = time.monotonic() - PACE_SECONDS
        with self._lock:
            while self._checked_at and self._checked_at[0] < since:
                self._checked_at.popleft()
            return max(len(self._checked_at), self._shortest_queue)
