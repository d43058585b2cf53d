"""Read a feed of any format, parsing only what has not been seen before."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import islice
from typing import Any

from crawler.formats import growth, json_feed, news_sitemap, xml_feed
from crawler.formats.decoding import decode, unpack
from crawler.formats.errors import NotAFeed
from crawler.formats.links import Base
from crawler.formats.parts import Parts
from crawler.formats.protocol import Document, Format, Source
from crawler.formats.xml.slices import what_it_is
from crawler.model import Reading
from crawler.policy.hashing import digest

# Raise this whenever the same bytes would give another Entry, or be sliced another way.
PARSER_VERSION = 3

# The first that recognises a body reads it.
FORMATS: tuple[Format, ...] = (json_feed, xml_feed, news_sitemap)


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
            parts = Parts(document, allowance, self.size)
            changed_info = inherited_hash = None
            if document.head_hash != known_head and (document.has_head or known_head is None):
                changed_info, inherited_hash = parts.info(), parts.inherited_hash()
                if known_inherited not in (None, inherited_hash):
                    skip = ()

            wanted = islice(self.pieces.items(), most_parsed)
            entries, unreadable = parts.entries(each for each in wanted if each[0] not in skip)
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


def _cut(body: bytes, base: Base, content_type: str | None, max_entries: int) -> Document:
    encoding, text = decode(body, content_type)
    source = Source(text, body if encoding == "utf-8" else text.encode(), base, max_entries)
    for each in FORMATS:
        if document := each.cut(source):
            return document
    raise NotAFeed(what_it_is(source.data))
