"""Every thread is started here, so that a lost or refused one is never overlooked.

Under a limit on threads or address space, the system refuses to start another. A pool then goes on with the
threads that it has. If a thread that the process cannot do without crashes, the process exits: one that
stayed up would hold its feeds and check none, while one that exits is restarted.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from concurrent.futures import wait as wait_for
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NoReturn, TypeVar

from crawler.log import log
from crawler.model import Unavailable

Call = Callable[[], None]
Result = TypeVar("Result")

# A pool's thread ends when it has had no call for this many seconds.
IDLE_TIMEOUT = 30.0
# After a refusal, a pool stays smaller for this many seconds before it tries to grow again.
REFUSAL_LASTS = 60.0


class ThreadRefused(Unavailable):
    """The system would not start another thread."""


def start(name: str, work: Callable[[], object], *, essential: bool = False) -> threading.Thread:
    """Run `work` in a new thread. If it is `essential` and raises, the process exits."""

    def run() -> None:
        try:
            work()
        except BaseException:
            try:
                log.exception("thread crashed", thread=name, exiting=essential)
            finally:  # Without memory, even the log may fail.
                if essential:
                    exit_process()

    thread = threading.Thread(target=run, name=name, daemon=True)
    try:
        thread.start()
    except (RuntimeError, MemoryError) as error:
        raise ThreadRefused(
            f"the system refuses to start a thread ({name}): raise the limit on processes or address space"
        ) from error
    return thread


def exit_process() -> NoReturn:
    # `sys.exit` would end only the calling thread.
    os._exit(1)


class Pool(Executor):
    """Runs calls on up to `most` threads, which start when they are needed and end when they are not."""

    def __init__(self, name: str, most: int) -> None:
        self.size = 0
        self._name = name
        self._most = most
        self._ready: SimpleQueue[Call] = SimpleQueue()
        self._unfinished: set[Future[Any]] = set()
        self._most_after_refusal = most
        self._refused_at = -REFUSAL_LASTS
        self._lock = threading.Lock()

    @property
    def most(self) -> int:
        """How many threads it may have just now."""
        was_refused = time.monotonic() - self._refused_at < REFUSAL_LASTS
        return self._most_after_refusal if was_refused else self._most

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        """If the pool can get no thread at all, the function runs in the caller's."""
        future: Future[Result] = Future()
        call = partial(self._fulfil, future, partial(function, *arguments, **options))
        with self._lock:
            self._unfinished.add(future)
            if self.size < min(len(self._unfinished), self.most):
                self._add_thread()
            if self.size:
                self._ready.put(call)
                return future
        call()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            unfinished = list(self._unfinished)
        if cancel_futures:
            unfinished = [future for future in unfinished if not future.cancel()]
        if wait:
            wait_for(unfinished)

    def _fulfil(self, future: Future[Result], function: Callable[[], Result]) -> None:
        try:
            if future.set_running_or_notify_cancel():
                future.set_result(function())
        except Exception as error:
            future.set_exception(error)
        finally:
            with self._lock:
                self._unfinished.remove(future)

    def _add_thread(self) -> bool:
        """Call it with the lock held. Returns whether the system allowed one."""
        try:
            start(self._name, self._run_calls, essential=True)
        except ThreadRefused as error:
            if self.most == self._most:
                log.warning("going on with fewer threads", threads=self.size, error=str(error))
            # Some threads end, which leaves room for other pools, and memory for the calls themselves.
            self._most_after_refusal = max(self.size * 2 // 3, 1)
            self._refused_at = time.monotonic()
            return False
        self.size += 1
        return True

    def _run_calls(self) -> None:
        while True:
            was_idle = False
            try:
                self._ready.get(timeout=IDLE_TIMEOUT)()
            except Empty:
                was_idle = True
            if was_idle or self.size > self._wanted_size():
                with self._lock:
                    if self._ready.empty() if was_idle else self.size > self._wanted_size():
                        self.size -= 1
                        return

    def _wanted_size(self) -> int:
        """Threads beyond this many end, once they have finished their call."""
        return self.most
