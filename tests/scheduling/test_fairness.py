"""Nothing starves the checks, and someone who is waiting goes before bulk work."""

import time

import pytest

from crawler.model import Listed
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.scheduling.refreshes import refresh_all
from crawler.store import hosts
from crawler.subscriptions.subscribing import subscribe
from tests.support.documents import rss


def first_claimed(crawler):
    batches = dispatch(crawler.db, crawler.services.settings, [Pool("default", 1)], time.time())
    return batches[0].feed_ids[0] if batches else None


@pytest.mark.parametrize("backlog", ["import", "refresh"])
@pytest.mark.parametrize("path", ["/feed?new", "/feed?29"])
def test_a_subscriber_goes_before_the_backlog_of_their_host(crawler, origin, backlog, path):
    origin.serve("/feed", rss(1))
    subscribe(crawler.services, "local", [Listed(origin.url(f"/feed?{n}")) for n in range(30)])
    if backlog == "refresh":
        crawler.poll()
        refresh_all(crawler.services.feeds)
    awaited = crawler.add(origin.url(path), reader="ann")
    assert first_claimed(crawler) == awaited


def test_requests_that_never_let_go_of_a_host_take_turns_with_its_checks(each_crawler, clock):
    crawler = each_crawler
    feed_id = crawler.add("https://example.com/feed")

    def borrow():
        until = time.time() + 60
        with crawler.db.write() as tx:
            return until if hosts.borrow(tx, "example.com", time.time(), until)[1] else None

    until = borrow()
    clock(hosts.CHECKS_GIVE_WAY_FOR + 1)
    assert (borrow(), first_claimed(crawler)) == (None, None)
    with crawler.db.write() as tx:
        hosts.give_back(tx, "example.com", until, time.time(), time.time())
    assert (borrow(), first_claimed(crawler)) == (None, feed_id)
