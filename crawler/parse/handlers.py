"""feedparser's strict and loose parsers, adapted to hand over what was written.

Left to itself feedparser resolves guids, rewrites links, guesses at dates, mixes captions up with
articles and keeps one of each `podcast:` element. Those elements are therefore collected as
Fields; the feed's structure, version, language, image, authors and categories stay its work.
"""

from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import Any
from xml.parsers import expat

from feedparser.api import LooseFeedParser, StrictFeedParser

from crawler.parse.errors import TooManyEntries, Unreadable
from crawler.parse.html import MAX_DEPTH, MAX_TAGS, VOID_TAGS, absolute_url
from crawler.parse.repair import repair
from crawler.parse.text import unescape

# Fields whose child elements are part of their text.
_PROSE = {
    "title", "dc:title", "itunes:title", "media:title", "subtitle", "tagline", "itunes:subtitle",
    "description", "dc:description", "media:description", "summary", "itunes:summary",
    "content", "content:encoded", "fullitem", "body", "xhtml:body",
}  # fmt: skip
_FIELDS = _PROSE | {
    "guid", "id", "link", "enclosure", "media:content", "media:thumbnail", "icon", "logo",
    "pubdate", "published", "issued", "dcterms:issued", "dc:date", "created", "dcterms:created",
    "updated", "modified", "dcterms:modified", "ttl", "sy:updateperiod", "sy:updatefrequency",
    "itunes:duration", "itunes:episode", "itunes:season", "itunes:image", "itunes:explicit",
    "podcast:episode", "podcast:season", "podcast:transcript", "podcast:chapters",
}  # fmt: skip
# Left to feedparser. It never sees any other element, so an extension cannot make it raise.
_STOCK = {
    "rss", "channel", "feed", "item", "entry", "source", "image", "textinput", "language", "dc:language",
    "author", "dc:creator", "dc:author", "itunes:author", "managingeditor", "name", "email", "url", "uri",
    "category", "dc:subject", "itunes:category", "itunes:keywords", "media:keywords",
}  # fmt: skip
_ENTRY = ("item", "entry")
_PREFIXES = {uri.lower(): prefix for uri, prefix in StrictFeedParser.namespaces.items()} | {
    "https://podcastindex.org/namespace/1.0": "podcast",
    "https://github.com/podcastindex-org/podcast-namespace/blob/main/docs/1.0.md": "podcast",
}


@dataclass(slots=True)
class Field:
    """An element as it was written. `base` is the URL that its links are relative to."""

    attrs: dict[str, str]
    base: str
    depth: int
    text: str = ""
    # "xhtml" once the text is known to be serialised elements.
    type: str = ""


Fields = dict[str, list[Field]]


@dataclass(frozen=True, slots=True)
class Node:
    """The feed or one entry: its Fields by element name, and what feedparser made of the rest."""

    fields: Fields
    stock: dict[str, Any]
    base: str


@dataclass(frozen=True, slots=True)
class Parsed:
    version: str
    feed: Node
    entries: list[Node]


class _Adapted(StrictFeedParser):  # type: ignore[misc]
    def __init__(self, url: str, max_entries: int) -> None:
        super().__init__("", None, "utf-8")
        self.resolve_relative_uris = self.sanitize_html = False
        self.max_entries = max_entries
        self.node = self.feed_node = Node({}, self.feeddata, url)
        self.entry_nodes: list[Node] = []
        # For each open element: its name, its base, and its Field or whether feedparser saw it.
        self.open: list[tuple[str, str, Field | bool]] = [("", url, False)]
        self.prose: Field | None = None
        self.elements = 0

    def start(self, name: str, attrs: dict[str, str]) -> None:
        depth, base = len(self.open), self.open[-1][1]
        self.elements += 1
        if depth > MAX_DEPTH or self.elements > MAX_TAGS:
            raise Unreadable("its XML is nested too deeply" if depth > MAX_DEPTH else "it has too many tags")
        if "xml:base" in attrs:
            base = absolute_url(attrs["xml:base"], base) or base
        handler: Field | bool = False
        if self.prose:
            self._inline_start(self.prose, name.rpartition(":")[2], attrs, base)
        elif name in _FIELDS:
            handler = Field(attrs, base, depth, type=attrs.get("type", "").lower())
            self.prose = handler if name in _PROSE else None
            self.push(name, False)
        elif name in _STOCK and not (name in _ENTRY and self.inentry):
            handler = True
            self.unknown_starttag(name, [pair for pair in attrs.items() if not pair[0].endswith("base")])
            if name in _ENTRY:
                self._begin_entry(base)
        self.open.append((name, base, handler))

    def end(self, _name: str = "") -> None:
        name, _, handler = self.open.pop()
        if isinstance(handler, Field):
            handler.text = self.pop(name) or ""
            self.prose = None
            if not (self.insource or self.inimage or self.intextinput):
                self.node.fields.setdefault(name, []).append(handler)
        elif handler:
            self.unknown_endtag(name)
            if name in _ENTRY:
                self.node = self.feed_node
        elif self.prose and (name := name.rpartition(":")[2]) not in VOID_TAGS:
            self.elementstack[-1][2].append(f"</{name}>")

    def data(self, text: str) -> None:
        if self.prose and "xhtml" in self.prose.type:
            text = escape(text, quote=False)
        if self.prose or (self.open[-1][2] and self.elementstack):
            self.elementstack[-1][2].append(text)

    def _begin_entry(self, base: str) -> None:
        if len(self.entries) > self.max_entries:
            raise TooManyEntries(self.max_entries)
        self.node, self.elements = Node({}, self.entries[-1], base), 0
        self.entry_nodes.append(self.node)

    def _inline_start(self, prose: Field, tag: str, attrs: dict[str, str], base: str) -> None:
        pieces = self.elementstack[-1][2]
        if "xml:base" in attrs and len(self.open) == prose.depth + 1:
            prose.base = base
        if "xhtml" not in prose.type:
            prose.type = "html" if tag == "div" else "xhtml"  # Some wrap escaped HTML in a real <div>.
        pieces.append(f"<{tag}{self.strattrs(attrs.items())}>")

    def resolve_uri(self, uri: str) -> str:
        return uri

    def _add_tag(self, term: str | None, scheme: str | None, label: str | None) -> None:
        # feedparser's own looks for a repeat each time, which is quadratic.
        self._get_context().setdefault("tags", []).append({"term": term or label})

    def _save_author(self, key: str, value: str, prefix: str = "author") -> None:
        self._get_context().setdefault("authors", [{}])[-1][key] = value

    def _end_author(self) -> None:
        # feedparser's own cuts e-mail addresses short, and is quadratic in looking for them.
        self._save_author("text", self.pop("author"))
        self.inauthor = 0

    _end_managingeditor = _end_author


class _Loose(LooseFeedParser):  # type: ignore[misc]
    """Reads repaired tag soup, and passes it on with every element closed."""

    def __init__(self, target: _Adapted, whole: bool) -> None:
        super().__init__("", None, "utf-8", {})
        self.target, self.whole = target, whole

    def unknown_starttag(self, tag: str, attrs: list[tuple[str, str]]) -> None:
        for name, uri in attrs:
            if name.partition(":")[0] == "xmlns":
                self.track_namespace(name[6:], uri)
                self.target.track_namespace(name[6:] or None, uri)
        name = self._name(tag)
        if self.whole and name in _ENTRY:
            self.unknown_endtag(tag)
        is_void = self.target.prose and name in VOID_TAGS
        self.target.start(name, {key: unescape(value) for key, value in attrs})
        if is_void or self.get_starttag_text().endswith("/>"):
            self.target.end()

    def unknown_endtag(self, tag: str) -> None:
        name, names = self._name(tag), [each[0] for each in reversed(self.target.open)]
        if name and name in names:
            for _ in range(names.index(name) + 1):
                self.target.end()

    def handle_data(self, text: str, escape: int = 1) -> None:
        self.target.data(text)

    def handle_entityref(self, ref: str) -> None:
        self.target.data(unescape(f"&{ref};"))

    def handle_charref(self, ref: str) -> None:
        self.handle_entityref(f"#{ref}")

    def _name(self, tag: str) -> str:
        prefix, _, local = tag.rpartition(":")
        prefix = self.namespacemap.get(prefix, prefix) if prefix else ""
        return f"{prefix}:{local}" if prefix else local


@lru_cache(maxsize=2048)
def _usual_name(expanded: str) -> str:
    """From expat's `uri local prefix` to the name under the namespace's usual prefix."""
    if " " not in expanded:
        return expanded.lower()
    uri, local, *written = expanded.lower().split(" ")
    prefix = _PREFIXES.get(uri, "".join(written))
    return f"{prefix}:{local}" if prefix else local


def _parse_strictly(data: bytes | str, target: _Adapted) -> _Adapted:
    def start(name: str, attrs: dict[str, str]) -> None:
        target.start(_usual_name(name), attrs and {_usual_name(key): value for key, value in attrs.items()})

    # feedparser.parse would detect the encoding again, and have expat call back for every `&lt;`.
    parser = expat.ParserCreate("utf-8", " ")
    parser.namespace_prefixes = parser.buffer_text = True
    parser.StartNamespaceDeclHandler = target.startPrefixMapping
    parser.StartElementHandler = start
    parser.EndElementHandler = target.end
    parser.CharacterDataHandler = target.data
    parser.Parse(data, True)
    return target


def parse_xml(data: bytes, url: str, max_entries: int = 1) -> Parsed:
    """Parse UTF-8 that starts at its root tag: as it is, else repaired, else as tag soup."""
    try:
        target = _parse_strictly(data, _Adapted(url, max_entries))
    except expat.ExpatError:
        text = repair(data)
        try:
            target = _parse_strictly(text, _Adapted(url, max_entries))
        except expat.ExpatError:
            target = _Adapted(url, max_entries)
            _Loose(target, whole=max_entries > 1).feed(text)
            if target.inentry:  # The document stopped in the middle of this one.
                target.entry_nodes.pop()
    return Parsed(target.version, target.feed_node, target.entry_nodes)
