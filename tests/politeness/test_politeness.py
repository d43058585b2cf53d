"""Budgets, priorities, second addresses and our own outages, in one process."""

import time

import pytest

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request
from crawler.model import DAY, HOUR, MINUTE, Listed, Priority
from crawler.policy.hosts import bucket_of, egress_for
from crawler.politeness.choices import record_choice, withdraw_choice
from crawler.scheduling.dispatch import START_WITHIN, Pool, dispatch, serving_order
from crawler.scheduling.refreshes import refresh
from crawler.store import hosts
from crawler.subscriptions.subscribing import subscribe, unsubscribe
from tests.support.crawler import wait_until
from tests.support.documents import rss

TWO = "a=127.0.2.1,b=127.0.2.2"


def add_many(crawler, urls, **options):
    return [
        result.feed_id for result in subscribe(crawler.services, "local", list(map(Listed, urls)), **options)
    ]


@pytest.mark.parametrize(("status", "tries"), [(404, 1), (410, 1), (401, 1), (403, 2), (500, 2)])
@pytest.mark.parametrize("path", ["/feed", "/moved"])
def test_only_some_failures_are_tried_from_a_second_address(new_crawler, origin, path, status, tries):
    crawler = new_crawler(egresses=TWO)
    origin.serve("/moved", status=302, headers={"Location": "/feed"})
    origin.serve("/feed", status=status)
    crawler.add(origin.url(path))
    crawler.poll()
    sources = [request.source for request in origin.hits("/feed")]
    assert (len(sources), len(set(sources)), crawler.feed()["failures"], len(crawler.checks())) == (
        tries,
        tries,
        1,
        1,
    )


def test_a_block_on_one_address_is_no_failure_and_the_host_keeps_its_egress(new_crawler, origin):
    crawler = new_crawler(egresses=TWO)
    origin.route(
        "/feed", lambda r: (403, {}, "") if r.source == origin.requests[0].source else (200, {}, rss(1))
    )
    crawler.add(origin.url("/feed"))
    crawler.poll()
    crawler.check()
    first, second, third, _ = (request.source for request in origin.requests)
    assert first == third != second
    assert crawler.event_types() == ["entry.created"]


def test_redirects_from_other_hosts_count_against_the_budget(each_crawler, new_origin):
    target, urls = new_origin(), []
    target.serve("/feed", rss(1))
    for _ in range(4):
        source = new_origin()
        source.serve("/", status=302, headers={"Location": target.url("/feed")})
        urls.append(source.url())
    with each_crawler.db.write() as tx:
        hosts.set_budget(tx, target.host, 200, None)
    add_many(each_crawler, urls + [target.url(f"/feed?{n}") for n in range(4)])
    started = time.time()
    each_crawler.poll()
    assert len(each_crawler.entries()) == 8
    assert all(request.at >= started + 0.3 * n for n, request in enumerate(target.requests))


def test_a_host_gets_two_requests_at_a_time(crawler, origin):
    changes = []

    def slowly(_):
        changes.append(1)
        time.sleep(0.05)
        changes.append(-1)
        return 200, {}, rss(1)

    origin.route("/feed", slowly)
    add_many(crawler, [origin.url(f"/feed?{n}") for n in range(12)])
    crawler.poll()
    assert max(sum(changes[:n]) for n in range(len(changes))) == 2


def test_a_429_pauses_its_host_and_then_one_probe_goes_first(new_crawler, origin, clock):
    crawler = new_crawler(host_concurrency=1)
    origin.serve("/feed", status=429, headers={"Retry-After": "1800"})
    add_many(crawler, [origin.url(f"/feed?{n}") for n in range(6)])

    def claimed():
        return [
            len(batch.feed_ids)
            for batch in dispatch(
                crawler.services.db, crawler.services.settings, [Pool("default", 100)], time.time()
            )
        ]

    with crawler.db.write() as tx:  # The minute's pause after a first 429 has just ended.
        hosts.Changes(throttled=[(origin.host, 99, 1800)]).save(tx, time.time() - MINUTE)
    crawler.poll()
    assert len(origin.requests) == 1
    clock(1790)
    assert (claimed(), crawler.status()["lag_seconds"]) == ([], 0)
    assert crawler.status()["budget_wait_seconds"] >= 1790
    clock(11)
    assert claimed() == [1]


def test_a_huge_host_delays_no_other(new_crawler, database_url):
    crawler = new_crawler(database_url=database_url, host_rate=60)
    add_many(crawler, [f"https://www{n}.huge.example/" for n in range(3000)])
    small = add_many(crawler, [f"https://small{n}.example/" for n in range(20)])
    [batch] = dispatch(crawler.services.db, crawler.services.settings, [Pool("default", 100)], time.time())
    assert set(small) <= set(batch.feed_ids) and len(batch.feed_ids) == 25
    assert dispatch(crawler.services.db, crawler.services.settings, [Pool("default", 100)], time.time()) == []

    add_many(crawler, [f"https://generous.example/{n}" for n in range(80)])
    with crawler.db.write() as tx:
        hosts.set_budget(tx, "generous.example", 600, None)
    assert (
        len(
            dispatch(crawler.services.db, crawler.services.settings, [Pool("default", 100)], time.time())[
                0
            ].feed_ids
        )
        == 50
    )


def test_an_egress_takes_all_of_its_own_hosts_however_they_are_spread(new_crawler, database_url):
    crawler, names = new_crawler(database_url=database_url), [f"site{n}.example" for n in range(9000)]
    mine = [name for name in names if egress_for(name, "ab") == "a"]
    crowded = [name for name in mine if bucket_of(name) == bucket_of(mine[0])]
    add_many(crawler, [f"https://{name}/" for name in names[:300] if name not in mine])
    ids = add_many(crawler, [f"https://{name}/" for name in {*crowded, *mine[:150]}])
    batches = dispatch(
        crawler.services.db, crawler.services.settings, [Pool("a", 1000), Pool("b", 0)], time.time()
    )
    assert sorted(feed_id for batch in batches for feed_id in batch.feed_ids) == ids


def test_a_batch_that_no_worker_started_is_claimed_again_at_once(crawler, clock):
    ids = add_many(crawler, ["https://example.com/"])
    dispatch(crawler.services.db, crawler.services.settings, [Pool("default", 1)], time.time())
    clock(START_WITHIN + 1)
    dispatch(crawler.services.db, crawler.services.settings, [], time.time())
    [batch] = dispatch(crawler.services.db, crawler.services.settings, [Pool("default", 1)], time.time())
    assert (batch.feed_ids, batch.visits[0].ready_at) == (ids, 0)


def test_under_overload_urgent_feeds_go_first_and_then_paid_ones(each_crawler, new_origin, clock):
    crawler, origins = each_crawler, [new_origin() for _ in range(3)]
    for origin in origins:
        origin.serve("/", rss(1))
    normal, boosted, asked = (crawler.add(o.url(), boost=n == 1) for n, o in enumerate(origins))
    crawler.poll()
    clock(10 * HOUR)
    refresh(crawler.services.feeds, [asked])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("random.random", lambda: 1)
        claims = [
            dispatch(crawler.services.db, crawler.services.settings, [Pool("default", 1)], time.time())[
                0
            ].feed_ids
            for _ in range(3)
        ]
    assert claims == [[asked], [boosted], [normal]]


def test_nothing_starves():
    assert {serving_order(dict.fromkeys(Priority, 0), DAY)[0] for _ in range(500)} == set(Priority)
    assert {serving_order(dict.fromkeys(Priority, 0), MINUTE)[0] for _ in range(500)} == {Priority.URGENT}


@pytest.fixture
def named(crawler, origin):
    """Five healthy feeds on five names, and the names that resolve."""
    names = {f"site{n}.example": origin.host for n in range(5)}
    crawler.resolve(names)
    origin.serve("/", rss(1))
    add_many(crawler, [f"http://{name}:{origin.port}/" for name in names])
    crawler.poll()
    return names


def test_an_outage_of_ours_counts_against_no_feed(crawler, named):
    saved = dict(named)
    named.clear()
    crawler.check()
    assert ({feed["state"] for feed in crawler.feeds()}, crawler.status()["due"]) == ({"active"}, 5)
    named.update(saved)
    crawler.poll()
    assert (crawler.status()["due"], set(crawler.event_types())) == (0, {"entry.created"})


def test_a_disk_of_ours_that_fails_counts_against_no_feed(crawler, origin, monkeypatch, tmp_path, clock):
    origin.serve("/feed", rss(1) + " " * 1_000_000)
    crawler.add(origin.url("/feed"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "spool"))
    crawler.poll()
    assert (crawler.feed()["state"], len(origin.requests)) == ("new", 1)
    (tmp_path / "spool").mkdir()
    clock(5 * MINUTE)
    crawler.poll()
    assert crawler.event_types() == ["entry.created"]


def test_hosts_that_fail_while_another_answers_are_blamed(crawler, named):
    for name in list(named)[1:]:
        del named[name]
    crawler.check()
    assert [feed["failures"] for feed in crawler.feeds()] == [0, 1, 1, 1, 1]


def test_failures_that_came_one_by_one_are_taken_back_once_they_prove_to_be_ours(crawler, named):
    saved = dict(named)
    named.clear()
    with crawler.running():
        for feed_id in (1, 2):
            refresh(crawler.services.feeds, [feed_id])
            wait_until(lambda feed_id=feed_id: crawler.feed(feed_id)["failures"])
        refresh(crawler.services.feeds, [3])
        wait_until(lambda: not any(feed["failures"] for feed in crawler.feeds()))
        assert crawler.status()["due"] == 3
        named.update(saved)
        wait_until(lambda: crawler.status()["due"] == 0)
    assert {feed["state"] for feed in crawler.feeds()} == {"active"}


def test_a_feed_that_the_database_refuses_does_not_cost_its_batch(new_crawler, postgres_url, origin):
    crawler = new_crawler(database_url=postgres_url)
    with crawler.db.write() as tx:
        tx.connection.exec_driver_sql("ALTER TABLE entries ADD CHECK (title <> 'Post 3')")
    for n in range(6):
        origin.serve(f"/{n}", rss(n))
    add_many(crawler, [origin.url(f"/{n}") for n in range(6)])
    crawler.poll()
    assert len(crawler.entries()) == 5
    assert "could not be stored" in crawler.feed(4)["error"]


def test_a_refresh_of_an_idle_feed_is_one_check(new_crawler, origin):
    crawler = new_crawler(egresses=TWO)
    origin.serve("/feed", status=403)
    unsubscribe(crawler.services, "local", crawler.add(origin.url("/feed")))
    crawler.check(1)
    assert (len(origin.requests), crawler.feed()["state"]) == (2, "idle")


def test_an_opt_out_that_is_removed_fails_no_feed(crawler, origin):
    origin.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"))
    record_choice(crawler.services.feeds, origin.host)
    with pytest.raises(FetchError):
        crawler.services.fetch(Request(origin.url("/feed")))
    withdraw_choice(crawler.services.feeds, origin.host)
    crawler.poll()
    assert crawler.event_types() == ["feed.opted_out", "entry.created"]
