"""News sitemaps, which list a site's last two days of stories for search engines."""

import re
from collections import defaultdict
from collections.abc import Iterable

from crawler.formats import extensions, values
from crawler.formats.errors import NotAFeed, Unreadable
from crawler.formats.html import untyped_as_text
from crawler.formats.links import origin_of
from crawler.formats.notes import note_tree
from crawler.formats.protocol import Document, LazyInfo, Source
from crawler.formats.text import one_line, unescape
from crawler.formats.xml.parser import SliceParser
from crawler.formats.xml.slices import first_tag, slice_records
from crawler.formats.xml.tree import Element
from crawler.model import Entry, FeedInfo
from crawler.policy.hashing import digest, hash_bytes

FORMAT = "news_sitemap"

_ROOT = re.compile(rb"<(?:!--|((?:[\w.-]{1,40}:)?(urlset|sitemapindex))(?:\s[^<>]*)?/?>)")
_NEWS = re.compile(rb"<(?:[\w.-]{1,40}:)?news[\s>]")
_PUBLICATION = re.compile(rb"<(?:[\w.-]{1,40}:)?publication[\s>].{0,1000}?publication>", re.DOTALL)
_LOCATION = re.compile(r"<(?:[\w.-]{1,40}:)?loc>\s*(?:<!\[CDATA\[)?\s*([^<>\]\s]{1,2048})")
_AFTER_HOST = re.compile(r"//[^/]*(.*)")
_NEWS_IN_PATH = re.compile(r"news(?!letter)", re.IGNORECASE)
_MOST_NAMED = 5
_READ = {"loc", "lastmod", "news:publication", "news:publication_date", "news:title", "news:keywords"}


def cut(source: Source) -> Document | None:
    root = first_tag(_ROOT, source.data, 0)
    if root is None:
        return None
    if root[2] == b"sitemapindex":
        raise NotAFeed(f"the body is a sitemap index, not a feed; {_news_sitemaps_in(source, any_file=True)}")
    is_empty = not _LOCATION.search(source.text)
    # On a quiet day a news sitemap is empty, and only its namespace tells what it is.
    if not (b"sitemap-news" in root[0].lower() if is_empty else _NEWS.search(source.data)):
        raise NotAFeed(f"the body is a sitemap with no news; {_news_sitemaps_in(source, any_file=False)}")
    sliced = slice_records(source.data, root, b"url", source.max_entries)
    if sliced.entries is None:
        raise NotAFeed("the body is a news sitemap in which a <url> is never closed")
    stories = [piece for piece in sliced.entries if _NEWS.search(piece)]
    publication, typical_story = _main_publication(stories)

    parser = SliceParser(sliced.opening, sliced.closing, source.base)

    def read_slice(piece: bytes, _info: LazyInfo) -> Entry:
        story = parser.parse(piece)
        if story is None:
            raise Unreadable("it is not a sitemap's <url>")
        return _read_entry(story)

    return Document(
        FORMAT,
        hash_bytes(publication),
        [(hash_bytes(piece), piece) for piece in stories],
        sliced.complete,
        (read_slice,),
        lambda: _read_info(parser.parse(typical_story) if stories else None, source),
        has_head=bool(stories),
        frame=(sliced.opening, sliced.closing),
    )


def _main_publication(stories: list[bytes]) -> tuple[bytes, bytes]:
    """The one that most stories name, as written, and one of those stories."""
    by_publication = defaultdict(list)
    for story in stories:
        if named := _PUBLICATION.search(story):
            by_publication[named[0]].append(story)
    if not by_publication:
        return b"", stories[0] if stories else b""
    publication = max(sorted(by_publication), key=lambda each: len(by_publication[each]))
    return publication, by_publication[publication][0]


def _news_sitemaps_in(source: Source, *, any_file: bool) -> str:
    """Only their addresses can tell them from other sitemaps."""
    named = []
    for location in _LOCATION.finditer(source.text):
        parts = _NEWS_IN_PATH.search(location[1]) and _AFTER_HOST.search(location[1])
        path = parts[1].lower() if parts else ""
        if _NEWS_IN_PATH.search(path) and (any_file or "sitemap" in path or ".xml" in path):
            named.append(one_line(unescape(location[1])) or "")
    if not named:
        return "it names no news sitemap"
    more = f" and {len(named) - _MOST_NAMED:,} more" if len(named) > _MOST_NAMED else ""
    return f"subscribe to a news sitemap that it names: {' '.join(named[:_MOST_NAMED])}{more}"


def _texts(story: Element) -> dict[str, str]:
    """The text of the first element of each name."""
    return {element.name: element.text for element in reversed(list(story.walk())) if element.text}


def _read_info(story: Element | None, source: Source) -> FeedInfo:
    """A sitemap says nothing of itself, but each story names its publication."""
    texts = _texts(story) if story else {}
    return FeedInfo(
        FORMAT,
        title=untyped_as_text(texts.get("news:name", "")),
        site_url=origin_of(source.base.url),
        language=one_line(texts.get("news:language", "")),
    )


def _read_entry(story: Element) -> Entry:
    note_tree(story)
    texts = _texts(story)
    link, title, picture = (texts.get(name, "") for name in ("loc", "news:title", "image:loc"))
    published, modified = texts.get("news:publication_date", ""), texts.get("lastmod", "")
    updated_at = values.date(modified)
    entry = Entry(
        guid=values.as_written(link),
        url=story.base.link(link),
        title=untyped_as_text(title),
        published_at=values.date(published) or updated_at,
        updated_at=updated_at,
        categories=values.distinct_categories(texts.get("news:keywords", "").split(",")),
        image=story.base.file(picture),
        extensions=extensions.from_xml(list(_unread(story))),
        written_link=values.as_written(link),
        written_title=title,
        written_date=published or modified,
        written_digest=digest("", ""),
    )
    return values.not_empty(entry)


def _unread(story: Element) -> Iterable[Element]:
    """Of the pictures, only the first one's address is read."""
    first_picture = next((each for each in story.children if each.name == "image:image"), None)
    for child in story.children:
        is_container = child.name == "news:news" or child is first_picture
        for element in child.children if is_container else [child]:
            if element.name not in _READ and element.name != "image:loc":
                yield element
