"""A transaction on SQLite."""

import json
import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    Table,
    func,
    literal_column,
    select,
)

from crawler.store import tables
from crawler.store.dialects import ADD_TO_COUNTER, ID_EPOCH, Row, Transaction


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
        by_clock = int((time.time() - ID_EPOCH) * self.ids_a_second)
        previous = self.counter(name)
        last = max(previous, by_clock) + count
        self.upsert(tables.counters, [{"name": name, "shard": 0, "value": last}])
        return previous, last

    def _add_to_counters(self, changes: Sequence[Row]) -> None:
        self.insert(tables.counters, [{**change, "shard": 0} for change in changes], ADD_TO_COUNTER)
