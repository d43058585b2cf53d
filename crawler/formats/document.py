"""Read a feed of any format, parsing only what has not been seen before."""

from collections.abc import Callable, Container
from dataclasses import replace
from functools import cache
from itertools import islice

from crawler.formats import json_feed, news_sitemap, xml_feed
from crawler.formats.decoding import decode, unpack
from crawler.formats.errors import NotAFeed, Unreadable
from crawler.formats.links import Base, site_of
from crawler.formats.protocol import Document, Format, Source
from crawler.formats.xml.slices import what_it_is
from crawler.model import Author, FeedInfo, Reading
from crawler.policy.hashing import digest

# Raise this whenever the same bytes would give another Entry, or be sliced another way.
PARSER_VERSION = 2

# The first that recognises a body reads it.
FORMATS: tuple[Format, ...] = (json_feed, xml_feed, news_sitemap)

_MAX_INHERITED = 4096  # Characters of authors that may be copied into every entry.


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
    max_bytes: int = 64 * 2**20,
    most_parsed: int | None = None,
) -> Reading | None:
    """Read `body`, which came from `url`. Raises NotAFeed or TooLarge.

    The address of a `private` feed is kept out of what is read. `content_type` is the header.

    `seen` is called once, with a hash of everything that matters in the document. It answers None
    if that is the same as last time, and so does this function; or else with the slices to skip.
    None is skipped if what entries inherit from the feed is no longer `known_inherited`.
    Entries after the first `most_parsed` are counted but not read.

    Only a deliberate refusal is reported as an unreadable entry. Any other error is a fault of ours, and
    is raised: remembering it would lose the entry until its bytes changed.
    """
    document = _cut(unpack(body, max_bytes), Base.of(url, private=private), content_type, max_entries)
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
    if document.head_hash != known_head and (document.has_head or known_head is None):
        changed_info = info()
        people = [(author.name, author.email, author.url) for author in inherited_authors()]
        inherited_hash = digest(document.written_bases, people, site_of(changed_info.site_url))
        if known_inherited not in (None, inherited_hash):
            skip = ()

    entries, unreadable = {}, {}
    for slice_hash, piece in islice(document.slices.items(), most_parsed):
        if slice_hash in skip:
            continue
        try:
            entry = document.read_entry(piece, info)
        except Unreadable as error:  # One refused entry must not cost the others.
            unreadable[slice_hash] = str(error)
            continue
        if not entry.authors and inherited_authors():
            entry = replace(entry, authors=inherited_authors())
        entries[slice_hash] = entry
    return Reading(
        slices, entries, document.head_hash, changed_info, unreadable, document.complete, inherited_hash
    )


def _cut(body: bytes, base: Base, content_type: str | None, max_entries: int) -> Document:
    encoding, text = decode(body, content_type)
    source = Source(text, body if encoding == "utf-8" else text.encode(), base, max_entries)
    for each in FORMATS:
        if document := each.cut(source):
            return document
    raise NotAFeed(what_it_is(source.data))
