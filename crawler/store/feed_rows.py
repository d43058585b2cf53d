"""A `Feed` as rows. Each field of its records is the column of that name in `schedules` or `feeds`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Table, select

from crawler.model import CheckReason, Feed, QueuedHops, SecondTry
from crawler.store.dialects import Transaction
from crawler.store.tables import feeds, schedules

Values = tuple[Any, ...]

# Each column's attribute, such as "health.failures", in the order in which they are selected.
_PATHS: dict[str, str] = {}
# Each record's class, and where its columns lie in a selected row.
_RECORDS: list[tuple[type, slice]] = []
for _field in fields(Feed):
    if isinstance(_field.type, type) and is_dataclass(_field.type):
        _names = [each.name for each in fields(_field.type)]
        _RECORDS.append((_field.type, slice(len(_PATHS), len(_PATHS) + len(_names))))
        _PATHS |= {name: f"{_field.name}.{name}" for name in _names}
    else:
        _PATHS[_field.name] = _field.name
_OWN_FIELDS = slice(_RECORDS[0][1].start)


class _AsText(NamedTuple):
    """How a value that SQL has no type for is kept in a column of text. Null stands for `absent`."""

    write: Callable[[Any], str]
    read: Callable[[str], Any]
    absent: Any = None


def _joined_by(separator: str) -> _AsText:
    return _AsText(separator.join, lambda text: tuple(text.split(separator)), absent=())


def _write_hops(queued: QueuedHops) -> str:
    return json.dumps({"url": queued.url_key, "at": queued.at, "hops": queued.hops})


def _read_hops(text: str) -> QueuedHops:
    stored = json.loads(text)
    return QueuedHops(stored["url"], stored["at"], tuple((status, url) for status, url in stored["hops"]))


_AS_TEXT = {
    "requested_by": _AsText(str, CheckReason),
    "second_try": _AsText(str, SecondTry.parse),
    "queued_hops": _AsText(_write_hops, _read_hops),
    "changing_fields": _AsText(json.dumps, json.loads, absent={}),
    "redirect_hosts": _joined_by(" "),
    "secret_addresses": _joined_by(" "),
    "hub_urls": _joined_by("\n"),
}
_READERS = [(list(_PATHS).index(name), kind.read, kind.absent) for name, kind in _AS_TEXT.items()]

SELECT_FEEDS = select(
    *(schedules.c[name] if name in schedules.c else feeds.c[name] for name in _PATHS)
).join_from(schedules, feeds, schedules.c.id == feeds.c.id)


def feed_from(row: Sequence[Any]) -> Feed:
    """The feed in a row of `SELECT_FEEDS`."""
    values = list(row)
    for position, read, absent in _READERS:
        values[position] = absent if values[position] is None else read(values[position])
    return Feed(*values[_OWN_FIELDS], *[record(*values[columns]) for record, columns in _RECORDS])


def read_column(name: str, stored: str | None) -> Any:
    """The value that a feed's record would hold, for a query that selects such a column by itself."""
    return _AS_TEXT[name].absent if stored is None else _AS_TEXT[name].read(stored)


class FeedTable:
    """One of the two tables, and its share of a feed's values."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._names = [name for name in _PATHS if name in table.c]
        self._getter = attrgetter(*(_PATHS[name] for name in self._names))

    def values(self, feed: Feed) -> Values:
        values: Values = self._getter(feed)
        return values

    def row(self, feed: Feed) -> dict[str, Any]:
        return _rows({name: [value] for name, value in zip(self._names, self.values(feed), strict=True)})[0]

    def insert(self, tx: Transaction, new: Sequence[Values]) -> None:
        if new:
            tx.insert(self.table, _rows(self._by_column(new)))

    def update(self, tx: Transaction, changes: Sequence[tuple[Values, Values]]) -> None:
        """Write (before, after) pairs. Most checks change the same few columns: only those are sent."""
        changes = [(before, after) for before, after in changes if before != after]
        if not changes:
            return
        old = self._by_column([before for before, _ in changes])
        new = self._by_column([after for _, after in changes])
        changed = {name: values for name, values in new.items() if name == "id" or values != old[name]}
        tx.update(self.table, _rows(changed))

    def _by_column(self, rows: Sequence[Values]) -> dict[str, Sequence[Any]]:
        return dict(zip(self._names, zip(*rows, strict=True), strict=True))


def _rows(columns: dict[str, Sequence[Any]]) -> list[dict[str, Any]]:
    for name in _AS_TEXT.keys() & columns.keys():
        write, _, absent = _AS_TEXT[name]
        columns[name] = [None if value == absent else write(value) for value in columns[name]]
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


SCHEDULES = FeedTable(schedules)
FEEDS = FeedTable(feeds)
