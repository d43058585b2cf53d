"""Articles and icons that were asked for, and the claims that let one process fetch each."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import (
    Column,
    Double,
    Index,
    LargeBinary,
    Table,
    Text,
    bindparam,
    delete,
    func,
    select,
    update,
)

from crawler.store import former_entries, tables
from crawler.store.dialects import Row, Transaction
from crawler.store.feeds import LARGEST_ID, storable_id
from crawler.store.retention import BATCH
from crawler.store.tables import Id, entries, feeds, key, metadata, required, subscriptions


def _kept(name: str, key_type: Any, *columns: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        key("key", key_type),
        # What was fetched. An answer for another address, from before an edit, does not count.
        Column("url", Text),
        required("good_until", Double, "0"),
        required("claimed_until", Double, "0"),
        Column("error", Text),
        *columns,
    )


# By entry id. `details` is a JSON object with the title, the authors and the like.
articles = _kept(
    "articles", Id, Column("status", Text), Column("content_html", Text), Column("details", Text)
)
# By a hash of the address. An image has `type` and `data`; a site's page has `links` to images, a JSON list.
icons = _kept("icons", Text, Column("type", Text), Column("data", LargeBinary), Column("links", Text))
Index("icons_good_until", icons.c.good_until)

# Built once: these are all that a stored answer costs.
_BY_KEY = {table: select(table).where(table.c.key == bindparam("key")) for table in (articles, icons)}
_ADDRESSES = select(*feeds.c["url", "site_url", "icon_url", "image"])
_ADDRESSES_BY_ID = _ADDRESSES.where(feeds.c.id == bindparam("id"))


def get(tx: Transaction, table: Table, name: int | str) -> Row | None:
    row = tx.execute(_BY_KEY[table], {"key": name}).first()
    return None if row is None else row._asdict()


def claim(tx: Transaction, table: Table, name: int | str, url: str, now: float, until: float) -> bool:
    """True for one caller, unless a good answer is there. A claim whose holder has died runs out."""
    tx.insert(table, [{"key": name}], "ON CONFLICT DO NOTHING")
    wanted = (table.c.good_until <= now) | (table.c.url != url)
    free = update(table).where(table.c.key == name, table.c.claimed_until <= now, wanted)
    return tx.execute(free.values(claimed_until=until).returning(table.c.key)).first() is not None


def release(tx: Transaction, table: Table, name: int | str, until: float, found: Row) -> None:
    """End the claim that runs `until` then, and keep whatever it found."""
    ours = update(table).where(table.c.key == name, table.c.claimed_until == until)
    tx.execute(ours.values(claimed_until=0, **found))


def entry_link(tx: Transaction, entry_id: int) -> Any:
    """The entry's `id`, `url` and count of `edits`, and a private feed's `secret_url`; or else None."""
    secret_url = select(feeds.c.url).where(feeds.c.id == entries.c.feed_id, feeds.c.private).scalar_subquery()
    query = select(*entries.c["id", "url", "edits"], secret_url.label("secret_url"))
    entry_id = storable_id(entry_id)
    if row := tx.execute(query.where(entries.c.id == entry_id)).first():
        return row
    successor = former_entries.successors(tx, [entry_id]).get(entry_id, 0)
    return tx.execute(query.where(entries.c.id == successor)).first()


def addresses(tx: Transaction, feed_id: int) -> Any:
    return tx.execute(_ADDRESSES_BY_ID, {"id": feed_id}).one()


def addresses_of_all(tx: Transaction, feed_ids: Collection[int]) -> Sequence[Any]:
    return tx.execute(_ADDRESSES.where(tx.among(feeds.c.id, feed_ids))).all()


def icon_links(tx: Transaction, page_keys: Collection[str]) -> set[str]:
    """The images that these pages were found to link to."""
    query = select(icons.c.links).where(tx.among(icons.c.key, page_keys), icons.c.links.is_not(None))
    return {link for links in tx.execute(query).scalars() for link in json.loads(links)}


def wants_full_text(tx: Transaction, reader: str, feed_id: int) -> bool:
    query = select(subscriptions.c.full_text).where(
        subscriptions.c.reader_id == reader, subscriptions.c.feed_id == feed_id
    )
    return bool(tx.execute(query).scalar())


def erase(tx: Transaction, feed_ids: Collection[int], icon_keys: Collection[str]) -> None:
    """Remove these icons, and the articles of these feeds' entries, including those that a merge replaced."""
    for table in (entries, tables.former_entries):
        theirs = select(table.c.id).where(tx.among(table.c.feed_id, feed_ids))
        tx.execute(delete(articles).where(articles.c.key.in_(theirs)))
    tx.execute(delete(icons).where(tx.among(icons.c.key, icon_keys)))


def expire(tx: Transaction) -> int:
    """Remove a batch of the articles whose entries are gone. Retention takes entries oldest first."""
    oldest_entry = func.coalesce(select(func.min(entries.c.id)).scalar_subquery(), LARGEST_ID)
    orphans = (
        select(articles.c.key).where(articles.c.key < oldest_entry).order_by(articles.c.key).limit(BATCH)
    )
    return _remove(tx, articles, orphans)


def expire_icons(tx: Transaction, before: float) -> int:
    """Remove a batch of the icons that nobody has asked for since they ran out, before then."""
    unused = select(icons.c.key).where(icons.c.good_until < before, icons.c.claimed_until < before)
    return _remove(tx, icons, unused.limit(BATCH))


def _remove(tx: Transaction, table: Table, keys: Any) -> int:
    return len(tx.execute(delete(table).where(table.c.key.in_(keys)).returning(table.c.key)).all())
