"""A transaction, whichever the database. All that differs between the two is in `postgres` and `sqlite`."""

import json
import secrets
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    FromClause,
    Result,
    Select,
    Table,
    func,
    select,
    text,
)

from crawler.model import EventType
from crawler.store import tables

Row = Mapping[str, Any]

ADD_TO_COUNTER = "ON CONFLICT (name, shard) DO UPDATE SET value = counters.value + excluded.value"

ID_EPOCH = 1_735_689_600  # 2025-01-01


@dataclass(slots=True)
class Event:
    type: EventType
    feed_id: int
    at: float
    entry_id: int | None = None
    backfill: bool = False
    detail: dict[str, Any] | None = None
    # Set if the event is for this reader alone.
    reader_id: str | None = None


class Transaction(ABC):
    """A connection, the bulk operations, and the events and counters that will commit with them."""

    partitioned: bool
    joined: str  # the aggregate that joins strings
    # A restore or a failover takes the database's counters back, but not the clock. So ids keep up with a
    # count that the clock drives: faster than rows can be written, yet below 2^53, JavaScript's limit, for
    # 2,800 years.
    ids_a_second = 100_000

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.events: list[Event] = []
        self.counters: Counter[str] = Counter()

    def execute(self, statement: Executable, parameters: Row | None = None) -> Result[*tuple[Any, ...]]:
        return self.connection.execute(statement, parameters)

    @abstractmethod
    def begin(self, *, snapshot: bool = False) -> None:
        """Start a transaction: one that writes, or one whose reads all see the same moment."""

    def without_timeout(self) -> AbstractContextManager[None]:
        """For the rest of a transaction whose statements may take hours, such as a migration."""
        return nullcontext()

    def clock_offset(self) -> float:
        """How many seconds this machine's clock is ahead of the database's."""
        return 0.0

    def try_to_lock(self, kind: str, names: Collection[str]) -> set[str]:
        """Lock the names that no other transaction has locked, until the commit, and return them."""
        return set(names)  # Where a writer holds the whole database, it needs no other lock.

    @abstractmethod
    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        """`column IN values` with one parameter, so that the statement is the same for any number."""

    @abstractmethod
    def earliest_among(
        self, column: ColumnElement[Any], values: Collection[int], rows: Select[Any, Any], limit: int
    ) -> ColumnElement[bool]:
        """Like `among`, for a query that wants only the earliest few of `rows`, which are (key, time).

        The condition may match fewer than `limit` rows although more exist. It matches at least one if any
        exists, so only an empty result shows that none is left.
        """

    @abstractmethod
    def insert(self, table: Table, rows: Sequence[Row], on_conflict: str = "") -> None: ...

    @abstractmethod
    def update(self, table: Table, rows: Sequence[Row]) -> None:
        """Set the given columns in the rows with the given primary keys."""

    @abstractmethod
    def lookup(self, table: Table, keys: Sequence[Row]) -> Sequence[Any]:
        """The rows with the given composite primary keys."""

    @abstractmethod
    def pairs(self, values: Collection[tuple[int, float]]) -> FromClause:
        """A table of (`id`, `at`) to join with, from one parameter or two for any number of rows."""

    def next_ids(self, table: Table, count: int) -> Sequence[int]:
        """Ids above every earlier one, even those of a history that a restore has undone."""
        if not count:
            return []
        previous, last = self._advance_ids(table, count)
        ids = list(range(last - count + 1, last + 1))
        if table is tables.feeds and previous == 0:
            ids[0] = 1  # A new installation has no history to clash with, and its first feed is easy to name.
        return ids

    @abstractmethod
    def _advance_ids(self, table: Table, count: int) -> tuple[int, int]:
        """Bring the table's counter up to the clock and add `count`. Returns it, before and after."""

    def upsert(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            keys = table.primary_key.columns.keys()
            changes = ", ".join(f"{name} = excluded.{name}" for name in rows[0] if name not in keys)
            self.insert(table, rows, f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {changes}")

    def counter(self, name: str) -> int:
        query = select(func.sum(tables.counters.c.value)).where(tables.counters.c.name == name)
        return int(self.execute(query).scalar() or 0)

    @abstractmethod
    def _add_to_counters(self, changes: Sequence[Row]) -> None:
        """Add each `value` to some shard of the counter `name`."""

    def _take_numbers(self, name: str, count: int) -> range:
        """The next numbers of a counter that has one shard, which stays locked until the commit."""
        statement = text(f"INSERT INTO counters VALUES (:name, 0, :count) {ADD_TO_COUNTER} RETURNING value")
        last = self.execute(statement, {"name": name, "count": count}).scalar_one()
        return range(last - count + 1, last + 1)

    def finish(self) -> None:
        """Write the counters and events, last of all.

        The `events` counter numbers the events and stays locked until the commit, so they become
        visible in order and a reader of the log never skips one.
        """
        if changes := [
            {"name": name, "value": value} for name, value in sorted(self.counters.items()) if value
        ]:
            self._add_to_counters(changes)
        if self.events:
            numbers = self._take_numbers("events", len(self.events))
            tag = secrets.randbits(31)
            rows = [
                {
                    "id": number,
                    "at": event.at,
                    "feed_id": event.feed_id,
                    "entry_id": event.entry_id,
                    "tag": tag,
                    "backfill": event.backfill,
                    "type": event.type,
                    "detail": event.detail and json.dumps(event.detail),
                    "reader_id": event.reader_id,
                }
                for number, event in zip(numbers, self.events, strict=True)
            ]
            self.insert(tables.events, rows)
