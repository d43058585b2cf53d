"""Authors and categories, which RSS, Atom, Dublin Core and Apple each write in their own way."""

from crawler.formats import faults, values
from crawler.formats.links import Base
from crawler.formats.notes import note
from crawler.formats.xml.names import AUTHORS, CATEGORIES
from crawler.formats.xml.nodes import ASIDES, Node, is_extension
from crawler.formats.xml.tree import Element
from crawler.model import Author


def authors(node: Node, *, of_source: bool = True) -> tuple[Author, ...]:
    """An entry that names none has those of the feed that it was copied from."""
    base = node.element.base
    found = values.distinct_authors([_author(each, base) for each in node.credits if each.name in AUTHORS])
    if found or not (of_source and node.source_credits):
        return found
    return values.distinct_authors(
        _author(each, base) for each in node.source_credits if each.name in AUTHORS
    )


def categories(node: Node) -> tuple[str, ...]:
    names = []
    for element in node.credits:
        if element.name not in CATEGORIES:
            continue
        if element.name.endswith("keywords"):
            names += _encoded_once(element).split(",")
            continue
        if attrs := element.attrs:
            is_apples = element.name == "itunes:category"
            names.append(attrs.get("text", "") if is_apples else attrs.get("term") or attrs.get("label", ""))
        if element.text:
            names.append(_encoded_once(element))
    return values.distinct_categories(names) if names else ()


def _author(element: Element, base: Base) -> Author | None:
    """Atom gives the name, e-mail address and link as children. RSS gives one line of text."""
    if not element.children:
        return values.author(_encoded_once(element), "", "", base)
    parts: dict[str, str] = {}
    waiting = element.children[::-1]
    while waiting:
        child = waiting.pop()
        if child.name not in AUTHORS and child.name not in ASIDES and not is_extension(child):
            parts["uri" if child.name == "url" else child.name] = _encoded_once(child)
            waiting += child.children[::-1]
    name = parts.get("name") or _encoded_once(element)
    return values.author(name, parts.get("email", ""), parts.get("uri", ""), base)


def _encoded_once(element: Element) -> str:
    """Its text, with `JosÃ©` mended to `José`."""
    if element.text.isascii():
        return element.text
    try:
        mended = element.text.encode("latin-1").decode()
    except UnicodeError:
        return element.text
    note(faults.ENCODED_TWICE, element)
    return mended
