"""Sort a tree's elements by whom they describe: the feed, or one of its entries."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from crawler.formats.xml.feedparser_adapter import HANDLED, Findings, Handlers
from crawler.formats.xml.tree import ENTRY, Element

# A title or link in one of these belongs to something other than the feed or entry.
_ASIDES = ("source", "image", "textinput")
_NEVER_IN_AN_ENTRY = (*ENTRY, "textinput")


@dataclass(slots=True)
class Node:
    """The feed or one entry: its elements by name, and what feedparser made of them."""

    element: Element
    findings: Findings
    by_name: dict[str, list[Element]] = field(default_factory=dict)

    def all(self, name: str) -> Sequence[Element]:
        return self.by_name.get(name, ())

    def first(self, *names: str) -> Element | None:
        """The first of these elements that has text. An extension's nested namesake comes last."""
        for name in names:
            if name not in self.by_name:
                continue
            elements = self.by_name[name]
            best = elements[0] if len(elements) == 1 else min(elements, key=_rank)
            if best.text:
                return best
        return None

    def text(self, *names: str) -> str:
        element = self.first(*names)
        return element.text if element else ""

    def links(self, relation: str) -> list[Element]:
        return [link for link in self.all("link") if relation in relations(link)]

    def file(self, *names: str) -> str | None:
        """The first usable address of a picture or the like among these elements."""
        return first_file([element for name in names for element in self.all(name)])


def _rank(element: Element) -> tuple[bool, int, bool]:
    return not element.text, element.depth, element.is_foreign


def relations(link: Element) -> list[str]:
    return (link.attrs.get("rel") or "alternate").lower().split()


def target(element: Element) -> str:
    """The address that an element gives, as written."""
    return element.attrs.get("href") or element.attrs.get("url") or element.text


def first_file(elements: Sequence[Element]) -> str | None:
    for element in elements:
        if url := element.base.file(target(element)):
            return url
    return None


class Nodes:
    """Makes the Nodes of one document."""

    def __init__(self) -> None:
        self._handlers = Handlers()
        self.entries: list[Node] = []

    @property
    def format(self) -> str:
        return self._handlers.format()

    def feed(self, document: Element) -> Node:
        """Any entries in the tree are added to `entries`."""
        root = document.children[0] if document.children else document
        node = Node(root, self._handlers.feed_findings())
        self._visit(document, node, False, False)
        return node

    def entry(self, element: Element) -> Node:
        node = Node(element, self._handlers.start_entry(element.attrs))
        self._visit(element, node, False, False)
        self._handlers.end_entry()
        return node

    def _visit(self, parent: Element, node: Node, in_aside: bool, in_extension: bool) -> None:
        handlers, in_entry, by_name = self._handlers, node.element.name in ENTRY, node.by_name
        for element in parent.children:
            name = element.name
            if not in_entry:
                for prefix, uri in element.declared:
                    handlers.declare(prefix, uri)
                if name in ENTRY:
                    self.entries.append(self.entry(element))
                    continue
            is_handled = name in HANDLED and not in_extension and not element.is_foreign
            is_handled = is_handled and not _is_misplaced(name, in_entry, in_aside)
            if is_handled:
                handlers.start(name, element.attrs, element.text)
            if element.children:
                is_aside = name in _ASIDES and not _is_misplaced(name, in_entry, in_aside)
                self._visit(element, node, in_aside or is_aside, in_extension or _is_extension(element))
            if is_handled:
                handlers.end(name)
            # An entry that lacks a field may borrow it from an extension. The feed may not: a live
            # episode or a tombstone has a link, an author and artwork of its own.
            if not in_aside and (in_entry or not in_extension):
                by_name.setdefault(name, []).append(element)


def _is_misplaced(name: str, in_entry: bool, in_aside: bool) -> bool:
    """feedparser keeps one flag for each scope, so it loses its way if they nest."""
    return (in_entry and name in _NEVER_IN_AN_ENTRY) or (in_aside and name in _ASIDES)


def _is_extension(element: Element) -> bool:
    """Whether what is inside it describes something else."""
    name = element.name
    if element.is_foreign and element.is_closed:
        return True
    if name in HANDLED or name.startswith("media:") or element.depth == 1 or not element.is_closed:
        return False
    return ":" in name or name == "contributor" or not element.written_name.is_known
