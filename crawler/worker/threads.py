"""As many fetching threads as it takes to keep one core busy, and no more."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from crawler.log import log

Job = Callable[[], None]

TICK = 0.025


class Threads:
    """Threads that wait on the network are cheap. Threads that wait for the interpreter cost CPU, and
    use up their fetches' deadlines. So the pool grows while the core has time to spare, and shrinks
    when it has none."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._ready: SimpleQueue[Job] = SimpleQueue()
        self._timers: list[tuple[float, int, Job]] = []
        self._order = itertools.count()
        self._lock = threading.Lock()
        self._count = self._surplus = 0
        self._measured = time.monotonic(), time.process_time()

    def put(self, job: Job, at: float = 0) -> None:
        if at <= time.time() + TICK:
            self._ready.put(job)
        else:
            with self._lock:
                heapq.heappush(self._timers, (at, next(self._order), job))

    def tick(self, fewest: int, *, flush: bool = False) -> None:
        """Release the jobs that are due, and adjust the pool. Call it every TICK while there is work."""
        wall, cpu = time.monotonic(), time.process_time()
        load = (cpu - self._measured[1]) / max(wall - self._measured[0], 1e-6)
        self._measured = wall, cpu
        with self._lock:
            while self._timers and (flush or self._timers[0][0] <= time.time() + TICK):
                self._ready.put(heapq.heappop(self._timers)[2])
            step = max(fewest - self._count, 1 + self._count // 8 if load < 0.6 else 0)
            more = min(step, self._ready.qsize(), self._most - self._count)
            self._surplus = 1 + self._count // 50 if load > 0.9 and self._count > fewest else 0
            self._count += more
        for _ in range(more):
            threading.Thread(target=self._work, name="fetch", daemon=True).start()

    def _work(self) -> None:
        while True:
            try:
                self._ready.get(timeout=30)()
            except Empty:
                self._surplus += 1
            except Exception:
                log.exception("a fetching thread's job crashed")
            if self._surplus:
                with self._lock:
                    if self._surplus > 0:
                        self._surplus, self._count = self._surplus - 1, self._count - 1
                        return
