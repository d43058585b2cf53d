"""Bounds on markup, past which reading it would cost far more than its size."""

import re
from collections import defaultdict

from crawler.formats.errors import Unreadable

MAX_DEPTH = 500
MAX_TAGS = 100_000
# For a document that is parsed whole, whose elements are all in memory at once.
MAX_TAGS_AT_ONCE = 1_000_000
MAX_WORDS = 2_000_000
MAX_NAMESPACE = 500
_MAX_ATTRIBUTES = 2_000
_MAX_REOPENED_BYTES = 32 * 2**20
_MAX_RESCANNED_BYTES = 10**10

VOID_TAGS = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param"}
VOID_TAGS |= {"source", "track", "wbr"}
_NEVER_NESTED = VOID_TAGS | {"p", "li", "td", "th", "tr", "option"}
_FORMATTING = {
    "a",
    "b",
    "big",
    "code",
    "em",
    "font",
    "i",
    "nobr",
    "s",
    "small",
    "strike",
    "strong",
    "tt",
    "u",
}

_SIMPLE_ATTRIBUTES = r"""(?:\s++[\w:-]++="[^"<>]*+"){0,40}+\s*+"""
# These leave nothing open. Most tags are one or the other, and the pattern passes over them.
_NEVER_OPEN = rf"/?(?:{'|'.join(sorted(_NEVER_NESTED))}){_SIMPLE_ATTRIBUTES}/?>"
_CLOSED_AT_ONCE = "|".join(
    rf"{name}{_SIMPLE_ATTRIBUTES}>[^<]*+</{name}>" for name in ("span", "a", "strong", "em", "code", "b", "i")
)
_NEXT_TAG = re.compile(
    rf"(?:[^<]++|<(?:{_CLOSED_AT_ONCE}|{_NEVER_OPEN}))*+"
    r"""(?:<(?:!--.*?(?:-->|\Z)|(/?)([a-zA-Z][^\s/>]*)((?:[^>=]+|=\s*"[^"]*"|=\s*'[^']*'|=){0,4000}))?|\Z)""",
    re.DOTALL,
)
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_SEPARATORS = b" \t\r\n,;:&<>=\\"
_LONG_NAMESPACE = re.compile(
    rb"""xmlns(?::[^\s=:<>]*+)?\s*+=\s*+(?:"[^"<]{%d}|'[^'<]{%d})""" % (MAX_NAMESPACE + 1, MAX_NAMESPACE + 1)
)
_CROWDED_XML_TAG = re.compile(
    rb"""<[^\s<>]++(?:\s++[^\s=<>]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')){%d}+""" % (_MAX_ATTRIBUTES + 1)
)


def refuse_if_crowded(written: bytes) -> None:
    """Raise Unreadable for an entry of millions of small parts, each of which may become an object."""
    if len(written) > MAX_WORDS and len(written) - len(written.translate(None, _SEPARATORS)) > MAX_WORDS:
        raise Unreadable(f"it has more than {MAX_WORDS:,} words and signs")


def refuse_costly_xml(data: bytes) -> None:
    """Raise Unreadable before expat sees it: it copies a namespace into the name of each attribute."""
    if b"xmlns" in data and _LONG_NAMESPACE.search(data):
        raise Unreadable(f"it has a namespace of more than {MAX_NAMESPACE} characters")
    if len(data) > 64_000 and _CROWDED_XML_TAG.search(data):
        raise Unreadable("an XML tag has too many attributes")


def refuse_if_costly(markup: str) -> None:
    """Raise Unreadable for HTML on which nh3 would take quadratic time or memory."""
    if len(markup) <= len("<b>") * MAX_DEPTH:
        return
    tags = markup.count("<")
    if len(markup) <= 16_000 and tags <= MAX_DEPTH:
        return
    if tags > MAX_TAGS:
        raise Unreadable(f"its HTML has more than {MAX_TAGS:,} tags")
    if len(markup) ** 2 > _MAX_RESCANNED_BYTES:
        # At each ampersand or Latin-1 sign (UTF-8 lead byte C2) nh3 may scan the rest of the text again.
        rescans = markup.count("&") - markup.count("&lt;") - markup.count("&gt;")
        rescans += markup.encode("utf-8", "ignore").count(0xC2)
        if rescans * len(markup) > _MAX_RESCANNED_BYTES:
            raise Unreadable("its HTML has too many character references")
    _check_tags(markup)


def _check_tags(markup: str) -> None:
    """An HTML parser's work grows with the square of the depth, and of one element's attributes.

    It also copies every formatting tag that was left open into each block that follows.
    """
    open_tags: defaultdict[str, list[int]] = defaultdict(list)
    depth = formatting = reopened = on_root = 0
    for tag in _NEXT_TAG.finditer(markup):
        if formatting:
            reopened += formatting * markup.count("<", *tag.span())
        closing, name, rest = tag.groups("")
        name = name.lower()
        if name == "html":  # All such tags pool their attributes.
            on_root += _attribute_count(rest)
        if on_root > _MAX_ATTRIBUTES or (
            len(rest) > _MAX_ATTRIBUTES and _attribute_count(rest) > _MAX_ATTRIBUTES
        ):
            raise Unreadable("an HTML tag has too many attributes")
        if closing and open_tags[name]:
            depth -= 1
            formatting -= open_tags[name].pop()
        elif name and not closing and name not in _NEVER_NESTED:
            size = 100 + len(rest) if name in _FORMATTING else 0
            open_tags[name].append(size)
            depth += 1
            formatting += size
        if depth > MAX_DEPTH or reopened > _MAX_REOPENED_BYTES:
            raise Unreadable("its HTML is nested too deeply")


def _attribute_count(tag: str) -> int:
    return len(_QUOTED.sub(" ", tag).replace("/", " ").split(maxsplit=_MAX_ATTRIBUTES))
