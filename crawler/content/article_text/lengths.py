"""How much text each element of a tree holds, found in one pass."""

from collections import Counter
from collections.abc import Iterable

from lxml import etree
from lxml.html import HtmlElement


def text_lengths(root: HtmlElement) -> Counter[HtmlElement]:
    lengths: Counter[HtmlElement] = Counter()
    for element in root.iter(etree.Element):
        pieces = [element.text, *(child.tail for child in element)]
        lengths[element] = sum(len(piece.strip()) for piece in pieces if piece)
    add_to_ancestors(lengths, root)
    return lengths


def add_to_ancestors(counts: Counter[HtmlElement], root: HtmlElement) -> None:
    """Turn each element's own count into the total of all that is inside it."""
    for element in reversed(list(root.iterdescendants())):
        if element in counts:
            counts[element.getparent()] += counts[element]


def holders(elements: Iterable[HtmlElement]) -> set[HtmlElement]:
    """These elements, and all that contain one."""
    found: set[HtmlElement] = set()
    for element in elements:
        while element is not None and element not in found:
            found.add(element)
            element = element.getparent()
    return found
