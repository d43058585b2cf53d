"""feedparser's element handlers, adapted to hand over what was written.

Left to itself feedparser resolves guids, rewrites links, guesses at dates, mixes captions up with
articles and keeps one of each `podcast:` element. Those elements are therefore collected as
Fields; the feed's structure, version, language, image, authors and categories stay its work.
"""

from dataclasses import dataclass
from html import escape
from typing import Any

from feedparser.api import StrictFeedParser

from crawler.formats.errors import TooManyEntries, Unreadable
from crawler.formats.limits import MAX_DEPTH, MAX_TAGS, VOID_TAGS
from crawler.formats.links import Base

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
_STOCK_NAMES = {
    "rss", "channel", "feed", "item", "entry", "source", "image", "textinput", "language", "dc:language",
    "author", "dc:creator", "dc:author", "itunes:author", "managingeditor", "name", "email", "url", "uri",
    "category", "dc:subject", "itunes:category", "itunes:keywords", "media:keywords",
}  # fmt: skip
_STOCK = {name: tuple(f"_{at}_{name}".replace(":", "_") for at in ("start", "end")) for name in _STOCK_NAMES}
ENTRY = ("item", "entry")
_ASIDES = ("source", "image", "textinput")


@dataclass(slots=True)
class Field:
    """An element as it was written. `base` is the URL that its links are relative to."""

    attrs: dict[str, str]
    base: Base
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
    base: Base


@dataclass(frozen=True, slots=True)
class Parsed:
    version: str
    feed: Node
    entries: list[Node]


class Handlers(StrictFeedParser):  # type: ignore[misc]
    def __init__(self, url: Base, max_entries: int | None) -> None:
        super().__init__("", None, "utf-8")
        self.resolve_relative_uris = self.sanitize_html = False
        self.contentparams: dict[str, str] = {}  # Read for every element, and a FeedParserDict is slow.
        self.max_entries = max_entries
        self.node = self.feed_node = Node({}, self.feeddata, url)
        self.entry_nodes: list[Node] = []
        # For each open element: its name, its base, its Field, and the list that collects its text.
        self.open: list[tuple[str, Base, Field | None, list[str] | None]] = [("", url, None, None)]
        self.prose: Field | None = None
        self.elements = 0

    def start(self, name: str, attrs: dict[str, str]) -> None:
        depth, (_, base, _, pieces) = len(self.open), self.open[-1]
        self.count_tag()
        if depth > MAX_DEPTH:
            raise Unreadable("its XML is nested too deeply")
        if "xml:base" in attrs:
            base = base.within(attrs["xml:base"], declared=True)
        if self.prose and pieces is not None:
            pieces.append(self._inline_tag(self.prose, name, attrs, base))
            self.open.append((name, base, None, pieces))
        elif name in _FIELDS:
            field = Field(attrs, base, depth, "", attrs.get("type", "").lower())
            self.prose = field if name in _PROSE else None
            self.open.append((name, base, field, []))
        elif name in _STOCK and not self._is_misplaced(name):
            self.open.append((name, base, None, self._stock_start(name, attrs, base)))
        else:
            self.open.append((name, base, None, None))

    def end(self, _name: str = "") -> None:
        name, _, field, pieces = self.open.pop()
        if pieces is None:
            return
        if field:
            field.text, self.prose = "".join(pieces).strip(), None
            if not self._in_aside():
                self.node.fields.setdefault(name, []).append(field)
        elif not self.prose:
            self._stock_end(name)
        elif (tag := name.rpartition(":")[2]) not in VOID_TAGS:
            pieces.append(f"</{tag}>")

    def data(self, text: str) -> None:
        pieces = self.open[-1][3]
        if pieces is not None:
            pieces.append(escape(text, quote=False) if self.prose and "xhtml" in self.prose.type else text)

    def count_tag(self) -> None:
        self.elements += 1
        if self.elements > MAX_TAGS:
            raise Unreadable(f"it has more than {MAX_TAGS:,} tags")

    def _in_aside(self) -> bool:
        """Whether a title or link here would belong to something other than the feed or entry."""
        return bool(self.insource or self.inimage or self.intextinput)

    def _is_misplaced(self, name: str) -> bool:
        """feedparser keeps one flag for each scope, so it loses its way if they nest."""
        if self.inentry and name in (*ENTRY, "textinput"):
            return True
        return name in _ASIDES and self._in_aside()

    def _stock_start(self, name: str, attrs: dict[str, str], base: Base) -> list[str]:
        if "xml:lang" in attrs and name in ("rss", "channel", "feed"):
            self.feeddata["language"] = attrs["xml:lang"]
        before = len(self.elementstack)
        if handler := getattr(self, _STOCK[name][0], None):
            handler(attrs)
        elif name.endswith("keywords"):
            self.push(name.replace(":", "_"), True)
        if name in ENTRY:
            self._begin_entry(base)
        return self.elementstack[-1][2] if len(self.elementstack) > before else []

    def _stock_end(self, name: str) -> None:
        if handler := getattr(self, _STOCK[name][1], None):
            handler()
        if name in ENTRY:
            self.node = self.feed_node

    def _begin_entry(self, base: Base) -> None:
        if self.max_entries is not None and len(self.entries) > self.max_entries:
            raise TooManyEntries(self.max_entries)
        self.insource = self.inimage = self.intextinput = 0  # One that was never closed ends here.
        self.node, self.elements = Node({}, self.entries[-1], base), 0
        self.entry_nodes.append(self.node)

    def _inline_tag(self, prose: Field, name: str, attrs: dict[str, str], base: Base) -> str:
        tag = name.rpartition(":")[2]
        if "xml:base" in attrs and len(self.open) == prose.depth + 1:
            prose.base = base
        if "xhtml" not in prose.type:
            prose.type = "html" if tag == "div" else "xhtml"  # Some wrap escaped HTML in a real <div>.
        return f"<{tag}{self.strattrs(attrs.items())}>"

    def _cdf_common(self, attrs: dict[str, str]) -> None:
        """Attributes of a format that is long dead, whose handlers would fill a Field's place."""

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
