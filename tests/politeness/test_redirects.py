"""Feeds that are redirected, for the time being, to another host."""

import time

import pytest

from crawler.model import DAY, HOUR, Listed
from crawler.politeness.choices import record_choice, withdraw_choice
from crawler.store import hosts
from crawler.subscriptions.subscribing import subscribe
from tests.support.crawler import wait_until
from tests.support.documents import rss


@pytest.fixture
def source(new_origin):
    return new_origin()


@pytest.fixture
def target(new_origin):
    target = new_origin()
    target.serve("/feed", rss(1), headers={"ETag": '"1"'})
    return target


def follow_many(crawler, source, target, count, rate=1200):
    """Feeds on as many names, which all lead to a target that has to pace them."""
    names = {f"site{n}.example": source.host for n in range(count)}
    crawler.resolve(names)
    with crawler.db.write() as tx:
        hosts.set_budget(tx, target.host, rate, None)
    subscribe(crawler.services, "local", [Listed(f"http://{name}:{source.port}/") for name in names])


def test_they_queue_for_that_host_and_each_first_hop_is_asked_once(each_crawler, source, target):
    crawler = each_crawler
    source.serve("/", status=302, headers={"Location": target.url("/feed")})
    follow_many(crawler, source, target, 20)
    started = time.time()
    crawler.poll()
    assert (len(source.requests), len(target.requests), len(crawler.entries())) == (20, 20, 20)
    assert all(request.at >= started + 0.05 * n for n, request in enumerate(target.requests))

    crawler.check()
    assert len(source.requests) == 40
    for feed in crawler.feeds():
        assert [check["status"] for check in crawler.checks(feed["id"])] == [304, 200]
        assert crawler.record(feed["id"]).host.startswith("site")


def test_a_permanent_redirect_is_remembered_after_its_wait(crawler, source, target):
    source.route("/", lambda asked: (301, {"Location": target.url(f"/feed?{asked.headers['Host']}")}, ""))
    follow_many(crawler, source, target, 5)
    crawler.poll()
    records = [crawler.record(feed["id"]) for feed in crawler.feeds()]
    assert {(feed.host, feed.redirects.redirect_hosts) for feed in records} == {(target.host, ())}


def test_an_address_that_expired_in_the_queue_is_asked_for_again(crawler, source, target):
    def sign(request):
        times = sum(each.headers["Host"] == request.headers["Host"] for each in source.requests)
        return 302, {"Location": target.url("/feed?fresh" if times > 1 else "/stale?signature=1")}, ""

    source.route("/", sign)
    target.serve("/stale", status=403)
    follow_many(crawler, source, target, 3)
    busy_until = time.time() + HOUR
    with crawler.db.write() as tx:
        hosts.borrow(tx, target.host, time.time(), busy_until)
    with crawler.running():
        wait_until(lambda: {crawler.record(feed["id"]).host for feed in crawler.feeds()} == {target.host})
    with crawler.db.write() as tx:
        hosts.give_back(tx, target.host, busy_until, 0, 0)
    crawler.poll()
    assert (len(crawler.entries()), len(target.hits("/stale")), len(source.requests)) == (3, 3, 6)


def test_a_cookie_from_the_first_hop_is_not_lost_in_the_queue(crawler, source, target):
    def first(request):
        if request.headers["Cookie"]:
            return 200, {}, rss(1)
        return 302, {"Location": target.url(f"/back?{request.headers['Host']}"), "Set-Cookie": "in=1"}, ""

    source.route("/", first)
    target.route("/back", lambda asked: (302, {"Location": f"http://{asked.path.partition('?')[2]}/"}, ""))
    follow_many(crawler, source, target, 4)
    crawler.poll()
    assert len(crawler.entries()) == 4


@pytest.mark.parametrize("chosen_first", [True, False])
def test_the_targets_minimum_interval_holds_while_the_redirect_does(crawler, source, target, chosen_first):
    source.serve("/", status=302, headers={"Location": target.url("/feed")})
    crawler.add(source.url())
    if not chosen_first:
        crawler.poll()
    record_choice(crawler.services.feeds, target.host, min_interval=2 * DAY)
    crawler.poll()
    assert crawler.feed()["interval_seconds"] == 2 * DAY

    source.serve("/", rss(1))
    crawler.check()
    assert crawler.feed()["interval_seconds"] < DAY


@pytest.mark.parametrize("status", [301, 302])
@pytest.mark.parametrize("chosen_first", [True, False])
def test_an_opt_out_at_the_end_stops_the_feed_without_blame(
    each_crawler, source, target, clock, status, chosen_first
):
    crawler = each_crawler
    source.serve("/", status=status, headers={"Location": target.url("/feed")})
    crawler.add(source.url())
    if not chosen_first:
        crawler.poll()
        target.requests.clear()
    record_choice(crawler.services.feeds, target.host)
    clock(20 * HOUR)
    crawler.poll()
    assert (crawler.feed()["state"], crawler.feed()["failures"], target.requests) == ("opted_out", 0, [])

    withdraw_choice(crawler.services.feeds, target.host)
    crawler.poll()
    assert (crawler.feed()["state"], len(target.requests)) == ("active", 1)
    assert len(crawler.events("feed.opted_out")) == 1
    assert crawler.events("feed.failing") == []
