"""Drive feedparser's handlers: from expat where the XML allows, else from its own loose parser."""

from functools import lru_cache
from xml.parsers import expat

from feedparser.api import LooseFeedParser

from crawler.formats.handlers import ENTRY, Handlers, Parsed
from crawler.formats.limits import VOID_TAGS
from crawler.formats.links import Base
from crawler.formats.repair import repair, requote
from crawler.formats.text import unescape

_PREFIXES = {uri.lower(): prefix for uri, prefix in LooseFeedParser.namespaces.items()} | {
    "https://podcastindex.org/namespace/1.0": "podcast",
    "https://github.com/podcastindex-org/podcast-namespace/blob/main/docs/1.0.md": "podcast",
}


class _Loose(LooseFeedParser):  # type: ignore[misc]
    """Reads repaired tag soup, and passes it on with every element closed."""

    def __init__(self, target: Handlers, whole: bool) -> None:
        super().__init__("", None, "utf-8", {})
        self.target, self.whole = target, whole

    def unknown_starttag(self, tag: str, attrs: list[tuple[str, str]]) -> None:
        for name, uri in attrs:
            if name.partition(":")[0] == "xmlns":
                self.namespacemap[name[6:]] = _PREFIXES.get(uri.lower(), name[6:])
                self.target.track_namespace(name[6:] or None, uri)
        name = self._name(tag)
        if self.whole and name in ENTRY:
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
        else:
            self.target.count_tag()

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


def _parse_strictly(data: bytes | str, target: Handlers) -> Handlers:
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


def parse_xml(data: bytes, url: Base, max_entries: int | None = None) -> Parsed:
    """Parse UTF-8 that starts at its root tag: as it is, else repaired, else as tag soup.

    With no DOCTYPE before that tag, there are no entities to expand or to fetch.
    `max_entries` is for a whole document; a slice goes without.
    """
    try:
        target = _parse_strictly(data, Handlers(url, max_entries))
    except expat.ExpatError:
        text = repair(data)
        try:
            target = _parse_strictly(text, Handlers(url, max_entries))
        except expat.ExpatError:
            target = Handlers(url, max_entries)
            whole = max_entries is not None
            _Loose(target, whole).feed(requote(text))
            if whole and target.inentry:  # The document stopped in the middle of this one.
                target.entry_nodes.pop()
    return Parsed(target.version, target.feed_node, target.entry_nodes)
