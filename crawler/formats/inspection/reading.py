"""One reading of a document by the crawler's own reader, part by part, with its notes and their places."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crawler.formats import growth
from crawler.formats.decoding import decode
from crawler.formats.document import cut_document
from crawler.formats.faults import Fault
from crawler.formats.inspection import syntax
from crawler.formats.inspection.outline import Field, outline
from crawler.formats.notes import Notebook, taking_notes
from crawler.formats.parts import Parts
from crawler.model import Entry

# The reader never sees it, so that no entity is expanded.
_DOCTYPE = re.compile(rb"<!DOCTYPE[^\[>]*+(?:\[[^\]]*+\]\s*+)?>")
_LONGEST_PROLOG = 64 * 1024


class Remark(NamedTuple):
    """A fault, and what has it."""

    fault: Fault
    where: Field
    attribute: str = ""
    # The value at fault, unless that is the whole of a long text.
    text: str = ""


@dataclass(slots=True)
class Part:
    """An entry, or all that is outside the entries."""

    offset: int
    # None if it could not be parsed.
    outline: Field | None = None
    remarks: list[Remark] = field(default_factory=list)
    # The first, if it has any.
    syntax_fault: syntax.SyntaxFault | None = None
    entry: Entry | None = None
    # Why it could not be read.
    refusal: str | None = None
    # An earlier entry is written just the same, and this one was not read.
    is_repeat: bool = False


class Inspection:
    """Raises NotAFeed or TooLarge where a check would. The `options` are those of `cut_document`."""

    def __init__(self, body: bytes, url: str, *, content_type: str | None, **options: Any) -> None:
        with taking_notes() as notebook:
            cut = cut_document(body, url, content_type=content_type, **options)
            self._document, self._size = cut.document, cut.size
            with growth.bounded(cut.size) as allowance:
                self._parts = Parts(cut.document, allowance, cut.size)
                self.info = self._parts.info()
        self._allowance = allowance
        self.entry_count, self.complete = len(cut.pieces), cut.document.complete
        self.is_json = self.info.format.startswith("json")
        self.encoding, text = decode(body, content_type)
        self._data = body if self.encoding == "utf-8" and not self.is_json else text.encode()
        self._offsets = self._find_slices()
        self.head = self._part(notebook, self._without_slices(), 0, name="feed")
        self.head.refusal = self._parts.refusal
        # A document that was parsed whole has its entries in the head's outline.
        self._in_head = (
            {id(each.source): each for each in self.head.outline.walk()} if self.head.outline else {}
        )

    def entries(self) -> Iterator[Part]:
        """In document order. Each is read when it is asked for."""
        seen = set()
        for (slice_hash, piece), offset in zip(self._document.slices, self._offsets, strict=True):
            if slice_hash in seen:
                yield Part(
                    offset if isinstance(piece, bytes) else self._in_head[id(piece)].offset, is_repeat=True
                )
                continue
            seen.add(slice_hash)
            with taking_notes() as notebook, growth.spending(self._allowance):
                entries, unreadable = self._parts.entries([(slice_hash, piece)])
            if isinstance(piece, bytes):
                part = self._part(notebook, piece, offset, name="item", frame=self._document.frame)
            else:
                tree = self._in_head[id(piece)]
                part = Part(tree.offset, tree, _remarks(notebook, tree))
            part.entry, part.refusal = entries.get(slice_hash), unreadable.get(slice_hash)
            yield part

    def parents_of_entries(self) -> dict[str, int]:
        """The elements that hold entries, each with the offset of its first. It takes well-formed XML."""
        if self.is_json or self.head.syntax_fault:
            return {}
        return syntax.parents_of("_", self._without_slices())

    def line_of(self, offset: int) -> int:
        return self._data.count(b"\n", 0, offset) + 1

    def place_of(self, offset: int | None = None) -> str:
        """The line and column of an offset, or of the document's end."""
        return syntax.place_of(self._data, len(self._data) if offset is None else offset)

    def _part(
        self,
        notebook: Notebook,
        written: bytes,
        offset: int,
        *,
        name: str,
        frame: tuple[bytes, bytes] = (b"", b""),
    ) -> Part:
        part = Part(offset)
        opening, closing = frame
        fault = syntax.first_fault(opening + written + closing, is_json=self.is_json)
        # A fault in the root's own tag is the head's.
        if fault and fault.offset >= len(opening):
            part.syntax_fault = fault._replace(offset=offset + min(fault.offset - len(opening), len(written)))
        if notebook.tree is not None:
            is_atom = self.info.format.startswith("atom")
            part.outline = outline(notebook.tree, written, offset, name=name, is_atom=is_atom)
            part.remarks = _remarks(notebook, part.outline)
        return part

    def _find_slices(self) -> list[int]:
        offsets, position = [], 0
        for _, piece in self._document.slices:
            if isinstance(piece, bytes):
                position = self._data.index(piece, position) + len(piece)
            offsets.append(position - len(piece) if isinstance(piece, bytes) else 0)
        return offsets

    def _without_slices(self) -> bytes:
        """The document with a stand-in as long as each slice, so that all else keeps its place."""
        data = bytearray(self._data)
        for (_, piece), offset in zip(self._document.slices, self._offsets, strict=True):
            if isinstance(piece, bytes):
                data[offset : offset + len(piece)] = (b"0" if self.is_json else b"<_/>").ljust(len(piece))
        if not self.is_json and (doctype := _DOCTYPE.search(data, 0, _LONGEST_PROLOG)):
            data[doctype.start() : doctype.end()] = b" " * len(doctype[0])
        return bytes(data)


def _rank_as_holder(place: tuple[Field, str, str]) -> tuple[bool, int]:
    """A text that is no field's whole value was most likely found in HTML."""
    return "<" not in place[2], len(place[2])


def _remarks(notebook: Notebook, tree: Field) -> list[Remark]:
    """Find what each note is about: an element or a value that is in the tree, or else a part of a text."""
    if not notebook.notes:
        return []
    places: dict[int, tuple[Field, str, str]] = {}
    for each in tree.walk():
        places.setdefault(id(each.source), (each, "", each.text))
        places.setdefault(id(each.text), (each, "", each.text))
        for attribute, value in each.attrs.items():
            places.setdefault(id(value), (each, attribute, value))
    remarks = []
    for fault, subject in notebook.notes:
        if id(subject) in places:
            remarks.append(Remark(fault, *places[id(subject)]))
        elif isinstance(subject, str):
            holders = [place for place in places.values() if subject in place[2]]
            where, attribute, _ = min(holders, key=_rank_as_holder, default=(tree, "", ""))
            remarks.append(Remark(fault, where, attribute, subject))
        # Any other element is from a strict parse that failed, and the syntax fault says why.
    return remarks
