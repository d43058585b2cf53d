"""The lines that `run` prints for events."""

import pytest

from crawler.cli.watch import _describe

FEED = {"id": 1, "url": "https://blog.test/feed", "private": False, "error": "HTTP 500"}


@pytest.mark.parametrize(
    ("event_type", "shows_error"),
    [("feed.failing", True), ("feed.gone", True), ("feed.opted_out", False), ("feed.moved", False)],
)
def test_the_last_error_is_shown_only_where_it_is_the_cause(event_type, shows_error):
    line = _describe({"type": event_type, "feed_id": 1, "feed": FEED}, FEED)
    assert FEED["url"] in line
    assert ("HTTP 500" in line) is shows_error
