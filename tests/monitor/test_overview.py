import time

import pytest

from crawler.model import HOUR, MINUTE, Listed
from crawler.monitor import words
from crawler.monitor.overview import notable_hosts, overview
from crawler.scheduling import fleet, standalone
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.store import hosts, progress
from crawler.store.feeds import editing
from crawler.subscriptions.subscribing import subscribe
from tests.support.documents import rss


def test_the_overview_counts_what_happened(each_crawler, crawl_a_small_web):
    busy = crawl_a_small_web(each_crawler)
    with each_crawler.db.write() as tx:
        hosts.set_budget(tx, busy.host, 5, None)
    view = overview(each_crawler.services, time.time()).as_json() | notable_hosts(
        each_crawler.services, time.time()
    )

    assert (view["feeds"], view["entries"], view["due"], view["redis"]) == (6, 6, 0, "off")
    assert view["causes"] == {"not_found": 1, "forbidden": 1, "throttled": 1}
    assert sum(view["checks_per_minute"]) == 6
    [egress] = view["egresses"]
    assert (egress["attempts"], egress["succeeded"], egress["block_rate"]) == (6, 3, 0.3333)
    assert view["hosts_paused"] == 1
    assert [(host["host"], host["feed_id"]) for host in view["paused_hosts"]] == [("127.0.1.4", 6)]
    [ours] = [host for host in view["busiest_hosts"] if host["host"] == busy.host]
    assert (ours["feeds"], ours["budget_per_minute"], ours["estimated"]) == (3, 5, False)
    assert ours["demand_per_minute"] == round(3 * MINUTE / each_crawler.feed()["interval_seconds"], 2)


def test_a_block_counts_against_its_egress_even_if_the_second_try_succeeds(new_crawler, origin):
    crawler = new_crawler(egresses="a=127.0.0.2,b=127.0.0.3")
    origin.route("/feed", lambda _: (403, {}, b"") if len(origin.requests) == 1 else (200, {}, rss(1)))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    first, second = ("ab"[request.source == "127.0.0.3"] for request in origin.requests)
    rates = {
        e["name"]: e["block_rate"] for e in overview(crawler.services, time.time()).as_json()["egresses"]
    }
    assert rates == {first: 1, second: 0}


def test_old_blocks_and_pauses_are_forgotten(crawler, crawl_a_small_web):
    crawl_a_small_web(crawler)
    view = overview(crawler.services, time.time() + HOUR / 2).as_json()
    assert (view["egresses"][0]["attempts"], view["hosts_paused"], view["checks_per_second"]) == (0, 0, 0)
    assert sum(view["checks_per_minute"]) == 6


def test_a_feed_that_waits_too_long_puts_the_crawl_behind(crawler):
    crawler.add("https://example.com/feed")
    for later, verdict in [(0, "keeping up"), (HOUR, "behind")]:
        now = time.time() + later
        with crawler.db.write() as tx:
            standalone.announce(tx, [fleet.Heartbeat("run", "default", held=800, at=now)])
            tx.counters[f"minute:{int(now // MINUTE)}"] += 1
        view = overview(crawler.services, now).as_json()
        assert view["lag_seconds"] >= later
        assert words.capacity(overview(crawler.services, now)).startswith(verdict)


def test_hosts_in_workers_hands_do_not_hide_the_lag_of_those_behind_them(each_crawler):
    services = each_crawler.services
    subscribe(services, "local", [Listed(f"https://host-{n}.example/") for n in range(2100)])
    each_crawler.add("https://last.example/")
    later = time.time() + HOUR
    dispatch(services.db, services.settings, [Pool("default", 2100)], later)
    assert overview(services, later).as_json()["lag_seconds"] == pytest.approx(HOUR, abs=MINUTE)


def test_the_busiest_hosts_are_estimated_once_there_are_too_many_feeds(crawler, monkeypatch):
    monkeypatch.setattr(progress, "MOST_COUNTED_A_HOST", 0)
    monkeypatch.setattr(progress, "SAMPLE", 200)
    urls = [f"https://{'big' if n % 2 else f'small-{n}'}.example/{n}" for n in range(800)]
    subscribe(crawler.services, "local", [Listed(url) for url in urls])
    with crawler.db.write() as tx, editing(tx, crawler.services.policy, time.time()) as editor:
        for feed in editor.lock(range(1, 801)):
            feed.health.checked_at = time.time()
    [host] = notable_hosts(crawler.services, time.time())["busiest_hosts"]
    assert (host["host"], host["estimated"]) == ("big.example", True)
    assert host["feeds"] == pytest.approx(400, rel=0.2)


def test_each_egress_is_judged_by_its_workers_and_its_answers(new_crawler, postgres_url, redis_server):
    crawler = new_crawler(database_url=postgres_url, redis_url=redis_server.url, egresses="a=,b=,c=,d=")
    now = time.time()
    for egress, browser, resting in [("a", 0, 0), ("a", 0, 1), ("b", 0, 1), ("c", 1, 0), ("d", 0, 0)]:
        heartbeat = fleet.Heartbeat(f"{egress}{resting}", egress, browser, resting, 10, 5, now)
        fleet.announce(crawler.services.redis, heartbeat)
    with crawler.db.write() as tx:
        tx.counters.update({f"minute:{int(now // MINUTE)}:d:{end}": 50 for end in ("ok", "challenge")})

    health = [egress["health"] for egress in overview(crawler.services, now).as_json()["egresses"]]
    assert health == ["ok", "resting", "no workers", "blocked"]
    redis_server.stop()
    assert {egress["health"] for egress in overview(crawler.services, now).as_json()["egresses"]} == {
        "unknown"
    }


def test_a_crawl_whose_workers_all_rest_is_stalled_whatever_its_lag(cluster):
    cluster.crawler.add("https://example.com/feed")
    services, now = cluster.crawler.services, time.time()
    for trouble, verdict in [(fleet.Trouble("network", "reaches no host"), "stalled"), (None, "keeping up")]:
        fleet.announce(services.redis, fleet.BeatHeartbeat("beat"))
        fleet.note_tick(services.redis)
        fleet.announce(
            services.redis, fleet.Heartbeat("one", "default", resting=bool(trouble), trouble=trouble)
        )
        assert words.capacity(overview(services, now)).startswith(verdict)
