"""Feedwright as it is here or at a commit, driven through its commands: as a cluster, and with `poll`."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from ops.benchmark import cpu
from ops.benchmark.contender import (
    BenchmarkFailed,
    Contender,
    ask,
    postgres_size,
    postgres_version,
    run,
    sqlite_size,
    temporary_folder,
    wait_until,
)
from ops.benchmark.workload import SHARED_HOSTS, Workload
from ops.installation import CHECKOUT, Installation
from ops.servers import Postgres, Redis

COUNT_ENTRIES = "SELECT count(*) FROM entries"
COUNT_DUE = "SELECT count(*) FROM schedules WHERE next_check_at <= extract(epoch FROM now())"
WARM_UP_FEED = b"""<rss version="2.0"><channel><title>Warm-up</title><item><guid>1</guid><title>One</title>
<pubDate>Mon, 06 Jan 2025 09:00:00 GMT</pubDate>
<description>&lt;p>Text</description></item></channel></rss>"""


def unpack_commit(commit: str, stack: ExitStack) -> Path:
    """A temporary folder with the commit's files. The repository is left as it is."""
    folder = temporary_folder(stack)
    archive = str(folder / "commit.tar")
    run(
        ["git", "-C", str(CHECKOUT), "archive", "--output", archive, "--end-of-options", commit],
        dict(os.environ),
    )
    run(["tar", "--extract", "--file", archive, "--directory", str(folder)], dict(os.environ))
    return folder


class Feedwright(Contender):
    def __init__(self, workload: Workload, stack: ExitStack, commit: str | None, **settings: str) -> None:
        super().__init__(workload, stack)
        checkout = CHECKOUT
        if commit:
            checkout = unpack_commit(commit, stack)
            self.name = f"{self.name} at {commit}"
        self.product = Installation(
            stack, self.folder, checkout, ca_bundle=workload.web.ca_file, host_rate=10**6, **settings
        )

    def _make_due(self, first: bool) -> None:
        if first:
            self.product.subscribe(self.workload.urls)
        else:
            self.product.run("refresh", "--all")


class Poll(Feedwright):
    name = "poll"

    def __init__(self, workload: Workload, stack: ExitStack, commit: str | None = None) -> None:
        self._traffic: list[int] = []
        self._database = temporary_folder(stack) / "feedwright.sqlite"
        super().__init__(workload, stack, commit, database_url=f"sqlite:///{self._database}")

    def check_all(self, first: bool) -> cpu.Cost:
        self._make_due(first)
        before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        with cpu.measure({"poll": cpu.finished_commands}) as cost:
            self.product.run("poll")
        self._traffic.append(psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before)
        return cost

    def remarks(self) -> list[str]:
        first, steady, *_, unchanged = (total / len(self.workload.feeds) / 1000 for total in self._traffic)
        return [
            f"Traffic in kB a check: {first:.1f} at first, {steady:.1f} steady, {unchanged:.1f} for a 304."
        ]

    def count_entries(self) -> int:
        with closing(sqlite3.connect(self._database)) as connection:
            return int(connection.execute(COUNT_ENTRIES).fetchone()[0])

    def disk_bytes(self) -> int:
        return sqlite_size(self._database)


class Cluster(Feedwright):
    name = "feedwright"

    def __init__(self, workload: Workload, stack: ExitStack, commit: str | None = None) -> None:
        postgres = stack.enter_context(Postgres(durable=True))
        redis = stack.enter_context(Redis())
        self._database = postgres.create_database()
        super().__init__(workload, stack, commit, database_url=self._database, redis_url=redis.url)
        self.versions = [postgres_version(self._database)]
        self._processes = {
            "worker": self.product.start("worker", "--egress", "default"),
            "beat": self.product.start("beat"),
        }
        pids = {name: process.pid for name, process in self._processes.items()}
        pids |= {"PostgreSQL": postgres.pid, "Redis": redis.pid}
        self._clocks = {name: cpu.process_tree(pid) for name, pid in pids.items()}
        self._warm_up()

    def check_all(self, first: bool) -> cpu.Cost:
        with cpu.measure(self._clocks) as cost:
            self._make_due(first)
            # The log is asked first because, unlike the database, it costs the cluster nothing.
            self._wait(lambda: self.has_requested_all() and ask(self._database, COUNT_DUE) == 0)
        return cost

    def count_entries(self) -> int:
        return int(ask(self._database, COUNT_ENTRIES)) - SHARED_HOSTS

    def disk_bytes(self) -> int:
        return postgres_size(self._database)

    def _warm_up(self) -> None:
        """Take a few one-entry feeds all the way through, so that start-up is over before the clocks run."""
        self.workload.web.publish("/warm-up.rss", WARM_UP_FEED)
        urls = [self.workload.web.url(host, "/warm-up.rss") for host in range(SHARED_HOSTS)]
        self.product.run("add", *urls)
        self._wait(lambda: self.count_entries() == 0)
        self.product.run("remove", *urls)

    def _wait(self, is_done: Callable[[], bool]) -> None:
        """Gives up after a minute or two without a request."""
        while True:
            requests = len(self.feed_requests())
            wait_until(lambda: self._has_died() or is_done(), seconds=60)
            if is_done():
                return
            if self._has_died() or len(self.feed_requests()) == requests:
                ending = self.product.log.read_text(errors="replace")[-3000:]
                raise BenchmarkFailed(
                    f"the cluster stopped after {requests} requests. Its log ends:\n{ending}"
                )

    def _has_died(self) -> bool:
        return any(process.poll() is not None for process in self._processes.values())
