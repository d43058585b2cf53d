"""The fetchers that Feedwright is compared with, on their default settings where the workload allows."""

from contextlib import ExitStack, closing
from importlib import import_module
from unittest.mock import patch

import psycopg

from ops.benchmark import cpu
from ops.benchmark.contender import Contender, ask, postgres_size, postgres_version, run, sqlite_size
from ops.benchmark.workload import Workload
from ops.servers import Postgres

MINIFLUX_ACCOUNT = """
    INSERT INTO users (id, username) VALUES (1, 'benchmark');
    INSERT INTO integrations (user_id) VALUES (1);
    INSERT INTO categories (id, user_id, title) VALUES (1, 1, 'All');
    INSERT INTO icons (id, hash, mime_type, content) VALUES (1, 'icon', 'image/png', '');
"""
# Every feed gets an icon, so that Miniflux does not go looking for one.
MINIFLUX_FEEDS = """
    WITH added AS (
        INSERT INTO feeds (user_id, category_id, title, feed_url, site_url)
        SELECT 1, 1, url, url, url FROM unnest(%s::text[]) AS url RETURNING id
    )
    INSERT INTO feed_icons (feed_id, icon_id) SELECT id, 1 FROM added
"""


class Miniflux(Contender):
    name = "miniflux"

    def __init__(self, workload: Workload, stack: ExitStack, program: str) -> None:
        super().__init__(workload, stack)
        postgres = stack.enter_context(Postgres(durable=True))
        self._program = program
        self._database = postgres.create_database()
        self._clocks = {"miniflux": cpu.finished_commands, "PostgreSQL": cpu.process_tree(postgres.pid)}
        self._environment = {
            "DATABASE_URL": f"{self._database}?sslmode=disable",
            "DATABASE_MIN_CONNS": "20",  # Or it would pay for a new backend again and again.
            "BATCH_SIZE": str(len(workload.feeds)),
            "FETCHER_ALLOW_PRIVATE_NETWORKS": "1",
            "SSL_CERT_FILE": str(workload.web.ca_file),
        }
        self._run("-migrate")
        self.versions = [postgres_version(self._database), f"Miniflux {self._run('-version').strip()}"]

    def check_all(self, first: bool) -> cpu.Cost:
        with cpu.measure(self._clocks) as cost:
            with psycopg.connect(self._database) as connection:
                if first:
                    connection.execute(MINIFLUX_ACCOUNT)
                    connection.execute(MINIFLUX_FEEDS, [self.workload.urls])
                else:
                    connection.execute("UPDATE feeds SET next_check_at = now()")
            self._run("-refresh-feeds")
        return cost

    def count_entries(self) -> int:
        return int(ask(self._database, "SELECT count(*) FROM entries"))

    def disk_bytes(self) -> int:
        return postgres_size(self._database)

    def _run(self, flag: str) -> str:
        return run([self._program, flag], self._environment)


class Reader(Contender):
    """The `reader` library on SQLite, called in this process, which does nothing else meanwhile."""

    name = "reader"

    def __init__(self, workload: Workload, stack: ExitStack) -> None:
        super().__init__(workload, stack)
        library = import_module("reader")  # Optional, so not imported at the top.
        # It has no setting for trusted roots, and does not read REQUESTS_CA_BUNDLE.
        stack.enter_context(patch("requests.adapters.DEFAULT_CA_BUNDLE_PATH", str(workload.web.ca_file)))
        self._reader = stack.enter_context(closing(library.make_reader(str(self.folder / "reader.sqlite"))))
        self.versions = [f"reader {library.__version__}"]

    def check_all(self, first: bool) -> cpu.Cost:
        if first:
            for url in self.workload.urls:
                self._reader.add_feed(url)
        with cpu.measure({"reader": cpu.this_process}) as cost:
            self._reader.update_feeds(scheduled=False)
        return cost

    def count_entries(self) -> int:
        return int(self._reader.get_entry_counts().total)

    def disk_bytes(self) -> int:
        return sqlite_size(self.folder / "reader.sqlite")
