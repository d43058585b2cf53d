"""Removing what has expired: by whole partitions on PostgreSQL, otherwise in small batches."""

from typing import Any

from sqlalchemy import Table, column, delete, func, literal_column, select, table, text

from crawler.model import DAY
from crawler.store import events as event_log
from crawler.store import installation
from crawler.store.dialects import Transaction
from crawler.store.tables import checks, counters, events

EVENTS_A_PARTITION = 2_000_000
BATCH = 2000


def expire_events(tx: Transaction, before: float) -> int:
    """Move the log's floor past expired events. Readers go by the floor, whatever rows are left."""
    # Locked, or a slower round could set it back to before events that a faster one has removed.
    floor = event_log.Cursor.parse(installation.lock(tx, event_log.FLOOR, event_log.START))
    next_ones = select(events.c.id, events.c.tag, events.c.at).where(events.c.id > floor.number)
    expired = 0
    for number, tag, at in tx.execute(next_ones.order_by(events.c.id).limit(BATCH)).all():
        if at >= before:
            break
        floor, expired = event_log.Cursor(number, tag), expired + 1
    if expired:
        installation.put(tx, event_log.FLOOR, str(floor))
    return max(expired, _delete_loose(tx, events, "id", floor.number + 1))


def expire_checks(tx: Transaction, before: float) -> int:
    minutes = counters.c.name.between("minute:", f"minute:{int(before // 60)}")
    tx.execute(delete(counters).where(minutes, counters.c.name.startswith("minute:")))
    return _delete_loose(tx, checks, "at", before)


def _delete_loose(tx: Transaction, parent: Table, name: str, before: float) -> int:
    """Delete a batch of the rows that no partition will take with it. They were written in order."""
    loose = table(f"{parent.name}_default" if tx.partitioned else parent.name, column(name))
    place: Any = literal_column("ctid" if tx.partitioned else "rowid")
    first = select(place).select_from(loose).limit(BATCH)
    first = first.where(loose.c[name] < before) if tx.partitioned else first.order_by(place)
    gone = delete(loose).where(place.in_(first), loose.c[name] < before)
    return len(tx.execute(gone.returning(loose.c[name])).all())


def rotate_partitions(tx: Transaction, now: float, checks_before: float) -> None:
    """Make the partitions that come next, and drop those that have wholly expired."""
    if (
        not tx.partitioned
        or not tx.execute(select(func.pg_try_advisory_xact_lock(func.hashtext("rotate")))).scalar()
    ):
        return
    # Waiting for a long reader, such as a backup, would make every writer wait behind us.
    tx.execute(text("SET LOCAL lock_timeout = '500ms'"))
    _rotate(tx, checks, "at", DAY, now, checks_before)
    _rotate(tx, events, "id", EVENTS_A_PARTITION, tx.counter("events"), event_log.floor(tx).number + 1)


def _rotate(tx: Transaction, parent: Table, name: str, width: int, current: float, before: float) -> None:
    children = text("SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = to_regclass(:name)")
    suffixes = [child.rpartition("_")[2] for child in tx.execute(children, {"name": parent.name}).scalars()]
    existing = {int(suffix) for suffix in suffixes if suffix.isdigit()}
    for number in existing:
        if (number + 1) * width <= before:
            tx.execute(text(f"DROP TABLE {parent.name}_{number}"))
    for number in {int(current // width) + ahead for ahead in range(3)} - existing:
        start, end = number * width, (number + 1) * width
        # A range cannot be carved out while the default partition has rows in it.
        loose = text(
            f"SELECT 1 FROM {parent.name}_default WHERE {name} >= {start} AND {name} < {end} LIMIT 1"
        )
        if not tx.execute(loose).first():
            bounds = f"FOR VALUES FROM ({start}) TO ({end})"
            tx.execute(text(f"CREATE TABLE {parent.name}_{number} PARTITION OF {parent.name} {bounds}"))
