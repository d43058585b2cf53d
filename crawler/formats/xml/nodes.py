"""The feed, or one of its entries, with the elements that describe it listed by name."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from crawler.formats.xml.names import AUTHORS, CATEGORIES
from crawler.formats.xml.tree import ENTRY, Element

# A title or link in one of these belongs to something other than the feed or entry.
ASIDES = ("source", "image", "textinput")
_CREDITS = AUTHORS | CATEGORIES
# What is inside these describes the feed or entry itself, whatever their namespace.
_TRANSPARENT = {*_CREDITS, *ASIDES, *ENTRY, "channel", "feed"}
# RFC 4287 makes this the same relation as the short name that follows it.
_RELATION_REGISTRY = "http://www.iana.org/assignments/relation/"
_ALTERNATE = frozenset({"link alternate"})


@dataclass(slots=True)
class Node:
    element: Element
    by_name: dict[str, list[Element]] = field(default_factory=dict)
    # Its authors and categories, in document order.
    credits: list[Element] = field(default_factory=list)
    # Those of the feed that an entry was copied from.
    source_credits: list[Element] = field(default_factory=list)
    # In a document that was parsed whole, the feed's entries.
    entries: list[Element] = field(default_factory=list)

    @classmethod
    def of_feed(cls, document: Element) -> "Node":
        node = cls(document.children[0] if document.children else document)
        node._list(document, is_entry=False)
        return node

    @classmethod
    def of_entry(cls, element: Element) -> "Node":
        node = cls(element)
        node._list(element, is_entry=True)
        return node

    def all(self, name: str) -> Sequence[Element]:
        return self.by_name.get(name, ())

    def first(self, *names: str) -> Element | None:
        """The first of these elements that has text. An extension's nested namesake comes last."""
        by_name = self.by_name
        for name in names:
            if name in by_name:
                elements = by_name[name]
                best = elements[0] if len(elements) == 1 else min(elements, key=_rank)
                if best.text:
                    return best
        return None

    def text(self, *names: str) -> str:
        element = self.first(*names)
        return element.text if element else ""

    def links(self, relation: str) -> Sequence[Element]:
        return self.by_name.get(f"link {relation}", ())

    def file(self, *names: str) -> str | None:
        """The first usable address of a picture or the like among these elements."""
        return first_file([element for name in names for element in self.all(name)])

    def _list(self, parent: Element, *, is_entry: bool, aside: str = "", in_extension: bool = False) -> None:
        # An entry that lacks a field may borrow it from an extension. The feed may not: a live
        # episode or a tombstone has a link, an author and artwork of its own.
        by_name = self.by_name if not aside and (is_entry or not in_extension) else {}
        for element in parent.children:
            name = element.name
            if not is_entry and name in ENTRY:
                self.entries.append(element)
                continue
            if name in _CREDITS and not in_extension and not element.is_foreign:
                if not aside:
                    self.credits.append(element)
                elif aside == "source":
                    self.source_credits.append(element)
            if element.children:
                is_aside = name in ASIDES and not (is_entry and name == "textinput")
                self._list(
                    element,
                    is_entry=is_entry,
                    aside=aside or (name if is_aside else ""),
                    in_extension=in_extension or is_extension(element),
                )
            if name == "link":
                for key in link_keys(element):
                    by_name.setdefault(key, []).append(element)
            elif name in by_name:
                by_name[name].append(element)
            else:
                by_name[name] = [element]


def _rank(element: Element) -> tuple[bool, int, bool]:
    return not element.text, element.depth, element.is_foreign


def link_keys(link: Element) -> Set[str]:
    """A link is listed under each of its relations, as in `link alternate`."""
    relations = link.attrs.get("rel") or "alternate"
    if relations == "alternate":
        return _ALTERNATE
    return {f"link {each}" for each in relations.lower().replace(_RELATION_REGISTRY, "").split()}


def has_short_relation(link: Element, relation: str) -> bool:
    """Only such links count in an entry's `written_` fields, which must never change."""
    return "rel" not in link.attrs or relation in (link.attrs["rel"] or "alternate").lower().split()


def target(element: Element) -> str:
    """The address that an element gives, as written."""
    return element.attrs.get("href") or element.attrs.get("url") or element.text


def first_file(elements: Sequence[Element]) -> str | None:
    for element in elements:
        if url := element.base.file(target(element)):
            return url
    return None


def is_extension(element: Element) -> bool:
    """Whether what is inside it describes something else."""
    name = element.name
    if not element.is_closed:  # What seems to be inside it may be its neighbours.
        return False
    if element.is_foreign:
        return True
    if name in _TRANSPARENT or name.startswith("media:") or element.depth == 1:
        return False
    return ":" in name or name == "contributor" or not element.written_name.is_known
