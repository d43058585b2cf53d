"""All that differs between PostgreSQL and SQLite, as a transaction on each."""

import json
import secrets
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    FromClause,
    Result,
    Select,
    Table,
    any_,
    bindparam,
    func,
    literal_column,
    make_url,
    select,
    text,
    true,
)

from crawler.model import EventType
from crawler.store import tables

Row = Mapping[str, Any]

_ADD = "ON CONFLICT (name, shard) DO UPDATE SET value = counters.value + excluded.value"
# As many transactions as this can add to the counters at one moment, none waiting for another.
COUNTER_SHARDS = 64

# A restore or a failover takes the database's counters back, but not the clock. So ids keep up with a count
# that the clock drives: faster than rows can be written, yet below 2^53, JavaScript's limit, for 2,800 years.
IDS_A_SECOND = 100_000
ID_EPOCH = 1_735_689_600  # 2025-01-01


@dataclass(slots=True)
class Event:
    type: EventType
    feed_id: int
    at: float
    entry_id: int | None = None
    backfill: bool = False
    detail: dict[str, Any] | None = None


class Transaction(ABC):
    """A connection, the bulk operations, and the events and counters that will commit with them."""

    partitioned: bool
    joined: str  # the aggregate that joins strings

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

    @abstractmethod
    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        """`column IN values` with one parameter, so that the statement is the same for any number."""

    @abstractmethod
    def earliest_among(
        self, column: ColumnElement[Any], values: Collection[int], rows: Select[Any, Any], limit: int
    ) -> ColumnElement[bool]:
        """Like `among`, for a query that wants only the earliest few of `rows`, which are (key, time).

        It may hold for fewer than `limit` rows while there are more, but for some if there is any.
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
        statement = text(f"INSERT INTO counters VALUES (:name, 0, :count) {_ADD} RETURNING value")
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
                }
                for number, event in zip(numbers, self.events, strict=True)
            ]
            self.insert(tables.events, rows)


class PostgresTransaction(Transaction):
    """Rows travel as one array for each column: one statement and one round trip for any number."""

    partitioned = True
    joined = "string_agg"

    @property
    def _driver(self) -> Any:
        """The `postgres.Connection` underneath."""
        return self.connection.connection.dbapi_connection

    def begin(self, *, snapshot: bool = False) -> None:
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ" if snapshot else "BEGIN"
        self.connection.exec_driver_sql(begin + self._driver.local_settings)

    @contextmanager
    def without_timeout(self) -> Iterator[None]:
        self.connection.exec_driver_sql(
            "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"
        )
        driver = self._driver
        usual = driver.answer_within
        driver.answer_within = None
        try:
            yield
        finally:
            driver.answer_within = usual

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        return column == any_(_array(column, values))

    def earliest_among(
        self, column: ColumnElement[Any], values: Collection[int], rows: Select[Any, Any], limit: int
    ) -> ColumnElement[bool]:
        # A few rows for each value, from an index that starts with the column: other values cost nothing.
        key, time = rows.selected_columns
        wanted = func.unnest(_array(column, values)).table_valued("value").render_derived()
        few = rows.where(column == wanted.c.value).order_by(time).limit(1 + 2 * limit // max(len(values), 1))
        each = few.correlate(wanted).lateral()
        keys = select(each.c[0]).join_from(wanted, each, true()).order_by(each.c[1]).limit(limit)
        return key == any_(func.array(keys.scalar_subquery()))

    def insert(self, table: Table, rows: Sequence[Row], on_conflict: str = "") -> None:
        if rows:
            source, arrays = _unnest(table, rows)
            statement = (
                f"INSERT INTO {table.name} ({', '.join(rows[0])}) SELECT * FROM {source} {on_conflict}"
            )
            self.connection.exec_driver_sql(statement, arrays)

    def update(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            source, arrays = _unnest(table, rows)
            keys = table.primary_key.columns.keys()
            changes = ", ".join(f"{name} = new.{name}" for name in rows[0] if name not in keys)
            same = " AND ".join(f"{table.name}.{name} = new.{name}" for name in keys)
            self.connection.exec_driver_sql(
                f"UPDATE {table.name} SET {changes} FROM {source} WHERE {same}", arrays
            )

    def pairs(self, values: Collection[tuple[int, float]]) -> FromClause:
        ids = _array(tables.entries.c.feed_id, [pair[0] for pair in values])
        times = _array(tables.entries.c.published_at, [pair[1] for pair in values])
        return func.unnest(ids, times).table_valued("id", "at").render_derived()

    def lookup(self, table: Table, keys: Sequence[Row]) -> Sequence[Any]:
        if not keys:
            return []
        source, arrays = _unnest(table, keys)
        statement = f"SELECT {table.name}.* FROM {source} JOIN {table.name} USING ({', '.join(keys[0])})"
        return self.connection.exec_driver_sql(statement, arrays).all()

    def _advance_ids(self, table: Table, count: int) -> tuple[int, int]:
        sequence = f"'{table.name}_id'"
        # The server's clock, so that a worker whose own is wrong does no harm.
        by_clock = f"((extract(epoch FROM clock_timestamp()) - {ID_EPOCH}) * {IDS_A_SECOND})::bigint"
        # Reading and setting the sequence needs a lock, which is let go in the same statement.
        previous, last, _ = self.connection.exec_driver_sql(
            "WITH counter AS MATERIALIZED ("
            f"  SELECT nextval({sequence}) - 1 AS previous FROM pg_advisory_lock(hashtext({sequence}))"
            "), advanced AS MATERIALIZED ("
            f"  SELECT previous, setval({sequence}, greatest(previous, {by_clock}) + %s) AS last FROM counter"
            f") SELECT previous, last, pg_advisory_unlock(hashtext({sequence})) FROM advanced",
            (count,),
        ).one()
        return previous, last

    def _add_to_counters(self, changes: Sequence[Row]) -> None:
        # The first shard that no open transaction is using, so that there are only as many as are needed.
        free_shard = (
            f"SELECT shard FROM generate_series(0, {COUNTER_SHARDS - 1}) AS shard"
            " WHERE pg_try_advisory_xact_lock(hashtext('feedwright counters'), shard) LIMIT 1"
        )
        source, arrays = _unnest(tables.counters, changes)
        statement = (
            f"INSERT INTO counters SELECT name, coalesce(({free_shard}), 0), value FROM {source} {_ADD}"
        )
        self.connection.exec_driver_sql(statement, arrays)


def _array(column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[Any]:
    from sqlalchemy.dialects.postgresql import ARRAY

    return bindparam(None, list(values), ARRAY(column.type))


def _unnest(table: Table, rows: Sequence[Row]) -> tuple[str, tuple[Any, ...]]:
    source, binary = _source(table, tuple(rows[0]))
    arrays: list[Any] = []
    for name, is_binary in zip(rows[0], binary, strict=True):
        values = [row[name] for row in rows]
        if is_binary:
            # An array of only nulls has no type that the driver could send; unnest pads with nulls.
            arrays.append(values if values.count(None) < len(values) else None)
        else:
            # JSON's numbers, booleans and null are also PostgreSQL's, and are written far faster.
            arrays.append("{" + json.dumps(values)[1:-1] + "}")
    return source, tuple(arrays)


@cache
def _source(table: Table, names: tuple[str, ...]) -> tuple[str, list[bool]]:
    dialect = make_url("postgresql://").get_dialect()()
    types = [table.c[name].type.compile(dialect).partition(" COLLATE ")[0] for name in names]
    binary = [kind in ("TEXT", "BYTEA") for kind in types]
    arrays = ", ".join(
        f"%{'b' if is_binary else 's'}::{kind}[]" for kind, is_binary in zip(types, binary, strict=True)
    )
    return f"unnest({arrays}) AS new ({', '.join(names)})", binary


class SQLiteTransaction(Transaction):
    """A writer holds the whole database, so row locks are not needed and SQLAlchemy leaves them out."""

    partitioned = False
    joined = "group_concat"

    def begin(self, *, snapshot: bool = False) -> None:
        self.connection.exec_driver_sql("BEGIN" if snapshot else "BEGIN IMMEDIATE")

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        return column.in_(
            select(literal_column("value")).select_from(func.json_each(json.dumps(list(values))))
        )

    def earliest_among(
        self, column: ColumnElement[Any], values: Collection[int], rows: Select[Any, Any], limit: int
    ) -> ColumnElement[bool]:
        return self.among(column, values)

    def insert(self, table: Table, rows: Sequence[Row], on_conflict: str = "") -> None:
        if rows:
            values = ", ".join(f":{name}" for name in rows[0])
            statement = f"INSERT INTO {table.name} ({', '.join(rows[0])}) VALUES ({values}) {on_conflict}"
            self.connection.exec_driver_sql(statement, list(rows))

    def update(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            keys = table.primary_key.columns.keys()
            changes = ", ".join(f"{name} = :{name}" for name in rows[0] if name not in keys)
            same = " AND ".join(f"{name} = :{name}" for name in keys)
            self.connection.exec_driver_sql(f"UPDATE {table.name} SET {changes} WHERE {same}", list(rows))

    def pairs(self, values: Collection[tuple[int, float]]) -> FromClause:
        each = func.json_each(json.dumps(list(values))).table_valued("value")
        first, second = (func.json_extract(each.c.value, path) for path in ("$[0]", "$[1]"))
        return select(first.label("id"), second.label("at")).subquery()

    def lookup(self, table: Table, keys: Sequence[Row]) -> Sequence[Any]:
        if not keys:
            return []
        same = " AND ".join(f"t.{name} = json_extract(j.value, '$.{name}')" for name in keys[0])
        statement = f"SELECT t.* FROM json_each(?) j CROSS JOIN {table.name} t WHERE {same}"
        return self.connection.exec_driver_sql(statement, (json.dumps(keys),)).all()

    def _advance_ids(self, table: Table, count: int) -> tuple[int, int]:
        name = f"id:{table.name}"
        by_clock = int((time.time() - ID_EPOCH) * IDS_A_SECOND)
        previous = self.counter(name)
        last = max(previous, by_clock) + count
        self.upsert(tables.counters, [{"name": name, "shard": 0, "value": last}])
        return previous, last

    def _add_to_counters(self, changes: Sequence[Row]) -> None:
        self.insert(tables.counters, [{**change, "shard": 0} for change in changes], _ADD)
