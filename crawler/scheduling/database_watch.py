"""Noticing that a process's writes fail or never end, from a thread that is not held up by them."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from crawler.model import Unavailable
from crawler.policy.words import duration
from crawler.scheduling.fleet import Trouble

# Seconds. Storing the largest document takes well under this.
SILENT_AFTER = 30.0
# A shorter run of failures is a restart or a deadlock, which trying again mends.
FAILING_AFTER = 3.0


class DatabaseWatch:
    def __init__(self) -> None:
        self._started_by_thread: dict[int, float] = {}
        # For each activity whose last try failed: since when it has been failing, and its last error.
        self._failures: dict[str, tuple[float, str]] = {}

    @contextmanager
    def watching(self, activity: str) -> Iterator[None]:
        """Wrap one try at using the database. A failure stands until the same `activity` succeeds."""
        thread = threading.get_ident()
        started = self._started_by_thread[thread] = time.monotonic()
        try:
            yield
        except Unavailable as error:
            since, _ = self._failures.get(activity, (started, ""))
            self._failures[activity] = (since, str(error))
            raise
        except Exception:
            # The database has answered, if only to refuse the data.
            self._failures.pop(activity, None)
            raise
        else:
            self._failures.pop(activity, None)
        finally:
            del self._started_by_thread[thread]

    def is_failing(self, activity: str) -> bool:
        return activity in self._failures

    @property
    def trouble(self) -> Trouble | None:
        now = time.monotonic()
        # Copies, because other threads start and finish meanwhile.
        for since, error in list(self._failures.values()):
            if now - since >= FAILING_AFTER:
                return Trouble("database", f"is held up by the database: {error}")
        waited = now - min(list(self._started_by_thread.values()), default=now)
        if waited >= SILENT_AFTER:
            return Trouble("database", f"has waited {duration(waited)} for the database to answer")
        return None
