"""Finding a post by its link, and the key that one story has in every feed."""

from base64 import urlsafe_b64encode

import pytest
from hypothesis import given, strategies

from crawler.maintenance.housekeeping import keep_house
from crawler.model import DAY
from crawler.policy.pages import page_of, pasted
from crawler.store.listing import Listing
from tests.support.documents import item, rss
from tests.support.releases import Releases
from tests.support.web import serving

DATE = 1_700_000_000
LINK = "https://münchen.example/für/a?id=1&page=2"
ASCII_LINK = "https://xn--mnchen-3ya.example/f%C3%BCr/a?id=1&page=2"
IN_BASE_64 = urlsafe_b64encode(b'\x08\x13"5' + ASCII_LINK.encode() + b"\xd2\x01\x00").decode().rstrip("=")


@pytest.mark.parametrize(
    "spelling",
    [
        ASCII_LINK,
        "HTTP://WWW.München.example:80/f%c3%bcr/a/?page=2&id=1#comments",
        f" <{LINK}&utm_source=x&fbclid=1&ref=rss&at_medium=RSS#xtor=RSS-3> ",
        "münchen.example/für/a?id=1&page=2",
        "https://www.google.co.uk/url?rct=j&url=https://münchen.example/für/a%3Fid%3D1%26page%3D2&ct=ga",
        f"https://news.google.com/rss/articles/{IN_BASE_64}?oc=5",
    ],
)
def test_one_page_has_many_spellings(spelling):
    assert pasted(spelling).link_key == page_of(LINK).link_key


@pytest.mark.parametrize(
    ("one", "other"),
    [("/a?id=1", "/a?id=2"), ("/a?ref=main", "/a?ref=v2"), ("/#/posts/1", "/#/posts/2"), ("/a%2Fb", "/a/b"),
     ("/a?q=%E9", "/a?q=%E8"), ("/A", "/a"), ("/url?q=https://b.example/", "/url?q=https://c.example/")],
)  # fmt: skip
def test_other_pages_have_other_keys(one, other):
    assert page_of("https://a.example" + one).link_key != page_of("https://a.example" + other).link_key


@given(strategies.text(), strategies.sampled_from(["", "https://", "https://news.google.com/articles/"]))
def test_any_text_is_a_page_or_none(text, start):
    assert (page := pasted(start + text)) is None or isinstance(page.link_key, int)


def linked(n, path, **fields):
    return item(n, link=f"https://a.example/{path}", date=DATE + n * DAY, **fields)


def keys(crawler, **where):
    return {entry["title"]: entry["story_key"] for entry in crawler.entries(**where)}


def test_a_story_has_one_key_in_every_feed_and_no_two_posts_of_a_feed_share_one(each_crawler, origin):
    first = [linked(1, "one/?utm_source=a"), linked(2, "log#a"), linked(3, "log#b"), linked(4, "")]
    first += [linked(5, "show"), linked(6, "show"), linked(7, "notes#a")]
    origin.serve("/a", rss(*first))
    origin.serve("/b", rss(linked(1, "one#top"), linked(4, "index.html")))
    a, b = (each_crawler.add(origin.url(path)) for path in ("/a", "/b"))
    each_crawler.poll()
    origin.serve("/a", rss(*first, linked(8, "notes#b"), linked(9, "one")))
    each_crawler.check()
    ours, theirs = keys(each_crawler, feed_id=a), keys(each_crawler, feed_id=b)
    assert theirs == {"Post 1": ours["Post 1"], "Post 4": None}
    assert sorted(title[-1] for title, key in ours.items() if key is None) == list("4569")
    assert len(set(ours.values()) - {None}) == 5


def test_an_expired_entry_keeps_its_story_key_from_a_later_post(new_crawler, origin, clock):
    crawler = new_crawler(entry_retention_days=1)
    origin.serve("/feed", rss(linked(1, "log#a")))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    before = keys(crawler)["Post 1"]
    clock(2 * DAY)
    keep_house(crawler.services)
    origin.serve("/feed", rss(linked(2, "log#b")))
    crawler.check()
    assert keys(crawler)["Post 2"] not in (None, before)


def test_a_post_is_found_by_its_link_and_its_former_one_and_has_its_own_events(each_crawler, origin, stack):
    each_crawler.add(origin.url("/feed"), "ann")
    each_crawler.add(origin.url("/other"), "bob")
    for path in ("old", "new"):
        origin.serve("/feed", rss(linked(2, "other"), linked(1, path)))
        each_crawler.check()
    api = stack.enter_context(serving(each_crawler))

    def find(url, **more):
        return api.get("/v1/entries", params={"url": url, **more}).raise_for_status().json()["entries"]

    [entry] = find("http://www.a.example/old/?utm_medium=x#y")
    assert (entry["url"], entry["backfill"]) == ("https://a.example/new", True)
    assert find("a.example/new", reader="ann", order="published") == find("a.example/old", feed=1) == [entry]
    assert find("a.example/new", reader="bob") == find("a.example/newer") == []
    assert api.get("/v1/entries", params={"url": "not a link"}).status_code == 422

    events = api.get("/v1/events", params={"entry": entry["id"]}).json()["events"]
    assert [(event["type"], event.get("changed")) for event in events] == [
        ("entry.created", None),
        ("entry.updated", ["url"]),
    ]
    assert api.get("/v1/events", params={"entry": 999}).status_code == 404


def test_keys_never_change():
    assert page_of(LINK).link_key == 766013159891738460


STORE_WITH_THE_RELEASE = """
import sys
from tests.support.crawler import Crawler
with Crawler(database_url=sys.argv[1]) as crawler:
    crawler.add(sys.argv[2])
    crawler.poll()
"""


def test_entries_that_version_2_0_stored_get_their_keys(tmp_path, database_url, origin, new_crawler):
    posts = [linked(1, "one"), linked(2, "log#a"), linked(3, "log#b"), linked(4, ""), item(title="No link")]
    for path in ("/old", "/new"):
        origin.serve(path, rss(*posts))
    Releases(tmp_path).run("2.0", STORE_WITH_THE_RELEASE, database_url, origin.url("/old"))
    crawler = new_crawler(database_url=database_url)
    upgraded = keys(crawler)
    assert {entry["backfill"] for entry in crawler.entries()} == {True}
    assert crawler.titles(listing=Listing(page=pasted("a.example/one"))) == ["Post 1"]
    new = crawler.add(origin.url("/new"))
    crawler.check(new)
    assert upgraded == keys(crawler, feed_id=new)
    assert len(set(upgraded.values()) - {None}) == 3
