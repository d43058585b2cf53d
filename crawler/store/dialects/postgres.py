"""A transaction on PostgreSQL."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    Table,
    any_,
    bindparam,
    cast,
    func,
    make_url,
    select,
    true,
)
from sqlalchemy.types import NullType

from crawler.store import tables
from crawler.store.dialects import ADD_TO_COUNTER, ID_EPOCH, Row, Transaction

# As many transactions as this can add to the counters at one moment, none waiting for another.
COUNTER_SHARDS = 64
# `COPY` takes one more round trip than `INSERT`, but costs both ends less for each row.
ROWS_WORTH_A_COPY = 100

_to_json = json.JSONEncoder(ensure_ascii=False).encode


class PostgresTransaction(Transaction):
    """Any number of rows take one statement: they travel as one array for each column, or in a `COPY`."""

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

    def clock_offset(self) -> float:
        asked_at = time.time()
        query = "SELECT CAST(extract(epoch FROM clock_timestamp()) AS float8)"
        database_time: float = self.connection.exec_driver_sql(query).scalar_one()
        # The database read its clock at some moment before its answer came, so a slow answer is no offset.
        nearest = min(max(database_time, asked_at), time.time())
        return nearest - database_time

    def try_to_lock(self, kind: str, names: Collection[str]) -> set[str]:
        if not names:
            return set()
        query = (
            "SELECT name FROM unnest(%b::text[]) AS name"
            " WHERE pg_try_advisory_xact_lock(hashtext(%s), hashtext(name))"
        )
        return set(self.connection.exec_driver_sql(query, (list(names), f"feedwright {kind}")).scalars())

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        return column == any_(_array(column, values))

    def earliest_among(
        self, column: ColumnElement[Any], values: Collection[int], rows: Select[Any, Any], limit: int
    ) -> ColumnElement[bool]:
        # A few rows for each value, from an index that starts with the column: other values cost nothing.
        key, at = rows.selected_columns
        wanted = func.unnest(_array(column, values)).table_valued("value").render_derived()
        few = rows.where(column == wanted.c.value).order_by(at).limit(1 + 2 * limit // max(len(values), 1))
        each = few.correlate(wanted).lateral()
        keys = select(each.c[0]).join_from(wanted, each, true()).order_by(each.c[1]).limit(limit)
        return key == any_(func.array(keys.scalar_subquery()))

    def insert(self, table: Table, rows: Sequence[Row], on_conflict: str = "") -> None:
        if len(rows) >= ROWS_WORTH_A_COPY and not on_conflict:
            self._copy(table, rows)
        elif rows:
            source, arrays = _unnest(table, rows)
            statement = (
                f"INSERT INTO {table.name} ({', '.join(rows[0])}) SELECT * FROM {source} {on_conflict}"
            )
            self.connection.exec_driver_sql(statement, arrays)

    def _copy(self, table: Table, rows: Sequence[Row]) -> None:
        """`copy_rows` in `store/postgres.py` takes the parameters, and sends the rows."""
        names = tuple(rows[0])
        values = ([row[name] for name in names] for row in rows)
        statement = f"COPY {table.name} ({', '.join(names)}) FROM STDIN (FORMAT BINARY)"
        self.connection.exec_driver_sql(statement, (_types(table, names), values))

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
        by_clock = f"((extract(epoch FROM clock_timestamp()) - {ID_EPOCH}) * {self.ids_a_second})::bigint"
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
        rows = f"SELECT name, coalesce(({free_shard}), 0), value FROM {source}"
        self.connection.exec_driver_sql(f"INSERT INTO counters {rows} {ADD_TO_COUNTER}", arrays)


def _array(column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[Any]:
    from sqlalchemy.dialects.postgresql import ARRAY

    literal = _array_literal(list(values))
    # JSON escapes some characters otherwise than PostgreSQL does, so such text is left to the driver.
    if "\\" in literal:
        return bindparam(None, list(values), ARRAY(column.type))
    return cast(bindparam(None, literal, NullType()), ARRAY(column.type))


def _array_literal(values: list[Any]) -> str:
    """JSON's numbers, booleans, null and plain strings are also PostgreSQL's, and are written far faster."""
    return "{" + _to_json(values)[1:-1] + "}"


def _unnest(table: Table, rows: Sequence[Row]) -> tuple[str, tuple[Any, ...]]:
    source, binary = _source(table, tuple(rows[0]))
    arrays: list[Any] = []
    for name, is_binary in zip(rows[0], binary, strict=True):
        values = [row[name] for row in rows]
        if is_binary:
            # An array of only nulls has no type that the driver could send; unnest pads with nulls.
            arrays.append(values if values.count(None) < len(values) else None)
        else:
            arrays.append(_array_literal(values))
    return source, tuple(arrays)


@cache
def _types(table: Table, names: tuple[str, ...]) -> list[str]:
    dialect = make_url("postgresql://").get_dialect()()
    return [table.c[name].type.compile(dialect).partition(" COLLATE ")[0].lower() for name in names]


@cache
def _source(table: Table, names: tuple[str, ...]) -> tuple[str, list[bool]]:
    types = _types(table, names)
    binary = [kind in ("text", "bytea") for kind in types]
    arrays = ", ".join(
        f"%{'b' if is_binary else 's'}::{kind}[]" for kind, is_binary in zip(types, binary, strict=True)
    )
    return f"unnest({arrays}) AS new ({', '.join(names)})", binary
