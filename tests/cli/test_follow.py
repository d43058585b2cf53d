"""`feedwright events --follow --cursor-file`."""

import json
import os
import time

from feedwright_client import Client
from ops.servers import Postgres
from tests.support.crawler import wait_until
from tests.support.documents import rss
from tests.support.processes import Processes
from tests.support.web import serving


def publish(crawler, origin, newest):
    origin.serve("/feed", rss(*range(newest, 0, -1)))
    crawler.add(origin.url("/feed"))
    crawler.check()


def titles(events):
    return [event["entry"]["title"] for event in events]


def test_a_cursor_file_resumes_and_catches_up_as_the_client_does(processes, origin, monkeypatch):
    publish(processes.crawler, origin, 3)
    assert titles(processes.json("events", "--cursor-file", "cursor", "--limit", 1)) == ["Post 1"]
    assert titles(processes.json("events", "--cursor-file", "cursor")) == ["Post 2", "Post 3"]
    assert processes.run("events", "--cursor-file", "cursor").stdout == ""
    assert "cannot keep the cursor" in processes.run("events", "--cursor-file", "no/x", check=False).stderr

    undone, saved_at = "99999-0000abcd", time.time()
    for name in ("cursor", "client's"):
        (processes.folder / name).write_text(undone)
        os.utime(processes.folder / name, (saved_at, saved_at))
    publish(processes.crawler, origin, 4)
    printed = processes.json("events", "--cursor-file", "cursor")
    monkeypatch.setenv("no_proxy", "*")
    with serving(processes.crawler) as api:
        client = Client(str(api.base_url), "test-token")
        followed = list(client.follow(cursor_file=processes.folder / "client's", until_caught_up=True))
        assert not list(client.follow(cursor_file=processes.folder / "cursor", until_caught_up=True))
    assert len(printed) == 6 and titles(event for event in printed if not event["backfill"]) == ["Post 4"]
    assert [event | {"at": ""} for event in printed] == [event | {"at": ""} for event in followed]


def test_following_outlasts_the_database_and_a_kill(stack, tmp_path, origin):
    postgres = stack.enter_context(Postgres())
    processes = stack.enter_context(Processes(tmp_path, database_url=postgres.create_database()))
    publish(processes.crawler, origin, 1)
    follower = processes.start("events", "--follow", "--cursor-file", "cursor", "--json")
    wait_until(lambda: "Post 1" in follower.log.read_text())
    postgres.stop()
    wait_until(lambda: "Waiting" in follower.log.read_text())
    postgres.start()
    processes.crawler.db.close()
    publish(processes.crawler, origin, 2)
    wait_until(lambda: (tmp_path / "cursor").read_text().startswith("2-"))
    follower.kill()
    lines = follower.log.read_text().splitlines()
    assert titles(json.loads(line) for line in lines if line.startswith("{")) == ["Post 1", "Post 2"]
    publish(processes.crawler, origin, 3)
    assert titles(processes.json("events", "--cursor-file", "cursor")) == ["Post 3"]
