"""Keeping a private feed's address out of what is shown."""

import pytest

from crawler.policy.privacy import without_feed_address


@pytest.mark.parametrize(
    ("feed", "link", "shown"),
    [
        ("https://b.example/f?token=S", "https://b.example/f?token=S#x", "https://b.example/#x"),
        ("https://b.example/f?token=S", "https://a.example/f?token=S#x", "https://a.example/#x"),
        ("https://b.example/f?token=S", "https://b.example/1.mp3?token=S", "https://b.example/1.mp3?token=S"),
        ("https://ann:pw@b.example/feed", "https://a.example/feed", "https://a.example/feed"),
    ],
)
def test_a_link_to_the_feed_is_cut_even_if_the_feed_has_moved_since(feed, link, shown):
    assert without_feed_address(link, feed) == shown
