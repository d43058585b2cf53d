"""`feedwright why` and its route."""

import json
import time

import pytest

from crawler.model import DAY, HOUR
from tests.support.documents import item, rss
from tests.support.web import serving


@pytest.fixture
def api(each_crawler, stack):
    return stack.enter_context(serving(each_crawler))


def told(api, url, **more):
    answer = api.get("/v1/why", params={"url": url, **more}).raise_for_status().json()
    return "\n".join([answer["summary"], *(each for feed in answer["feeds"] for each in feed["sentences"])])


def test_a_posts_story_from_a_failing_feed_to_its_removal(each_crawler, origin, api, clock):
    start = int(time.time())
    old, late, last = (item(n, date=start + hours * HOUR) for n, hours in ((1, -48), (2, 1), (3, 2)))
    edited = late.replace("Post 2", "Mended").replace("posts/2", "posts/mended")

    def check(*items, hours=0, status=200):
        clock(hours * HOUR)
        origin.serve("/feed", rss(*items), status=status)
        each_crawler.check()

    each_crawler.add(origin.url("/feed"), "ann")
    each_crawler.add(origin.url("/other"), "bob")
    check(old)
    hooks = [
        api.post("/v1/webhooks", json={"url": origin.url("/hook-secret"), **wanted}).json()["id"]
        for wanted in ({}, {"types": "feed.gone"})
    ]
    origin.serve("/hook-secret", status=500)
    check(hours=2, status=500)
    for items in ([last, late, old], [last, edited, old], [last, old]):
        check(*items, hours=1)

    story = told(api, "example.com/posts/2/?utm_source=x", reader="ann")
    for words in (
        "This link is in 1 feed.",
        "and found 2 hours later",
        "1 check failed (server error)",
        "It was announced as news.",
        "it had moved to another link. That changed its title and link.",
        "its publisher was found to have pulled it.",
        "Reader ann has followed this feed since",
        "has yet to be sent its 3 events.",
        f"Webhook {hooks[1]} leaves out this post's events",
    ):
        assert words in story
    assert "hook-secret" not in story
    assert "Reader bob does not follow this feed." in told(api, "example.com/posts/mended", reader="bob")
    assert "because it was already in the feed when that was first fetched" in told(
        api, "example.com/posts/1"
    )


def test_an_unknown_link_gets_its_sites_feeds_and_a_private_one_keeps_its_secret(each_crawler, origin, api):
    each_crawler.add(origin.url("/s3cret-path/feed"), private=True)
    unreadable = item(99, extra="<a>" * 100_000 + "</a>" * 100_000)
    for first in (0, 20):
        posts = (item(n, date=1_700_000_000 + n * DAY) for n in range(first, first + 10))
        origin.serve("/s3cret-path/feed", rss(*posts, unreadable, title="For Ann Smith"))
        each_crawler.check()
    story = told(api, "https://example.com/posts/15")
    for words in ("These are the feeds of example.com.", "Private feed 1 (http://127.", "could not be read"):
        assert words in story
    assert "Posts from 2023-11-23 22:13 UTC to 2023-12-04 22:13 UTC may be missing" in story
    both = story + told(api, "example.com/posts/1")
    assert "s3cret" not in both
    assert "Smith" not in both
    assert told(api, "nowhere.example/a") == "No entry has this link, and no feed is of nowhere.example."
    assert api.get("/v1/why", params={"url": "example.com/a", "reader": "nobody"}).status_code == 404


def test_among_many_feeds_of_a_site_the_readers_own_come_first(each_crawler, api):
    for n in range(21):
        each_crawler.add(f"https://videos.example/channels/{n}")
    each_crawler.add("https://videos.example/channels/last", reader="bob")
    answer = api.get("/v1/why", params={"url": "videos.example/watch/1", "reader": "bob"}).json()
    assert answer["feeds"][0]["sentences"][-1] == "Reader bob follows it."


def test_the_command_prints_the_story(processes, origin):
    origin.serve("/feed", rss(1))
    processes.crawler.add(origin.url("/feed"))
    processes.crawler.poll()
    assert "has it as entry 1.\n  It gives no date" in processes.run("why", "example.com/posts/1").stdout
    [feed] = json.loads(processes.run("why", "example.com/posts/1", "--json").stdout)["feeds"]
    assert (feed["feed_id"], feed["entry_id"]) == (1, 1)
