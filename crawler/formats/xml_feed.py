"""RSS and Atom. Each borrows the other's elements, so they are read as one format."""

import re
from collections.abc import Iterator, Set
from functools import cache

from crawler.formats import extensions, values
from crawler.formats.dates import parse_date
from crawler.formats.errors import NotAFeed, Unreadable
from crawler.formats.limits import refuse_if_crowded
from crawler.formats.links import Base, Post, absolute_url
from crawler.formats.namespaces import feedburner, media_rss, podcasts, tombstones
from crawler.formats.protocol import Document, LazyInfo, Source
from crawler.formats.text import one_line
from crawler.formats.xml import feedparser_adapter as found
from crawler.formats.xml import prose
from crawler.formats.xml.nodes import Node, Nodes, first_file, relations, target
from crawler.formats.xml.parser import SliceParser, parse_xml
from crawler.formats.xml.slices import Sliced, slice_feed
from crawler.formats.xml.tree import ENTRY, Element
from crawler.model import DAY, HOUR, MINUTE, Author, Entry, FeedInfo
from crawler.policy.hashing import digest, hash_bytes

_CONTENT = ("content:encoded", "content", "fullitem", "xhtml:body", "body")
_SUMMARY = ("description", "summary", "dc:description")
_PUBLISHED = ("pubdate", "published", "issued", "dcterms:issued", "dc:date", "created", "dcterms:created")
_UPDATED = ("updated", "modified", "dcterms:modified")
_PERIODS = {"hourly": HOUR, "daily": DAY, "weekly": 7 * DAY, "monthly": 30 * DAY, "yearly": 365 * DAY}
_XML_BASE = re.compile(rb"""xml:base\s*=\s*["']([^"']*)""")

# Any other element reaches the app as an extension. A link goes by its relation.
_NAMESPACES = (feedburner, media_rss, podcasts, tombstones)
_READ_IN_BOTH = {
    "title", "dc:title", "author", "dc:creator", "dc:author", "managingeditor", "link alternate",
    *_SUMMARY, *_PUBLISHED, *_UPDATED,
}  # fmt: skip
_READ_IN_FEED = {
    *_READ_IN_BOTH, *ENTRY, "channel", "items", "subtitle", "tagline", "language", "dc:language", "image",
    "logo", "icon", "lastbuilddate", "ttl", "sy:updateperiod", "sy:updatefrequency",
    "link self", "link hub", "link next", "link prev-archive",
}.union(*(module.READ_IN_FEED for module in _NAMESPACES))  # fmt: skip
_READ_IN_ENTRY = {
    *_READ_IN_BOTH, *_CONTENT, "guid", "id", "category", "dc:subject", "enclosure", "link enclosure",
}.union(*(module.READ_IN_ENTRY for module in _NAMESPACES))  # fmt: skip
# These are read, but not all that is in them.
_CONTAINERS = ("channel", "media:group", "media:content")


def cut(source: Source) -> Document | None:
    sliced = slice_feed(source.data, source.max_entries)
    if sliced is None:
        return None
    if sliced.entries is None:
        return _parsed_whole(sliced, source)

    parser = SliceParser(sliced.opening, sliced.closing, source.base)
    nodes = cache(Nodes)  # Not made unless there is a slice to read.

    def read_slice(piece: bytes, info: LazyInfo) -> Entry:
        element = parser.parse(piece)
        if element is None or element.name not in ENTRY:
            raise Unreadable("it is not an RSS item or an Atom entry")
        return _read_entry(nodes().entry(element), source.base, info)

    def read_head() -> FeedInfo:
        refuse_if_crowded(sliced.head)
        return _read_info(Nodes(), parse_xml(sliced.head, source.base), sliced.family)

    return Document(
        sliced.family,
        sliced.head_hash(),
        {hash_bytes(piece): piece for piece in sliced.entries},
        sliced.complete,
        read_slice,
        read_head,
        tuple(_XML_BASE.findall(sliced.opening)),
    )


def _parsed_whole(sliced: Sliced, source: Source) -> Document:
    """For a document whose entries could not be told apart without parsing it."""
    nodes = Nodes()
    try:
        info = _read_info(nodes, parse_xml(sliced.head, source.base, source.max_entries), sliced.family)
    except Unreadable as error:
        raise NotAFeed(f"the document cannot be read: {error}") from error
    return Document(
        sliced.family,
        digest(repr(info)),
        {_hash_of(node.element): node for node in nodes.entries},
        sliced.complete,
        lambda node, lazy_info: _read_entry(node, source.base, lazy_info),
        lambda: info,
        tuple(_XML_BASE.findall(sliced.opening)),
        as_written=lambda node: _texts_in(node.element),
    )


def _texts_in(element: Element) -> bytes:
    return " ".join(text for each in element.walk() for text in (each.text, *each.attrs.values())).encode()


def _hash_of(entry: Element) -> int:
    return digest(*((each.depth, each.name, each.attrs, each.text) for each in entry.walk()))


def _read_entry(node: Node, feed_base: Base, info: LazyInfo) -> Entry:
    guid_element = node.first("guid", "id")
    guid = values.as_written(guid_element.text if guid_element else found.rdf_about(node.findings))
    title = node.first("title", "dc:title", "itunes:title", "media:title")
    link, url = _alternate(node)
    if not link and guid_element and guid_element.attrs.get("ispermalink", "true").lower() == "true":
        url = absolute_url(guid_element.text, "")
    url = feedburner.original_link(node) or url
    written_title = title.text if title else ""
    post = Post(feed_base, url, link, lambda: info().site_url, (guid, written_title))
    content, summary = _bodies(node)
    content_html, summary_html = prose.as_html(content, post), prose.as_html(summary, post)
    attached = [*node.all("enclosure"), *node.links("enclosure")]
    files = [*attached, *media_rss.playable(node)]
    enclosures = [
        values.enclosure(
            target(file), file.type, file.attrs.get("length") or file.attrs.get("filesize", ""), file.base
        )
        for file in files
    ]
    published_at, updated_at = _date(node, _PUBLISHED), _date(node, _UPDATED)
    podcast = podcasts.read_episode(node)
    base = node.element.base
    entry = Entry(
        guid=guid,
        url=url,
        title=prose.as_text(title),
        content_html=content_html or summary_html,
        summary_html=summary_html if content_html and summary_html != content_html else None,
        published_at=updated_at if published_at is None else published_at,
        updated_at=updated_at,
        authors=_authors(node.findings, base) or _authors(found.source(node.findings), base),
        categories=values.distinct_categories(found.categories(node.findings)),
        image=first_file([*media_rss.pictures(node), *filter(_is_image, attached)])
        or (podcast.artwork if podcast else None),
        enclosures=values.distinct_enclosures(
            feedburner.with_original_enclosure(node, list(filter(None, enclosures)))
        ),
        media=media_rss.read_media(node),
        podcast=podcast,
        extensions=extensions.from_xml(_unread(node.element, _READ_IN_ENTRY)),
        written_link=values.as_written(link),
        written_title=written_title,
        written_date=node.text(*_PUBLISHED, *_UPDATED),
        written_digest=digest(
            content.text if content else "", summary.text if summary else "", *map(target, files)
        ),
    )
    return values.not_empty(entry)


def _read_info(nodes: Nodes, document: Element, family: str) -> FeedInfo:
    feed = nodes.feed(document)
    base = feed.element.base
    older_pages = [*feed.links("prev-archive"), *feed.links("next")]
    return FeedInfo(
        format=_format(nodes.format, family),
        title=prose.as_text(feed.first("title", "dc:title", "itunes:title")),
        site_url=_alternate(feed)[1],
        description=prose.as_text(feed.first(*_SUMMARY, "subtitle", "tagline", "itunes:summary")),
        language=one_line(found.language(feed.findings)),
        image=feed.file("itunes:image", "logo") or _rss_image(feed),
        icon_url=feed.file("icon"),
        self_url=next(_related(feed, "self"), None),
        hubs=tuple(dict.fromkeys(_related(feed, "hub"))),
        authors=_authors(feed.findings, base),
        suggested_interval=_suggested_interval(feed),
        podcast=podcasts.read_show(feed),
        extensions=extensions.from_xml(_unread(feed.element, _READ_IN_FEED)),
        tombstones=tombstones.read_tombstones(feed),
        new_feed_url=podcasts.new_feed_url(feed),
        older_page_url=next(
            filter(None, (link.base.page_of_feed(target(link)) for link in older_pages)), None
        ),
    )


def _format(version: str, family: str) -> str:
    if family == "rss" and version == "atom10":  # RSS 1.0 that declares Atom's namespace before its own.
        return "rss10"
    return version if version.startswith(family) else family


def _unread(parent: Element, read: Set[str]) -> Iterator[Element]:
    for element in parent.children:
        if element.name == "link":
            is_read = any(f"link {relation}" in read for relation in relations(element))
        else:
            is_read = element.name in read
        if not is_read or element.is_foreign:
            yield element
        elif element.name in _CONTAINERS:
            yield from _unread(element, read)


def _date(node: Node, names: tuple[str, ...]) -> float | None:
    for name in names:
        if name in node.by_name and (date := parse_date(node.text(name))) is not None:
            return date
    return None


def _bodies(node: Node) -> tuple[Element | None, Element | None]:
    """The fullest body, and the summary if that is another element."""
    names = [name for name in (*_CONTENT, *_SUMMARY, "itunes:summary") if name in node.by_name]
    bodies = [element for element in map(node.first, names) if element and prose.is_prose(element)]
    if not bodies:  # Beside any other text these are captions; alone, as at YouTube, they are the body.
        return node.first("media:description", "itunes:subtitle"), None
    content, longest = bodies[0], max(bodies, key=lambda element: len(element.text))
    if len(longest.text) > 2 * len(content.text) + 200:  # Some put a caption where the article belongs.
        content = longest
    summary = node.first(*_SUMMARY)
    return content, summary if summary and summary.text != content.text else None


def _alternate(node: Node) -> tuple[str, str | None]:
    """The link to the web page as written, and resolved. RSS's own link comes before an Atom one."""
    links = [link for link in node.links("alternate") if target(link)]
    if len(links) > 1:
        links.sort(key=lambda link: (link.depth, not link.text, "html" not in (link.type or "html")))
    return (target(links[0]), links[0].base.link(target(links[0]))) if links else ("", None)


def _related(feed: Node, relation: str) -> Iterator[str]:
    return filter(None, (link.base.link(target(link)) for link in feed.links(relation)))


def _is_image(element: Element) -> bool:
    return element.type.startswith("image") or element.attrs.get("medium") == "image"


def _rss_image(feed: Node) -> str | None:
    """RSS 1.0 may give only the address of an `image` that it should describe elsewhere."""
    links = [found.image_link(feed.findings)]
    links += (
        image.attrs.get("rdf:resource") or image.attrs.get("rdf:about", "") for image in feed.all("image")
    )
    return next(filter(None, map(feed.element.base.file, links)), None)


def _authors(findings: found.Findings, base: Base) -> tuple[Author, ...]:
    return values.distinct_authors(values.author(*person, base) for person in found.people(findings))


def _suggested_interval(feed: Node) -> int | None:
    if minutes := values.whole_number(feed.text("ttl")):
        return min(minutes * MINUTE, _PERIODS["yearly"])
    period = _PERIODS.get(feed.text("sy:updateperiod").lower(), 0)
    return period // (values.whole_number(feed.text("sy:updatefrequency")) or 1) or None
