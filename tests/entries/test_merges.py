"""What an app sees of two feeds that turn out to be one."""

import pytest

from crawler.model import DAY
from crawler.store import events, views
from crawler.store.event_filters import EventFilter
from tests.support.documents import item, rss

DATE = 1_700_000_000


def posts(site, *numbers, **fields):
    links = {n: f"https://{site}.example/{n}" for n in numbers}
    return rss(*(item(n, guid=link, link=link, date=DATE + n * DAY, **fields) for n, link in links.items()))


@pytest.fixture
def crawler(new_crawler, database_url):
    return new_crawler(database_url=database_url, policy_overrides={"merge_checks": 2, "merge_after": 0})


def ids_by_title(crawler, **where):
    return {entry["title"]: entry["id"] for entry in crawler.entries(**where)}


def test_the_map_names_each_post_that_both_feeds_had(crawler, origin):
    old, new = (crawler.add(origin.url(path), "both") for path in ("/old", "/new"))
    crawler.add(origin.url("/old"), "ann")
    for ours, theirs in [((3, 2, 1), (2, 0)), ((5, 3), (5, 4))]:
        origin.serve("/old", posts("old", *ours))
        origin.serve("/new", posts("new", *theirs))
        crawler.check()
    origin.serve("/old", status=301, headers={"Location": "/new"})
    crawler.check()
    assert (crawler.feed(old)["merging_into"], crawler.feed(new)["merging_into"]) == (new, None)
    ours, theirs = ids_by_title(crawler, feed_id=old), ids_by_title(crawler, feed_id=new)
    crawler.check()

    [merged] = crawler.events("feed.merged")
    assert merged["entry_map"] == {str(ours[f"Post {n}"]): theirs[f"Post {n}"] for n in (2, 4, 5)}
    for where in ({"reader": "both"}, {"reader": "ann"}, {"feed_id": old}, {"feed_id": new}, {}):
        assert crawler.titles(**where) == [f"Post {n}" for n in range(6)]
        assert ids_by_title(crawler, **where) == ours | theirs
    assert crawler.status()["entries"] == 6

    # Corrections name the ids that the app now has, and a post that only the merged feed had is not new.
    before = len(crawler.events())
    for fields in ({}, {"description": "Corrected"}):
        origin.serve("/new", posts("new", 5, 4, 3, **fields))
        crawler.check()
    assert {(event["type"], event["entry_id"]) for event in crawler.events()[before:]} == {
        ("entry.updated", (ours | theirs)[f"Post {n}"]) for n in (3, 4, 5)
    }
    with crawler.db.read() as tx:
        assert views.entry(tx, ours["Post 5"])["content_html"] == "Corrected"
        created, _ = events.read(tx, None, 100, EventFilter(("entry.created",), reader="ann"))
    assert sorted(event["entry"]["title"] for event in created) == crawler.titles()


def test_a_shared_guid_does_not_make_two_feeds_posts_one(crawler, origin):
    for number, path in enumerate(("/old", "/new")):
        origin.serve(path, rss(item(number, guid="1")))
        crawler.add(origin.url(path))
    crawler.poll()
    origin.serve("/old", status=301, headers={"Location": "/new"})
    origin.serve("/new", rss(2))
    crawler.check()
    crawler.check()
    assert (len(crawler.feeds()), crawler.titles()) == (1, ["Post 0", "Post 1", "Post 2"])
