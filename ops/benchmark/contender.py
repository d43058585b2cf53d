"""What the benchmark asks of a fetcher, and the checks that keep every fetcher honest."""

import sqlite3
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import psycopg

from ops.benchmark.cpu import Cost
from ops.benchmark.web import Request
from ops.benchmark.workload import Workload


class BenchmarkFailed(Exception):
    pass


class Contender(ABC):
    """Whatever it starts goes on `stack`, which ends it."""

    name: str

    def __init__(self, workload: Workload, stack: ExitStack) -> None:
        self.workload = workload
        self.folder = temporary_folder(stack)
        self.versions: list[str] = []
        self._paths = {feed.path for feed in workload.feeds}
        self._requests: list[Request] = []

    @abstractmethod
    def check_all(self, first: bool) -> Cost:
        """Check every feed once; if it is the first time, subscribe to them before."""

    @abstractmethod
    def count_entries(self) -> int: ...

    @abstractmethod
    def disk_bytes(self) -> int:
        """Its tables and indexes as they stand, without any write-ahead log."""

    def remarks(self) -> list[str]:
        """What else it has measured, for sizing."""
        return []

    def play_round(self, first: bool = False, all_304: bool = False) -> Cost:
        self._requests = []
        cost = self.check_all(first)
        # nginx logs a request after answering it, so the last lines may come a moment late.
        wait_until(self.has_requested_all, seconds=2)
        self._verify(all_304)
        return cost

    def feed_requests(self) -> list[Request]:
        """In this round so far."""
        self._requests += [each for each in self.workload.web.take_requests() if each.path in self._paths]
        return self._requests

    def has_requested_all(self) -> bool:
        return len(self.feed_requests()) >= len(self._paths)

    def _verify(self, all_304: bool) -> None:
        times = Counter(request.path for request in self._requests)
        if wrong := sorted(path for path in self._paths if times[path] != 1):
            example = f"{wrong[0]}: {times[wrong[0]]} times"
            raise BenchmarkFailed(f"{self.name} did not request {len(wrong)} feeds exactly once ({example})")
        if all_304 and (full := sum(request.status != 304 for request in self._requests)):
            raise BenchmarkFailed(f"{self.name} downloaded {full} feeds that should have answered 304")
        if (stored := self.count_entries()) != self.workload.entries:
            raise BenchmarkFailed(f"{self.name} stored {stored} entries of {self.workload.entries}")


def temporary_folder(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="feedwright-benchmark-")))


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


def run(command: list[str], environment: dict[str, str]) -> str:
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise BenchmarkFailed(f"{' '.join(command)} failed:\n{result.stderr[-3000:]}")
    return result.stdout


def ask(database_url: str, query: str) -> Any:
    """The single value that a PostgreSQL query gives."""
    with psycopg.connect(database_url) as connection:
        return connection.execute(query).fetchall()[0][0]


def postgres_version(database_url: str) -> str:
    return f"PostgreSQL {ask(database_url, 'SHOW server_version').split()[0]}"


def postgres_size(database_url: str) -> int:
    """Without the system's own catalogue, which would weigh on a small run."""
    return int(ask(database_url, "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"))


def sqlite_size(file: Path) -> int:
    with closing(sqlite3.connect(file)) as connection:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(connection.execute(query).fetchone()[0])
