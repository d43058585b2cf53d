"""Backing up and restoring, by the commands that docs/deploy.md gives."""

import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from crawler.maintenance.housekeeping import keep_house
from crawler.store import events, tables
from tests.support.documents import rss


@pytest.fixture
def small_ids():
    """Here ids are as in production."""


def copy_of(crawler, postgres, folder):
    if crawler.db.is_sqlite:
        with closing(sqlite3.connect(crawler.db.url.database)) as connection:
            connection.execute(f"VACUUM INTO '{folder}/backup.db'")
        return f"sqlite:///{folder}/backup.db"
    source, target = crawler.services.settings.database_url, postgres.create_database()
    dump = subprocess.check_output([postgres.programs / "pg_dump", "--format=custom", source])
    restore = [postgres.programs / "pg_restore", "--single-transaction", f"--dbname={target}"]
    subprocess.run(restore, input=dump, check=True)
    return target


def test_a_restore_keeps_older_cursors_and_refuses_undone_ones(
    each_crawler, new_crawler, origin, postgres, tmp_path
):
    keep_house(each_crawler.services)  # So that there are partitions to dump.
    origin.serve("/feed", rss(1))
    each_crawler.add(origin.url("/feed"))
    each_crawler.poll()
    restored = new_crawler(database_url=copy_of(each_crawler, postgres, tmp_path))
    origin.serve("/feed", rss(1, 2))
    each_crawler.check()
    kept, undone = (event["cursor"] for event in each_crawler.events())

    def titles_after(cursor):
        with restored.db.read() as tx:
            return [event["entry"]["title"] for event in events.read(tx, cursor, 10)[0]]

    with pytest.raises(events.CursorUnknown):
        titles_after(undone)
    restored.check()
    assert titles_after(kept) == ["Post 2"]
    # The restored log has now used that event's number again.
    with pytest.raises(events.CursorUnknown):
        titles_after(undone)


def test_ids_from_after_the_backup_are_not_given_out_again(
    each_crawler, new_crawler, origin, postgres, tmp_path
):
    def ids_after_adding(crawler, path):
        origin.serve(path, rss(1, 2, 3))
        feed_id = crawler.add(origin.url(path))
        crawler.poll()
        return feed_id, [entry["id"] for entry in crawler.entries(feed_id=feed_id)]

    ids_after_adding(each_crawler, "/kept")
    restored = new_crawler(database_url=copy_of(each_crawler, postgres, tmp_path))
    lost_feed, lost_entries = ids_after_adding(each_crawler, "/lost")
    new_feed, new_entries = ids_after_adding(restored, "/new")
    assert lost_feed < new_feed < 2**53
    assert max(lost_entries) < min(new_entries) < 2**53


def test_writers_that_outrun_the_clock_get_rising_ids_of_their_own(each_crawler):
    def take(count):
        with each_crawler.db.write() as tx:
            return [number for _ in range(20) for number in tx.next_ids(tables.entries, count)]

    with ThreadPoolExecutor(4) as threads:
        taken = list(threads.map(take, [1, 7, 100, 2000] * 3))
    assert all(ids == sorted(ids) for ids in taken)
    assert len(set().union(*taken)) == sum(map(len, taken))
