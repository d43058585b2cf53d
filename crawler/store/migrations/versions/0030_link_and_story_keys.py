"""Entries can be found by their links, and have story keys. The log tells which stored ones were backfill."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, MetaData, Table, text

from crawler.policy.pages import page_of, story_keys

revision = "0030"
down_revision = "0029"

PAGE = 10_000
Id = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.add_column("entries", Column("link_key", BigInteger))
    op.add_column("entries", Column("story_key", BigInteger))
    op.create_table(
        "former_links",
        Column("link_key", Id, primary_key=True, autoincrement=False),
        Column("entry_id", Id, primary_key=True, autoincrement=False),
        Column("feed_id", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("former_links_feed_id", "former_links", ["feed_id", "entry_id"])
    _fill_in()
    op.create_index("entries_link_key", "entries", ["link_key"])


def _fill_in() -> None:
    """By way of a table of the keys, so that each entry is rewritten only once."""
    connection = op.get_bind()
    columns = (Column(name, BigInteger) for name in ("id", "link_key", "story_key"))
    # On PostgreSQL a temporary table takes a privilege that the tables' owner may lack.
    scratch = "TEMPORARY" if connection.dialect.name == "sqlite" else "UNLOGGED"
    keys = Table("new_keys", MetaData(), *columns, prefixes=[scratch])
    keys.create(connection)
    rows = _keys()
    while batch := list(islice(rows, PAGE)):
        connection.execute(keys.insert(), batch)
    op.execute(
        "UPDATE entries SET link_key = new_keys.link_key, story_key = new_keys.story_key,"
        " backfill = coalesce(entries.backfill, created.backfill) FROM new_keys"
        " LEFT JOIN (SELECT entry_id, backfill FROM events WHERE type = 'entry.created') AS created"
        " ON created.entry_id = new_keys.id WHERE entries.id = new_keys.id"
    )
    keys.drop(connection)


def _keys() -> Iterator[dict[str, int | None]]:
    for (_, site_url), entries in groupby(_entries(), lambda entry: (entry.feed_id, entry.site_url)):
        pages = {entry.id: page_of(entry.url) for entry in entries}
        stories = story_keys({key: page for key, page in pages.items() if page}, (), page_of(site_url))
        for entry_id, page in pages.items():
            yield {"id": entry_id, "link_key": page and page.link_key, "story_key": stories.get(entry_id)}


def _entries() -> Iterator[Any]:
    statement = text(
        "SELECT id, feed_id, url, (SELECT site_url FROM feeds WHERE feeds.id = feed_id) AS site_url"
        f" FROM entries WHERE (feed_id, id) > (:feed_id, :id) ORDER BY feed_id, id LIMIT {PAGE}"
    )
    after = {"feed_id": 0, "id": 0}
    while rows := op.get_bind().execute(statement, after).all():
        yield from rows
        after = {"feed_id": rows[-1].feed_id, "id": rows[-1].id}
