"""The event log, over HTTP."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx
import pytest

from crawler.maintenance.housekeeping import keep_house
from crawler.model import DAY
from crawler.store import installation
from crawler.store.dialects import Event
from crawler.store.events import FLOOR
from crawler.tokens import manage
from crawler.tokens.scopes import Scope
from ops.servers import Postgres
from tests.support.documents import rss
from tests.support.web import serving


def announce(crawler, count=1):
    feed_id = crawler.add("https://a.example/feed")
    with crawler.db.write() as tx:
        tx.events += [Event("feed.gap", feed_id, time.time())] * count


def messages(lines):
    fields = {}
    for line in lines:
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line:
            if "data" in fields:
                yield fields
            fields = {}


def test_following_next_gives_every_event_once(crawler, api, origin):
    start = api.get("/v1/events?after=").json()
    assert start["events"] == []
    origin.serve("/feed", rss(3, 2, 1))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    cursor, pages = start["next"], []
    for _ in range(3):
        page = api.get("/v1/events", params={"after": cursor, "limit": 2}).json()
        pages.append([event["entry"]["title"] for event in page["events"]])
        previous, cursor = cursor, page["next"]
    assert pages == [["Post 1", "Post 2"], ["Post 3"], []]
    assert cursor == previous


def test_a_page_has_a_largest_size(crawler, api):
    announce(crawler, 1001)
    assert len(api.get("/v1/events?limit=99999").json()["events"]) == 1000


def test_a_long_poll_ends_with_an_event_or_when_the_time_is_up(each_crawler, each_api):
    assert each_api.get("/v1/events?wait=0.1").json()["events"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(each_api.get, "/v1/events?wait=300")
        time.sleep(0.3)
        assert not waiting.done()
        announce(each_crawler)
        assert [event["type"] for event in waiting.result().json()["events"]] == ["feed.gap"]


def test_more_long_polls_than_threads_or_connections_hold_nothing_up(crawler, api, stack):
    address = api.base_url.host, api.base_url.port
    polls = [stack.enter_context(socket.create_connection(address, timeout=60)) for _ in range(100)]
    for poll in polls:
        poll.sendall(b"GET /v1/events?wait=300 HTTP/1.0\r\nAuthorization: Bearer test-token\r\n\r\n")
    assert api.get("/v1/feeds").json()["feeds"] == []
    announce(crawler)
    for poll in polls:
        with poll.makefile("rb") as answer:
            assert b"feed.gap" in answer.read()


def test_a_stream_catches_up_follows_and_resumes(crawler, api):
    announce(crawler, 600)
    with api.stream("GET", "/v1/events/stream") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        assert "no-store" in response.headers["cache-control"]
        assert response.headers["x-accel-buffering"] == "no"
        stream = messages(response.iter_lines())
        seen = list(islice(stream, 600))
        announce(crawler)
        seen.append(next(stream))
    assert [json.loads(message["data"]) for message in seen] == crawler.events()

    resume = {"params": {"after": seen[0]["id"]}, "headers": {"Last-Event-ID": seen[-2]["id"]}}
    with api.stream("GET", "/v1/events/stream", **resume) as response:
        assert next(messages(response.iter_lines())) == seen[-1]


def test_a_stream_ends_cleanly_when_the_server_stops(crawler, stack):
    with serving(crawler) as api:
        url = api.base_url.join("/v1/events/stream")
        lines = stack.enter_context(
            httpx.stream("GET", url, headers=api.headers, trust_env=False)
        ).iter_lines()
        assert next(lines).startswith(":")
    assert list(lines) == [""]


def test_an_idle_stream_sends_comments_so_that_proxies_keep_it_open(api, monkeypatch):
    monkeypatch.setattr("fastapi.routing._PING_INTERVAL", 0.01)
    with api.stream("GET", "/v1/events/stream") as response:
        lines = filter(None, response.iter_lines())
        assert [line[0] for line in islice(lines, 3)] == [":"] * 3


def test_a_stream_that_cannot_go_on_says_why(crawler, api, monkeypatch):
    monkeypatch.setattr("crawler.web.api.watch.RECHECK_SECONDS", 0.05)
    with api.stream("GET", "/v1/events/stream") as response:
        with crawler.db.write() as tx:
            installation.put(tx, FLOOR, "5-00000000")
        [message] = messages(response.iter_lines())
    assert (message["event"], json.loads(message["data"])["error"]["code"]) == ("error", "cursor_expired")


def test_revoking_a_token_ends_its_stream_before_the_next_event(crawler, api):
    headers = {"Authorization": f"Bearer {manage.create(crawler.db, 'app', [Scope.READ])}"}
    announce(crawler)
    with api.stream("GET", "/v1/events/stream", headers=headers) as response:
        stream = messages(response.iter_lines())
        assert json.loads(next(stream)["data"])["type"] == "feed.gap"
        manage.revoke(crawler.db, "app")
        announce(crawler)
        [message] = stream
    assert (message["event"], json.loads(message["data"])["error"]["code"]) == ("error", "unauthorized")


@pytest.mark.parametrize("path", ["/v1/events", "/v1/events/stream"])
def test_a_cursor_that_cannot_be_followed_is_an_error(crawler, api, clock, path):
    announce(crawler, 2)
    first = crawler.events()[0]["cursor"]
    clock(31 * DAY)
    keep_house(crawler.services)
    answers = [api.get(path, params={"after": cursor}) for cursor in (first, "9-0000abcd", "x")]
    assert [(answer.status_code, answer.json()["error"]["code"]) for answer in answers] == [
        (410, "cursor_expired"),
        (409, "cursor_unknown"),
        (422, "invalid_input"),
    ]


def test_a_stream_outlasts_a_database_outage_and_can_be_opened_during_one(new_crawler, stack, monkeypatch):
    monkeypatch.setattr("crawler.web.api.watch.RECHECK_SECONDS", 0.05)
    postgres = stack.enter_context(Postgres())
    crawler = new_crawler(database_url=postgres.create_database())
    api = stack.enter_context(serving(crawler))
    announce(crawler)
    with api.stream("GET", "/v1/events/stream") as response:
        postgres.stop()
        refused = api.get("/v1/events/stream")
        assert refused.status_code == 200 and "retry: " in refused.text
        assert refused.headers["content-type"].startswith("text/event-stream")
        assert api.get("/v1/events").status_code == 503
        time.sleep(0.2)  # So that the open stream meets the outage too.
        postgres.start()
        announce(crawler)
        seen = list(islice(messages(response.iter_lines()), 2))
    assert [json.loads(message["data"]) for message in seen] == crawler.events()
