"""Dates, links and enclosures that are not written as their format asks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from crawler.formats.dates import parse_date
from crawler.formats.links import absolute_url
from crawler.model import InvalidInput
from crawler.policy import urls
from crawler.publishers.report import Problem, quote
from crawler.publishers.structure import Kind, Value

_DATE_PATTERNS = {
    Kind.RFC_822_DATE: re.compile(
        r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun), *)?\d\d? +(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
        r" +\d\d(\d\d)? +\d\d:\d\d(:\d\d)? +([+-]\d{4}|UTC?|GMT|Z|[ECMP][SD]T)",
        re.IGNORECASE,
    ),
    Kind.RFC_3339_DATE: re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.IGNORECASE),
    Kind.W3C_DATE: re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?"),
}
# A W3C date may be this vague. It is then of no use to the crawler, but no fault.
_YEAR_OR_MONTH = re.compile(r"\d{4}(-(0[1-9]|1[0-2]))?")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.IGNORECASE)
_ISO_DATE = "date_format", "Write it as 2024-03-05T14:30:00Z."
# The code and the fix.
_PROBLEMS = {
    Kind.RFC_822_DATE: ("date_format", "Write it as Tue, 05 Mar 2024 14:30:00 +0000."),
    Kind.RFC_3339_DATE: _ISO_DATE,
    Kind.W3C_DATE: _ISO_DATE,
    Kind.LINK: ("link_invalid", "Give the page's full address, starting with https://, with spaces as %20."),
    Kind.ENCLOSURE: ("enclosure_invalid", "Give the file's full address, or leave the enclosure out."),
}
# Reading a date in free form is slow. This is two for each entry that is examined.
MOST_DATES_TRIED = 1000


def of_values(values: Sequence[Value]) -> Iterator[Problem]:
    """One problem for each kind of fault, which shows the first place and counts the others."""
    faulty: dict[tuple[Kind, str], list[Value]] = defaultdict(list)
    dates = [value for value in values if value.kind in _DATE_PATTERNS and value.text]
    addresses = [value for value in values if value.kind not in _DATE_PATTERNS]
    for value in dates[:MOST_DATES_TRIED] + addresses:
        if fault := _date_fault(value) if value.kind in _DATE_PATTERNS else _address_fault(value):
            faulty[value.kind, fault].append(value)
    for (kind, fault), (first, *others) in faulty.items():
        subject = (
            f"{quote(urls.masked(first.text))} in {first.place}" if first.text else _capitalised(first.place)
        )
        more = f" The same goes for {len(others):,} more." if others else ""
        code, fix = _PROBLEMS[kind]
        yield Problem("warning", code, f"{subject} {fault}.{more}", fix)


def _date_fault(value: Value) -> str | None:
    if value.kind is Kind.W3C_DATE and _YEAR_OR_MONTH.fullmatch(value.text):
        return None
    has_right_form = _DATE_PATTERNS[value.kind].fullmatch(" ".join(value.text.split()))
    if parse_date(value.text) is None:
        why = ": it is a placeholder, or there is no such time" if has_right_form else ""
        return f"cannot be read as a date{why}"
    if not has_right_form:
        return "is not the kind of date that belongs there, so some readers will not understand it"
    return None


def _address_fault(value: Value) -> str | None:
    if not value.text:
        return "has no URL"
    scheme = _SCHEME.match(value.text)
    is_web_address = scheme is not None and scheme[1].lower() in ("http", "https")
    if len(value.text.split()) > 1 or (is_web_address and not normalised(value.text)):
        return "is not a URL"
    if scheme is None and not value.may_be_relative:
        return "is not a full URL, so readers must guess where it starts from"
    if scheme and not is_web_address and absolute_url(value.text, "") is None:
        return "is not an http:// or https:// URL, so we leave it out"
    return None


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def normalised(url: str) -> str | None:
    try:
        return urls.normalise(url)
    except InvalidInput:
        return None
