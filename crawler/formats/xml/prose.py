"""The text of an element, as plain text or as HTML, whichever of the two it was written in."""

import base64
import binascii

from crawler.formats import faults, html
from crawler.formats.links import Place, Post
from crawler.formats.notes import note
from crawler.formats.text import one_line
from crawler.formats.xml.names import ATOM
from crawler.formats.xml.tree import Element

_HTML_BY_DEFAULT = {"content:encoded", "fullitem", "xhtml:body", "body", "description", "turbo:content"}


def as_text(element: Element | None) -> str | None:
    if element is None:
        return None
    if "html" in element.type:
        return html.plain_text(_decoded(element)) or None
    if element.type or _is_atom_text(element):
        return one_line(_decoded(element))
    return html.untyped_as_text(element.text)


def as_html(element: Element | None, post: Post) -> str | None:
    if element is None:
        return None
    text = _decoded(element)
    declared_html = "html" in element.type or "xml" in element.type
    if not declared_html and (element.type or not _seems_html(element, text)):
        return html.text_as_html(text) or None
    return html.clean_body(text, Place(post, element.base), declared_html=declared_html) or None


def is_prose(element: Element) -> bool:
    """Atom's `content` may hold a file of any type."""
    return "/" not in element.type or element.type.startswith("text/") or "xml" in element.type


def _seems_html(element: Element, text: str) -> bool:
    if element.name in _HTML_BY_DEFAULT:
        return True
    if not _is_atom_text(element):
        return html.looks_like_html(text)
    if is_html := html.is_plainly_html(text):
        note(faults.UNDECLARED_HTML, element)
    return is_html


def _is_atom_text(element: Element) -> bool:
    """Atom takes an element with no `type` for plain text. RSS leaves that open."""
    return element.written_name.namespace in ATOM


def _decoded(element: Element) -> str:
    if element.attrs.get("mode") != "base64":
        return element.text
    try:
        return base64.b64decode(element.text.encode()).decode("utf-8", "replace")
    except binascii.Error:
        return element.text
