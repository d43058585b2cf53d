"""What versions 1.0 and 2.0 knew of hubs, in the database and in Redis."""

import json
import time

import pytest
from alembic import command
from fakeredis import FakeRedis
from sqlalchemy import MetaData, delete, insert

from crawler.store import feeds, jobs
from crawler.store.database import Database
from crawler.store.migrations import configure
from crawler.websub import keys, records
from crawler.websub.migration import migrate
from crawler.websub.subscription import State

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


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({}, State.NEW),
        ({"pending": True, "tries": 1}, State.ASKED),
        ({"until": 4e9, "verified_at": 1e9}, State.ACTIVE),
        ({"tries": 1, "error": "the hub answered HTTP 500"}, State.REFUSED),
        ({"leaving": True}, State.LEAVING),
    ],
)
def test_a_record_of_version_1_0_is_converted_and_counted_once(crawler, fields, state):
    redis = crawler.services.redis = FakeRedis()
    old = {"hub": HUB, "topic": "t", "callback": "c", "secret": "kept", "error": None}
    old |= {"leaving": False, "trusted": True, "pending": False}
    old |= {"tries": 0, "ask_at": 4e9, "verified_at": 0, "until": 0}
    for _ in range(2):  # As when a process dies before it has removed the old record.
        redis.delete(keys.MIGRATED)
        redis.set("feedwright:websub:feed:1", json.dumps({"a": old | fields}))
        migrate(crawler.services)
    [subscription] = records.load(redis, 1).values()
    assert (subscription.state, subscription.secret) == (state, "kept")
    assert sum(map(int, redis.hvals(keys.COUNTS))) == (state is not State.LEAVING)
    assert not redis.exists("feedwright:websub:feed:1")


@pytest.mark.parametrize(
    "timers",
    [
        {"asks": ["1"], "fetches": ["1 receipt"], "repeats": ["1 15 180"], "leases": ["1"]},
        {"due": ["review 1", "poll 1 receipt", "cooldown 1"], "queue:hub": ["1 name"], "waiting": ["hub"]},
    ],
    ids=["1.0", "2.0"],
)
def test_a_renewal_and_a_poll_that_were_pending_still_happen(site, clock, timers):
    redis = site.subscribe().services.redis
    with site.crawler.db.write() as tx:
        tx.execute(delete(jobs.jobs))
    for name, members in timers.items():
        redis.zadd(keys.PREFIX + name, dict.fromkeys(members, time.time() + 100))
    redis.hset(keys.PREFIX + "pushes", "queued", 6)
    redis.delete(keys.MIGRATED)
    migrate(site.services)
    assert (site.is_due, site.counts["pushes_queued"]) == (True, 6)
    assert not redis.exists(*(keys.PREFIX + name for name in timers))
    clock(site.hub.lease * 0.9)
    site.crawler.run_jobs()
    assert site.hub.modes == ["subscribe"] * 2
