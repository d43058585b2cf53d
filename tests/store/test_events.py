"""The event log's order and cursors, under concurrent writers, retention and a restore."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import delete, text

from crawler.maintenance.housekeeping import keep_house
from crawler.model import DAY
from crawler.store import events, retention, tables, views
from crawler.store.dialects import Event
from tests.support.crawler import wait_until
from tests.support.documents import rss


@pytest.fixture
def db(new_crawler, postgres_url):
    return new_crawler(database_url=postgres_url).db


def mark(tx, *marks):
    """Each mark travels as the entry id of an event, which is shown even though there is no such entry."""
    tx.events += [Event("entry.removed", 1, time.time(), entry_id=each) for each in marks]


def write(db, *marks):
    with db.write() as tx:
        mark(tx, *marks)


def read(db, after=None, limit=1000):
    with db.read() as tx:
        found, cursor = events.read(tx, after, limit)
    return [event["entry_id"] for event in found], cursor


def test_a_transaction_that_began_first_and_commits_last_is_not_skipped(db):
    with db.write() as slow:
        mark(slow, 1)
        write(db, 2)
        seen, cursor = read(db)
    assert (seen, read(db, cursor)[0]) == ([2], [1])


def someone_waits(db):
    with db.read() as tx:
        return tx.execute(text("SELECT count(*) FROM pg_locks WHERE NOT granted")).scalar()


def test_nobody_overtakes_a_writer_that_has_numbered_its_events(db):
    with ThreadPoolExecutor() as pool, db.write() as slow:
        mark(slow, 1)
        slow.finish()
        slow.events.clear()
        slow.counters.clear()
        pool.submit(write, db, 2)
        wait_until(lambda: someone_waits(db))
        assert read(db)[0] == []
    assert read(db)[0] == [1, 2]


def test_a_consumer_sees_each_commit_once_among_interleaved_writers_and_rollbacks(db):
    def writer(number):
        luck, committed = random.Random(number), []
        for turn in range(40):
            marks = [number * 1000 + turn * 10 + n for n in range(luck.randint(1, 4))]
            with suppress(InterruptedError):
                with db.write() as tx:
                    mark(tx, *marks)
                    time.sleep(luck.random() / 200)
                    if luck.random() < 0.2:
                        tx.finish()
                        raise InterruptedError
                committed += marks
        return committed

    seen, cursor = [], None
    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(writer, number) for number in range(6)]
        while True:
            finished = all(each.done() for each in writers)
            found, cursor = read(db, cursor, limit=7)
            seen += found
            if finished and not found:
                break
    # A stable sort by writer, so each one's own order is checked too.
    assert sorted(seen, key=lambda each: each // 1000) == [each for done in writers for each in done.result()]


def test_a_frozen_read_sees_no_entry_from_after_its_cursor(each_crawler, origin):
    origin.serve("/feed", rss(1))
    each_crawler.add(origin.url("/feed"))
    with each_crawler.db.read() as tx:
        cursor = events.freeze(tx)
        each_crawler.poll()
        assert views.entry_page(tx, limit=10) == ([], None)
    # The connection goes back to the pool thawed.
    assert read(each_crawler.db, cursor)[0] == [1]


def test_retention_refuses_only_the_cursors_that_would_have_a_gap(each_crawler, clock):
    db = each_crawler.db
    write(db, 1, 2)
    behind, caught_up = read(db, limit=1)[1], read(db)[1]
    clock(31 * DAY)
    keep_house(each_crawler.services)
    assert read(db) == read(db, caught_up) == ([], caught_up)
    write(db, 3)
    assert read(db, caught_up)[0] == [3]
    with pytest.raises(events.CursorExpired):
        read(db, behind)


def test_two_rounds_of_retention_at_once_never_move_the_floor_back(db):
    def expire(before):
        with db.write() as tx:
            retention.expire_events(tx, before)

    write(db, 1)
    between, behind = time.time(), read(db)[1]
    write(db, 2)
    with ThreadPoolExecutor() as pool, db.write() as faster:
        retention.expire_events(faster, time.time())
        slower = pool.submit(expire, between)
        wait_until(lambda: someone_waits(db))
        faster.connection.commit()
        slower.result()
    with pytest.raises(events.CursorExpired):
        read(db, behind)


def test_a_cursor_from_an_undone_history_is_refused(each_crawler):
    db = each_crawler.db
    write(db, 1)
    write(db, 2)
    undone = read(db)[1]
    with db.write() as tx:
        tx.execute(delete(tables.events).where(tables.events.c.id == 2))
        tx.counters["events"] -= 1
    for _ in range(2):  # Before its number is used again, and after.
        with pytest.raises(events.CursorUnknown):
            read(db, undone)
        write(db, 3)
