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
    "from a list with a date out of order": [dated(6, 4, 5, 3, 2, 1), dated(6, 4, 5, 3, 1)],
    "from below a trailer": [dated(0, 3, 2, 1), dated(0, 3, 1)],
    "from above an undated page": [
        dated(*numbers).replace("</channel>", item(9, date="Mon, 01 Jan 0001 00:00:00 +0000") + "</channel>")
        for numbers in ((3, 2, 1), (3, 1))
    ],
    "as another is added to a list that keeps everything": [
        dated(2, 1),
        dated(3, 2, 1),
        dated(4, 3, 1),
        dated(5, 4, 3, 1),
    ],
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
    "a window above two pinned posts": [dated(n + 1, n, 2, 1) for n in range(90, 96)],
    "a window that begins to scroll above the old posts": [
        dated(5, 4, 2, 1),
        dated(6, 5, 4, 2, 1),
        dated(7, 6, 5, 2, 1),
        dated(8, 7, 6, 2, 1),
        dated(9, 8, 7, 2, 1),
    ],
    "a front page that is replaced but for one story": [dated(6, 5, 4, 3, 2, 1), dated(11, 10, 9, 8, 7, 2)],
    "a list that loses most of its middle": [dated(*range(20, 0, -1)), dated(20, 19, 2, 1)],
    "a front page that drops a few and adds one": [dated(8, 7, 6, 5, 4, 2, 1), dated(8, 7, 3, 2, 1)],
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


def test_posts_that_are_cleared_out_above_an_undated_page_are_removed(crawler, publish):
    publish(
        *(dated(*numbers).replace("</channel>", item(9) + "</channel>") for numbers in ((4, 3, 2, 1), (4,)))
    )
    assert removed(crawler) == ["Post 1", "Post 2", "Post 3"]


def test_two_caches_that_answer_in_turn_raise_a_few_events_and_leave_the_post_live(crawler, publish):
    publish(*[dated(3, 2, 1), dated(3, 1)] * 20)
    assert crawler.event_types()[3:] == ["entry.removed", "entry.updated"] * 2
    assert crawler.events("entry.updated")[0]["changed"] == ["removed_at"]


def test_a_post_that_returns_is_updated(each_crawler, origin):
    each_crawler.add(origin.url("/feed"))
    for document in (dated(3, 2, 1), dated(3, 1), dated(3, 2, 1)):
        origin.serve("/feed", document)
        each_crawler.check()
    assert each_crawler.event_types()[3:] == ["entry.removed", "entry.updated"]
    assert [entry["removed_at"] for entry in each_crawler.entries()] == [None] * 3
