"""Feedwright from this checkout, driven through its command line: as a cluster, and with `poll`."""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from ops.benchmark import cpu
from ops.benchmark.contender import (
    BenchmarkFailed,
    Contender,
    ask,
    postgres_version,
    run,
    temporary_folder,
    wait_until,
)
from ops.benchmark.workload import SHARED_HOSTS, Workload
from ops.servers import Postgres, Redis, stop_process

CHECKOUT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "tasks"]
COUNT_ENTRIES = "SELECT count(*) FROM entries"
COUNT_DUE = "SELECT count(*) FROM schedules WHERE next_check_at <= extract(epoch FROM now())"
WARM_UP_FEED = b"""<rss version="2.0"><channel><title>Warm-up</title><item><guid>1</guid><title>One</title>
<pubDate>Mon, 06 Jan 2025 09:00:00 GMT</pubDate>
<description>&lt;p>Text</description></item></channel></rss>"""


class Feedwright(Contender):
    def __init__(self, workload: Workload, stack: ExitStack, **settings: str) -> None:
        super().__init__(workload, stack)
        settings.update(
            ALLOW_NETWORKS="127.0.0.0/8", CA_BUNDLE=str(workload.web.ca_file), HOST_RATE="1000000"
        )
        self._environment = {name: value for name, value in os.environ.items() if "FEEDWRIGHT_" not in name}
        self._environment |= {f"FEEDWRIGHT_{name}": value for name, value in settings.items()}
        self._environment["PYTHONPATH"] = str(CHECKOUT)
        self._run("migrate")

    def _make_due(self, first: bool) -> None:
        if first:
            listing = self.folder / "feeds.txt"
            listing.write_text("\n".join(self.workload.urls))
            self._run("import", str(listing))
        else:
            self._run("refresh", "--all")

    def _run(self, *arguments: str) -> None:
        run([*COMMAND, *arguments], self._environment)


class Poll(Feedwright):
    name = "poll"

    def __init__(self, workload: Workload, stack: ExitStack) -> None:
        self._database = temporary_folder(stack) / "feedwright.sqlite"
        super().__init__(workload, stack, DATABASE_URL=f"sqlite:///{self._database}")

    def check_all(self, first: bool) -> cpu.Cost:
        self._make_due(first)
        with cpu.measure({"poll": cpu.finished_commands}) as cost:
            self._run("poll")
        return cost

    def count_entries(self) -> int:
        with closing(sqlite3.connect(self._database)) as connection:
            return int(connection.execute(COUNT_ENTRIES).fetchone()[0])


class Cluster(Feedwright):
    name = "feedwright"

    def __init__(self, workload: Workload, stack: ExitStack) -> None:
        postgres = stack.enter_context(Postgres(durable=True))
        redis = stack.enter_context(Redis())
        self._database = postgres.create_database()
        super().__init__(workload, stack, DATABASE_URL=self._database, REDIS_URL=redis.url)
        self.versions = [postgres_version(self._database)]
        self._log = self.folder / "cluster.log"
        self._processes = {
            "worker": self._start(stack, "worker", "--egress", "default"),
            "beat": self._start(stack, "beat"),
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

    def _start(self, stack: ExitStack, *arguments: str) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                [*COMMAND, *arguments], env=self._environment, cwd=self.folder, stdout=log, stderr=log
            )
        stack.callback(stop_process, process)
        return process

    def _warm_up(self) -> None:
        """Take a few one-entry feeds all the way through, so that start-up is over before the clocks run."""
        self.workload.web.publish("/warm-up.rss", WARM_UP_FEED)
        urls = [self.workload.web.url(host, "/warm-up.rss") for host in range(SHARED_HOSTS)]
        self._run("add", *urls)
        self._wait(lambda: self.count_entries() == 0)
        self._run("remove", *urls)

    def _wait(self, is_done: Callable[[], bool]) -> None:
        """Gives up after a minute or two without a request."""
        while True:
            requests = len(self.feed_requests())
            wait_until(lambda: self._has_died() or is_done(), seconds=60)
            if is_done():
                return
            if self._has_died() or len(self.feed_requests()) == requests:
                ending = self._log.read_text(errors="replace")[-3000:]
                raise BenchmarkFailed(
                    f"the cluster stopped after {requests} requests. Its log ends:\n{ending}"
                )

    def _has_died(self) -> bool:
        return any(process.poll() is not None for process in self._processes.values())
