"""`entry.removed`: a post that was pulled, and the many ways of going missing that are not that."""

import pytest

from crawler.model import DAY
from tests.support.documents import item, rss

DATE = 1_700_000_000


def dated(*numbers):
    return rss(*(item(n, date=DATE + n * DAY) for n in numbers))


def tombstone(number, when="2020-01-01T00:00:00Z"):
    namespace = "http://purl.org/atompub/tombstones/1.0"
    return f'<at:deleted-entry xmlns:at="{namespace}" ref="urn:example:{number}" when="{when}"/>'


def removed(crawler):
    return [event["entry"]["title"] for event in crawler.events("entry.removed")]


PULLED = {
    "from between two": [dated(3, 2, 1), dated(3, 1), dated(4, 3, 1)],
    "as another is added": [dated(3, 2, 1), dated(4, 3, 1)],
    "from among old posts that were listed late": [dated(4, 3), dated(4, 3, 2, 1), dated(4, 3, 1)],
    "from a feed that runs oldest first": [dated(1, 2, 3), dated(1, 3)],
    "from the top, which shows at the next post": [dated(2, 1), dated(1), dated(3, 1)],
    "behind a server that lags": [dated(3, 2, 1), dated(4, 3, 1), dated(3, 2, 1), dated(4, 3, 1)],
    "by a tombstone": [rss(2, 1), rss(1, head=tombstone(2)), rss(1, head=tombstone(2), title="b")],
    "by a tombstone that empties the feed": [rss(2), rss(head=tombstone(2))],
    "by a tombstone that is later than its listing": [
        dated(2),
        rss(item(2, date=DATE), head=tombstone(2, "2025-01-01T00:00:00Z")),
    ],
}
KEPT = {
    "scrolling out": [dated(3, 2, 1), dated(5, 4, 3)],
    "scrolling out above a pinned post": [dated(93, 92, 91, 1), dated(94, 93, 92, 1)],
    "a ranked list": [dated(3, 1, 4, 2), dated(1, 4, 2)],
    "a ranked list that falls into order": [dated(3, 1, 2, 4), dated(4, 3, 1)],
    "no dates": [rss(3, 2, 1), rss(3, 1)],
    "an emptied document": [dated(3, 2, 1), dated(), dated(3, 2, 1)],
    "a cut document": [dated(4, 3, 2, 1), dated(4, 2, 1)[:-60]],
    "a server that is one post behind": [dated(3, 2, 1), dated(4, 3, 2), dated(3, 2, 1), dated(5, 4, 3)],
    "a server that lacks a backdated post": [dated(3, 1), dated(3, 2, 1), dated(3, 1), dated(3, 2, 1)],
    "a tombstone for a post that is published again": [dated(2), rss(item(2, date=DATE), head=tombstone(2))],
}


@pytest.mark.parametrize("name", PULLED)
def test_a_pulled_post_is_removed_once(crawler, publish, name):
    publish(*PULLED[name])
    assert (removed(crawler), crawler.events("entry.updated")) == (["Post 2"], [])
    assert [entry["title"] for entry in crawler.entries() if entry["removed_at"]] == ["Post 2"]


@pytest.mark.parametrize("name", KEPT)
def test_nothing_is_removed_by(crawler, publish, name):
    publish(*KEPT[name])
    assert removed(crawler) == []


def test_a_post_that_returns_is_updated(each_crawler, origin):
    each_crawler.add(origin.url("/feed"))
    for document in (dated(3, 2, 1), dated(3, 1), dated(3, 2, 1)):
        origin.serve("/feed", document)
        each_crawler.check()
    assert each_crawler.event_types()[3:] == ["entry.removed", "entry.updated"]
    assert [entry["removed_at"] for entry in each_crawler.entries()] == [None] * 3
