"""The guide's example app, against the real command."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

from tests.support.crawler import wait_until
from tests.support.documents import rss
from tests.support.processes import ROOT


@contextmanager
def example_app(processes, *urls):
    command = [sys.executable, ROOT / "docs/example_app.py", processes.url, *urls]
    with subprocess.Popen(
        command, cwd=processes.folder, env=processes.environment(), stdout=subprocess.PIPE, text=True
    ) as app:
        try:
            yield lambda count: [app.stdout.readline().strip() for _ in range(count)]
        finally:
            app.kill()


def test_the_example_app_shows_each_entry_once_across_a_crash(processes, origin):
    origin.serve("/feed", rss(2, 1))
    processes.ready(processes.start("run"))
    with example_app(processes, origin.url("/feed")) as lines:
        assert lines(3) == ["Subscribed to feed 1", "Earlier: Post 1", "Earlier: Post 2"]

    origin.serve("/feed", rss(3, 2, 1))
    processes.run("refresh", 1)
    wait_until(lambda: len(processes.crawler.entries()) == 3)
    with example_app(processes) as lines:
        assert lines(1) == ["New: Post 3"]
    with closing(sqlite3.connect(processes.folder / "reader.db")) as db:
        assert db.execute("SELECT title FROM entries").fetchall() == [("Post 1",), ("Post 2",), ("Post 3",)]
