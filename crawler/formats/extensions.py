"""Whatever a feed says that we do not read ourselves, in one shape for XML and for JSON."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, TypeVar

from crawler.formats import faults, growth
from crawler.formats.notes import note
from crawler.formats.text import scrub
from crawler.formats.xml.names import Name, name_of
from crawler.formats.xml.tree import Element
from crawler.model import Extension

# For one entry, or for the feed itself: roughly the characters that its extensions take as JSON.
MAX_SIZE = 64 * 1024
MAX_DEPTH = 20

T = TypeVar("T")


class _TooLarge(Exception):
    pass


class _Budget:
    def __init__(self) -> None:
        self.left = MAX_SIZE
        # What the publisher did not write out each time, such as a namespace.
        self.added = 0

    def spend(self, depth: int, written: int, copied: int = 0) -> None:
        self.left -= growth.PER_VALUE + written + copied
        self.added += growth.PER_VALUE + copied
        if self.left < 0 or depth > MAX_DEPTH:
            raise _TooLarge


def from_xml(elements: Sequence[Element]) -> tuple[Extension, ...]:
    return _those_that_fit(elements, _of_element) if elements else ()


def from_json(members: dict[str, Any], unread: Container[str]) -> tuple[Extension, ...]:
    """JSON Feed's extensions, whose keys start with an underscore, and those of its own that are `unread`."""
    kept = [(key, value) for key, value in members.items() if key[:1] == "_" or (key in unread and value)]
    return _those_that_fit(kept, _of_member)


def _those_that_fit(
    parts: Iterable[T], convert: Callable[[T, _Budget, int], Extension]
) -> tuple[Extension, ...]:
    """One that does not fit is left out whole: part of a payment's recipients would be worse than none."""
    kept, budget = [], _Budget()
    for part in parts:
        before = budget.left, budget.added
        try:
            kept.append(convert(part, budget, 1))
        except _TooLarge:
            budget.left, budget.added = before
            note(faults.EXTENSION_TOO_LARGE, part[1] if isinstance(part, tuple) else part)
    growth.spend(budget.added)
    return tuple(kept)


def _of_element(element: Element, budget: _Budget, depth: int) -> Extension:
    namespace, name = element.written_name.namespace, _local(element.written_name)
    size, copied, attributes = len(name) + len(element.text), len(namespace or ""), {}
    for expanded, value in element.written_attrs.items():
        written = name_of(expanded)
        key = f"{{{written.namespace}}}{written.local}" if written.namespace else _local(written)
        attributes[scrub(key)] = scrub(value)
        size += len(value)
        copied += len(key)
    budget.spend(depth, size, copied)
    children = tuple([_of_element(child, budget, depth + 1) for child in element.children])
    return Extension(namespace and scrub(namespace), name, scrub(element.text) or None, attributes, children)


def _local(name: Name) -> str:
    """A prefix that was never declared is all there is to tell the name by."""
    return f"{name.prefix}:{name.local}" if name.prefix and not name.namespace else name.local


def _of_member(member: tuple[str, Any], budget: _Budget, depth: int) -> Extension:
    name, value = member
    text = ""
    inner: Iterable[tuple[str, Any]] = ()
    if isinstance(value, dict):
        inner = value.items()
    elif isinstance(value, list):
        inner = (("item", each) for each in value)
    elif isinstance(value, bool):
        text = "true" if value else "false"
    elif value is not None:
        text = str(value)
    budget.spend(depth, len(name) + len(text))
    children = tuple([_of_member(each, budget, depth + 1) for each in inner])
    return Extension(None, scrub(name), scrub(text) or None, {}, children)
