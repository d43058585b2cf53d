"""What the database of version 1.0 knew of hubs."""

from alembic import command
from sqlalchemy import MetaData, insert

from crawler.store import feeds
from crawler.store.database import Database
from crawler.store.migrations import configure

HUB = "https://hub.example/"
ROWS = [
    {"id": 1, "url": "https://a.example/feed", "hub_url": HUB},
    {"id": 2, "url": "https://www.youtube.com/feeds/videos.xml?channel_id=UC1"},
    {"id": 3, "url": "https://b.example/feed"},
]


def blank_row(table):
    return {column.name: column.type.python_type() for column in table.c if not column.nullable}


def test_a_hub_is_kept_and_feeds_that_may_have_others_are_read_again(database_url, stack):
    db, schema = Database(database_url), MetaData()
    stack.callback(db.close)
    with db.write() as tx:
        command.upgrade(configure(tx.connection), "0001")
        schema.reflect(tx.connection, only=["feeds", "schedules"])
        feed, schedule = schema.tables["feeds"], schema.tables["schedules"]
        for row in ROWS:
            tx.execute(insert(feed).values(blank_row(feed) | row))
            tx.execute(insert(schedule).values(blank_row(schedule) | {"id": row["id"]}))
    db.migrate()
    with db.read() as tx:
        loaded = {
            each.id: (list(each.push.hub_urls), each.push.link_header_hash)
            for each in feeds.load(tx, [1, 2, 3])
        }
    assert loaded == {1: ([HUB], 0), 2: ([], 0), 3: ([], None)}
