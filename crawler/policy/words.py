"""Numbers, durations and quoted text, as people read them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from crawler.model import DAY, HOUR, MINUTE


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"


def listed(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def duration(seconds: float) -> str:
    for size, unit in ((7 * DAY, "week"), (DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if seconds >= size and seconds % size == 0:
            return count(int(seconds // size), unit)
    for size, unit in ((DAY, "days"), (HOUR, "hours")):
        if seconds >= 2 * size:
            return f"{round(seconds / size, 1):g} {unit}"
    if seconds >= 2 * MINUTE:
        return count(round(seconds / MINUTE), "minute")
    return count(round(seconds), "second")


def every(seconds: float) -> str:
    return "every " + duration(seconds).removeprefix("1 ")


def utc(at: float | str) -> str:
    """A time to the minute, from seconds since the epoch or RFC 3339."""
    moment = datetime.fromisoformat(at) if isinstance(at, str) else datetime.fromtimestamp(at, UTC)
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def size(number: float) -> str:
    for power, unit in ((3, "GiB"), (2, "MiB"), (1, "KiB")):
        if number >= 1024**power:
            return f"{round(number / 1024**power, 1):g} {unit}"
    return count(round(number), "byte")


def printable(text: str, limit: int = 400) -> str:
    """Errors quote what servers sent, and end up in databases and terminals."""
    return "".join(char if char.isprintable() else " " for char in text[:limit])
