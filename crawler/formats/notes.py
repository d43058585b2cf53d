"""What the reader repairs, drops or guesses, for whoever asks. The validator does, and a check does not.

Wherever the reader takes something other than as it was written, it calls `note` with one of the faults in
`faults.py`. The validator reports every note, so it needs no change when the reader learns a new repair.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from crawler.formats.faults import Fault

MOST_NOTES = 200  # For one entry.


@dataclass(slots=True)
class Notebook:
    """What was noted while one entry, or the feed's own fields, was read."""

    # The XML element or JSON object, as it was parsed.
    tree: object = None
    # Each fault, and the element or value that has it.
    notes: list[tuple[Fault, object]] = field(default_factory=list)


_current: ContextVar[Notebook | None] = ContextVar("notebook", default=None)


@contextmanager
def taking_notes() -> Iterator[Notebook]:
    notebook = Notebook()
    token = _current.set(notebook)
    try:
        yield notebook
    finally:
        _current.reset(token)


def note(fault: Fault, subject: object) -> None:
    """`subject` is the element or the value as it was parsed, by which its place is found."""
    notebook = _current.get()
    if notebook is not None and len(notebook.notes) < MOST_NOTES:
        notebook.notes.append((fault, subject))


def note_tree(tree: object) -> None:
    """Say which element or object is being read."""
    if (notebook := _current.get()) is not None:
        notebook.tree = tree
