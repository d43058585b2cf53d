"""A forced refresh gets past a server that answers 304 although a post is gone."""

import time

import pytest

from crawler.model import DAY
from crawler.scheduling.refreshes import refresh
from tests.support.documents import item, rss
from tests.support.web import serving

NOW = time.time()


def wordpress(origin, *numbers):
    """Its ETag is that of its last edit, which trashing a post does not change."""
    document = rss(*(item(number, date=NOW - (9 - number) * DAY) for number in numbers))

    def answer(request):
        unchanged = request.headers.get("If-None-Match") == '"v1"'
        return (304, {}, b"") if unchanged else (200, {"ETag": '"v1"'}, document.encode())

    origin.route("/feed", answer)


@pytest.mark.parametrize(
    ("trashed", "how"), [(2, {"params": {"force": True}}), (3, {"json": {"force": True}})]
)
def test_a_trashed_post_is_found_to_be_removed(crawler, origin, trashed, how):
    wordpress(origin, 3, 2, 1)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    wordpress(origin, *(number for number in (3, 2, 1) if number != trashed))
    with serving(crawler) as api:
        for options in ({}, how, how):
            assert api.post("/v1/feeds/1/refresh", **options).status_code == 202
            crawler.poll()
    crawler.check()
    assert [check["status"] for check in crawler.checks()] == [304, 200, 304, 200]
    [removal] = crawler.events()[3:]
    assert (removal["type"], removal["entry"]["title"]) == ("entry.removed", f"Post {trashed}")


def test_it_outlasts_a_failure_and_announces_nothing_again(processes, origin):
    crawler = processes.crawler
    wordpress(origin, 3, 2, 1)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    origin.serve("/feed", status=500)
    processes.run("refresh", 1, "--force")
    crawler.poll()
    wordpress(origin, 3, 2, 1)
    refresh(crawler.services.feeds, [1])
    crawler.poll()
    assert crawler.checks()[0]["status"] == 200
    assert crawler.event_types()[3:] == ["feed.failing", "feed.recovered"]
