"""The product in the test's own process, driven as an app would."""

import threading
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.jobs.dispatch import LocalJobs
from crawler.jobs.kinds import KINDS
from crawler.model import Listed
from crawler.monitor.overview import overview
from crawler.scheduling import refreshes
from crawler.services import Services
from crawler.settings import Settings
from crawler.store import events, feeds, views
from crawler.store.database import Database
from crawler.subscriptions import subscribing
from crawler.worker.local import crawl

# Loopback is open, and budgets do not slow the tests.
LOOPBACK = "127.0.0.0/8,::1/128"
SETTINGS = {
    "allow_networks": LOOPBACK,
    "public_form_networks": LOOPBACK,
    "host_rate": 1_000_000,
    "api_token": "test-token",
    "chromium_allow_root": True,
}


@cache
def _migrated_file():
    """An empty SQLite database. Migrating one for each test would cost more than most tests do."""
    with TemporaryDirectory() as folder:
        db = Database(f"sqlite:///{folder}/empty.db")
        db.migrate()
        db.close()
        return Path(folder, "empty.db").read_bytes()


class InlineJobs(LocalJobs):
    """Runs each job and chore before returning, so that a test need not wait for it."""

    def start_chore(self, name):
        self.runner.do_chore(name)

    def _send(self, lane):
        assert "crashed" not in self.runner.take_turn(lane.kind, lane.lease)


class Crawler:
    def __init__(self, **settings):
        self.services = Services(Settings(**SETTINGS | {"listen": "127.0.0.1:0"} | settings))
        self.services.jobs = LocalJobs(self.services)
        self.db = self.services.db
        if self.db.is_sqlite and not (file := Path(self.db.url.database).expanduser()).stat().st_size:
            file.write_bytes(_migrated_file())
        else:
            self.db.migrate()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.services.jobs.close()
        self.db.close()

    def resolve(self, names):
        """Let these names, and no others, resolve to the given addresses."""

        def resolver(name):
            if name not in names:
                raise OSError("no such name")
            return [names[name]] if isinstance(names[name], str) else names[name]

        for client in self.services.clients.values():
            client.route.guard.__init__(self.services.settings.allow_networks, resolver)
        for client in self.services.public_form_clients.values():
            client.route.guard.__init__(self.services.settings.public_form_networks, resolver)

    def add(self, url, reader="local", **options):
        [result] = subscribing.subscribe(self.services, reader, [Listed(url)], **options)
        assert result.feed_id, result.reason
        return result.feed_id

    def poll(self):
        crawl(self.services, threading.Event(), until_done=True)

    def run_jobs(self, *kinds):
        """Do the jobs of these kinds, or of all, until none is due."""
        jobs = InlineJobs(self.services)
        while jobs.dispatch(kinds or KINDS):
            pass

    @contextmanager
    def running(self):
        stop = threading.Event()
        thread = threading.Thread(target=crawl, args=(self.services, stop), kwargs={"until_done": False})
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def check(self, *feed_ids):
        """Check the given feeds, or all, now."""
        if feed_ids:
            refreshes.refresh(self.services.feeds, feed_ids)
        else:
            refreshes.refresh_all(self.services.feeds)
        self.poll()

    def feed(self, name=1):
        with self.db.read() as tx:
            return views.feed(tx, feeds.find(tx, name))

    def feeds(self):
        with self.db.read() as tx:
            return views.feed_page(tx, limit=10**6)

    def record(self, feed_id=1):
        """The scheduler's own record of a feed."""
        with self.db.read() as tx:
            return feeds.load(tx, [feed_id])[0]

    def checks(self, feed_id=1):
        with self.db.read() as tx:
            return views.recent_checks(tx, feed_id, limit=1000)

    def entries(self, **where):
        with self.db.read() as tx:
            return views.entry_page(tx, limit=10**6, **where)[0]

    def titles(self, **where):
        return sorted(entry["title"] for entry in self.entries(**where))

    def events(self, kind=None):
        with self.db.read() as tx:
            return [event for event in events.read(tx, None, 10**6)[0] if kind in (None, event["type"])]

    def event_types(self):
        return [event["type"] for event in self.events()]

    def status(self):
        return overview(self.services, time.time()).as_json()


def wait_until(condition, seconds=60, *, every=0.05):
    """The condition's first true value. The limit is patience, not a measure of speed."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(every)
    return value
