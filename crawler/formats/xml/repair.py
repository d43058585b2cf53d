"""Mend the slips that make XML ill-formed but leave its meaning plain."""

import re
from html import escape

from crawler.formats.errors import Unreadable
from crawler.formats.text import REFERENCE, attributes, character, join_surrogates, scrub

_MOST_MENDED = 4_000_000  # Each tag and reference becomes an object.
_SECTION = re.compile(r"<!\[CDATA\[(.*?)\]\]>|<!--.*?-->|(<!\[CDATA\[|<!--).*", re.DOTALL)
_AMPERSAND = re.compile(f"{REFERENCE.pattern}|&")
_STRAY_BRACKET = re.compile(r"<(?!/?[A-Za-z_][\w:.-]*(?:\s[^<>]*)?/?>)")
_START_TAG = re.compile(r"<([\w:.-]+)(\s[^<>]*)>")
_INSTRUCTION = re.compile(r"<(?:\?|!DOCTYPE)[^<>]*>", re.IGNORECASE)


def repair(data: bytes) -> str:
    """Only tags, text and XML's own references are left: no CDATA, comments or controls."""
    if data.count(b"<") + data.count(b"&") > _MOST_MENDED:
        raise Unreadable(f"it is not well-formed, and has more than {_MOST_MENDED:,} tags and references")
    text = scrub(data.decode("utf-8", "replace")).replace("\ufffe", "").replace("\uffff", "")
    parts = []
    position = 0
    for section in _SECTION.finditer(text):
        parts.append(_mend(text[position : section.start()]))
        parts.append(escape(section[1] or "", quote=False))
        # Of a section that is never closed, only the opener is dropped.
        position = section.end(2) if section[2] else section.end()
    parts.append(_mend(text[position:]))
    return "".join(parts)


def requote(repaired: str) -> str:
    """Write every tag's attributes afresh: a missing quote would hide the rest of the document."""
    return _START_TAG.sub(_requoted, repaired)


def _requoted(tag: re.Match[str]) -> str:
    written = "".join(f' {name}="{escape(value)}"' for name, value in attributes(tag[2] + ">").items())
    return f"<{tag[1]}{written}{'/' if tag[2].endswith('/') else ''}>"


def _mend(markup: str) -> str:
    markup = _AMPERSAND.sub(_reference, join_surrogates(_INSTRUCTION.sub("", markup)))
    return _STRAY_BRACKET.sub("&lt;", markup.replace("]]>", "]]&gt;"))


def _reference(found: re.Match[str]) -> str:
    return escape(character(found)) if found[1] else "&amp;"
