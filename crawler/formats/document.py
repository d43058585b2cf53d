"""Read a feed of any format, parsing only what has not been seen before."""

import json
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

from crawler.formats import json_feed, xml_feed
from crawler.formats.decoding import decode, encoding_label
from crawler.formats.errors import NotAFeed, Unreadable
from crawler.formats.links import Base
from crawler.formats.slices import Sliced, slice_xml
from crawler.formats.xml_parser import parse_xml
from crawler.model import Author, Entry, FeedInfo, Reading
from crawler.policy.hashing import digest, hash_bytes

# Raise this whenever the same bytes would give another Entry, or be sliced another way.
PARSER_VERSION = 1

_MAX_INHERITED = 4096  # Characters of authors that may be copied into every entry.
_XML_BASE = re.compile(rb"""xml:base\s*=\s*["']([^"']*)""")
_JSON_OBJECT = re.compile(r"\s*\{")


@dataclass(frozen=True, slots=True)
class _Document:
    """A document that is cut up and hashed, with the means to read its parts."""

    format: str  # Stands in if the feed's own fields cannot be read.
    head_hash: int
    slices: dict[int, Any]
    complete: bool
    read_entry: Callable[[Any], Entry]
    read_info: Callable[[], FeedInfo]
    # Each `xml:base` that applies to every entry.
    written_bases: tuple[bytes, ...] = ()


def read_document(
    body: bytes,
    url: str,
    *,
    private: bool = False,
    content_type: str | None = None,
    seen: Callable[[int], Container[int] | None] | None = None,
    known_head: int | None = None,
    known_inherited: int | None = None,
    max_entries: int = 50_000,
    most_parsed: int | None = None,
) -> Reading | None:
    """Read `body`, which came from `url`. Raises NotAFeed or TooManyEntries.

    The address of a `private` feed is kept out of what is read. `content_type` is the header.

    `seen` is called once, with a hash of everything that matters in the document. It answers None
    if that is the same as last time, and so does this function; or else with the slices to skip.
    None is skipped if what entries inherit from the feed is no longer `known_inherited`.
    Entries after the first `most_parsed` are counted but not read.

    Only a deliberate refusal is reported as an unreadable entry. Any other error is a fault of ours, and
    is raised: remembering it would lose the entry until its bytes changed.
    """
    document = _cut(body, Base.of(url, private=private), content_type, max_entries)
    slices = list(document.slices)
    if not slices and not document.complete:
        raise NotAFeed("the document is cut short before its first complete entry")
    skip = seen(digest(repr((PARSER_VERSION, document.head_hash, slices, document.complete)))) if seen else ()
    if skip is None:
        return None

    @cache
    def info() -> FeedInfo:
        try:
            return document.read_info()
        except Unreadable:  # The entries are worth having without the feed's title.
            return FeedInfo(document.format)

    @cache
    def inherited_authors() -> tuple[Author, ...]:
        authors = () if document.format == "rss" else info().authors
        return authors if len(repr(authors)) <= _MAX_INHERITED else ()

    changed_info = inherited_hash = None
    if document.head_hash != known_head:
        changed_info = info()
        people = [(author.name, author.email, author.url) for author in inherited_authors()]
        inherited_hash = digest(document.written_bases, people)
        if known_inherited not in (None, inherited_hash):
            skip = ()

    entries, unreadable = {}, {}
    for slice_hash, piece in islice(document.slices.items(), most_parsed):
        if slice_hash in skip:
            continue
        try:
            entry = document.read_entry(piece)
        except Unreadable as error:  # One refused entry must not cost the others.
            unreadable[slice_hash] = str(error)
            continue
        if not entry.authors and inherited_authors():
            entry = replace(entry, authors=inherited_authors())
        entries[slice_hash] = entry
    return Reading(
        slices, entries, document.head_hash, changed_info, unreadable, document.complete, inherited_hash
    )


def _cut(body: bytes, url: Base, content_type: str | None, max_entries: int) -> _Document:
    label = encoding_label(body, content_type)
    encoding, text = decode(body, label)
    if _JSON_OBJECT.match(text):
        if label is None:  # JSON is Unicode, whatever a <meta> tag in one of its items may say.
            text = body.decode(json.detect_encoding(body), "replace")
        return _from_json(text, url, max_entries)
    sliced = slice_xml(body if encoding == "utf-8" else text.encode(), max_entries)
    if sliced.entries is None:
        return _from_whole(sliced, url, max_entries)
    return _from_slices(sliced, sliced.entries, url)


def _from_json(text: str, url: Base, max_entries: int) -> _Document:
    feed = json_feed.slice_json(text, max_entries)
    return _Document(
        "json1",
        json_feed.head_hash(feed.head),
        feed.items,
        feed.complete,
        lambda item: json_feed.read_entry(item, url),
        lambda: json_feed.read_info(feed.head, url),
    )


def _from_slices(sliced: Sliced, entries: list[bytes], url: Base) -> _Document:
    def read_entry(piece: bytes) -> Entry:
        parsed = parse_xml(sliced.opening + piece + sliced.closing, url)
        if not parsed.entries:
            raise Unreadable("it is not an RSS item or an Atom entry")
        return xml_feed.read_entry(parsed.entries[0])

    return _Document(
        sliced.family,
        sliced.head_hash(),
        {hash_bytes(piece): piece for piece in entries},
        sliced.complete,
        read_entry,
        lambda: xml_feed.read_info(parse_xml(sliced.head, url), sliced.family),
        tuple(_XML_BASE.findall(sliced.opening)),
    )


def _from_whole(sliced: Sliced, url: Base, max_entries: int) -> _Document:
    try:
        parsed = parse_xml(sliced.head, url, max_entries)
        info = xml_feed.read_info(parsed, sliced.family)
    except Unreadable as error:
        raise NotAFeed(f"the document cannot be read: {error}") from error
    nodes = {digest(repr(node)): node for node in parsed.entries}
    return _Document(
        sliced.family, digest(repr(info)), nodes, sliced.complete, xml_feed.read_entry, lambda: info
    )
