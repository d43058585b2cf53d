"""Streams and long polls share their reads of the log."""

import json
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from crawler.store import events, shared_reads
from crawler.store.dialects import Event
from crawler.store.event_filters import EventFilter
from crawler.store.events import Cursor
from crawler.store.shared_reads import Ask, read_for_all
from crawler.subscriptions.changes import change_subscription
from crawler.web import deps
from crawler.web.api.watch import LogWatch
from tests.support.crawler import wait_until
from tests.support.documents import item, rss


def test_a_shared_read_gives_each_client_what_its_own_would(new_crawler, database_url, origin, monkeypatch):
    crawler = new_crawler(database_url=database_url, policy_overrides={"merge_checks": 1, "merge_after": 0})
    luck, readers = random.Random(0), [f"r{number}" for number in range(8)]
    for reader, feed in product(readers, range(4)):
        if reader == "r0" or luck.random() < 0.5:
            feed_id = crawler.add(origin.url(f"/{feed}"), reader)
            change_subscription(crawler.services.feeds, reader, feed_id, {"folder": [luck.choice("AB")]})
    filters = [EventFilter(reader=reader, folder=folder) for reader in readers for folder in [(), ("A",)]]
    filters += [EventFilter(feed_id=feed_id) for feed_id in range(1, 5)]
    filters += [EventFilter(), EventFilter(backfill=False), EventFilter(types=("feed.merged",))]
    filters += [EventFilter(feed_id=3, reader=reader) for reader in readers[:3]]

    def publish(feed, newest):
        origin.serve(f"/{feed}", rss(*range(newest, 0, -1)))

    def redirect(feed, target):
        origin.serve(f"/{feed}", status=301, headers={"Location": f"/{target}"})

    monkeypatch.setattr(shared_reads, "MOST_SHARED", 5)
    for feed in range(4):
        publish(feed, 1)
    cursor = events.START
    steps = [
        (publish, 0, 1),
        (publish, 1, 2),
        (redirect, 0, 1),
        (publish, 2, 3),
        (redirect, 1, 2),
        (publish, 2, 4),
    ]
    for step, *arguments in steps:
        step(*arguments)
        crawler.check()
        crawler.check()
        with crawler.db.write() as tx:
            tx.events.append(Event("feed.gap", 4, time.time(), reader_id=luck.choice(readers)))
        asks = [Ask(Cursor.parse(cursor), 100, wanted) for wanted in filters]
        with crawler.db.read() as tx:
            for positions, page in read_for_all(tx, asks):
                for position in positions:
                    assert (page.events, str(page.next)) == events.read(tx, cursor, 100, filters[position])
            cursor = events.head(tx)
    assert len(crawler.events("feed.merged")) == 2


@pytest.fixture
def waiters(monkeypatch):
    """Those that the server's one watch has."""
    watches, make = [], LogWatch.__init__
    monkeypatch.setattr(
        LogWatch, "__init__", lambda self, *given: (make(self, *given), watches.append(self))[0]
    )
    return lambda: list(watches[0]._waiters) if watches else []


@pytest.mark.parametrize("path", ["/v1/events?wait=300&", "/v1/events/stream?"])
def test_an_event_costs_two_reads_and_a_hang_up_ends_a_wait(crawler, api, stack, waiters, monkeypatch, path):
    clients = []
    for number in range(30):
        crawler.add(f"https://{min(number, 1)}.example/feed", f"r{number}")
        clients.append(
            stack.enter_context(socket.create_connection((api.base_url.host, api.base_url.port), 60))
        )
        request = (
            f"GET {path}reader=r{number} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer test-token\r\n\r\n"
        )
        clients[-1].sendall(request.encode())
    wait_until(lambda: len(waiters()) == 30)
    reads, read = [], events.read
    monkeypatch.setattr(events, "read", lambda *given: reads.append(given) or read(*given))
    with crawler.db.write() as tx:
        tx.events.append(Event("feed.gap", 1, time.time()))
    received = b""
    while b"feed.gap" not in received:
        received += clients[0].recv(10_000)
    assert len(reads) == 2
    assert all(waiter.ask.after.number == 1 for waiter in waiters())

    monkeypatch.setattr("crawler.web.api.watch.RECHECK_SECONDS", 1000)
    for client in clients:
        client.close()
    wait_until(lambda: not waiters(), 10)


def test_long_polls_that_wake_together_are_masked_once(crawler, api, waiters, monkeypatch):
    crawler.add("https://a.example/SECRET/feed", "ann", private=True)
    token = api.post("/v1/tokens", json={"name": "app", "scopes": ["read"]}).json()["token"]
    api.headers["Authorization"] = f"Bearer {token}"
    masks, mask = [], deps.masked
    with ThreadPoolExecutor(20) as pool:
        answers = [pool.submit(api.get, "/v1/events?wait=60") for _ in range(20)]
        wait_until(lambda: len(waiters()) == 20)
        monkeypatch.setattr(deps, "masked", lambda *given, **named: masks.append(1) or mask(*given, **named))
        with crawler.db.write() as tx:
            tx.events.append(Event("feed.gap", 1, time.time()))
    assert {each.result().json()["events"][0]["feed"]["url"] for each in answers} == {"https://a.example/…"}
    assert len(masks) < 5


def test_an_event_is_one_line_even_for_a_client_that_splits_at_unicode_s_breaks(crawler, api, origin):
    origin.serve("/feed", rss(item(1, description="a\u2028b\u2029c")))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    with api.stream("GET", "/v1/events/stream") as stream:
        data = next(line for line in stream.iter_lines() if line.startswith("data: "))
    assert data.isascii()
    assert "a\u2028b\u2029c" in json.loads(data.removeprefix("data: "))["entry"]["content_html"]
