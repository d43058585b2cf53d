"""RSS and Atom. Each borrows the other's elements, so they are read as one format."""

import re
from collections.abc import Callable, Iterator, Set
from functools import partial
from typing import NamedTuple

from crawler.formats import extensions, faults, values
from crawler.formats.entry_image import entry_image
from crawler.formats.errors import NotAFeed, Unreadable
from crawler.formats.limits import refuse_if_crowded
from crawler.formats.links import Base, Post, absolute_url, with_scheme
from crawler.formats.namespaces import feedburner, media_rss, podcasts, tombstones
from crawler.formats.notes import note, note_tree
from crawler.formats.protocol import Document, LazyInfo, Source
from crawler.formats.text import one_line
from crawler.formats.xml import credits, prose
from crawler.formats.xml.feedparser_adapter import HANDLED, Handlers
from crawler.formats.xml.nodes import Node, has_short_relation, is_extension, link_keys, target
from crawler.formats.xml.parser import SliceParser, parse_xml
from crawler.formats.xml.slices import Sliced, slice_feed
from crawler.formats.xml.tree import ENTRY, Element
from crawler.model import DAY, HOUR, MINUTE, Enclosure, Entry, FeedInfo
from crawler.policy.hashing import digest, hash_bytes

_CONTENT = ("content:encoded", "content", "fullitem", "xhtml:body", "body")
_SUMMARY = ("description", "summary", "dc:description")
_PUBLISHED = ("pubdate", "published", "issued", "dcterms:issued", "dc:date", "created", "dcterms:created")
_UPDATED = ("updated", "modified", "dcterms:modified")
_BODIES = (*_CONTENT, *_SUMMARY, "itunes:summary")
_FILES = {"enclosure", "link enclosure", "media:content", "media:thumbnail"}
_WRITTEN_DATES = (*_PUBLISHED, *_UPDATED)
# These stand in for a missing field. The `written_` fields know nothing of them, so they stay among the
# extensions too, where a change to one is seen as an edit.
_FULL_TEXT = ("yandex:full-text", "turbo:content", "full-text", "fulltext")
_OTHER_DATES = ("prism:publicationdate", "prism:coverdate", "dcterms:date", "news:publication_date")
_DATETIME = re.compile(r"""<[^<>]*?\s(?:datetime|content)=["']([^"'<>]*)""")
_TAG = re.compile(r"<[^<>]*>")
_PERIODS = {"hourly": HOUR, "daily": DAY, "weekly": 7 * DAY, "monthly": 30 * DAY, "yearly": 365 * DAY}
_XML_BASE = re.compile(rb"""xml:base\s*=\s*["']([^"']*)""")

# Any other element reaches the app as an extension. A link goes by its relation.
_NAMESPACES = (feedburner, media_rss, podcasts, tombstones)
_READ_IN_BOTH = {
    "title", "dc:title", "author", "dc:creator", "dc:author", "managingeditor", "link alternate",
    *_SUMMARY, *_PUBLISHED, *_UPDATED,
}  # fmt: skip
_WORDPRESS = re.compile(r"(https?://)?wordpress\b", re.IGNORECASE)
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


class _Draft(NamedTuple):
    """An entry that is read but for its HTML."""

    make_entry: Callable[..., Entry]
    content: Element | None
    summary: Element | None
    post: Post


def cut(source: Source) -> Document | None:
    sliced = slice_feed(source.data, source.max_entries)
    if sliced is None:
        return None
    if sliced.entries is None:
        return _parsed_whole(sliced, source)

    parser = SliceParser(sliced.opening, sliced.closing, source.base)

    def parse_slice(piece: bytes, _info: LazyInfo) -> Element:
        element = parser.parse(piece)
        if element is None or element.name not in ENTRY:
            raise Unreadable("it is not an RSS item or an Atom entry")
        return element

    def read_head() -> FeedInfo:
        refuse_if_crowded(sliced.head)
        return _read_info(parse_xml(sliced.head, source.base), sliced.family)

    return Document(
        sliced.family,
        sliced.head_hash(),
        [(hash_bytes(piece), piece) for piece in sliced.entries],
        sliced.complete,
        (parse_slice, partial(_read_fields, source.base), _read_html),
        read_head,
        tuple(_XML_BASE.findall(sliced.opening)),
        frame=(sliced.opening, sliced.closing),
    )


def _parsed_whole(sliced: Sliced, source: Source) -> Document:
    """For a document whose entries could not be told apart without parsing it."""
    try:
        document = parse_xml(sliced.head, source.base, source.max_entries)
        info = _read_info(document, sliced.family)
    except Unreadable as error:
        raise NotAFeed(f"the document cannot be read: {error}") from error
    return Document(
        sliced.family,
        digest(repr(info)),
        [(_hash_of(element), element) for element in Node.of_feed(document).entries],
        sliced.complete,
        (partial(_read_fields, source.base), _read_html),
        lambda: info,
        tuple(_XML_BASE.findall(sliced.opening)),
        as_written=_texts_in,
    )


def _texts_in(element: Element) -> bytes:
    return " ".join(text for each in element.walk() for text in (each.text, *each.attrs.values())).encode()


def _hash_of(entry: Element) -> int:
    return digest(*((each.depth, each.name, each.attrs, each.text) for each in entry.walk()))


def _read_fields(feed_base: Base, element: Element, info: LazyInfo) -> _Draft:
    note_tree(element)
    node = Node.of_entry(element)
    guid_element = node.first("guid", "id")
    guid = values.as_written(guid_element.text if guid_element else element.attrs.get("rdf:about", ""))
    title = node.first("title", "dc:title", "itunes:title", "media:title")
    written_title = title.text if title else ""

    def site_url() -> str | None:
        return info().site_url

    link = _alternate(node)
    written_link = target(link) if link and has_short_relation(link, "alternate") else ""
    url = link.base.link(with_scheme(target(link), site_url)) if link else _permalink(guid_element)
    url = feedburner.original_link(node) or url
    post = Post(feed_base, url, written_link, site_url, (guid, written_title))

    content, summary = _bodies(node)
    has_files = not _FILES.isdisjoint(node.by_name)
    attached = [*node.all("enclosure"), *node.links("enclosure")] if has_files else []
    files = [*attached, *media_rss.playable(node)] if has_files else []
    written_files = [
        target(file) for file in files if file.name != "link" or has_short_relation(file, "enclosure")
    ]
    published_at, updated_at = _dates(node)
    authors = credits.authors(node)
    image = entry_image(node, attached, authors) if has_files else None
    podcast = podcasts.read_episode(node)
    make_entry = partial(
        Entry,
        guid=guid,
        url=url,
        title=prose.as_text(title),
        published_at=published_at,
        updated_at=updated_at,
        authors=authors,
        categories=credits.categories(node),
        image=image or (podcast.artwork if podcast else None),
        enclosures=_enclosures(node, files, post) if files else (),
        media=media_rss.read_media(node) if has_files else (),
        podcast=podcast,
        extensions=extensions.from_xml(_unread(element, _READ_IN_ENTRY)),
        written_link=values.as_written(written_link),
        written_title=written_title,
        written_date=node.text(*_WRITTEN_DATES),
        written_digest=digest(
            content.text if content else "", summary.text if summary else "", *written_files
        ),
    )
    # News sites keep the article for a search engine, beside a teaser.
    if (article := node.first(*_FULL_TEXT)) and (not content or _outdoes(article, content)):
        content, summary = article, summary or content
    return _Draft(make_entry, content, summary, post)


def _read_html(draft: _Draft, _info: LazyInfo) -> Entry:
    content, summary = prose.as_html(draft.content, draft.post), prose.as_html(draft.summary, draft.post)
    distinct_summary = summary if content and summary != content else None
    return values.not_empty(draft.make_entry(content_html=content or summary, summary_html=distinct_summary))


def _read_info(document: Element, family: str) -> FeedInfo:
    feed = Node.of_feed(document)
    note_tree(feed.element)
    handlers = Handlers()
    _tell(handlers, document)
    found = handlers.findings()
    site = _alternate(feed)
    older_pages = [*feed.links("prev-archive"), *feed.links("next")]
    return FeedInfo(
        format=_format(found.version, family),
        title=prose.as_text(feed.first("title", "dc:title", "itunes:title")),
        site_url=site.base.home_page(target(site)) if site else None,
        description=prose.as_text(feed.first(*_SUMMARY, "subtitle", "tagline", "itunes:summary")),
        language=one_line(found.language),
        image=podcasts.artwork(feed) or feed.file("logo") or _rss_image(feed, found.image),
        icon_url=feed.file("icon"),
        self_url=next(_related(feed, "self"), None),
        hubs=tuple(dict.fromkeys(_related(feed, "hub"))),
        authors=credits.authors(feed, of_source=False),
        suggested_interval=_suggested_interval(feed),
        podcast=podcasts.read_show(feed),
        extensions=extensions.from_xml(_unread(feed.element, _READ_IN_FEED)),
        tombstones=tombstones.read_tombstones(feed),
        new_feed_url=podcasts.new_feed_url(feed),
        older_page_url=next(
            filter(None, (link.base.page_of_feed(target(link)) for link in older_pages)), None
        ),
        is_wordpress=_is_wordpress(feed),
    )


def _is_wordpress(feed: Node) -> bool:
    """RSS names its address, Atom its name, and RSS 1.0 has the address in an attribute."""
    generators = [*feed.by_name.get("generator", ()), *feed.by_name.get("admin:generatoragent", ())]
    return any(
        _WORDPRESS.match(text.strip()) for each in generators for text in (each.text, *each.attrs.values())
    )


def _tell(handlers: Handlers, parent: Element, *, in_image: bool = False) -> None:
    """Tell feedparser's handlers of the elements that describe the feed itself."""
    for element in parent.children:
        name = element.name
        for prefix, uri in element.declared:
            handlers.declare(prefix, uri)
        if name in (*ENTRY, "source", "textinput") or element.is_foreign or (in_image and name == "image"):
            continue
        if name in HANDLED:
            handlers.start(name, element.attrs, element.text)
        if element.children and not is_extension(element):
            _tell(handlers, element, in_image=in_image or name == "image")
        if name in HANDLED:
            handlers.end(name)


def _format(version: str, family: str) -> str:
    if family == "rss" and version == "atom10":  # RSS 1.0 that declares Atom's namespace before its own.
        return "rss10"
    return version if version.startswith(family) else family


def _unread(parent: Element, read: Set[str]) -> list[Element]:
    unread = []
    for element in parent.children:
        name = element.name
        is_read = name in read or (name == "link" and not read.isdisjoint(link_keys(element)))
        if not is_read or element.is_foreign:
            unread.append(element)
        elif name in _CONTAINERS:
            unread += _unread(element, read)
    return unread


def _dates(node: Node) -> tuple[float | None, float | None]:
    """When it was published, and when it was updated."""
    published_at, updated_at = _date(node, _PUBLISHED), _date(node, _UPDATED)
    if published_at is None:
        published_at = _date(node, _OTHER_DATES) if updated_at is None else updated_at
    return published_at, updated_at


def _date(node: Node, names: tuple[str, ...]) -> float | None:
    by_name = node.by_name
    for name in names:
        if name in by_name:
            element = node.first(name) or by_name[name][0]
            if (date := values.date(_date_in(element))) is not None:
                return date
    return None


def _date_in(element: Element) -> str:
    """Drupal writes a `<time>` or a `<span>` there, as an element or escaped."""
    if "<" not in element.text and not element.children:
        return element.text
    note(faults.DATE_IN_MARKUP, element)
    if not element.children:
        escaped = _DATETIME.search(element.text)
        return escaped[1] if escaped else _TAG.sub("", element.text)
    inner = list(element.walk())
    exact = (each.attrs.get("datetime") or each.attrs.get("content") for each in inner)
    return next(filter(None, [*exact, *(each.text for each in inner)]), "")


def _bodies(node: Node) -> tuple[Element | None, Element | None]:
    """The fullest body, and the summary if that is another element. `written_digest` is made from them."""
    bodies = []
    for name in _BODIES:
        if name in node.by_name and (element := node.first(name)):
            if prose.is_prose(element):
                bodies.append(element)
            else:
                note(faults.NOT_TEXT, element)
    if not bodies:  # Beside any other text these are captions; alone, as at YouTube, they are the body.
        return node.first("media:description", "itunes:subtitle"), None
    content = bodies[0]
    for other in bodies[1:]:
        # Some put a caption where the article belongs.
        if len(other.text) > max(len(content.text), 2 * len(bodies[0].text) + 200):
            note(faults.CAPTION_AS_CONTENT, bodies[0])
            content = other
    summary = node.first(*_SUMMARY)
    return content, summary if summary and summary.text != content.text else None


def _outdoes(article: Element, content: Element) -> bool:
    """`content:encoded` is most often the same article, in better markup."""
    return len(article.text) > len(content.text) * (2 if content.name in _CONTENT else 1)


def _enclosures(node: Node, files: list[Element], post: Post) -> tuple[Enclosure, ...]:
    enclosures = [
        values.enclosure(
            with_scheme(target(file), post.site_url),
            file.type,
            file.attrs.get("length") or file.attrs.get("filesize", ""),
            file.base,
        )
        for file in files
    ]
    return values.distinct_enclosures(
        feedburner.with_original_enclosure(node, list(filter(None, enclosures)))
    )


def _alternate(node: Node) -> Element | None:
    """The link to the web page. RSS's own link comes before an Atom one."""
    links = node.links("alternate")
    if len(links) > 1:
        return min(filter(target, links), key=_rank_of_link, default=None)
    return links[0] if links and target(links[0]) else None


def _rank_of_link(link: Element) -> tuple[bool, int, bool, bool]:
    is_page = "html" in (link.type or "html")
    return not has_short_relation(link, "alternate"), link.depth, not link.text, not is_page


def _permalink(guid: Element | None) -> str | None:
    is_permalink = guid and guid.attrs.get("ispermalink", "true").lower() == "true"
    return absolute_url(guid.text, "") if guid and is_permalink else None


def _related(feed: Node, relation: str) -> Iterator[str]:
    return filter(None, (link.base.link(target(link)) for link in feed.links(relation)))


def _rss_image(feed: Node, described: str) -> str | None:
    """RSS 1.0 may give only the address of an `image` that it should describe elsewhere."""
    named = (each.attrs.get("rdf:resource") or each.attrs.get("rdf:about", "") for each in feed.all("image"))
    return next(filter(None, map(feed.element.base.file, [described, *named])), None)


def _suggested_interval(feed: Node) -> int | None:
    if minutes := values.whole_number(feed.text("ttl")):
        return min(minutes * MINUTE, _PERIODS["yearly"])
    period = _PERIODS.get(feed.text("sy:updateperiod").lower(), 0)
    return period // (values.whole_number(feed.text("sy:updatefrequency")) or 1) or None
