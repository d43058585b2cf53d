"""Dates as feeds write them. A date that could mean two things is no date."""

import re
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from crawler.model import HOUR, MINUTE, timestamp

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LANGUAGES = "en de fr es it pt nl sv da nb fi ru uk pl cs hu ro el tr id vi zh ja ko"
# Hours ahead of UTC. The American names are RFC 822's; a name in use for several zones (IST) is left out.
_ZONE_NAMES = {
    0: "Z UT UTC GMT WET", 1: "CET MET MEZ BST WEST WAT", 2: "CEST MEST MESZ EET SAST CAT",
    3: "EEST MSK EAT TRT", 4: "MSD", 5: "PKT", 7: "ICT WIB", 8: "HKT SGT AWST PHT", 9: "JST KST",
    9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
    -2.5: "NDT", -3: "ADT BRT ART", -3.5: "NST", -4: "EDT AST", -5: "EST CDT", -6: "CST MDT",
    -7: "MST PDT", -8: "PST AKDT", -9: "AKST", -10: "HST",
}  # fmt: skip
_ZONES = {name: hours * HOUR for hours, names in _ZONE_NAMES.items() for name in names.split()}

# Most dates are written just so, and need none of the tests below.
_RFC_822 = re.compile(
    r"[A-Z][a-z]{2}, (\d\d? [A-Z][a-z]{2} (?:19|20)\d\d) ([01]\d|2[0-3]):([0-5]\d):([0-5]\d) "
    r"(?:GMT|([+-])(\d\d)(\d\d))"
)
_LONGEST_WITH_SPACES = 1000
_CLOCK_AND_ZONE = re.compile(
    r"(?<![\d:+-])(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\b\.?)? ?"
    r"(?:([a-z]{1,5})\b)? ?(?:[+-]?([+-])(\d\d?):?(\d\d)?\b|0000$)?(?: ?\(.*\)| [a-z]{3,4}$)?",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(?:[^\d,]+,|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* ) ?", re.IGNORECASE)
_DAY_MONTH_YEAR = re.compile(r"(\d\d?)[ -]([a-z]{3})[ -](\d{4}|\d\d)", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)T?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_YEAR_AND_WORD = re.compile(r"(?=.*\d{4})(?=.*[^\W\d])")
_EPOCH = re.compile(r"@?([12]?\d{9})(?:\d{3}|\.\d+)?")  # Seconds or milliseconds, from 1973 to 2065.
_COMPACT_DAY = re.compile(r"20[0-3]\d(?:0[1-9]|1[0-2])[0-3]\d+")
_REGION = re.compile(r"(?: ?[\[(]| )([A-Z][A-Za-z]+(?:/[A-Za-z0-9_+-]+){1,2})[\])]?(?= |$)")
_OFFSET_AND_Z = re.compile(r"(?<=[+-]\d\d:\d\d)Z$|(?<=[+-]\d{4})Z$|(?<=\d)Z(?=[+-]\d\d:?\d\d$)")
# What programs write for a missing date: the zero of Go and .NET, in any zone, and that of Unix.
_END_OF_YEAR_ONE = datetime(2, 1, 1, tzinfo=UTC).timestamp()
_DATEPARSER_LOCK = threading.Lock()  # It keeps state between calls.


def parse_date(written: str) -> float | None:
    """Seconds since the epoch, or None. A date that names no zone is in UTC."""
    if usual := _RFC_822.fullmatch(written):
        with suppress(ValueError):
            return _of_rfc_822(usual) or None
    if len(written) > _LONGEST_WITH_SPACES:
        return None
    written = " ".join(written.split()).replace(" Uhr", "")
    # PHP writes a missing date as 30 November of the year -1.
    if not 8 <= len(written) <= 80 or " -0001 " in written:
        return None
    try:
        seconds = _seconds(written)
        datetime.fromtimestamp(seconds, UTC)  # Whatever is stored must be fit to show.
    except (ValueError, OverflowError, OSError, KeyError):
        return None
    return None if seconds == 0 or seconds < _END_OF_YEAR_ONE else seconds


def _of_rfc_822(date: re.Match[str]) -> float:
    day, hour, minute, second, sign, zone_hours, zone_minutes = date.groups()
    offset = int(sign + zone_hours) * HOUR + int(sign + zone_minutes) * MINUTE if sign else 0
    return _midnight(day) + int(hour) * HOUR + int(minute) * MINUTE + int(second) - offset


def _seconds(written: str) -> float:
    if (epoch := _EPOCH.fullmatch(written)) and not _COMPACT_DAY.fullmatch(written):
        return float(epoch[1])
    if "/" in written and (region := _REGION.search(written)):
        without_region = written[: region.start()] + written[region.end() :]
        clock = _CLOCK_AND_ZONE.search(without_region)
        seconds = _iso_or_free_form(without_region)
        if clock and (clock[5] or clock[6]):  # It gives its offset as well.
            return seconds
        return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=ZoneInfo(region[1])).timestamp()
    return _iso_or_free_form(_OFFSET_AND_Z.sub("", written) if "Z" in written else written)


def _iso_or_free_form(written: str) -> float:
    seconds = _iso(written)
    return _free_form(written) if seconds is None else seconds


def _iso(written: str) -> float | None:
    if written[4:5] != "-" and written[8:9] != "T" and len(written) != len("20200110"):
        return None
    try:
        moment = datetime.fromisoformat(written.partition("[")[0])  # Java adds a zone such as `[UTC]`.
    except ValueError:
        return None
    return timestamp(moment)


def _free_form(written: str) -> float:
    clock = _CLOCK_AND_ZONE.search(written)
    if clock is None:
        return _midnight(written)
    hour, minute, second, half, zone, sign, zone_hours, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    if hours > 24 or int(minute) > 59 or int(second or 0) > 60:
        raise ValueError("no such time")
    if sign:
        offset: float = int(sign + "1") * (int(zone_hours) * HOUR + int(zone_minutes or 0) * MINUTE)
    elif not zone or zone.upper() in _ZONES:
        offset = _ZONES.get(zone.upper(), 0)
    else:
        raise ValueError("unknown zone")
    day = written[: clock.start()] + written[clock.end() :]
    return _midnight(day) + hours * HOUR + int(minute) * MINUTE + int(second or 0) - offset


@lru_cache(maxsize=4096)
def _midnight(written: str) -> float:
    written = _WEEKDAY.sub("", written).strip(" ,-")
    if (found := _DAY_MONTH_YEAR.fullmatch(written)) and found[2].lower() in _MONTHS:
        year, month, day = _year(found[3]), _MONTHS.index(found[2].lower()) + 1, int(found[1])
    elif found := _YEAR_FIRST.fullmatch(written):
        year, month, day = map(int, found.groups())
    elif found := _YEAR_LAST.fullmatch(written):
        year, month, day = _year(found[4]), int(found[3]), int(found[1])
        if month > 12:
            month, day = day, month
        elif day <= 12 and day != month and found[2] != ".":  # Only dots always put the day first.
            raise ValueError("day and month could be either way round")
    elif _YEAR_AND_WORD.match(written) and (named := _with_month_name(written)):
        year, month, day = named.year, named.month, named.day
    else:
        raise ValueError("not a date")
    return datetime(year, month, day, tzinfo=UTC).timestamp()


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        year += 2000 if year < 70 else 1900
    return year


@lru_cache(maxsize=1024)
def _with_month_name(written: str) -> Any:
    with _DATEPARSER_LOCK:
        return _dateparser().get_date_data(written).date_obj


@cache
def _dateparser() -> Any:
    from dateparser.date import DateDataParser  # Slow to import, and few feeds need it.

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "TIMEZONE": "UTC"}
    return DateDataParser(languages=_LANGUAGES.split(), try_previous_locales=False, settings=settings)
