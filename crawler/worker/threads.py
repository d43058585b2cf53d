"""As many fetching threads as it takes to keep one core busy, and no more."""

import heapq
import itertools
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from crawler.log import log
from crawler.threads import Call, Pool, ThreadRefused

# Seconds between adjustments of the pool. A call may start this much before its time.
TICK = 0.025
# Shares of one core.
GROW_BELOW_LOAD = 0.6
SHRINK_ABOVE_LOAD = 0.9
# Threads that each finish this many calls in a tick are not waiting on the network.
CALLS_A_TICK_WITHOUT_WAITING = 10
# A pool that has had calls and could get no thread for this many seconds gives up.
LONGEST_WITHOUT_THREADS = 10.0


class OtherWork:
    """The CPU spent on jobs and chores. The pool does not shrink to make way for those."""

    def __init__(self) -> None:
        self.cpu_seconds = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def counted(self) -> Iterator[None]:
        before = time.thread_time()
        try:
            yield
        finally:
            with self._lock:
                self.cpu_seconds += time.thread_time() - before


other_work = OtherWork()


def threads_to_start(*, threads: int, ready_calls: int, load: float, fewest: int, most: int) -> int:
    wanted = max(fewest - threads, 0)
    if load < GROW_BELOW_LOAD:
        wanted = max(wanted, 1 + threads // 8)
    return min(wanted, ready_calls, most - threads)


def threads_to_end(*, threads: int, load: float, fewest: int) -> int:
    if load > SHRINK_ABOVE_LOAD and threads > fewest:
        return 1 + threads // 50
    return 0


class ElasticThreadPool(Pool):
    """Grows while the core has time to spare, and shrinks when it has none.

    Threads that wait on the network are cheap. Threads that wait for the interpreter's lock cost CPU, and
    use up their fetches' deadlines. So no fixed size suits both slow hosts and fast ones.
    """

    def __init__(self, most: int) -> None:
        super().__init__("fetch", most)
        self._due: deque[Call] = deque()
        # A heap of start time, sequence number and call. The number breaks ties, as calls cannot be compared.
        self._delayed: list[tuple[float, int, Call]] = []
        self._sequence = itertools.count()
        self._shrink_to = most
        # Since the last tick. It is counted without the lock, as a rough figure will do.
        self._calls_finished = 0
        self._ticks_without_threads = 0
        self._measured_at = time.monotonic()
        self._cpu_seconds = time.process_time() - other_work.cpu_seconds

    @property
    def has_waiting_calls(self) -> bool:
        return bool(self._due)

    def schedule(self, call: Call, *, at: float = 0) -> None:
        """Run a call when a thread is free, and not before the time `at`."""
        if at <= time.time() + TICK:
            self._due.append(call)
            self._ready.put(self._run_next)
        else:
            with self._lock:
                heapq.heappush(self._delayed, (at, next(self._sequence), call))

    def tick(self, fewest: int, *, flush: bool = False) -> None:
        """Queue the delayed calls that are due, or with `flush` all of them, and adjust the pool's size.

        Call it every TICK while there is work. It raises if the pool cannot get even one thread.
        """
        load = self._measure_load()
        finished, self._calls_finished = self._calls_finished, 0
        if finished > CALLS_A_TICK_WITHOUT_WAITING * self.size:
            load = 1.0  # Other processes have the rest of the core, and more threads would not win it.
        due_by = float("inf") if flush else time.time() + TICK
        with self._lock:
            come_due = []
            while self._delayed and self._delayed[0][0] <= due_by:
                come_due.append(heapq.heappop(self._delayed)[2])
            # These go first. Their time is a turn at a host or a server, which would otherwise go unused.
            self._due.extendleft(reversed(come_due))
            for _ in come_due:
                self._ready.put(self._run_next)
            more = threads_to_start(
                threads=self.size, ready_calls=self._ready.qsize(), load=load, fewest=fewest, most=self.most
            )
            for _ in range(more):
                if not self._add_thread():
                    break
            self._shrink_to = self.size - threads_to_end(threads=self.size, load=load, fewest=fewest)
            self._ticks_without_threads = self._ticks_without_threads + 1 if more and not self.size else 0
        if self._ticks_without_threads * TICK > LONGEST_WITHOUT_THREADS:
            raise ThreadRefused("the system refuses to start any thread for checks")

    def _measure_load(self) -> float:
        """The share of one core that checks have used since the last tick."""
        now = time.monotonic()
        # Other work is known only once it ends. What was charged to the checks meanwhile is then paid back.
        cpu_seconds = max(time.process_time() - other_work.cpu_seconds, self._cpu_seconds)
        load = (cpu_seconds - self._cpu_seconds) / max(now - self._measured_at, 1e-6)
        self._measured_at = now
        self._cpu_seconds = cpu_seconds
        return load

    def _run_next(self) -> None:
        try:
            self._due.popleft()()
        except Exception:
            log.exception("a fetching thread's job crashed")
        self._calls_finished += 1

    def _wanted_size(self) -> int:
        return min(self._shrink_to, self.most)
