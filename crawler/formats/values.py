"""Small values that XML and JSON feeds write alike."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from typing import TypeVar

from crawler.formats import faults, growth
from crawler.formats.dates import parse_date
from crawler.formats.errors import Unreadable
from crawler.formats.html import untyped_as_text
from crawler.formats.links import Base
from crawler.formats.notes import note
from crawler.formats.text import one_line, scrub
from crawler.model import Author, Enclosure, Entry, Media

_NUMBER = re.compile(r"\s*([0-9]{1,18})(\.[0-9]*)?\s*")
_EMAIL = re.compile(r"(?<![\w.+-])(?:mailto:)?([\w.+-]+@[\w-]+\.[\w.-]+)")
_YEAR_OR_MONTH = re.compile(r"\d{4}(?:-0[1-9]|-1[0-2])?")

Record = TypeVar("Record", Author, Enclosure, Media)


def as_written(text: str) -> str | None:
    return scrub(text).strip() or None


def whole_number(text: str) -> int | None:
    """A number that is not negative and fits a BIGINT, less its fraction."""
    found = _number_in(text)
    return int(found[1]) if found else None


def number(text: str) -> int | float | None:
    """Like `whole_number`, but 315.5 keeps its fraction."""
    found = _number_in(text)
    if found is None:
        return None
    return float(found[0]) if (found[2] or "").strip(".0") else int(found[1])


def _number_in(text: str) -> re.Match[str] | None:
    if not text:
        return None
    found = _NUMBER.fullmatch(text)
    if not found and text.strip():
        note(faults.NOT_A_NUMBER, text)
    return found


def duration(text: str) -> int | None:
    """Seconds, from `3723`, `62:03` or `1:02:03`."""
    if not text.strip():
        return None
    seconds = 0
    for part in text.split(":", 2):
        count = _NUMBER.fullmatch(part)
        if count is None:
            note(faults.NOT_A_DURATION, text)
            return None
        seconds = seconds * 60 + int(count[1])
    return seconds if seconds < 2**63 else None


def date(text: str) -> float | None:
    seconds = parse_date(text) if text else None
    # A year or a month alone is a lawful date in Dublin Core, although of no use to us.
    if seconds is None and text.strip() and not _YEAR_OR_MONTH.fullmatch(text):
        note(faults.NOT_A_DATE, text)
    return seconds


def author(
    name: str, email: str, link: str, base: Base, as_text: Callable[[str], str | None] = untyped_as_text
) -> Author | None:
    if not email and "@" in name and (found := _EMAIL.search(name)):
        # RSS writes `ann@example.com (Ann)`, and some write `Ann <ann@example.com>`.
        email, name = found[1], (name[: found.start()] + name[found.end() :]).strip(" \t\n()<>")
    url = base.link(link) if link and not link.startswith("mailto:") else None
    person = Author(as_text(name), one_line(email) if email else None, url)
    return person if person.name or person.email or person.url else None


def distinct_authors(authors: Iterable[Author | None]) -> tuple[Author, ...]:
    """One record for each name: podcasts give the same person in two or three elements."""
    by_name: dict[str | None, Author] = {}
    for person in authors:
        if person:
            key = person.name or person.email or person.url
            by_name[key] = filled_in(by_name[key], person) if key in by_name else person
    return tuple(by_name.values())


def filled_in(record: Record, other: Record) -> Record:
    """A record with what it lacks taken from another mention of the same thing."""
    lacking = [field.name for field in fields(record) if getattr(record, field.name) is None]
    return replace(record, **{name: getattr(other, name) for name in lacking})


def distinct_categories(
    names: Sequence[str], as_text: Callable[[str], str | None] = untyped_as_text
) -> tuple[str, ...]:
    growth.spend(growth.PER_VALUE * len(names))
    return tuple(dict.fromkeys(filter(None, map(as_text, names))))


def enclosure(link: str, media_type: str, length: str, base: Base) -> Enclosure | None:
    url = base.file(link)
    # Publishers write a length of 0 where they do not know it.
    return Enclosure(url, one_line(media_type.lower()), whole_number(length) or None) if url else None


def distinct_enclosures(enclosures: Iterable[Enclosure | None]) -> tuple[Enclosure, ...]:
    by_url: dict[str, Enclosure] = {}
    for each in filter(None, enclosures):
        by_url[each.url] = filled_in(by_url[each.url], each) if each.url in by_url else each
    return tuple(by_url.values())


def not_empty(entry: Entry) -> Entry:
    if entry.guid or entry.url or entry.title or entry.content_html or entry.enclosures or entry.image:
        return entry
    raise Unreadable("it has no id, link, title, text or enclosure")
