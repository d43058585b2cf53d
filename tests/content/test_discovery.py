from contextlib import suppress

import pytest

from crawler.archives.walking import request_walk
from crawler.content.articles import article
from crawler.content.discovery import discover, rediscover
from crawler.content.icons import icon
from crawler.model import FeedwrightError, InvalidInput, NotFound
from crawler.publishers.validator import report_on
from tests.content.pages import add_feed, page, paths, publish
from tests.support.documents import rss


def links(*addresses):
    return page(
        head="".join(f'<link rel=alternate type=application/rss+xml href="{to}">' for to in addresses)
    )


def test_all_of_a_pages_feeds_are_listed_and_none_is_fetched(crawler, origin):
    origin.serve("/", status=302, headers={"Location": "/blog/"})
    origin.serve("/blog/", links("comments", "posts"))
    found = discover(crawler.services, origin.url().removeprefix("http://"))
    assert found["url"] == origin.url("/blog/")
    assert [feed["url"] for feed in found["feeds"]] == [
        origin.url("/blog/posts"),
        origin.url("/blog/comments"),
    ]
    assert paths(origin) == ["/", "/blog/"]


def test_no_path_is_guessed(crawler, origin):
    origin.serve("/", page())
    origin.serve("/feed", rss(1))
    assert discover(crawler.services, origin.url())["feeds"] == []
    assert paths(origin) == ["/"]


def test_a_feed_is_its_own_candidate(crawler, origin):
    origin.serve("/feed", rss(1))
    assert discover(crawler.services, origin.url("/feed"))["feeds"] == [
        {"url": origin.url("/feed"), "title": "Example"}
    ]


def test_a_bad_address_or_answer_is_an_error(crawler, origin):
    with pytest.raises(InvalidInput):
        discover(crawler.services, "not a url")
    with pytest.raises(FeedwrightError, match="HTTP 404"):
        discover(crawler.services, origin.url())


def test_a_broken_feeds_site_is_looked_at_only_on_request(crawler, origin):
    add_feed(crawler, origin, site="/blog")
    origin.serve("/feed", status=404)
    origin.serve("/blog", links("/feed", "/new"))
    crawler.check()
    assert paths(origin) == ["/feed"]
    assert rediscover(crawler.services, 1)["feeds"] == [{"url": origin.url("/new"), "title": None}]
    assert crawler.feed()["url"] == origin.url("/feed")


def test_a_feed_that_names_no_site_has_its_servers_front_page_without_its_password(crawler, origin):
    crawler.add(origin.url("/feed?key=1").replace("//", "//ann:secret@"))
    origin.serve("/", links("/new"))
    assert len(rediscover(crawler.services, 1)["feeds"]) == 1
    assert [(hit.path, hit.headers["Authorization"]) for hit in origin.requests] == [("/", None)]


@pytest.mark.parametrize("work", ["discovery", "validation", "article", "icon", "archive"])
def test_whatever_a_job_parses_is_parsed_under_the_processs_guard(crawler, origin, work):
    publish(crawler, origin)
    add_feed(crawler, origin, "/second")
    origin.serve("/", "<html></html>")
    services, guarded = crawler.services, []
    timed = services.parse_limiter.timed
    services.parse_limiter.timed = lambda: guarded.append(work) or timed()
    with suppress(NotFound):
        {
            "discovery": lambda: discover(services, origin.url("/feed")),
            "validation": lambda: report_on(services, origin.url("/feed"), public=False),
            "article": lambda: article(services, 1),
            "icon": lambda: icon(services, 2),
            "archive": lambda: (request_walk(services.feeds, 1), crawler.run_jobs()),
        }[work]()
    assert guarded == [work]
