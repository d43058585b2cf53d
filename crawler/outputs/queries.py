"""The stored outputs, and the ids that their entries were given."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Subquery,
    Table,
    Text,
    bindparam,
    delete,
    func,
    select,
)

from crawler.policy.first_guids import first_guid
from crawler.policy.hashing import digest
from crawler.store import folders
from crawler.store.dialects import Transaction
from crawler.store.tables import (
    entries,
    feeds,
    former_entries,
    key,
    metadata,
    required,
    schedules,
    subscriptions,
)

# An output lists either a feed or a reader. Of the secret in its address, only a hash is kept.
outputs = Table(
    "outputs",
    metadata,
    key("id", Text),
    required("secret_hash", Text),
    Column("feed_id", BigInteger),
    Column("reader_id", Text),
    Column("folder", Text),
    required("created_at", Double),
    Index("outputs_secret_hash", "secret_hash", unique=True),
    Index("outputs_feed_id", "feed_id"),
    Index("outputs_reader_id", "reader_id"),
)

# The publisher's guid that each entry has in the outputs of one feed, or null if it has an id of ours.
# Rows outlive their entries, so that retention cannot hand a used guid to a later entry.
output_guids = Table(
    "output_guids",
    metadata,
    key("feed_id"),
    key("entry_id"),
    Column("guid", Text),
    # A guid may be too long for an index.
    Column("guid_hash", BigInteger),
    Index("output_guids_guid_hash", "feed_id", "guid_hash", unique=True),
)

_BY_SECRET = select(outputs).where(outputs.c.secret_hash == bindparam("secret_hash"))
# Hashes and ids are cut to this before they are added up, so that no sum overflows.
_PRIME = 2**31 - 1
_STAMP = select(
    func.count(),
    func.sum(feeds.c.id % _PRIME),
    func.sum(feeds.c.stored),
    func.sum(schedules.c.contents_hash % _PRIME),
    func.max(schedules.c.pushed_at),
    func.sum(feeds.c.parser),
    func.count().filter(feeds.c.private),
).join_from(feeds, schedules, feeds.c.id == schedules.c.id)
_named = feeds.alias()
_LIVE_ID = select(func.coalesce(_named.c.merged_into, _named.c.id)).where(_named.c.id == bindparam("feed_id"))
_STAMP_OF_FEED = _STAMP.where(feeds.c.id == _LIVE_ID.scalar_subquery())
_STAMP_OF_READER = _STAMP.join(subscriptions, subscriptions.c.feed_id == feeds.c.id).where(
    subscriptions.c.reader_id == bindparam("reader")
)


@dataclass(frozen=True, slots=True)
class Output:
    """A feed's entries, or those of a reader and perhaps of just one folder."""

    id: str
    feed_id: int | None
    reader: str | None
    folder: folders.Folder
    created_at: float


def _output(row: Any) -> Output:
    return Output(row.id, row.feed_id, row.reader_id, folders.from_column(row.folder), row.created_at)


def add(tx: Transaction, output: Output, secret_hash: str) -> None:
    row = {
        "id": output.id,
        "secret_hash": secret_hash,
        "feed_id": output.feed_id,
        "reader_id": output.reader,
        "folder": folders.to_column(output.folder),
        "created_at": output.created_at,
    }
    tx.insert(outputs, [row])


def with_secret(tx: Transaction, secret_hash: str) -> Output | None:
    row = tx.execute(_BY_SECRET, {"secret_hash": secret_hash}).first()
    return None if row is None else _output(row)


def page(
    tx: Transaction, *, after: str, limit: int, feed_ids: Collection[int] | None, reader: str | None
) -> list[Output]:
    query = select(outputs).where(outputs.c.id > after).order_by(outputs.c.id).limit(limit)
    if feed_ids is not None:
        query = query.where(tx.among(outputs.c.feed_id, feed_ids))
    if reader is not None:
        query = query.where(outputs.c.reader_id == reader)
    return [_output(row) for row in tx.execute(query)]


def remove(tx: Transaction, output_id: str) -> bool:
    removed = tx.execute(delete(outputs).where(outputs.c.id == output_id).returning(outputs.c.id))
    return removed.first() is not None


def stamp(tx: Transaction, output: Output) -> tuple[object, ...]:
    """Totals over the output's feeds, which change when any is added, dropped or read with a new document."""
    if output.reader is None:
        return tuple(tx.execute(_STAMP_OF_FEED, {"feed_id": output.feed_id}).one())
    query = _STAMP_OF_READER
    if output.folder:
        query = query.where(folders.holds_subscription(output.folder))
    return tuple(tx.execute(query, {"reader": output.reader}).one())


def standing(tx: Transaction, entry_ids: Collection[int]) -> dict[int, bool]:
    """Of these entries, those that were not pulled, and whether each was found as backfill."""
    query = select(entries.c.id, entries.c.backfill).where(
        tx.among(entries.c.id, entry_ids), entries.c.removed_at.is_(None)
    )
    return {entry_id: bool(backfill) for entry_id, backfill in tx.execute(query)}


def feeds_with_secrets(tx: Transaction, feed_ids: Collection[int]) -> Sequence[Any]:
    """Those that are private, or hold entries of a feed that was."""
    query = select(*feeds.c["id", "url", "private", "secret_addresses", "headers"])
    has_secret = feeds.c.private | feeds.c.secret_addresses.is_not(None)
    return tx.execute(query.where(tx.among(feeds.c.id, feed_ids), has_secret)).all()


def replaced_by(tx: Transaction, entry_ids: Collection[int], held: Subquery) -> dict[int, int]:
    """For each of these entries that a merge put in the place of one of a held feed's, that one's id."""
    query = select(former_entries.c.entry_id, former_entries.c.id).where(
        tx.among(former_entries.c.entry_id, entry_ids), former_entries.c.feed_id.in_(select(held.c.feed_id))
    )
    return {row.entry_id: row.id for row in tx.execute(query.order_by(former_entries.c.id.desc()))}


def first_guids(tx: Transaction, entry_ids: Collection[int]) -> dict[int, str]:
    query = select(*entries.c["id", "first_guid", "guid", "url"]).where(tx.among(entries.c.id, entry_ids))
    rows: Sequence[Any] = tx.execute(query).all()
    return {row.id: first_guid(row) for row in rows}


def given_guids(tx: Transaction, feed_id: int, entry_ids: Collection[int]) -> dict[int, str | None]:
    query = select(output_guids.c.entry_id, output_guids.c.guid).where(
        output_guids.c.feed_id == feed_id, tx.among(output_guids.c.entry_id, entry_ids)
    )
    return {row.entry_id: row.guid for row in tx.execute(query)}


def last_given(tx: Transaction, feed_id: int) -> int:
    query = select(func.max(output_guids.c.entry_id)).where(output_guids.c.feed_id == feed_id)
    return tx.execute(query).scalar() or 0


def give_guids(tx: Transaction, feed_id: int, wanted: Sequence[tuple[int, str]]) -> None:
    """Give each entry, in this order, its guid if that is still free, and otherwise none."""
    with_guids = [(entry_id, guid, digest(guid)) for entry_id, guid in wanted if guid]
    without = [(entry_id, None, None) for entry_id, _ in wanted]
    for rows in (with_guids, without):
        values = [
            {"feed_id": feed_id, "entry_id": entry_id, "guid": guid, "guid_hash": hashed}
            for entry_id, guid, hashed in rows
        ]
        tx.insert(output_guids, values, "ON CONFLICT DO NOTHING")
