"""A former URL is checked again when someone subscribes to it."""

import pytest

from crawler.model import Listed
from crawler.subscriptions.subscribing import subscribe
from tests.support.documents import rss
from tests.support.web import serving


@pytest.fixture
def crawler(new_crawler, database_url):
    return new_crawler(database_url=database_url, policy_overrides={"merge_checks": 2, "merge_after": 0})


def mislead(crawler, origin, *, merge=False):
    """Ann reads /good, which redirects to /wrong. Returns the feed that she ends up with."""
    origin.serve("/good", rss(1))
    origin.serve("/wrong", rss(9))
    crawler.add(origin.url("/good"), "ann")
    if merge:
        crawler.add(origin.url("/wrong"), "walt")
    crawler.poll()
    origin.serve("/good", status=301, headers={"Location": "/wrong"})
    crawler.check()
    crawler.check()
    [feed] = crawler.feeds()
    assert feed["url"] == origin.url("/wrong")
    return feed["id"]


def urls_of(api, reader):
    listed = api.get("/v1/subscriptions", params={"reader": reader}).json()["subscriptions"]
    return [subscription["feed"]["url"] for subscription in listed]


@pytest.mark.parametrize("merge", [False, True], ids=["moved", "merged"])
def test_wait_answers_with_the_feed_that_is_live_at_a_former_url(crawler, origin, merge):
    wrong = mislead(crawler, origin, merge=merge)
    origin.serve("/good", rss(2, 1))
    asked = {"reader": "bob", "url": origin.url("/good"), "wait": 30, "title": "Mine"}
    with serving(crawler) as api, crawler.running():
        feed = api.post("/v1/subscriptions", json=asked).json()
        assert (feed["url"], feed["state"], feed["subscribers"]) == (origin.url("/good"), "active", 1)
        assert sorted(entry["title"] for entry in feed["entries"]) == ["Post 1", "Post 2"]
        [subscription] = api.get("/v1/subscriptions?reader=bob").json()["subscriptions"]
        assert (subscription["feed"]["id"], subscription["title"]) == (feed["id"], "Mine")
        assert urls_of(api, "ann") == [origin.url("/wrong")]
    [split] = crawler.events("feed.split")
    assert (split["feed_id"], split["split_from"]) == (feed["id"], wrong)
    assert (crawler.status()["feeds"], crawler.feed(wrong)["subscribers"]) == (2, 1 + merge)


@pytest.mark.parametrize("status", [301, 302, 404, 500])
def test_a_former_url_that_redirects_or_is_dead_gives_the_moved_feed_unnoticed(crawler, origin, status):
    moved = mislead(crawler, origin)
    origin.serve("/good", status=status, headers={"Location": "/wrong"})
    events, requests = crawler.event_types(), len(origin.hits("/good"))
    assert {crawler.add(origin.url("/good"), reader) for reader in ("bob", "cy")} == {moved}
    assert (len(crawler.feeds()), crawler.status()["feeds"]) == (1, 1)
    crawler.poll()
    crawler.poll()
    assert len(origin.hits("/good")) == requests + 1
    assert [(feed["id"], feed["subscribers"]) for feed in crawler.feeds()] == [(moved, 3)]
    assert (crawler.event_types(), crawler.status()["due"]) == (events, 0)

    origin.serve("/good", rss(1))
    crawler.add(origin.url("/good"), "dan")
    crawler.poll()
    assert crawler.titles(reader="dan") == ["Post 1"]


def test_readers_keep_the_moved_feed_if_they_had_it_or_also_asked_for_it(crawler, origin):
    mislead(crawler, origin)
    origin.serve("/good", rss(1))
    good, wrong = origin.url("/good"), origin.url("/wrong")
    crawler.add(good, "ann", revive=True)
    subscribe(crawler.services, "bob", [Listed(good), Listed(wrong)])
    for url in (good, wrong):
        crawler.add(url, "cy")
    for _ in range(2):
        crawler.add(good, "dan", revive=True)
    crawler.poll()
    with serving(crawler) as api:
        followed = [sorted(urls_of(api, name)) for name in ("ann", "bob", "cy", "dan")]
    assert followed == [[good, wrong]] * 3 + [[good]]


def test_a_former_url_may_lead_to_another_that_is_live_again(crawler, origin):
    origin.serve("/first", status=301, headers={"Location": "/good"})
    origin.serve("/good", rss(1))
    crawler.add(origin.url("/first"), "ann")
    crawler.poll()
    mislead(crawler, origin)
    origin.serve("/good", rss(2))
    crawler.add(origin.url("/first"), "bob")
    crawler.poll()
    assert (crawler.titles(reader="bob"), crawler.feed(origin.url("/first"))["url"]) == (
        ["Post 2"],
        origin.url("/good"),
    )


def test_the_command_line_ends_on_the_live_feed(new_crawler, processes, origin):
    crawler = new_crawler(policy_overrides={"merge_checks": 2, "merge_after": 0})
    mislead(crawler, origin)
    origin.serve("/good", rss(2))
    processes.run("add", origin.url("/good"))
    processes.run("poll")
    assert crawler.titles(reader="local") == ["Post 2"]
