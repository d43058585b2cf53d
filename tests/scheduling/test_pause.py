"""`pause`, `resume`, and lifting a budget."""

import threading
import time

import pytest

from crawler.cli import budgets, pause
from crawler.delivery.deliver import deliver_webhooks
from crawler.delivery.manage import register
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request
from crawler.model import HOUR, InvalidInput, Listed, NotFound
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.store import hosts
from crawler.subscriptions.subscribing import subscribe
from tests.support.crawler import wait_until
from tests.support.documents import rss


@pytest.fixture
def crawler(new_crawler, monkeypatch):
    """With the commands' functions working on it, which spares a process for each."""
    crawler = new_crawler(egresses="a=127.0.2.1,b=127.0.2.2")
    monkeypatch.setattr("crawler.store.copies.STALE_AFTER", 0)
    for commands in (pause, budgets):
        monkeypatch.setattr(commands, "open_services", lambda: crawler.services)
    return crawler


@pytest.fixture
def origins(crawler, new_origin):
    origins = [new_origin() for _ in range(6)]
    for origin in origins:
        origin.serve("/feed", rss(1))
        crawler.add(origin.url("/feed"))
    return origins


def test_a_pause_shows_with_its_reason_and_is_no_fault(processes, origin):
    origin.serve("/feed", rss(1))
    processes.crawler.add(origin.url("/feed"))
    processes.run("pause", "--reason", "moving \x1b[31mhouse")
    processes.crawler.poll()
    shown = processes.run("status").stdout
    assert "PAUSED: everything" in shown and "house" in shown and "\x1b" not in shown
    assert (origin.requests, processes.crawler.status()["health"]["verdict"]) == ([], "paused")
    assert processes.run("resume").stdout == "Resumed everything\n"


def test_a_paused_host_gets_no_request_of_any_kind_and_adds_no_lag(crawler, origins, clock):
    paused = origins[0]
    pause.pause(host=paused.host)
    crawler.poll()
    with pytest.raises(FetchError, match="operator has paused"):
        crawler.services.fetch(Request(paused.url("/article")))
    assert [len(origin.requests) for origin in origins] == [0, 1, 1, 1, 1, 1]
    clock(600)
    assert crawler.status()["lag_seconds"] == 0
    pause.resume(host=paused.host)
    assert crawler.status()["lag_seconds"] < 60
    crawler.poll()
    assert (len(paused.requests), {feed["failures"] for feed in crawler.feeds()}) == (1, {0})


def test_the_hosts_of_a_paused_egress_move_to_the_others(crawler, origins):
    pause.pause(egress="a")
    crawler.poll()
    for origin in origins:
        crawler.services.fetch(Request(origin.url("/feed")))
    assert [request.source for origin in origins for request in origin.requests] == ["127.0.2.2"] * 12


def test_a_pause_stops_a_batch_that_is_under_way(crawler, origin):
    answer = threading.Event()
    origin.route("/feed", lambda _: (answer.wait(60), (200, {}, rss(1)))[1])
    subscribe(crawler.services, "local", [Listed(origin.url(f"/feed?{n}")) for n in range(8)])
    polling = threading.Thread(target=crawler.poll)
    polling.start()
    wait_until(lambda: len(origin.requests) == 2)
    pause.pause()
    answer.set()
    polling.join()
    assert (len(origin.requests), crawler.status()["due"]) == (2, 6)


def test_after_a_long_pause_the_hosts_come_back_over_a_minute(crawler, clock):
    subscribe(crawler.services, "local", [Listed(f"https://site-{n}.example/") for n in range(200)])
    settings = crawler.services.settings
    pause.pause()
    clock(HOUR)
    pause.resume()
    resumed_at = time.time()
    assert crawler.status()["lag_seconds"] == 0
    pools = [Pool("a", 1000), Pool("b", 1000)]
    batches = dispatch(crawler.db, settings, pools, resumed_at + 15)
    assert sum(len(batch.feed_ids) for batch in batches) == pytest.approx(50, abs=20)
    batches = dispatch(crawler.db, settings, pools, resumed_at + 61)
    assert sum(len(batch.feed_ids) for batch in batches) == 200


def test_what_cannot_be_paused_or_resumed_is_refused(crawler):
    for options in ({"egress": "c"}, {"egress": "a", "host": "example.com"}, {"reason": "x" * 501}):
        with pytest.raises(InvalidInput):
            pause.pause(**options)
    pause.pause(host="www.example.com")
    with pytest.raises(NotFound, match=r"paused now: host example\.com"):
        pause.resume()


@pytest.mark.parametrize("during_a_fetch", [False, True])
def test_lifting_a_budget_takes_effect_at_once(crawler, origin, during_a_fetch):
    answer = threading.Event()
    origin.route("/feed", lambda _: (answer.wait(60), (200, {}, rss(1)))[1])
    budgets.set_budget(origin.host, rate=1 / 60)
    subscribe(crawler.services, "local", [Listed(origin.url(f"/feed?{n}")) for n in range(3)])
    with crawler.running():
        wait_until(lambda: origin.requests)
        if not during_a_fetch:
            answer.set()
            wait_until(crawler.entries)
        budgets.remove_budget(origin.host)
        answer.set()
        wait_until(lambda: len(crawler.entries()) == 3)


def test_a_request_that_was_waiting_for_its_turn_is_stopped_too(crawler, origin):
    origin.serve("/page", "")
    with crawler.db.write() as tx:
        hosts.set_budget(tx, origin.host, rate=30, concurrency=1)
    crawler.services.fetch(Request(origin.url("/page")))
    threading.Timer(0.2, pause.pause, kwargs={"host": origin.host}).start()
    with pytest.raises(FetchError, match="the operator has paused"):
        crawler.services.fetch(Request(origin.url("/page")))
    assert len(origin.requests) == 1


def test_webhooks_go_on_during_a_pause(crawler, origins, new_origin):
    app = new_origin()
    app.serve("/hook", "")
    register(crawler.services, app.url("/hook"), None)
    crawler.poll()
    pause.pause()
    deliver_webhooks(crawler.services)
    wait_until(lambda: app.requests)
