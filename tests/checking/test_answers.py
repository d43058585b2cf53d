"""What each kind of answer does to a feed, against real servers."""

import gzip
import time
from email.utils import formatdate

import pytest

from crawler.model import DAY, HOUR
from crawler.scheduling.refreshes import refresh, refresh_all
from tests.support.documents import item, rss

MODIFIED = "Mon, 04 Jan 2021 10:00:00 GMT"


def test_a_feed_is_fetched_stored_and_scheduled(each_crawler, origin):
    origin.serve("/feed", rss(*(item(n, date=time.time() - n * DAY) for n in range(1, 8))))
    each_crawler.add(origin.url("/feed"))
    assert each_crawler.feed()["state"] == "new"
    each_crawler.poll()
    each_crawler.poll()

    feed = each_crawler.feed()
    assert (feed["state"], feed["title"], feed["interval_seconds"]) == ("active", "Example", 6 * HOUR)
    assert feed["reason"] == "every 6 hours: 7 posts in the last 30 days, and only 1 reader"
    assert [entry["title"] for entry in each_crawler.entries()] == [f"Post {n}" for n in range(1, 8)]
    assert each_crawler.entries()[0]["source"] == {"title": "Example", "url": "https://example.com/"}
    assert [event["backfill"] for event in each_crawler.events()] == [True] * 7
    assert len(origin.requests) == 1
    assert each_crawler.status().items() >= {"feeds": 1, "entries": 7, "due": 0, "lag_seconds": 0}.items()


def test_requests_say_who_we_are_and_carry_nothing_else(new_crawler, origin):
    crawler = new_crawler(public_url="https://crawl.example/")
    origin.serve("/feed", rss(1), headers={"Set-Cookie": "id=1"})
    for reader in "ab":
        crawler.add(origin.url("/feed"), reader)
    crawler.poll()
    crawler.check()
    headers = origin.requests[1].headers
    assert (
        headers["User-Agent"]
        == "Feedwright/1.0 (+https://crawl.example/publishers; 2 subscribers; feed-id=1)"
    )
    assert set(headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding", "Cache-Control"}


@pytest.mark.parametrize("etag", ['"a"', 'W/"a"', "unquoted", '"caf\xe9"'])
def test_validators_go_back_byte_for_byte(crawler, origin, etag):
    origin.serve("/feed", rss(1), headers={"ETag": etag, "Last-Modified": "Monday, 04-Jan-21 10:00:00 GMT"})
    crawler.add(origin.url("/feed"))
    crawler.poll()
    crawler.check()
    assert origin.requests[1].headers["If-None-Match"] == etag
    assert origin.requests[1].headers["If-Modified-Since"] == "Monday, 04-Jan-21 10:00:00 GMT"
    assert crawler.checks()[0]["outcome"] == "not_modified"


def test_validators_that_change_each_time_are_saved_and_raise_nothing(crawler, origin):
    origin.route("/feed", lambda _: (200, {"ETag": str(len(origin.requests))}, rss(1)))
    crawler.add(origin.url("/feed"))
    for _ in range(3):
        crawler.check()
    assert [request.headers["If-None-Match"] for request in origin.requests] == [None, "1", "2"]
    assert crawler.event_types() == ["entry.created"]


def test_a_200_is_read_under_the_old_etag_and_a_304_replaces_only_what_it_carries(crawler, origin):
    crawler.add(origin.url("/feed"))
    for answer in [
        (200, {"ETag": "a", "Last-Modified": MODIFIED}, rss(1)),
        (200, {"ETag": "a", "Last-Modified": MODIFIED}, rss(2, 1)),
        (304, {"Last-Modified": "later"}, ""),
        (304, {}, ""),
    ]:
        origin.route("/feed", lambda _, answer=answer: answer)
        crawler.check()
    assert crawler.titles() == ["Post 1", "Post 2"]
    assert (crawler.record().validators.etag, crawler.record().validators.last_modified) == ("a", "later")


@pytest.mark.parametrize(("modified", "days"), [(formatdate(4e9, usegmt=True), 1), (MODIFIED, 30)])
def test_a_server_that_always_says_304_is_asked_unconditionally_now_and_then(
    crawler, origin, clock, modified, days
):
    origin.serve("/feed", rss(1), headers={"Last-Modified": modified})
    crawler.add(origin.url("/feed"))
    crawler.poll()
    origin.serve("/feed", rss(2, 1), headers={"Last-Modified": modified})
    clock(days * DAY - HOUR)
    crawler.check()
    assert crawler.titles() == ["Post 1"]
    clock(2 * HOUR)
    crawler.check()
    assert crawler.titles() == ["Post 1", "Post 2"]


@pytest.mark.parametrize("body", ["", "<html><body>Back soon</body></html>"])
def test_a_200_without_a_feed_fails_and_the_feed_recovers_with_nothing_new(crawler, origin, body):
    crawler.add(origin.url("/feed"))
    for page, etag in [(rss(1), "good"), (body, "bad")]:
        origin.serve("/feed", page, headers={"ETag": etag})
        crawler.check()
    assert (crawler.feed()["state"], crawler.feed()["cause"], crawler.record().validators.etag) == (
        "failing",
        "not_a_feed",
        "good",
    )
    origin.serve("/feed", rss(1))
    crawler.check()
    assert crawler.event_types() == ["entry.created", "feed.failing", "feed.recovered"]


def test_a_feed_without_items_is_a_success(crawler, origin):
    origin.serve("/feed", rss(), headers={"Content-Type": "text/html"})
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert (crawler.feed()["state"], crawler.feed()["interval_seconds"]) == ("active", 8 * HOUR)


@pytest.mark.parametrize("framing", ["honest", "short", "gzip"])
def test_a_cut_document_gives_its_whole_entries_and_no_validators(crawler, origin, framing):
    whole = rss(3, 2, item(1, description="".join(str(n) for n in range(2000)))).encode()

    def cut(request):
        if framing == "gzip":
            return 200, {"ETag": "a", "Content-Encoding": "gzip"}, gzip.compress(whole)[:-1000]
        length = len(whole) - (0 if framing == "short" else 1000)
        request.wfile.write(
            b"HTTP/1.1 200 OK\r\nETag: a\r\nContent-Length: %d\r\n\r\n" % length + whole[:-1000]
        )
        return None

    origin.route("/feed", cut)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    crawler.check()
    assert (crawler.titles(), crawler.record().validators.etag) == (["Post 2", "Post 3"], None)
    assert "cut short" in crawler.feed()["warning"]
    origin.serve("/feed", whole, headers={"ETag": "a"})
    crawler.check()
    assert (crawler.event_types(), crawler.feed()["warning"]) == (["entry.created"] * 3, None)


def test_410_stops_checks_until_a_reader_asks_again(crawler, origin):
    origin.serve("/feed", status=410)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert (crawler.feed()["state"], crawler.feed()["next_check_at"]) == ("gone", None)
    assert refresh_all(crawler.services.feeds) == 0
    crawler.check(1)
    assert crawler.event_types() == ["feed.gone"]

    origin.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"), "another")
    crawler.poll()
    assert crawler.feed()["state"] == "active"


def test_404_becomes_gone_after_30_days_and_5_checks(crawler, origin, clock):
    crawler.add(origin.url("/feed"))
    states = []
    for _ in range(5):
        crawler.poll()
        states.append(crawler.feed()["state"])
        clock(11 * DAY)
    assert states == ["failing"] * 4 + ["gone"]


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_holds_against_a_manual_refresh(crawler, origin, clock, status):
    origin.serve("/feed", status=status, headers={"Retry-After": "7200"})
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert crawler.feed()["failures"] == (status == 503)
    assert crawler.record().schedule.next_check_at >= time.time() + 7100
    clock(HOUR)
    crawler.check(1)
    assert len(origin.requests) == 1
    clock(HOUR + 1)
    crawler.poll()
    assert len(origin.requests) == 2


def test_a_refresh_during_a_check_is_not_lost(crawler, origin):
    def answer(_):
        if len(origin.requests) == 1:
            refresh(crawler.services.feeds, [1])
        return 200, {}, rss(len(origin.requests))

    origin.route("/feed", answer)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert crawler.titles() == ["Post 1", "Post 2"]


def test_a_page_is_resolved_to_its_feed_at_the_first_check(crawler, origin):
    origin.serve(
        "/", '<html><head><link rel="alternate" type="application/rss+xml" href="/feed"></head></html>'
    )
    origin.serve("/feed", rss(1))
    crawler.add(origin.url("/"))
    crawler.poll()
    assert (crawler.feed(origin.url("/"))["url"], crawler.titles()) == (origin.url("/feed"), ["Post 1"])


def test_a_challenge_page_is_named_when_there_is_no_browser(crawler, origin):
    origin.serve("/feed", "<script>document.cookie='a=1';location.reload()</script>", status=403)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert "challenge" in crawler.feed()["error"]


def test_a_check_in_flight_across_a_suspend_does_not_count(crawler, origin, clock):
    def sleep_through(_):
        clock(HOUR)
        return 500, {}, ""

    origin.route("/feed", sleep_through)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert (len(origin.requests), crawler.feed()["failures"], crawler.checks()) == (1, 0, [])


def test_too_many_entries_names_the_limit(new_crawler, origin):
    crawler = new_crawler(max_entries=3)
    origin.serve("/feed", rss(1, 2, 3, 4))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert "FEEDWRIGHT_MAX_ENTRIES" in crawler.feed()["error"]


def test_opening_a_range_retries_the_feeds_that_it_refused(new_crawler, origin):
    origin.serve("/feed", rss(1))
    closed = new_crawler(allow_networks="")
    closed.add(origin.url("/feed"))
    closed.poll()
    assert "FEEDWRIGHT_ALLOW_NETWORKS" in closed.feed()["error"]
    new_crawler().poll()
    assert closed.titles() == ["Post 1"]
