import time

import pytest

from crawler.model import DAY, HOUR, MINUTE, InvalidInput
from crawler.subscriptions.readers import update_reader
from crawler.subscriptions.subscribing import unsubscribe
from tests.support.documents import rss


def test_a_feed_takes_the_shortest_interval_that_an_active_reader_is_due(each_crawler, origin):
    crawler, url = each_crawler, origin.url("/feed")
    origin.serve("/feed", rss())
    crawler.add(url, "ann", interval_seconds=DAY)
    crawler.poll()
    assert crawler.feed()["reason"] == "every day: a reader asked for this interval"

    crawler.add(url, "bob")
    assert crawler.feed()["interval_seconds"] == 8 * HOUR
    crawler.add(url, "bob", interval_seconds=5 * MINUTE)
    crawler.add(url, "cy", interval_seconds=MINUTE)
    assert crawler.feed()["interval_seconds"] == MINUTE

    update_reader(crawler.services.feeds, "cy", active_at=time.time() - 60 * DAY)
    assert crawler.feed()["interval_seconds"] == 5 * MINUTE
    crawler.add(url, "bob", full_text=True)
    assert crawler.feed()["interval_seconds"] == 5 * MINUTE
    crawler.add(url, "bob", interval_seconds=0)
    assert crawler.feed()["interval_seconds"] == 8 * HOUR
    unsubscribe(crawler.services, "bob", url)
    assert crawler.feed()["interval_seconds"] == DAY


@pytest.mark.parametrize("first, second", [(None, 120), (300, 120), (120, 300), (120, None)])
def test_a_merge_keeps_the_shorter_of_a_readers_two_intervals(each_crawler, origin, first, second):
    crawler, url = each_crawler, origin.url("/feed")
    origin.serve("/feed", rss())
    crawler.add(url, "ann", interval_seconds=first)
    crawler.poll()
    origin.serve("/old", status=301, headers={"Location": url})
    crawler.add(origin.url("/old"), "ann", interval_seconds=second)
    crawler.poll()
    assert [feed["interval_seconds"] for feed in crawler.feeds()] == [120]


@pytest.mark.parametrize("seconds", [-1, 59, 7 * DAY + 1])
def test_an_interval_out_of_range_is_refused(crawler, seconds):
    with pytest.raises(InvalidInput, match="a minute to a week"):
        crawler.add("https://example.com/feed", interval_seconds=seconds)
