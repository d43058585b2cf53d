"""From a page's address to its feed, when subscribing and when discovering."""

import pytest

from crawler.checking.leads import MOST_REFRESHES, first_lead
from crawler.content.discovery import discover
from tests.support.documents import rss


def refresh(content):
    return f'<!doctype html><html><head><meta http-equiv="Refresh" content="{content}"></head></html>'


@pytest.fixture
def working(crawler, origin):
    """Feed 1 works at /old, and /new has one more post."""
    origin.serve("/old", rss(1))
    origin.serve("/new", rss(2, 1), headers={"ETag": '"2"'})
    crawler.add(origin.url("/old"))
    crawler.poll()


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ('<html><a rel="alternate" type="application/rss+xml" href="/feed">Follow</a>', {}),
        ('<html><a href="/feed">Follow</a>', {}),
        (
            "<html><p>Hello",
            {"Link": '</a.css>; rel=preload, </feed>; rel="alternate"; type="application/rss+xml"'},
        ),
        (refresh("0; url=/blog/"), {}),
    ],
    ids=["anchor", "plain", "header", "refresh"],
)
def test_a_page_leads_to_its_feed(crawler, origin, body, headers):
    origin.serve("/", body, headers=headers)
    origin.serve("/blog/", "<html><link rel=feed href=/feed>")
    origin.serve("/feed", rss(1))
    assert [feed["url"] for feed in discover(crawler.services, origin.url())["feeds"]] == [
        origin.url("/feed")
    ]
    crawler.add(origin.url())
    crawler.poll()
    assert (crawler.feed()["url"], len(crawler.entries())) == (origin.url("/feed"), 1)


@pytest.mark.parametrize("content", ["0;url=/new", "0; URL='new'", " 0 , /new"])
def test_an_instant_refresh_is_a_move(crawler, origin, working, content):
    origin.serve("/old", refresh(content))
    crawler.check()
    assert (crawler.feed()["url"], len(crawler.entries())) == (origin.url("/new"), 2)
    assert len(crawler.events("feed.moved")) == 1


def test_a_delayed_refresh_is_followed_each_time(crawler, origin, working):
    origin.serve("/old", refresh("5;url=/new"))
    crawler.check()
    crawler.check()
    assert (crawler.feed()["url"], len(crawler.entries())) == (origin.url("/old"), 2)
    assert origin.requests[-1].headers["If-None-Match"] == '"2"'


def test_a_refresh_behind_a_temporary_redirect_is_no_move(crawler, origin, working):
    origin.serve("/old", status=302, headers={"Location": "/stub"})
    origin.serve("/stub", refresh("0;url=/new"))
    crawler.check()
    assert (crawler.feed()["url"], len(crawler.entries())) == (origin.url("/old"), 2)


@pytest.mark.parametrize(
    "body",
    [
        refresh("0;url=/old"),
        refresh("0;url=/loop"),
        refresh("0;url=/page"),
        refresh("0;url=javascript:go()"),
        f"<html><noscript>{refresh('0;url=/new')}</noscript>",
        refresh("0;url=/new") + "<script>_cf_chl()</script>",
    ],
    ids=["itself", "loop", "page", "script", "noscript", "challenge"],
)
def test_a_refresh_that_leads_to_no_feed_changes_nothing(crawler, origin, working, body):
    origin.serve("/old", body)
    origin.serve("/loop", refresh("0;url=/old"))
    origin.serve("/page", "<html><link rel=feed href=/new>")
    origin.requests.clear()
    crawler.check()
    assert (crawler.feed()["url"], len(crawler.entries())) == (origin.url("/old"), 1)
    assert crawler.record().health.failures == 1
    assert len(origin.requests) <= MOST_REFRESHES + 1


def test_a_known_sites_page_is_not_fetched(crawler):
    crawler.resolve({})
    page, feed = "https://www.reddit.com/r/boats", "https://www.reddit.com/r/boats/.rss"
    assert discover(crawler.services, page)["feeds"] == [{"url": feed, "title": None}]
    assert first_lead(page, discover=True).url == feed


def test_subscribing_to_a_mastodon_tag_gives_its_feed(crawler, origin):
    origin.serve("/tags/boats", '<html><body><div id="mastodon"></div>')
    origin.serve("/tags/boats.rss", rss(1))
    crawler.add(origin.url("/tags/boats"))
    crawler.poll()
    assert crawler.feed()["url"] == origin.url("/tags/boats.rss")


def naming(*paths, title="Boats"):
    links = "".join(f'<link rel="alternate" type="application/rss+xml" href="{path}">' for path in paths)
    return f"<html><head><title>{title}</title>{links}</head></html>"


@pytest.mark.parametrize(
    "dead", [("", 404), ("", 410), ("", 500), ("<html>Sorry",), ("", 301, {"Location": "/first"})], ids=str
)
def test_the_first_of_a_pages_feeds_that_works_is_taken(crawler, origin, dead):
    origin.serve("/", naming("http://[broken/", "/first", "/second"))
    origin.serve("/first", *dead)
    origin.serve("/second", rss(1))
    crawler.add(origin.url())
    crawler.poll()
    assert (crawler.feed()["url"], len(crawler.entries())) == (origin.url("/second"), 1)


@pytest.mark.parametrize(
    ("paths", "status", "asked"),
    [
        (["/first", "/2", "/3", "/good"], 404, ["/first", "/2", "/3"]),
        (["/first", "/good?comments"], 404, ["/first"]),
        (["/first", "/good"], 503, ["/first"]),
    ],
    ids=["three at most", "comments", "passing"],
)
def test_a_check_fails_as_the_pages_best_feed_did(crawler, origin, paths, status, asked):
    origin.serve("/", naming(*paths))
    origin.serve("/first", status=status)
    origin.serve("/3", status=410)
    origin.serve("/good", rss(1))
    crawler.add(origin.url())
    crawler.poll()
    assert [request.path for request in origin.requests[1:]] == asked
    assert (crawler.feed()["url"], crawler.checks()[0]["status"]) == (origin.url(), status)


@pytest.mark.parametrize(
    ("path", "location", "title"),
    [
        ("/boats", "/consent", "Platform"),
        ("/boats", "/hello?continue=%2Fboats", "Platform"),
        ("/boats", "/hello?url=%2Fboats", "Platform"),
        ("/boats", "/hello", "Before you continue"),
        ("/boats/rss", "/hello", "Platform"),
    ],
)
def test_a_page_in_the_way_does_not_give_its_platforms_feed(crawler, origin, path, location, title):
    origin.serve(path, status=302, headers={"Location": location})
    origin.serve(location, naming("/platform", title=title))
    origin.serve("/platform", rss(9))
    crawler.add(origin.url(path))
    crawler.poll()
    assert (crawler.feed()["failures"], crawler.entries()) == (1, [])
    origin.serve(path, rss(1, 2))
    crawler.check()
    assert (crawler.feed()["url"], len(crawler.entries())) == (origin.url(path), 2)


def test_a_site_that_redirects_to_a_language_gives_its_feed(crawler, origin):
    origin.serve("/", status=302, headers={"Location": "/en/"})
    origin.serve("/en/", naming("/feed"))
    origin.serve("/feed", rss(1))
    crawler.add(origin.url())
    crawler.poll()
    assert crawler.feed()["url"] == origin.url("/feed")


@pytest.mark.parametrize("form", ["{}&amp;b=2", "\n <![CDATA[{}&b=2]]> "])
def test_a_new_location_in_xml_is_a_move(crawler, origin, working, form):
    location = form.format(origin.url("/new?a=1"))
    origin.serve(
        "/old", f'<?xml version="1.0"?>\n<redirect>\n<newLocation>{location}</newLocation></redirect>'
    )
    crawler.check()
    assert (crawler.feed()["url"], len(crawler.entries())) == (origin.url("/new?a=1&b=2"), 2)
    assert len(crawler.events("feed.moved")) == 1


def test_a_reddit_address_with_a_token_is_private(crawler):
    crawler.add("https://www.reddit.com/r/boats/?feed=f00d&user=ann")
    assert crawler.feed()["private"]
