"""Read a cut document's own fields and its entries, each only when it is asked for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from crawler.formats import growth
from crawler.formats.errors import Unreadable
from crawler.formats.limits import refuse_if_crowded
from crawler.formats.links import site_of
from crawler.formats.protocol import Document, LazyInfo
from crawler.model import Author, Entry, FeedInfo
from crawler.policy.hashing import digest

_BATCH_BYTES = 100_000
_MAX_INHERITED = 4096  # Characters of authors that may be copied into every entry.
_MAX_SOURCE = 2048  # Characters of a feed's title, and of its site's address.


class Parts:
    def __init__(self, document: Document, allowance: growth.Allowance, size: int) -> None:
        self._document, self._allowance, self._size = document, allowance, size
        self._info: FeedInfo | None = None
        # Why the feed's own fields could not be read.
        self.refusal: str | None = None
        self._inherited: tuple[tuple[Author, ...], int] | None = None

    def info(self) -> FeedInfo:
        if self._info is None:
            try:
                self._info = _fit_to_repeat(self._allowance.read_part(self._size, self._document.read_info))
            except Unreadable as error:  # The entries are worth having without the feed's title.
                self._info, self.refusal = FeedInfo(self._document.format), str(error)
        return self._info

    def inherited_hash(self) -> int:
        """A hash of all that entries take from the feed's own fields."""
        people = [(author.name, author.email, author.url) for author in self._inherited_authors()[0]]
        return digest(self._document.written_bases, people, site_of(self.info().site_url))

    def entries(self, slices: Iterable[tuple[int, Any]]) -> tuple[dict[int, Entry], dict[int, str]]:
        """By their hashes: the entries, and why the others were refused.

        A batch takes each step together, which keeps that step's code in the processor's cache. That
        saves a tenth of the time.
        """
        entries: dict[int, Entry] = {}
        unreadable: dict[int, str] = {}
        for batch in self._batches(slices):
            results = {slice_hash: piece for slice_hash, (piece, _) in batch.items()}
            for step in (self._refuse_if_crowded, *self._document.steps, self._inherit):
                for slice_hash, so_far in list(results.items()):
                    self._allowance.start_part(batch[slice_hash][1])
                    try:
                        results[slice_hash] = step(so_far, self.info)
                    except Unreadable as error:  # One refused entry must not cost the others.
                        unreadable[slice_hash] = str(error)
                        del results[slice_hash]
            entries |= results
        return entries, unreadable

    def _batches(self, slices: Iterable[tuple[int, Any]]) -> Iterator[dict[int, tuple[Any, int]]]:
        """Each piece and its size, by its hash."""
        batch, total = {}, 0
        for slice_hash, piece in slices:
            size = len(self._document.as_written(piece))
            batch[slice_hash], total = (piece, size), total + size
            if total > _BATCH_BYTES:
                yield batch
                batch, total = {}, 0
        yield batch

    def _refuse_if_crowded(self, piece: Any, _info: LazyInfo) -> Any:
        refuse_if_crowded(self._document.as_written(piece))
        return piece

    def _inherit(self, entry: Entry, _info: LazyInfo) -> Entry:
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


def _fit_to_repeat(info: FeedInfo) -> FeedInfo:
    """The title and the site are each entry's `source`, so a page of the API has 1,000 copies of them."""
    site_url = info.site_url if len(info.site_url or "") <= _MAX_SOURCE else None
    return replace(info, title=info.title and info.title[:_MAX_SOURCE], site_url=site_url)
