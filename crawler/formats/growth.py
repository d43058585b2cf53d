"""A bound on how much reading may add to what the publisher wrote.

A small document can stand for a huge one: a base of 2,000 characters is copied into each relative address,
a feed's authors into each entry, and a namespace into each extension. Whatever makes such a copy calls
`spend`, so that the work stops as soon as there is too much, and not once the result has filled memory.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from crawler.formats.errors import TooLarge, Unreadable


class Limit(NamedTuple):
    """Reading may add so many megabytes, and so many times the written size."""

    megabytes: int
    times: int

    def bytes_for(self, size: int) -> int:
        return self.megabytes * 2**20 + self.times * size

    def passed_by(self, subject: str) -> str:
        return (
            f"{subject} would grow by more than {self.megabytes} MB and {self.times} times its size when "
            "read, as when a long address is the base of thousands of relative ones"
        )


FOR_AN_ENTRY = Limit(1, 4)
# So no small document costs more than the largest honest one does.
FOR_A_DOCUMENT = Limit(64, 2)
# Roughly the bytes that one more element or category takes, apart from its text.
PER_VALUE = 70

T = TypeVar("T")


@dataclass(slots=True)
class Allowance:
    """The bytes that may still be added to the document, and to the part of it that is being read."""

    for_document: int
    for_part: int

    def start_part(self, size: int) -> None:
        self.for_part = FOR_AN_ENTRY.bytes_for(size)

    def read_part(self, size: int, read: Callable[[], T]) -> T:
        """Read one part in the middle of another, as when an entry asks for the feed's own fields."""
        outer, self.for_part = self.for_part, FOR_AN_ENTRY.bytes_for(size)
        try:
            return read()
        finally:
            self.for_part = outer


_current: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def bounded(size: int) -> AbstractContextManager[Allowance]:
    """Bound the growth of a document of this many bytes, for as long as this thread reads it."""
    allowed = FOR_A_DOCUMENT.bytes_for(size)
    return spending(Allowance(allowed, allowed))


@contextmanager
def spending(allowance: Allowance) -> Iterator[Allowance]:
    token = _current.set(allowance)
    try:
        yield allowance
    finally:
        _current.reset(token)


def spend(added: int) -> None:
    """Raises Unreadable once the part has grown too much, and TooLarge once the document has."""
    allowance = _current.get()
    if allowance is None or added <= 0:
        return
    # One entry costs the document no more than the entry was allowed, so that it is refused alone.
    allowance.for_document -= min(added, allowance.for_part + 1)
    allowance.for_part -= added
    if allowance.for_document < 0:
        raise TooLarge(FOR_A_DOCUMENT.passed_by("the feed"))
    if allowance.for_part < 0:
        raise Unreadable(FOR_AN_ENTRY.passed_by("it"))


def left_for_part() -> int:
    """The difference between two calls is what was spent in between."""
    allowance = _current.get()
    return allowance.for_part if allowance else 0


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "ignore"))
