"""A document's dates, links and enclosures as the publisher wrote them, each with its place.

The crawler's own parser repairs or drops what is wrong, so the validator cannot learn of it there.
"""

from dataclasses import dataclass, field
from enum import Enum, auto


class Kind(Enum):
    RFC_822_DATE = auto()
    RFC_3339_DATE = auto()
    W3C_DATE = auto()
    LINK = auto()
    ENCLOSURE = auto()


@dataclass(frozen=True, slots=True)
class Value:
    kind: Kind
    # As in "<pubDate> on line 12".
    place: str
    text: str
    # Of the formats, only Atom says what a relative address means.
    may_be_relative: bool = False


@dataclass(slots=True)
class Structure:
    """As much as could be made out of a document, which may be nothing if it is broken."""

    values: list[Value] = field(default_factory=list)
    # The line on which each entry starts.
    entry_lines: list[int] = field(default_factory=list)
    # What the format requires at the top of the document, and is not there.
    missing: list[str] = field(default_factory=list)
