"""Read a feed of any format, parsing only what has not been seen before."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from crawler.formats import growth, json_feed, news_sitemap, xml_feed
from crawler.formats.decoding import decode, unpack
from crawler.formats.errors import NotAFeed, Unreadable
from crawler.formats.limits import refuse_if_crowded
from crawler.formats.links import Base, site_of
from crawler.formats.protocol import Document, Format, Source
from crawler.formats.xml.slices import what_it_is
from crawler.model import Author, Entry, FeedInfo, Reading
from crawler.policy.hashing import digest

# Raise this whenever the same bytes would give another Entry, or be sliced another way.
PARSER_VERSION = 3

# The first that recognises a body reads it.
FORMATS: tuple[Format, ...] = (json_feed, xml_feed, news_sitemap)

_MAX_INHERITED = 4096  # Characters of authors that may be copied into every entry.


@dataclass(frozen=True, slots=True)
class CutDocument:
    """A feed that is cut into slices and hashed. None of it is parsed yet."""

    document: Document
    pieces: dict[int, Any]
    size: int

    @property
    def contents_hash(self) -> int:
        """A hash of everything that matters in it. A new build date does not."""
        return digest(
            repr((PARSER_VERSION, self.document.head_hash, list(self.pieces), self.document.complete))
        )

    def read(
        self,
        *,
        skip: Container[int] = (),
        known_head: int | None = None,
        known_inherited: int | None = None,
        most_parsed: int | None = None,
    ) -> Reading:
        """Parse the slices that are not in `skip`, and the feed's own fields unless they are `known_head`.

        No slice is skipped if what entries inherit from the feed is no longer `known_inherited`.
        Entries after the first `most_parsed` are counted but not read.

        Only a deliberate refusal is reported as an unreadable entry. Any other error is a fault of ours, and
        is raised: remembering it would lose the entry until its bytes changed.
        """
        document = self.document
        with growth.bounded(self.size) as allowance:
            parts = _Parts(document, allowance, self.size)
            changed_info = inherited_hash = None
            if document.head_hash != known_head and (document.has_head or known_head is None):
                changed_info, inherited_hash = parts.info(), parts.inherited_hash()
                if known_inherited not in (None, inherited_hash):
                    skip = ()

            entries, unreadable = {}, {}
            for slice_hash, piece in islice(self.pieces.items(), most_parsed):
                if slice_hash in skip:
                    continue
                try:
                    entries[slice_hash] = parts.entry(piece)
                except Unreadable as error:  # One refused entry must not cost the others.
                    unreadable[slice_hash] = str(error)
            is_all_new = len(entries) + len(unreadable) == len(self.pieces) > 1
            unchanged_info = parts.info() if is_all_new and changed_info is None else None
        slices = list(self.pieces)
        return Reading(
            slices,
            entries,
            document.head_hash,
            changed_info,
            unreadable,
            document.complete,
            inherited_hash,
            unchanged_info,
        )


def cut_document(
    body: bytes,
    url: str,
    *,
    private: bool = False,
    content_type: str | None = None,
    max_entries: int = 50_000,
    max_bytes: int = 64 * 2**20,
) -> CutDocument:
    """The first step in reading `body`, which came from `url`. Either step raises NotAFeed or TooLarge.

    The address of a `private` feed is kept out of what is read. `content_type` is the header.
    """
    body = unpack(body, max_bytes)
    with growth.bounded(len(body)):
        document = _cut(body, Base.of(url, private=private), content_type, max_entries)
        pieces = dict(document.slices)
    if not pieces and not document.complete:
        raise NotAFeed("the document is cut short before its first complete entry")
    return CutDocument(document, pieces, len(body))


def read_document(body: bytes, url: str, *, most_parsed: int | None = None, **options: Any) -> Reading:
    """Both steps, for a feed of which nothing is known yet. The `options` are those of `cut_document`."""
    return cut_document(body, url, **options).read(most_parsed=most_parsed)


class _Parts:
    """Reads a document's own fields and its entries, each only when it is asked for."""

    def __init__(self, document: Document, allowance: growth.Allowance, size: int) -> None:
        self._document, self._allowance, self._size = document, allowance, size
        self._info: FeedInfo | None = None
        self._inherited: tuple[tuple[Author, ...], int] | None = None

    def info(self) -> FeedInfo:
        if self._info is None:
            try:
                self._info = self._allowance.read_part(self._size, self._document.read_info)
            except Unreadable:  # The entries are worth having without the feed's title.
                self._info = FeedInfo(self._document.format)
        return self._info

    def inherited_hash(self) -> int:
        """A hash of all that entries take from the feed's own fields."""
        people = [(author.name, author.email, author.url) for author in self._inherited_authors()[0]]
        return digest(self._document.written_bases, people, site_of(self.info().site_url))

    def entry(self, piece: Any) -> Entry:
        written = self._document.as_written(piece)
        refuse_if_crowded(written)
        return self._allowance.read_part(len(written), partial(self._read_entry, piece))

    def _read_entry(self, piece: Any) -> Entry:
        entry = self._document.read_entry(piece, self.info)
        if entry.authors:
            return entry
        authors, size = self._inherited_authors()
        growth.spend(size)
        return replace(entry, authors=authors) if authors else entry

    def _inherited_authors(self) -> tuple[tuple[Author, ...], int]:
        """The authors of an entry that names none, and about how many bytes they take."""
        if self._inherited is None:
            authors = () if self._document.format == "rss" else self.info().authors
            fits = authors and len(repr(authors)) <= _MAX_INHERITED
            self._inherited = (authors, growth.size_of(repr(authors))) if fits else ((), 0)
        return self._inherited


def _cut(body: bytes, base: Base, content_type: str | None, max_entries: int) -> Document:
    encoding, text = decode(body, content_type)
    source = Source(text, body if encoding == "utf-8" else text.encode(), base, max_entries)
    for each in FORMATS:
        if document := each.cut(source):
            return document
    raise NotAFeed(what_it_is(source.data))
