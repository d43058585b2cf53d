"""As many fetching threads as it takes to keep one core busy, and no more."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue

from crawler.log import log

Job = Callable[[], None]

# Seconds between adjustments of the pool. A job may start this much before its time.
TICK = 0.025
# Shares of one core.
GROW_BELOW_LOAD = 0.6
SHRINK_ABOVE_LOAD = 0.9
# Threads that each finish this many jobs in a tick are not waiting on the network.
JOBS_A_TICK_WITHOUT_WAITING = 10
# A thread that has had no job for this many seconds ends.
IDLE_TIMEOUT = 30.0


class OtherWork:
    """The CPU spent on jobs other than checks. The pool does not shrink to make way for those."""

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


def threads_to_start(*, threads: int, ready_jobs: int, load: float, fewest: int, most: int) -> int:
    wanted = max(fewest - threads, 0)
    if load < GROW_BELOW_LOAD:
        wanted = max(wanted, 1 + threads // 8)
    return min(wanted, ready_jobs, most - threads)


def threads_to_end(*, threads: int, load: float, fewest: int) -> int:
    if load > SHRINK_ABOVE_LOAD and threads > fewest:
        return 1 + threads // 50
    return 0


class ElasticThreadPool:
    """Grows while the core has time to spare, and shrinks when it has none.

    Threads that wait on the network are cheap. Threads that wait for the interpreter's lock cost CPU, and
    use up their fetches' deadlines. So no fixed size suits both slow hosts and fast ones.
    """

    def __init__(self, most: int) -> None:
        self.size = 0
        self.most = most
        self._ready: SimpleQueue[Job] = SimpleQueue()
        # A heap of start time, sequence number and job. The number breaks ties, as jobs cannot be compared.
        self._delayed: list[tuple[float, int, Job]] = []
        self._sequence = itertools.count()
        # How many threads are to end once they have finished their job.
        self._surplus = 0
        # Since the last tick. It is counted without the lock, as a rough figure will do.
        self._jobs_finished = 0
        self._lock = threading.Lock()
        self._measured_at = time.monotonic()
        self._cpu_seconds = time.process_time() - other_work.cpu_seconds

    def submit(self, job: Job, *, at: float = 0) -> None:
        """Run a job when a thread is free, and not before the time `at`."""
        if at <= time.time() + TICK:
            self._ready.put(job)
        else:
            with self._lock:
                heapq.heappush(self._delayed, (at, next(self._sequence), job))

    def tick(self, fewest: int, *, flush: bool = False) -> None:
        """Queue the delayed jobs that are due, or with `flush` all of them, and adjust the pool's size.

        Call it every TICK while there is work.
        """
        load = self._measure_load()
        finished, self._jobs_finished = self._jobs_finished, 0
        if finished > JOBS_A_TICK_WITHOUT_WAITING * self.size:
            load = 1.0  # Other processes have the rest of the core, and more threads would not win it.
        due_by = float("inf") if flush else time.time() + TICK
        with self._lock:
            while self._delayed and self._delayed[0][0] <= due_by:
                _, _, job = heapq.heappop(self._delayed)
                self._ready.put(job)
            more = threads_to_start(
                threads=self.size, ready_jobs=self._ready.qsize(), load=load, fewest=fewest, most=self.most
            )
            self._surplus = threads_to_end(threads=self.size, load=load, fewest=fewest)
            self.size += more
        for _ in range(more):
            threading.Thread(target=self._run_jobs, name="fetch", daemon=True).start()

    def _measure_load(self) -> float:
        """The share of one core that checks have used since the last call."""
        now = time.monotonic()
        # Other work is known only once it ends. What was charged to the checks meanwhile is then paid back.
        cpu_seconds = max(time.process_time() - other_work.cpu_seconds, self._cpu_seconds)
        load = (cpu_seconds - self._cpu_seconds) / max(now - self._measured_at, 1e-6)
        self._measured_at = now
        self._cpu_seconds = cpu_seconds
        return load

    def _run_jobs(self) -> None:
        while True:
            try:
                self._ready.get(timeout=IDLE_TIMEOUT)()
                self._jobs_finished += 1
            except Empty:
                with self._lock:
                    self._surplus += 1
            except Exception:
                log.exception("a fetching thread's job crashed")
            # The first look is without the lock, because there is seldom a surplus.
            if self._surplus:
                with self._lock:
                    if self._surplus:
                        self._surplus -= 1
                        self.size -= 1
                        return
