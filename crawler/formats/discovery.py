"""The feeds and the icon that an HTML page names in its own <link> tags."""

import re

from w3lib.encoding import html_to_unicode

from crawler.formats.links import absolute_url
from crawler.formats.text import attributes, one_line
from crawler.model import Listed

# Comments and scripts are matched only to be passed over.
_TAG = re.compile(
    r"""<(?:!--.*?(?:-->|\Z)|(script|style|textarea)\b.*?(?:</\1|\Z)"""
    r"""|(link|base)(\s(?:[^<>"]+|"[^"]{0,2000}"|"){0,100}>?))""",
    re.IGNORECASE | re.DOTALL,
)
_FEED_ROOT = re.compile(r"\s*(?:<\?[^<>]*>\s*)*<(?:rss|feed|rdf:RDF)[\s>]|\s*\{")
_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json"}
# Pages also use these for their APIs, so the link must call itself a feed.
_VAGUE_TYPES = {"application/json", "application/xml", "text/xml"}
_FEED_WORD = re.compile(r"feed|rss|atom", re.IGNORECASE)
_COMMENTS = re.compile(r"\b(?:comments|kommentare?|commentaires|comentarios|commenti)\b", re.IGNORECASE)


def feed_links(body: bytes, url: str) -> list[Listed]:
    """The page's feeds in its own order, but with feeds of comments last."""
    feeds: dict[str, Listed] = {}
    for address, relations, link in _links(body, url):
        media_type = link.get("type", "").partition(";")[0].strip().lower()
        title = link.get("title", "")
        is_feed = media_type in _FEED_TYPES or (
            media_type in _VAGUE_TYPES and _FEED_WORD.search(f"{title} {link['href'].rpartition('/')[2]}")
        )
        if ("alternate" in relations and is_feed) or ("feed" in relations and "html" not in media_type):
            feeds.setdefault(address, Listed(address, one_line(title)))
    return sorted(feeds.values(), key=lambda feed: bool(_COMMENTS.search(f"{feed.title} {feed.url}")))


def icon_link(body: bytes, url: str) -> str | None:
    """The page's icon: a bitmap before an SVG, a favicon before a touch icon."""
    icons = [
        ("svg" in link.get("type", "") or ".svg" in address, "icon" not in relations, address)
        for address, relations, link in _links(body, url)
        if relations & {"icon", "apple-touch-icon", "apple-touch-icon-precomposed"}
    ]
    return min(icons, key=lambda icon: icon[:2])[2] if icons else None


def _links(body: bytes, url: str) -> list[tuple[str, set[str], dict[str, str]]]:
    """The absolute address, the relations and the attributes of each <link>."""
    page = html_to_unicode(None, body)[1]
    if _FEED_ROOT.match(page):
        return []
    tags = [(tag[2].lower(), attributes(tag[3])) for tag in _TAG.finditer(page) if tag[2]]
    written_base = next((tag["href"] for name, tag in tags if name == "base" and "href" in tag), "")
    base = absolute_url(written_base, url) or url
    return [
        (address, set(tag.get("rel", "").lower().split()), tag)
        for name, tag in tags
        if name == "link" and (address := absolute_url(_without_feed_scheme(tag.get("href", "")), base))
    ]


def _without_feed_scheme(link: str) -> str:
    return link.removeprefix("feed:")  # `feed://host` is left relative to the page's own scheme.
