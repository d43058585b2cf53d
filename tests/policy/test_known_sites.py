import pytest

from crawler.policy.known_sites import known_feeds

VIDEOS = "www.youtube.com/feeds/videos.xml"
PAGES = {
    "www.youtube.com/channel/UCa-1_b": f"{VIDEOS}?channel_id=UCa-1_b",
    "m.youtube.com/channel/UCa/videos?view=0": f"{VIDEOS}?channel_id=UCa",
    "youtube.com/user/boats": f"{VIDEOS}?user=boats",
    "www.youtube.com/playlist?list=PLa&si=x": f"{VIDEOS}?playlist_id=PLa",
    "www.youtube.com/watch?v=1&list=PLa": f"{VIDEOS}?playlist_id=PLa",
    "youtu.be/a1?list=PLa": f"{VIDEOS}?playlist_id=PLa",
    "www.reddit.com/r/boats/": "www.reddit.com/r/boats/.rss",
    "old.reddit.com/r/boats+ropes/new?utm_source=a": "www.reddit.com/r/boats+ropes/new/.rss",
    "reddit.com/r/boats/top/?t=week": "www.reddit.com/r/boats/top/.rss?t=week",
    "reddit.com/top/?t=week&utm_source=a": "www.reddit.com/top/.rss?t=week",
    "reddit.com/r/boats/search?q=a+b&sort=new": "www.reddit.com/r/boats/search/.rss?q=a+b&sort=new",
    "www.reddit.com/?feed=f00d&user=ann": "www.reddit.com/.rss?feed=f00d&user=ann",
    "reddit.com/u/ann/saved?feed=f00d&user=ann": "www.reddit.com/user/ann/saved/.rss?feed=f00d&user=ann",
    "reddit.com/u/ann": "www.reddit.com/user/ann/.rss",
    "github.com/ann?tab=repositories": "github.com/ann.atom",
    "github.com/ann/boat.js": "github.com/ann/boat.js/releases.atom",
    "github.com/ann/boat.git": "github.com/ann/boat/releases.atom",
    "github.com/ann/boat/releases/tag/v1.2": "github.com/ann/boat/releases.atom",
    "github.com/ann/boat/tags": "github.com/ann/boat/tags.atom",
    "github.com/ann/boat/commits/v1.2/": "github.com/ann/boat/commits/v1.2.atom",
    "mastodon.social/@ann": "mastodon.social/@ann.rss",
    "mastodon.social/@ann@boats.example": "boats.example/@ann.rss",
    "mastodon.social/tags/boats": "mastodon.social/tags/boats.rss",
    "medium.com/@ann.reed": "medium.com/feed/@ann.reed",
    "medium.com/boat-news/a-story-1f2e": "medium.com/feed/boat-news",
    "medium.com/tag/boats": "medium.com/feed/tag/boats",
    "ann.medium.com/": "ann.medium.com/feed",
}


@pytest.mark.parametrize(("page", "feed"), PAGES.items())
def test_a_pasted_address_gives_its_feed_and_the_feed_is_left_alone(page, feed):
    assert known_feeds(f"https://{page}")[0].url == f"https://{feed}"
    assert known_feeds(f"https://{feed}") == []


@pytest.mark.parametrize(
    "address",
    [
        "blog.example/r/boats",
        "blog.example/@ann",
        "github.com.example/ann",
        "ann:secret@github.com/ann",
        "github.com/trending",
        "github.com/ann.private.atom?token=1",
        "github.com/ann/boat/raw/main/feed.xml",
        "www.reddit.com/r/boats.rss",
        "www.youtube.com/@boats",
        "www.youtube.com/watch?v=1&list=RD1",
        "medium.com/",
    ],
)
def test_other_addresses_give_none(address):
    assert known_feeds(f"https://{address}") == []
