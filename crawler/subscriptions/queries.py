"""Readers and their subscriptions."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sqlalchemy import Boolean, Index, Table, Text, delete, func, insert, literal, select, update

from crawler.model import Listed
from crawler.policy import urls
from crawler.store import folders, shapes
from crawler.store.dialects import Transaction
from crawler.store.tables import (
    feeds,
    former_subscriptions,
    key,
    metadata,
    readers,
    required,
    schedules,
    subscriptions,
)
from crawler.store.views import rfc3339

# Readers who wait for a probe, whose id is `feed_id`. See `probes.py`.
probe_readers = Table(
    "probe_readers",
    metadata,
    key("reader_id", Text),
    key("feed_id"),
    # Whether they also want the feed that the former URL gave them, for its own sake.
    required("keeps_feed", Boolean),
    Index("probe_readers_feed_id", "feed_id"),
)

# Private feeds that a reader has unsubscribed from, so that forgetting the reader can erase them.
past_private_subscriptions = Table(
    "past_private_subscriptions",
    metadata,
    key("reader_id", Text),
    key("feed_id"),
    Index("past_private_subscriptions_feed_id", "feed_id"),
)


def lock(tx: Transaction, reader_id: str, *, create: bool = True) -> Any:
    """The reader's row, or None. All changes to one reader take their turn here."""
    if create:
        # Unlike DO NOTHING this locks a row that is there, so it cannot be deleted before it is read.
        keep = "ON CONFLICT (id) DO UPDATE SET plan = readers.plan WHERE false"
        tx.insert(readers, [{"id": reader_id, "plan": "free", "active": True}], keep)
    return tx.execute(select(readers).where(readers.c.id == reader_id).with_for_update()).first()


def get(tx: Transaction, reader_id: str) -> Any:
    return tx.execute(select(readers).where(readers.c.id == reader_id)).first()


def reader_view(row: Any) -> shapes.Reader:
    return {"id": row.id, "plan": row.plan, "active": row.active, "active_at": rfc3339(row.last_active_at)}


def reader_page(
    tx: Transaction, *, after: str, limit: int, feed_id: int | None = None
) -> list[shapes.Reader]:
    """Every reader, or a feed's, by id. Inactive ones are included."""
    query = select(readers).where(readers.c.id > after).order_by(readers.c.id).limit(limit)
    if feed_id is not None:
        reader_id = subscriptions.c.reader_id
        subscribed = select(reader_id).where(subscriptions.c.feed_id == feed_id, reader_id > after)
        query = query.where(readers.c.id.in_(subscribed.order_by(reader_id).limit(limit)))
    return [reader_view(row) for row in tx.execute(query)]


def feeds_with_entries(tx: Transaction, ids: Collection[int]) -> set[int]:
    return set(tx.execute(select(feeds.c.id).where(tx.among(feeds.c.id, ids), feeds.c.stored > 0)).scalars())


def change(tx: Transaction, reader_id: str, **values: Any) -> None:
    tx.update(readers, [{"id": reader_id, **values}])


def remove(tx: Transaction, reader_id: str) -> None:
    for table in (subscriptions, former_subscriptions):
        tx.execute(delete(table).where(table.c.reader_id == reader_id))
    tx.execute(delete(readers).where(readers.c.id == reader_id))


def lock_lapsed(tx: Transaction, before: float, limit: int) -> list[str]:
    """Active readers whose last reported activity is too old."""
    stale = select(readers.c.id).where(readers.c.active, readers.c.last_active_at < before).limit(limit)
    return list(tx.execute(stale.with_for_update(skip_locked=True)).scalars())


def feed_ids(
    tx: Transaction,
    reader_ids: Collection[str],
    among: Collection[int] | None = None,
    *,
    privately: bool = False,
) -> set[int]:
    """The feeds that any of these readers subscribes to."""
    query = select(subscriptions.c.feed_id).where(tx.among(subscriptions.c.reader_id, reader_ids))
    if among is not None:
        query = query.where(tx.among(subscriptions.c.feed_id, among))
    if privately:
        query = query.where(subscriptions.c.private)
    return set(tx.execute(query).scalars())


def add_subscriptions(
    tx: Transaction, reader_id: str, listed: dict[int, Listed], now: float, **flags: int | None
) -> None:
    rows = [
        {
            "reader_id": reader_id,
            "feed_id": feed_id,
            "created_at": now,
            "title": item.title,
            "folder": folders.to_column(item.folder),
            "boost": flags.get("boost", False),
            "full_text": flags.get("full_text", False),
            "interval_seconds": flags.get("interval_seconds"),
        }
        for feed_id, item in listed.items()
    ]
    tx.insert(subscriptions, rows)


def change_subscriptions(
    tx: Transaction, reader_id: str, ids: Collection[int], values: Mapping[str, Any]
) -> None:
    if "folder" in values:
        values = {**values, "folder": folders.to_column(values["folder"])}
    if values:
        tx.update(subscriptions, [{"reader_id": reader_id, "feed_id": feed_id, **values} for feed_id in ids])


def followed(tx: Transaction, ids: Collection[int], *, privately: bool = False) -> set[int]:
    """Those of the feeds that have a subscription, active or not."""
    # Not EXISTS: just after a large import, PostgreSQL would compare each feed with each subscription.
    first = select(subscriptions.c.feed_id).where(subscriptions.c.feed_id == feeds.c.id).limit(1)
    if privately:
        first = first.where(subscriptions.c.private)
    query = select(feeds.c.id).where(tx.among(feeds.c.id, ids), first.scalar_subquery().is_not(None))
    return set(tx.execute(query).scalars())


def own_feed_at(tx: Transaction, reader_id: str, addresses: Collection[str]) -> int | None:
    """The reader's own feed at one of these URLs. Several private feeds can share a URL."""
    query = (
        select(feeds.c.id)
        .join_from(subscriptions, feeds, subscriptions.c.feed_id == feeds.c.id)
        .where(subscriptions.c.reader_id == reader_id, tx.among(feeds.c.url, addresses))
    )
    return tx.execute(query.order_by(feeds.c.id).limit(1)).scalar()


def private_feeds_at(tx: Transaction, reader_id: str, addresses: Collection[str]) -> dict[str, int]:
    """The reader's private feeds, of those without headers, that are now at these URLs."""
    if not addresses:
        return {}
    query = (
        select(feeds.c.url, feeds.c.id)
        .join_from(subscriptions, feeds, subscriptions.c.feed_id == feeds.c.id)
        .join(schedules, schedules.c.id == feeds.c.id)
        .where(subscriptions.c.reader_id == reader_id, feeds.c.private, feeds.c.headers.is_(None))
        # URLs have no index, but hosts do.
        .where(tx.among(schedules.c.host, set(map(urls.budget_host_of, addresses))))
        .where(tx.among(feeds.c.url, addresses))
    )
    return {row.url: row.id for row in tx.execute(query)}


def mark_all_private(tx: Transaction, feed_id: int) -> None:
    theirs = update(subscriptions).where(subscriptions.c.feed_id == feed_id)
    tx.execute(theirs.values(private=True, privacy_presumed=False))


def presume_private(tx: Transaction, ids: Collection[int], reader_id: str | None) -> None:
    public = update(subscriptions).where(tx.among(subscriptions.c.feed_id, ids), ~subscriptions.c.private)
    if reader_id is not None:
        public = public.where(subscriptions.c.reader_id == reader_id)
    tx.execute(public.values(private=True, privacy_presumed=True))


def end_presumption(tx: Transaction, ids: Collection[int], reader_id: str) -> None:
    theirs = (subscriptions.c.reader_id == reader_id) & tx.among(subscriptions.c.feed_id, ids)
    presumed = update(subscriptions).where(theirs, subscriptions.c.privacy_presumed)
    tx.execute(presumed.values(private=False, privacy_presumed=False))


def remember_private_feed(tx: Transaction, reader_id: str, feed_id: int) -> None:
    row = {"reader_id": reader_id, "feed_id": feed_id}
    tx.insert(past_private_subscriptions, [row], "ON CONFLICT DO NOTHING")


def left_private_feeds(tx: Transaction, reader_id: str) -> list[int]:
    past = past_private_subscriptions.c
    return list(tx.execute(select(past.feed_id).where(past.reader_id == reader_id)).scalars())


def remove_subscription(tx: Transaction, reader_id: str, feed_id: int) -> bool:
    merged = select(feeds.c.id).where(feeds.c.merged_into == feed_id)
    former = former_subscriptions.c
    tx.execute(delete(former_subscriptions).where(former.reader_id == reader_id, former.feed_id.in_(merged)))
    mine = delete(subscriptions).where(
        subscriptions.c.reader_id == reader_id, subscriptions.c.feed_id == feed_id
    )
    return tx.execute(mine.returning(subscriptions.c.feed_id)).first() is not None


def move_subscriptions(tx: Transaction, source: int, target: int) -> None:
    """Hand a merged feed's readers to its target. They keep its events."""
    old = subscriptions.c.feed_id == source
    kept = select(subscriptions.c.reader_id, literal(source), subscriptions.c.after_entry).where(old)
    tx.execute(insert(former_subscriptions).from_select(["reader_id", "feed_id", "after_entry"], kept))
    other = subscriptions.alias()
    twin = select(other.c.reader_id).where(other.c.reader_id == subscriptions.c.reader_id)
    for flag in ("boost", "full_text"):
        flagged = twin.where(other.c.feed_id == source, other.c[flag]).exists()
        tx.execute(
            update(subscriptions).where(subscriptions.c.feed_id == target, flagged).values({flag: True})
        )
    asked = (
        twin.where(other.c.feed_id == source).with_only_columns(other.c.interval_seconds).scalar_subquery()
    )
    asks_sooner = asked < func.coalesce(subscriptions.c.interval_seconds, asked + 1)
    tx.execute(
        update(subscriptions)
        .where(subscriptions.c.feed_id == target, asks_sooner)
        .values(interval_seconds=asked)
    )
    tx.execute(delete(subscriptions).where(old, twin.where(other.c.feed_id == target).exists()))
    tx.execute(update(subscriptions).where(old).values(feed_id=target, after_entry=0))


def listed(tx: Transaction, reader_id: str | None) -> Iterator[Listed]:
    """A reader's feeds, or everyone's, as a subscription list."""
    query = (
        select(
            feeds.c.url,
            func.coalesce(subscriptions.c.title, feeds.c.title),
            subscriptions.c.folder,
            feeds.c.private,
            feeds.c.site_url,
        )
        .join_from(subscriptions, feeds, subscriptions.c.feed_id == feeds.c.id)
        .order_by(feeds.c.id)
    )
    if reader_id is not None:
        query = query.where(subscriptions.c.reader_id == reader_id)
    last = None
    for url, title, folder, private, site_url in tx.execute(query):
        if url != last:
            yield Listed(url, title, folders.from_column(folder), private, site_url=site_url)
        last = url
