"""A document's dates, links and enclosures as the publisher wrote them, each with its place.

The crawler's own parser repairs or drops what is wrong, so the validator cannot learn of it there.
"""

import json
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from typing import Any

from lxml import etree

from crawler.publishers.syntax import STRICTLY_PARSED, is_json

_ATOM = "http://www.w3.org/2005/Atom"
_DUBLIN_CORE = "http://purl.org/dc/elements/1.1/"
_DUBLIN_TERMS = "http://purl.org/dc/terms/"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


class Kind(Enum):
    RFC_822_DATE = auto()
    RFC_3339_DATE = auto()
    W3C_DATE = auto()
    LINK = auto()
    ENCLOSURE = auto()


@dataclass(frozen=True, slots=True)
class Value:
    kind: Kind
    # As in "<pubDate> on line 12".
    place: str
    text: str
    # Of the formats, only Atom says what a relative address means.
    may_be_relative: bool = False


@dataclass(slots=True)
class Structure:
    values: list[Value] = field(default_factory=list)
    # The line on which each entry starts. JSON's parser does not tell.
    entry_lines: list[int] = field(default_factory=list)


def read_structure(text: str, most_entries: int) -> Structure:
    """It is empty if the document is too broken to have one."""
    if is_json(text):
        return _of_json(text, most_entries) if len(text) <= STRICTLY_PARSED else Structure()
    return _of_xml(text[:STRICTLY_PARSED], most_entries)


def _of_xml(text: str, most_entries: int) -> Structure:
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
    # The last value before a cut may be half of one.
    if root.tag.rpartition("}")[2] not in text[text.rfind("</") :]:
        del entries[-1:]
    own_namespace, _ = _name(channel)
    elements = (element for owner in [channel, *entries] for element in owner.iterchildren(etree.Element))
    values = (_xml_value(element, own_namespace) for element in elements)
    return Structure([value for value in values if value], lines)


def _xml_value(element: Any, own_namespace: str) -> Value | None:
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
    return Value(Kind.LINK, place, text) if name == "link" else None


def _atom_value(element: Any, name: str, place: str, text: str) -> Value | None:
    if name in ("published", "updated"):
        return Value(Kind.RFC_3339_DATE, place, text)
    kind = {"alternate": Kind.LINK, "enclosure": Kind.ENCLOSURE}.get(element.get("rel", "alternate"))
    if name == "link" and kind:
        return Value(kind, place, element.get("href", "").strip(), may_be_relative=True)
    return None


def _name(element: Any) -> tuple[str, str]:
    """The namespace and the local name."""
    namespace, _, name = element.tag.rpartition("}")
    return namespace.removeprefix("{"), name


def _of_json(text: str, most_entries: int) -> Structure:
    try:
        feed = json.loads(text, strict=False, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return Structure()
    values = [Value(Kind.LINK, "home_page_url", _string(feed, "home_page_url"))]
    for number, item in enumerate(_objects(feed, "items")[:most_entries], 1):
        for name in ("date_published", "date_modified"):
            values.append(Value(Kind.RFC_3339_DATE, f"{name} of item {number}", _string(item, name)))
        for name in ("url", "external_url"):
            values.append(Value(Kind.LINK, f"{name} of item {number}", _string(item, name)))
        for attachment in _objects(item, "attachments"):
            values.append(Value(Kind.ENCLOSURE, f"attachments of item {number}", _string(attachment, "url")))
    return Structure(values)


def _objects(owner: dict[str, Any], name: str) -> list[dict[str, Any]]:
    found = owner.get(name)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _string(owner: dict[str, Any], name: str) -> str:
    value = owner.get(name)
    return "" if value is None else str(value).strip()
