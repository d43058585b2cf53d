"""Parse XML into a tree: as it is, else repaired, else as tag soup."""

from xml.parsers import expat

from crawler.formats.errors import Unreadable
from crawler.formats.limits import VOID_TAGS, refuse_costly_xml
from crawler.formats.links import Base
from crawler.formats.xml.feedparser_adapter import parse_soup
from crawler.formats.xml.names import name_of
from crawler.formats.xml.repair import repair, requote
from crawler.formats.xml.tree import ENTRY, Element, TreeBuilder


def parse_xml(data: bytes, base: Base, max_entries: int | None = None) -> Element:
    """Parse UTF-8 that starts at its root tag, which is the child of what is returned.

    With no DOCTYPE before that tag, there are no entities to expand or to fetch.
    `max_entries` is for a whole document; a slice goes without.
    """
    if document := _parse_strictly(data, TreeBuilder(base, max_entries)):
        return document
    text = repair(data)
    if document := _parse_strictly(text.encode(), TreeBuilder(base, max_entries)):
        return document
    builder = TreeBuilder(base, max_entries)
    parse_soup(requote(text), _Balancer(builder))
    if max_entries is not None and builder.entry:  # The document stopped in the middle of this one.
        builder.open[builder.entry.depth - 1][1].children.pop()
    return builder.document


class SliceParser:
    """Parses a document's slices, each as if it stood alone between the document's root tags."""

    def __init__(self, opening: bytes, closing: bytes, base: Base) -> None:
        self._opening, self._closing, self._base = opening, closing, base
        self._running: tuple[expat.XMLParserType, TreeBuilder] | None = None

    def parse(self, piece: bytes) -> Element | None:
        """The slice's element."""
        if element := self._parse_next(piece):
            return element
        self._running = None
        document = parse_xml(self._opening + piece + self._closing, self._base)
        return next((each for each in document.walk() if each.name in (*ENTRY, "url")), None)

    def _parse_next(self, piece: bytes) -> Element | None:
        """A well-formed slice leaves the parser as it found it, so the root tags are parsed only once."""
        running, self._running = self._running, None  # It is of no use after any error.
        refuse_costly_xml(piece)
        try:
            if running is None:
                refuse_costly_xml(self._opening)
                builder = TreeBuilder(self._base, None)
                running = _expat_parser(builder), builder
                running[0].Parse(self._opening, False)
            parser, builder = running
            parent = builder.open[-1]
            builder.restart_count()
            parser.Parse(piece, False)
        except expat.ExpatError:
            return None
        if builder.open[-1] is not parent or len(parent[1].children) != 1:
            return None
        self._running = running
        return parent[1].children.pop()


def _parse_strictly(data: bytes, builder: TreeBuilder) -> Element | None:
    """None if the XML is not well-formed."""
    refuse_costly_xml(data)
    try:
        _expat_parser(builder).Parse(data, True)
    except expat.ExpatError:
        return None
    except Unreadable:
        # An entry without its end tag seems to hold all the later ones, and so to be past the limits.
        if builder.max_entries is None or not builder.entry:
            raise
        return None
    return builder.document


def _expat_parser(builder: TreeBuilder) -> expat.XMLParserType:
    parser = expat.ParserCreate("utf-8", " ", intern=None)
    parser.namespace_prefixes = parser.buffer_text = True
    parser.StartNamespaceDeclHandler = builder.declare
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.pieces.append
    return parser


class _Balancer:
    """Passes tag soup on as expat would: with namespaces expanded, and every element closed."""

    def __init__(self, builder: TreeBuilder) -> None:
        self._builder = builder
        self._namespaces = {"xml": "http://www.w3.org/XML/1998/namespace"}
        # For each open tag: its name as written, and the namespace of names with no prefix inside it.
        self._open = [("", "")]

    def start_tag(self, tag: str, attrs: dict[str, str]) -> None:
        builder = self._builder
        default = "".join(attrs.get("xmlns", self._open[-1][1]).split())
        declarations = {name: attrs.pop(name) for name in list(attrs) if name.partition(":")[0] == "xmlns"}
        for name, uri in declarations.items():
            prefix = name.partition(":")[2]
            self._namespaces[prefix] = "".join(uri.split())
            builder.declare(prefix or None, uri)
        expanded = self._expand(tag, default)
        name = builder.usual_name(name_of(expanded))
        if builder.max_entries is not None and name in ENTRY:
            self.end_tag(tag)  # In a document that is parsed whole, entries lack their end tags.
        is_void = builder.prose and name.removeprefix("xhtml:") in VOID_TAGS
        builder.start(expanded, {self._expand(key, ""): value for key, value in attrs.items()})
        if is_void:
            builder.end()
        else:
            self._open.append((tag.lower(), default))

    def text(self, text: str) -> None:
        self._builder.pieces.append(text)

    def end_tag(self, tag: str) -> None:
        innermost_first = [name for name, _ in reversed(self._open)]
        if not tag or tag.lower() not in innermost_first:
            self._builder.count_tag()
            return
        for inside in range(innermost_first.index(tag.lower()), -1, -1):
            self._open.pop()
            self._builder.end(implied=inside > 0)

    def _expand(self, name: str, default: str) -> str:
        prefix, _, local = name.rpartition(":")
        if prefix:
            return f"{self._namespaces.get(prefix.lower(), '')} {local} {prefix}"
        return f"{default} {local}" if default else local
