"""Copying a whole installation from SQLite to PostgreSQL, with its ids and cursors."""

from collections.abc import Callable

from sqlalchemy import Table, delete, func, literal, select, text

from crawler.maintenance.schema import whole_schema
from crawler.model import InvalidInput, Unavailable
from crawler.store import progress, tables
from crawler.store.database import REVISION, Database
from crawler.store.dialects import Transaction

BATCH = 500


def transfer(source: Database, target: Database, on_copied: Callable[[str, int], None]) -> None:
    """All or nothing: the target is written in one transaction."""
    if source.revision() is None:
        raise InvalidInput(f"{source.url.database} is not a Feedwright database")
    _take_exclusively(source)
    source.require_schema()
    target.migrate()
    if source.revision() != REVISION or target.revision() != REVISION:
        # This code would leave behind the tables and columns that it does not know.
        raise InvalidInput("a newer Feedwright has migrated one of the databases: transfer with that one")
    everything = whole_schema().sorted_tables
    with source.read() as old, target.write() as new, new.without_timeout():
        new.execute(text(f"LOCK TABLE {', '.join(table.name for table in everything)} IN EXCLUSIVE MODE"))
        # A process that was started on the empty database has left only its secrets and counts of requests.
        new.execute(delete(tables.installation))
        new.execute(delete(tables.counters).where(tables.counters.c.name.startswith("http_")))
        for table in everything:
            if new.execute(select(literal(1)).select_from(table).limit(1)).first():
                raise InvalidInput(f"the PostgreSQL database is not empty: it has rows in {table.name}")
        for table in everything:
            on_copied(table.name, _copy(old, new, table))
        # SQLite counts ids in counters, and PostgreSQL in sequences.
        for name, last in progress.totals(old, "id").items():
            new.execute(select(func.setval(f"{name}_id", last)))
        new.execute(delete(tables.counters).where(tables.counters.c.name.startswith("id:")))
        new.execute(text(f"ANALYZE {', '.join(table.name for table in everything)}"))


def _take_exclusively(source: Database) -> None:
    """A process that went on crawling into the old file would raise events that the new database lacks."""
    with source.read() as tx:
        tx.connection.exec_driver_sql("PRAGMA busy_timeout = 1000")
        # The next write takes a lock that lasts until the connection closes.
        tx.connection.exec_driver_sql("PRAGMA locking_mode = EXCLUSIVE")
    try:
        with source.write():
            pass
    except Unavailable as error:
        raise Unavailable(f"{error}: stop every process that has it open") from error


def _copy(old: Transaction, new: Transaction, table: Table) -> int:
    copied = 0
    for rows in old.execute(select(table)).mappings().partitions(BATCH):
        new.insert(table, [dict(row) for row in rows])
        copied += len(rows)
    return copied
