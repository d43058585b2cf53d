"""Hosts that state a rate limit, and hosts that only answer 429."""

import json
import threading
import time
from email.utils import formatdate

import pytest
from urllib3 import HTTPHeaderDict

from crawler.cli import budgets, status
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request
from crawler.model import DAY, HOUR, MINUTE, Listed
from crawler.monitor.overview import notable_hosts
from crawler.monitor.waiting import waiting_of
from crawler.policy.rate_limits import stated_allowance
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.store import hosts
from crawler.subscriptions.subscribing import subscribe
from tests.support.crawler import wait_until
from tests.support.documents import rss

NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"x-ratelimit-remaining": "0.0", "x-ratelimit-reset": "30"}, (0, 31)),
        ({"X-RateLimit-Remaining": "59", "X-RateLimit-Reset": f"{NOW + 30}"}, (59, 31)),
        ({"X-Rate-Limit-Remaining": "0", "X-Rate-Limit-Reset": f"{NOW + 30}000"}, (0, 31)),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "2027-01-15T08:00:30.000000Z"}, (0, 31)),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": formatdate(NOW + 30, usegmt=True)}, (0, 31)),
        (
            {"RateLimit-Remaining": "0", "RateLimit-Reset": f"{NOW - 70}", "Date": formatdate(NOW - 100)},
            (0, 31),
        ),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9", "X-RateLimit-Reset-After": "30"}, (0, 31)),
        ({"X-RateLimit-Remaining": "1, 0", "X-RateLimit-Reset": "1, 30"}, (0, 31)),
        ({"RateLimit": '"default";r=0;t=30'}, (0, 31)),
        ({"RateLimit": '"a, r=0";r=5;t=900, "b"; r=0; t=2, "c";r=0;t=30;pk=:dHJpYWw=:'}, (0, 31)),
        ({"RateLimit": "limit=60, remaining=0, reset=30"}, (0, 31)),
        ({"RateLimit": '"default";r=0;t=30', "Age": "20"}, (0, 11)),
        ({"RateLimit": '"default";r=0;t=86400'}, (0, HOUR)),
        ({"X-RateLimit-Remaining": "-1", "X-RateLimit-Reset": f"{NOW - 500}"}, (0, 1)),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "soon"}, (0, 61)),
        ({"X-RateLimit-Remaining": "0", "Retry-After": "30"}, (0, 31)),
        ({"X-RateLimit-Remaining": "nan", "RateLimit": "t=5"}, None),
        ({"X-RateLimit-Limit": "60"}, None),
    ],
)
def test_a_stated_limit_is_read(headers, expected):
    assert stated_allowance(HTTPHeaderDict(headers), NOW) == expected


class LimitedHost:
    """Takes `most` requests in each window, which begins with the first. Each answer takes a moment."""

    def __init__(self, origin, most, window=MINUTE, *, states_it=True):
        self.refusals = 0
        self._used, self._ends_at, lock = 0, 0, threading.Lock()

        def answer(request):
            with lock:
                if time.time() >= self._ends_at:
                    self._used, self._ends_at = 0, time.time() + window
                self._used += 1
                left = most - self._used
                self.refusals += left < 0
                stated = {"x-ratelimit-remaining": f"{max(left, 0)}.0"}
                stated["x-ratelimit-reset"] = str(int(self._ends_at - time.time()))
            time.sleep(0.3 if most == 1 else 0.05)  # So that a second request would not wait for the answer.
            headers = stated if states_it else {}
            if left < 0:
                return 429, headers, ""
            if request.path.startswith("/moved"):
                return 302, {**headers, "Location": "/feed"}, ""
            return 200, headers, rss(1)

        origin.route("/feed", answer)
        origin.route("/moved", answer)


def follow(crawler, origin, feeds):
    subscribe(crawler.services, "local", [Listed(origin.url(f"/feed?{n}")) for n in range(feeds)])


@pytest.mark.parametrize("most", [1, 7])
def test_a_host_is_never_sent_the_request_that_it_would_refuse(each_crawler, origin, clock, most):
    crawler, host = each_crawler, LimitedHost(origin, most, window=10 * MINUTE)
    follow(crawler, origin, 2 * most + 1)
    for expected in (most, 2 * most, 2 * most + 1):
        crawler.poll()
        assert len(origin.requests) == len(crawler.entries()) == expected
        assert crawler.status()["lag_seconds"] < 5
        clock(10 * MINUTE + 1)
    assert (host.refusals, set(crawler.event_types())) == (0, {"entry.created"})


def test_a_limit_that_resets_within_seconds_is_waited_for(crawler, origin):
    host = LimitedHost(origin, 3, window=0.9)
    follow(crawler, origin, 6)
    crawler.poll()
    assert (len(crawler.entries()), host.refusals) == (6, 0)


def test_checks_and_other_requests_share_the_limit_and_take_turns(each_crawler, origin, clock):
    crawler, host = each_crawler, LimitedHost(origin, 1, window=10 * MINUTE)
    article = Request(origin.url("/feed?article"))
    follow(crawler, origin, 3)
    crawler.poll()
    with pytest.raises(FetchError):
        crawler.services.fetch(article)
    with crawler.db.read() as tx:
        clock(hosts.load(tx, origin.host).paused_until + 0.01 - time.time())
    assert dispatch(crawler.db, crawler.services.settings, [Pool("default", 10)], time.time()) == []
    assert crawler.services.fetch(article).status == 200
    crawler.poll()
    assert (len(origin.requests), len(crawler.entries()), host.refusals) == (2, 1, 0)


def test_a_redirect_that_uses_up_the_limit_is_followed_after_the_reset(crawler, origin, clock):
    host = LimitedHost(origin, 1, window=10 * MINUTE)
    crawler.add(origin.url("/moved"))
    crawler.poll()
    clock(10 * MINUTE + 1)
    crawler.poll()
    assert [request.path for request in origin.requests] == ["/moved", "/feed"]
    assert (crawler.titles(), host.refusals) == (["Post 1"], 0)


def test_a_page_that_redirects_waits_for_the_reset_rather_than_begin_again(crawler, origin, monkeypatch):
    monkeypatch.setattr("crawler.politeness.budgets.PATIENCE", 0.2)
    host = LimitedHost(origin, 1, window=0.5)
    assert crawler.services.fetch(Request(origin.url("/moved"))).status == 200
    assert host.refusals == 0


def test_a_feed_that_hangs_does_not_keep_a_new_hosts_others_waiting(crawler, origin, monkeypatch):
    monkeypatch.setattr("crawler.worker.visits.FIRST_ANSWER_WITHIN", 0.1)
    second = threading.Event()
    origin.route(
        "/feed", lambda _: (len(origin.requests) > 1 and second.set(), second.wait(60), (200, {}, rss(1)))[2]
    )
    follow(crawler, origin, 2)
    with crawler.running():
        wait_until(second.is_set, 20)


def rate_of(crawler):
    return [
        host["budget_per_minute"] for host in notable_hosts(crawler.services, time.time())["slowed_hosts"]
    ]


def test_a_host_that_only_answers_429_is_slowed_and_recovers(new_crawler, origin, clock, monkeypatch, capsys):
    crawler = new_crawler(host_rate=6000, host_concurrency=1)
    LimitedHost(origin, 1, states_it=False)
    follow(crawler, origin, 2)
    with crawler.running():
        wait_until(lambda: rate_of(crawler))
    assert rate_of(crawler) == [pytest.approx(3000, rel=0.01)]
    assert [(feed["state"], feed["failures"]) for feed in crawler.feeds()] == [("active", 0), ("new", 0)]
    assert "429" in waiting_of(crawler.services, [2], time.time())[2]["reason"]

    for commands in (budgets, status):
        monkeypatch.setattr(commands, "open_services", lambda: crawler.services)
    capsys.readouterr()
    budgets.list_budgets(as_json=True)
    assert json.loads(capsys.readouterr().out)["usual_rate"] == 6000
    status.status()
    assert "SLOWED HOST" in capsys.readouterr().out

    clock(HOUR / 2)
    crawler.poll()
    assert rate_of(crawler) == [pytest.approx(4243, rel=0.01)]
    assert crawler.event_types() == ["entry.created"] * 2
    clock(HOUR / 2)
    assert rate_of(crawler) == []


def test_a_slowed_host_is_asked_at_its_slower_pace(new_crawler, origin, clock):
    crawler = new_crawler(host_rate=2400)
    origin.serve("/busy", status=429)
    origin.serve("/feed", rss(1))
    for _ in range(3):
        crawler.services.fetch(Request(origin.url("/busy")))
        clock(MINUTE + 1)
    follow(crawler, origin, 4)
    started = time.time()
    crawler.poll()
    assert origin.requests[-1].at >= started + 3 * 7 * MINUTE / 2400


def test_a_stranger_cannot_slow_a_host(crawler, origin):
    origin.serve("/busy", status=429)
    crawler.services.fetch(Request(origin.url("/busy")), public=True)
    assert rate_of(crawler) == []


def test_a_feed_that_is_always_refused_slows_its_host_once_and_fails_after_a_day(crawler, origin, clock):
    origin.serve("/feed", status=429)
    crawler.add(origin.url("/feed"))
    began_at = time.time()
    while not crawler.feed()["failures"]:
        clock(max(crawler.record().schedule.next_check_at - time.time(), 0) + 1)
        crawler.poll()
        assert all(rate >= 0.49 * 10**6 for rate in rate_of(crawler))
    assert DAY <= time.time() - began_at < 2 * DAY
    assert 10 <= len(origin.requests) == len(crawler.checks()) <= 13
    assert crawler.event_types() == ["feed.failing"]


def test_a_new_feed_that_was_told_to_wait_is_not_said_to_be_due(crawler, origin):
    origin.route("/feed", lambda _: (429, {"Retry-After": "21600"}, ""))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    feed = crawler.feed()
    assert (feed["state"], feed["reason"]) == ("new", "not read yet: the server answered 429")
