"""Bounds on the parsing that one process does at once: in memory, and in time."""

import faulthandler
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crawler.formats.decoding import is_packed

# Bytes of documents between being read from disk and being stored. Each takes several times its size.
MEMORY_LIMIT = 16 * 1024 * 1024
# Larger documents are parsed one at a time, outside that limit, so that they never hold up the small ones.
LARGE_DOCUMENT = MEMORY_LIMIT // 4
LONG_PARSE_SECONDS = 0.5
# After a parse in spare time, the next waits this many times as long as it took, up to some seconds.
REST_FACTOR = 2
LONGEST_REST = 1.0


class ParseLimiter:
    """Makes a document wait until there is memory to parse it, and times the parses under way."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._small_bytes = 0
        self._has_large = False
        self._started_by_thread: dict[int, float] = {}
        self._spare_time = threading.Lock()
        self._rests_until = 0.0
        self._watchdog: Watchdog | None = None

    def start_watchdog(self, timeout: float) -> "Watchdog":
        """From now on, a parse that takes this many seconds ends the process."""
        self._watchdog = Watchdog(self, timeout)
        return self._watchdog

    @property
    def is_parsing(self) -> bool:
        return bool(self._started_by_thread)

    def reserve(self, size: int) -> int:
        """Wait until a document of this many bytes fits. Returns what to pass to `release`."""
        with self._changed:
            if size > LARGE_DOCUMENT:
                self._changed.wait_for(lambda: not self._has_large)
                self._has_large = True
            else:
                self._changed.wait_for(lambda: self._small_bytes + size <= MEMORY_LIMIT)
                self._small_bytes += size
        return size

    def release(self, size: int) -> None:
        if not size:
            return
        with self._changed:
            if size > LARGE_DOCUMENT:
                self._has_large = False
            else:
                self._small_bytes -= size
            self._changed.notify_all()

    @contextmanager
    def parsing(self, body: bytes, *, max_unpacked: int = 0) -> Iterator[None]:
        """Wrap the parsing of one body. However small a gzipped one is, it may grow to `max_unpacked`."""
        reserved = self.reserve(max(len(body), max_unpacked if is_packed(body) else 0))
        try:
            with self.timed():
                yield
        finally:
            self.release(reserved)

    @contextmanager
    def parsing_in_spare_time(self, body: bytes, *, max_unpacked: int = 0) -> Iterator[None]:
        """Like `parsing`, for a page that nobody waits for. Those go one at a time, with rests between.

        Each thread that is parsing delays every other thread's every step, as they share the interpreter.
        """
        with self._spare_time:
            time.sleep(max(self._rests_until - time.monotonic(), 0))
            with self.parsing(body, max_unpacked=max_unpacked):
                started = time.monotonic()
                try:
                    yield
                finally:
                    now = time.monotonic()
                    self._rests_until = now + min(REST_FACTOR * (now - started), LONGEST_REST)

    @contextmanager
    def timed(self) -> Iterator[None]:
        thread = threading.get_ident()
        self._started_by_thread[thread] = time.monotonic()
        try:
            # Told now, because the parser may hold the interpreter's lock from its first step.
            self._tell_watchdog()
            yield
        finally:
            del self._started_by_thread[thread]
            self._tell_watchdog()

    def _tell_watchdog(self) -> None:
        if self._watchdog:
            self._watchdog.follow_parses()

    def longest_parse_seconds(self) -> float:
        # A copy, because other threads start and finish meanwhile.
        starts = list(self._started_by_thread.values())
        return time.monotonic() - min(starts) if starts else 0.0

    def has_long_parse(self) -> bool:
        return self.longest_parse_seconds() > LONG_PARSE_SECONDS


class Watchdog:
    """Ends the process if a parse outlasts the timeout, or if one `reset` is not followed by another in time.

    A thread cannot be killed, so the whole process has to go. Its leases then expire, and a feed that has
    lost several is checked in a subprocess. The timer is faulthandler's, which fires even while a parser
    holds the interpreter's lock.
    """

    def __init__(self, parse_limiter: ParseLimiter, timeout: float) -> None:
        self.timeout = timeout
        self._parse_limiter = parse_limiter
        self._expects_reset = False
        self._lock = threading.Lock()

    def reset(self) -> None:
        with self._lock:
            self._expects_reset = True
            self._set_timer()

    def rest(self) -> None:
        """Expect no further `reset`, and watch only the parses."""
        self._expects_reset = False
        self.follow_parses()

    def follow_parses(self) -> None:
        """Each `reset` looks at the parses itself, so a busy worker's checks cost no timer."""
        with self._lock:
            if self._expects_reset:
                return
            if not self._parse_limiter.is_parsing:
                faulthandler.cancel_dump_traceback_later()
                return
            with suppress(RuntimeError):  # The timer is a thread, which the system may refuse.
                self._set_timer()

    def _set_timer(self) -> None:
        seconds_left = self.timeout - self._parse_limiter.longest_parse_seconds()
        faulthandler.dump_traceback_later(max(seconds_left, 0.01), exit=True)
