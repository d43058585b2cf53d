"""Which WebSub hubs a feed has, and under which topic."""

import re
from urllib.parse import parse_qsl, urlsplit

from crawler.model import FeedInfo, HubLinks
from crawler.policy.hashing import digest

# Each hub may cost a request a day for as long as the feed is read.
MOST_HUBS = 5

# YouTube's channel feeds name no hub. Its documentation gives this one, and a topic other than the self link.
YOUTUBE_HUB = "https://pubsubhubbub.appspot.com/"
YOUTUBE_TOPIC = "https://www.youtube.com/xml/feeds/videos.xml?channel_id="
_YOUTUBE_HOSTS = ("youtube.com", "www.youtube.com", "m.youtube.com")
_CHANNEL_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


def discover(feed_url: str, in_header: HubLinks, info: FeedInfo) -> HubLinks:
    """Link headers come first. A header that names only hubs leaves the topic to the document."""
    if channel_id := _youtube_channel(feed_url, info):
        return HubLinks((YOUTUBE_HUB,), YOUTUBE_TOPIC + channel_id)
    hubs = in_header.hubs or info.hubs
    return HubLinks(tuple(dict.fromkeys(hubs))[:MOST_HUBS], in_header.topic or info.self_url)


def header_hash(in_header: HubLinks) -> int | None:
    return digest(*in_header.hubs, in_header.topic or "") if in_header.hubs else None


def _youtube_channel(feed_url: str, info: FeedInfo) -> str | None:
    parts = urlsplit(feed_url)
    if parts.hostname not in _YOUTUBE_HOSTS or parts.path != "/feeds/videos.xml":
        return None
    query = dict(parse_qsl(parts.query))
    channel_id = query.get("channel_id", "")
    if "user" in query and not channel_id:  # The older address of a channel's feed, by its owner's name.
        channel_id = (info.site_url or "").partition("/channel/")[2]
    return channel_id if _CHANNEL_ID.fullmatch(channel_id) else None
