"""A document's elements as a tree, built from the events of either parser."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from crawler.formats import faults
from crawler.formats.errors import TooManyEntries, Unreadable
from crawler.formats.limits import MAX_DEPTH, MAX_NAMESPACE, MAX_TAGS, MAX_TAGS_AT_ONCE, VOID_TAGS
from crawler.formats.links import Base
from crawler.formats.notes import note
from crawler.formats.xml.names import AUTHORS, Name, name_of

ENTRY = ("item", "entry")
# Elements whose children are markup in their text.
_PROSE = {
    "title", "dc:title", "itunes:title", "media:title", "subtitle", "tagline", "itunes:subtitle",
    "description", "dc:description", "media:description", "summary", "itunes:summary",
    "content", "content:encoded", "fullitem", "body", "xhtml:body", "yandex:full-text", "turbo:content",
}  # fmt: skip
_PREFIXES_READ = ("atom", "content", "dc", "itunes", "media", "podcast")
_XHTML_BY_NAME = ("body", "xhtml:body")
# Elements that hold a name, whose words may stand in links and the like.
_NAMING = {*AUTHORS, "name", "category", "dc:subject", "podcast:person"}
_LINE_BREAKING = {"br", "div", "p"}
_PHRASING = _LINE_BREAKING | {
    "a", "abbr", "b", "bdi", "cite", "code", "em", "font", "i", "small", "span", "strong", "sub", "sup", "u",
}  # fmt: skip
_PHRASING |= {f"xhtml:{name}" for name in _PHRASING}
_FRAME = (*ENTRY, "rss", "channel", "feed")
_TOO_MANY_TAGS = f"it has more than {MAX_TAGS:,} tags"
_DEEPEST_ENTRY = 3  # rss, channel, item
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


@dataclass(slots=True)
class Element:
    """An element as it was written. `base` is what its links are relative to."""

    # Its usual name, and its attributes by theirs: see `names`.
    name: str
    attrs: dict[str, str]
    written_name: Name
    written_attrs: dict[str, str]
    base: Base
    depth: int
    children: list["Element"]
    # The prefix and URI of each namespace that it declares.
    declared: tuple[tuple[str | None, str], ...] = ()
    # Its `type` in lower case, or "xhtml" once its text is known to be serialised elements.
    type: str = ""
    text: str = ""
    # Without an end tag, its "children" may really be its neighbours.
    is_closed: bool = False
    # Like `<title xmlns="urn:shop">`, it only shares its name with an element that we read.
    is_foreign: bool = False

    def walk(self) -> Iterator["Element"]:
        """Itself and everything in it, in document order."""
        waiting = [self]
        while waiting:
            element = waiting.pop()
            yield element
            waiting += reversed(element.children)


def _by_usual_names(attrs: dict[str, str]) -> dict[str, str]:
    for name in attrs:
        if " " in name or not name.islower():
            return {name_of(name).usual: value for name, value in attrs.items()}
    return attrs


class TreeBuilder:
    def __init__(self, base: Base, max_entries: int | None) -> None:
        """`max_entries` is for a whole document; a slice or a head goes without."""
        self.max_entries = max_entries
        self.document = Element("", {}, name_of(""), {}, base, 0, [])
        # For each open tag: its name, the element that it is or is markup in, and where its text starts.
        self.open: list[tuple[str, Element, int]] = [("", self.document, 0)]
        # The text of all open elements. expat appends to it directly, which is far quicker than a method.
        self.pieces: list[str] = []
        # In XHTML, text from this piece on is yet to be escaped.
        self._unescaped_from = 0
        self.prose: Element | None = None
        self.entry: Element | None = None
        self._declared: tuple[tuple[str | None, str], ...] = ()
        # A prefix that the document puts on RSS's own elements, as in `<r:item><r:title>`.
        self._own_prefix: str | None = None
        self._tags = self._earlier_tags = self._entries = 0
        # The depth and the base of each open tag with an `xml:base`, inside an element's XHTML.
        self._inner_bases: list[tuple[int, Base]] = []

    def declare(self, prefix: str | None, uri: str | None) -> None:
        """The next start tag declares this namespace."""
        if uri and len(uri) > MAX_NAMESPACE:
            raise Unreadable(f"it has a namespace of more than {MAX_NAMESPACE} characters")
        if uri:
            self._declared += ((prefix, uri),)

    def start(self, expanded: str, written_attrs: dict[str, str]) -> None:
        depth = len(self.open)
        parent = self.open[-1][1]
        self._tags += 1
        if self._tags > MAX_TAGS or depth > MAX_DEPTH:
            raise Unreadable("its XML is nested too deeply" if depth > MAX_DEPTH else _TOO_MANY_TAGS)
        written = name_of(expanded)
        name = written.usual if written.is_known else self.usual_name(written)
        attrs = written_attrs and _by_usual_names(written_attrs)
        if self.prose:
            self._escape_text(self.prose)  # Now, since the tag may change the element's type.
            self._add_markup(self.prose, self._start_tag(self.prose, name, attrs))
        elif name in _PHRASING and parent.name in _NAMING:
            self.pieces.append(" " if name in _LINE_BREAKING else "")  # Its words count as its parent's.
        else:
            element = Element(name, attrs, written, written_attrs, parent.base, depth, [], self._declared)
            if attrs:
                element.type = attrs.get("type", "").lower()
                if "xml:base" in attrs:
                    element.base = parent.base.within(attrs["xml:base"])
            if not written.is_known:
                if not written.prefix and name not in _FRAME:
                    element.is_foreign = written.namespace != parent.written_name.namespace
                elif written.namespace and written.prefix in _PREFIXES_READ:
                    note(faults.UNKNOWN_NAMESPACE, written.namespace)
            parent.children.append(element)
            parent = element
            if name in _PROSE:
                self.prose, self._unescaped_from = element, len(self.pieces)
            elif name in ENTRY and not self.entry:
                self._begin_entry(element)
        self._declared = ()
        self.open.append((name, parent, len(self.pieces)))

    def end(self, _expanded: str = "", implied: bool = False) -> None:
        name, element, first_piece = self.open.pop()
        if element.depth == len(self.open):
            if self.prose:
                if element.type:
                    self._escape_text(element)
                self.prose = None
            pieces = self.pieces
            element.text, element.is_closed = "".join(pieces[first_piece:]).strip(), not implied
            del pieces[first_piece:]
            if element is self.entry:
                self.entry = None
        elif self.prose:
            if (tag := name.rpartition(":")[2]) not in VOID_TAGS:
                self._add_markup(self.prose, f"</{tag}>")
            if self._inner_bases and self._inner_bases[-1][0] == len(self.open):
                self._inner_bases.pop()

    def _add_markup(self, prose: Element, markup: str) -> None:
        self._escape_text(prose)
        self.pieces.append(markup)
        self._unescaped_from += 1

    def _escape_text(self, prose: Element) -> None:
        pieces, start = self.pieces, self._unescaped_from
        if start < len(pieces) and "xhtml" in prose.type:
            pieces[start:] = [escape("".join(pieces[start:]), quote=False)]
        self._unescaped_from = len(pieces)

    def count_tag(self) -> None:
        self._tags += 1
        if self._tags > MAX_TAGS:
            raise Unreadable(_TOO_MANY_TAGS)

    def restart_count(self) -> None:
        self._tags = 0

    def usual_name(self, written: Name) -> str:
        if written.is_known or not written.prefix:
            return written.usual
        local = written.local.lower()
        if self._own_prefix is None and not self.entry and len(self.open) <= _DEEPEST_ENTRY:
            # Beside real entries, which were cut out of a head, an `x:item` is only an extension.
            is_entry = local in ENTRY and self.max_entries is not None and not self._entries
            in_root = self.open[-1][0] in ("", "rss", "rdf:rdf")
            if is_entry or (in_root and local in ("rss", "feed", "channel")):
                self._own_prefix = written.prefix
        return local if written.prefix == self._own_prefix else written.usual

    def _begin_entry(self, element: Element) -> None:
        self._entries += 1
        if self.max_entries is not None and self._entries > self.max_entries:
            raise TooManyEntries(self.max_entries)
        self._earlier_tags += self._tags if self.max_entries is not None else 0
        if self._earlier_tags > MAX_TAGS_AT_ONCE:
            raise Unreadable(f"its entries cannot be told apart, and have over {MAX_TAGS_AT_ONCE:,} tags")
        self.entry, self._tags = element, 0

    def _start_tag(self, prose: Element, name: str, attrs: dict[str, str]) -> str:
        tag = name.rpartition(":")[2]
        if "xml:base" in attrs or self._inner_bases:
            attrs = self._with_inner_base(prose, attrs)
        if "xhtml" not in prose.type:
            if prose.name not in _XHTML_BY_NAME and "xml" not in prose.type:
                note(faults.UNESCAPED_MARKUP, prose)
            prose.type = "html" if tag == "div" else "xhtml"  # Some wrap escaped HTML in a real <div>.
        written = "".join(f' {key}="{value.translate(_ESCAPES)}"' for key, value in attrs.items())
        return f"<{tag}{written}>"

    def _with_inner_base(self, prose: Element, attrs: dict[str, str]) -> dict[str, str]:
        """HTML knows no `xml:base`, so addresses under one that covers part of the text are resolved now."""
        depth = len(self.open)
        if "xml:base" in attrs and depth == prose.depth + 1:
            prose.base = prose.base.within(attrs["xml:base"])  # The `<div>` around it all.
            return attrs
        base = self._inner_bases[-1][1] if self._inner_bases else prose.base
        if "xml:base" in attrs:
            base = base.within(attrs["xml:base"])
            self._inner_bases.append((depth, base))
        resolved = {
            name: base.file_in_html(value) for name, value in attrs.items() if name in ("src", "poster")
        }
        if not attrs.get("href", "#").startswith("#"):
            resolved["href"] = base.link_in_html(attrs["href"])
        return attrs | {name: url for name, url in resolved.items() if url}
