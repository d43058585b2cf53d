"""What users feel: how late posts are, how the API answers, and how many workers that takes."""

import time
from types import SimpleNamespace

import pytest

from crawler.model import HOUR, MINUTE
from crawler.monitor.capacity import workers_needed
from crawler.store import views
from crawler.web import request_metrics
from tests.support.crawler import wait_until
from tests.support.documents import item, rss
from tests.support.web import scrape, serving


def test_the_delay_is_counted_for_news_with_a_date(each_crawler, origin):
    now = time.time()
    first = item(1, date=now - 3 * HOUR)
    origin.serve("/feed", rss(first))
    each_crawler.add(origin.url("/feed"))
    each_crawler.poll()
    origin.serve("/feed", rss(item(4, date=now + HOUR), item(3), item(2, date=now - 20 * MINUTE), first))
    each_crawler.check()
    with serving(each_crawler) as client:
        found = scrape(client)
    assert [found[f"entry_delay_seconds_bucket poll {bound}"] for bound in (10.0, 900.0, 1800.0)] == [1, 1, 2]
    assert (found["entry_delay_seconds_count poll"], found["entry_delay_seconds_count push"]) == (2, 0)
    assert 20 * MINUTE <= found["entry_delay_seconds_sum poll"] < 30 * MINUTE


def test_any_web_process_reports_the_requests_of_all_by_route(each_crawler, monkeypatch):
    monkeypatch.setattr(request_metrics, "SAVE_EVERY", 0)
    monkeypatch.setattr(views, "feed_page", lambda *_, **__: 1 / 0)
    with serving(each_crawler) as one, serving(each_crawler) as other:
        for client in (one, other):
            client.get("/v1/feeds/7")
        one.get("/v1/hunter2")
        one.request("BREW", "/v1/entries")
        one.get("/v1/feeds", headers={"Connection": "close"})
        expected = {
            "http_requests_total GET /v1/feeds/{feed_id} 404": 2,
            "http_request_seconds_count GET /v1/feeds/{feed_id}": 2,
            "http_requests_total other other 404": 1,
            "http_requests_total GET /v1/feeds 500": 1,
        }
        wait_until(lambda: one.get("/healthz") and scrape(other).items() >= expected.items())
        assert not [
            name for name in scrape(other) if "hunter2" in name or "BREW" in name or "healthz" in name
        ]


def test_large_answers_are_compressed_and_the_stream_is_not(crawler, origin):
    origin.serve("/feed", rss(*range(50)))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    with serving(crawler) as client:
        page = client.get("/v1/entries")
        assert page.num_bytes_downloaded < len(page.content) / 4
        assert "Content-Encoding" not in client.get("/v1/entries", headers={"Accept-Encoding": ""}).headers
        with client.stream("GET", "/v1/events/stream") as stream:
            assert "Content-Encoding" not in stream.headers
            assert any("Post 49" in line for line in stream.iter_lines())


@pytest.mark.parametrize(
    ("demand", "due", "lag", "b", "expected"),
    [
        (0, 0, 0, "ok", (1, 1)),
        (1000, 50, 2, "ok", (3, 3)),
        (1000, 90_000, 2, "ok", (3, 3)),  # They wait for a host's budget.
        (1000, 90_000, 90, "ok", (4, 4)),
        (1000, 100_000, HOUR, "ok", (33, 33)),  # Far more are due than were counted.
        (1000, 50, 2, "paused", (5, 1)),
    ],
)
def test_the_workers_needed_follow_the_demand_and_a_real_backlog(demand, due, lag, b, expected):
    schedule = SimpleNamespace(feeds=10**7, demand_per_second=demand, due=due, due_capped=due >= 100_000)
    healths = {"a": "no workers", "b": b, "old": "retired"}
    egresses = [
        SimpleNamespace(name=name, health=health, lag_seconds=lag) for name, health in healths.items()
    ]
    needed = workers_needed(SimpleNamespace(schedule=schedule, egresses=egresses), 200)
    assert needed == dict(zip("ab", expected, strict=True))
