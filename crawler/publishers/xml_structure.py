"""The structure of an RSS or Atom feed."""

from itertools import islice
from typing import Any

from lxml import etree

from crawler.publishers.structure import Kind, Structure, Value

_ATOM = "http://www.w3.org/2005/Atom"
_DUBLIN_CORE = "http://purl.org/dc/elements/1.1/"
_DUBLIN_TERMS = "http://purl.org/dc/terms/"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def read(text: str, most_entries: int, *, is_whole: bool) -> Structure:
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError:
        return Structure()
    if root is None:
        return Structure()
    channel = next(root.iterchildren("{*}channel"), root)
    # RSS 1.0 has its items beside the channel, not in it.
    parent = root if _name(root) == (_RDF, "RDF") else channel
    entries = list(islice(parent.iterchildren("{*}item", "{*}entry"), most_entries))
    lines = [entry.sourceline for entry in entries]
    if not is_whole:  # The last value before a cut may be half of one.
        del entries[-1:]
    own_namespace, _ = _name(channel)
    elements = (element for owner in [channel, *entries] for element in owner.iterchildren(etree.Element))
    values = (_xml_value(element, own_namespace) for element in elements)
    return Structure([value for value in values if value], lines)


def _xml_value(element: Any, own_namespace: str) -> Value | None:
    if next(element.iterchildren(etree.Entity), None) is not None:
        return None  # We do not expand the document's own entities, so the value is unknown.
    namespace, name = _name(element)
    place = f"<{f'{element.prefix}:' if element.prefix else ''}{name}> on line {element.sourceline}"
    text = "".join(element.itertext()).strip()
    if namespace == _ATOM or (
        namespace == own_namespace and _name(element.getparent())[1] in ("feed", "entry")
    ):
        return _atom_value(element, name, place, text)
    if (namespace, name) == (_DUBLIN_CORE, "date") or (namespace, name) == (_DUBLIN_TERMS, "modified"):
        return Value(Kind.W3C_DATE, place, text)
    if namespace != own_namespace:
        return None
    if name in ("pubDate", "lastBuildDate"):
        return Value(Kind.RFC_822_DATE, place, text)
    if name == "enclosure":
        return Value(Kind.ENCLOSURE, place, element.get("url", "").strip())
    return Value(Kind.LINK, place, text) if name == "link" and text else None


def _atom_value(element: Any, name: str, place: str, text: str) -> Value | None:
    if name in ("published", "updated"):
        return Value(Kind.RFC_3339_DATE, place, text)
    kind = {"alternate": Kind.LINK, "enclosure": Kind.ENCLOSURE}.get(element.get("rel", "alternate"))
    if name != "link" or kind is None:
        return None
    if element.get("href") is None:
        return Value(kind, f"the href of {place}", "")
    href = element.get("href").strip()
    # An empty address is a relative one, and means the base.
    return Value(kind, place, href, may_be_relative=True) if href or kind is Kind.ENCLOSURE else None


def _name(element: Any) -> tuple[str, str]:
    """The namespace and the local name."""
    namespace, _, name = element.tag.rpartition("}")
    return namespace.removeprefix("{"), name
