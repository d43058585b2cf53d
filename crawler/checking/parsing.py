"""Bounds on the parsing that one process does at once: in memory, and in time."""

import faulthandler
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Bytes of documents between being read from disk and being stored. Each takes several times its size.
ROOM = 16 * 1024 * 1024
LONG_PARSE = 0.5


class ParseRoom:
    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._small = self._large = 0
        self._started: dict[int, float] = {}

    def reserve(self, size: int) -> int:
        """Wait until a document fits. Large ones go one at a time, beside the small ones."""
        with self._changed:
            if size > ROOM // 4:
                self._changed.wait_for(lambda: not self._large)
                self._large = size
            else:
                self._changed.wait_for(lambda: self._small + size <= ROOM)
                self._small += size
        return size

    def release(self, size: int) -> None:
        if not size:
            return
        with self._changed:
            if size > ROOM // 4:
                self._large = 0
            else:
                self._small -= size
            self._changed.notify_all()

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._started[threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            del self._started[threading.get_ident()]

    def has_long_parse(self) -> bool:
        return self._longest() > LONG_PARSE

    def _longest(self) -> float:
        now = time.monotonic()
        return now - min(list(self._started.values()), default=now)

    def exit_unless_called_again(self, timeout: float) -> None:
        """End the process if a parse outlasts the timeout, or holds the interpreter for as long.

        A thread cannot be killed. Dying loses the leases, and that is how the feed comes to be isolated.
        """
        faulthandler.dump_traceback_later(max(timeout - self._longest(), 0.01), exit=True)
