"""What a format must offer. Each is one module with a `cut` function, listed in `document.FORMATS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from crawler.formats.links import Base
from crawler.model import FeedInfo

# The feed's own fields, parsed only if an entry turns out to need them.
LazyInfo = Callable[[], FeedInfo]


@dataclass(frozen=True, slots=True)
class Source:
    """A body that is yet to be recognised: as text, and as UTF-8."""

    text: str
    data: bytes
    base: Base
    max_entries: int


@dataclass(frozen=True, slots=True)
class Document:
    """A document that is cut up and hashed, with the means to read its parts. Those may raise Unreadable."""

    format: str  # Stands in if the feed's own fields cannot be read.
    # Of everything outside the entries, less build dates.
    head_hash: int
    # The hash and the piece of each entry, in document order. One that is listed twice is here twice.
    slices: list[tuple[int, Any]]
    complete: bool
    # From a piece to its Entry. Each step is given what the one before it returned.
    steps: tuple[Callable[[Any, LazyInfo], Any], ...]
    read_info: LazyInfo
    # Each `xml:base` that applies to every entry.
    written_bases: tuple[bytes, ...] = ()
    # False if this copy says nothing of the feed, so that what was known of it still stands.
    has_head: bool = True
    # What stands before and after a piece, to make it a document of its own.
    frame: tuple[bytes, bytes] = (b"", b"")
    # A piece's text, by which its size is judged. Most pieces are that text already.
    as_written: Callable[[Any], bytes] = bytes


class Format(Protocol):
    def cut(self, source: Source) -> Document | None:
        """None if the source is not of this format. Raises NotAFeed or TooManyEntries if it is, but is unfit.

        This runs whenever a body has changed, so it should leave parsing to the Document's functions.
        """
