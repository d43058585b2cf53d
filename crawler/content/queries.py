"""Articles and icons that were asked for, and the robots.txt files of the sites that were asked."""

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
)

from crawler.store import former_entries, tables
from crawler.store.dialects import Row, Transaction
from crawler.store.feeds import LARGEST_ID, storable_id
from crawler.store.retention import BATCH
from crawler.store.tables import Id, entries, feeds, key, metadata, required, subscriptions, where_set


def _kept(name: str, key_type: Any, *columns: Column[Any] | Index) -> Table:
    return Table(
        name,
        metadata,
        key("key", key_type),
        # What was fetched. An answer for another address, from before an edit, does not count.
        Column("url", Text),
        required("good_until", Double, "0"),
        Column("error", Text),
        *columns,
    )


# By entry id. `details` is a JSON object with the title, the authors and the like.
articles = _kept(
    "articles",
    Id,
    Column("status", Text),
    Column("content_html", Text),
    Column("details", Text),
    # Entries with the same one can share a fetch. See `articles.Link`.
    Column("page_key", Text),
    Column("fetched_at", Double),
    where_set("articles", "page_key"),
)
# By a hash of the address. An image has `type` and `data`; a site's page has `links` to images, a JSON list.
icons = _kept("icons", Text, Column("type", Text), Column("data", LargeBinary), Column("links", Text))
Index("icons_good_until", icons.c.good_until)
# By a hash of the file's address. With an `error`, nothing on the site may be fetched.
robots = Table(
    "robots",
    metadata,
    key("key", Text),
    required("good_until", Double),
    required("rules", Text),
    Column("error", Text),
    # When a page was last requested, if the rules have a Crawl-delay.
    required("visited_at", Double),
    Index("robots_good_until", "good_until"),
)

# Built once: these are all that a stored answer costs.
_BY_KEY = {table: select(table).where(table.c.key == bindparam("key")) for table in (articles, icons, robots)}
_SECRET_URL = select(feeds.c.url).where(feeds.c.id == entries.c.feed_id, feeds.c.private).scalar_subquery()
_LINKS = select(
    *entries.c["id", "feed_id", "url", "edits", "edited_at", "first_seen_at", "published_at"],
    _SECRET_URL.label("secret_url"),
)
_LINK_BY_ID = _LINKS.where(entries.c.id == bindparam("id"))
_ADDRESSES = select(*feeds.c["url", "site_url", "icon_url", "image"])
_ADDRESSES_BY_ID = _ADDRESSES.where(feeds.c.id == bindparam("id"))


def get(tx: Transaction, table: Table, name: int | str) -> Row | None:
    row = tx.execute(_BY_KEY[table], {"key": name}).first()
    return None if row is None else row._asdict()


def entry_links(tx: Transaction, entry_ids: Collection[int]) -> dict[int, Any]:
    """What is needed to fetch each entry's article. An id that a merge replaced gives its successor."""
    found = _links(tx, set(map(storable_id, entry_ids)))
    if missing := set(map(storable_id, entry_ids)) - found.keys():
        successors = former_entries.successors(tx, missing)
        later = _links(tx, set(successors.values()))
        found |= {old: later[new] for old, new in successors.items() if new in later}
    return found


def _links(tx: Transaction, ids: set[int]) -> dict[int, Any]:
    if len(ids) == 1:
        return {row.id: row for row in tx.execute(_LINK_BY_ID, {"id": min(ids)})}
    return {row.id: row for row in tx.execute(_LINKS.where(tx.among(entries.c.id, ids)))}


def stored_versions(tx: Transaction, entry_ids: Collection[int], now: float) -> dict[int, str]:
    """The `url` of each of these entries' articles that is still good."""
    query = select(articles.c.key, articles.c.url).where(articles.c.good_until > now)
    return dict(tx.execute(query.where(tx.among(articles.c.key, entry_ids))).all())


def newest_copy(tx: Transaction, page_key: str, now: float) -> dict[str, Any] | None:
    """The page as it was last fetched for an entry of a feed that is still public, with that `feed_id`."""
    query = (
        select(articles, entries.c.feed_id)
        .join(entries, entries.c.id == articles.c.key)
        .join(feeds, feeds.c.id == entries.c.feed_id)
        .where(articles.c.page_key == page_key, articles.c.good_until > now, ~feeds.c.private)
    )
    row = tx.execute(query.order_by(articles.c.fetched_at.desc()).limit(1)).first()
    return row._asdict() if row else None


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
    unused = select(icons.c.key).where(icons.c.good_until < before)
    return _remove(tx, icons, unused.limit(BATCH))


def expire_robots(tx: Transaction, now: float) -> int:
    return _remove(tx, robots, select(robots.c.key).where(robots.c.good_until < now).limit(BATCH))


def _remove(tx: Transaction, table: Table, keys: Any) -> int:
    return len(tx.execute(delete(table).where(table.c.key.in_(keys)).returning(table.c.key)).all())
