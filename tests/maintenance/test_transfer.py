"""Moving from SQLite to PostgreSQL."""

import pytest
from sqlalchemy import Boolean, Double, LargeBinary, Text, select, text

from crawler.maintenance import transfer
from crawler.maintenance.schema import whole_schema
from crawler.store import events, installation
from crawler.store.database import Database
from tests.support.documents import rss

SAMPLES = {Boolean: True, Double: 1234567890.123456, LargeBinary: b"\0\xff", Text: 'é "{\\,NULL}'}


def contents(db):
    with db.read() as tx:
        return {
            table.name: {row for row in tx.execute(select(table)) if not str(row[0]).startswith("id:")}
            for table in whole_schema().sorted_tables
        }


@pytest.fixture
def old(processes, origin):
    origin.serve("/feed", rss(1, 2), headers={"ETag": '"1"'})
    processes.crawler.add(origin.url("/feed"))
    processes.crawler.poll()
    return processes.crawler


@pytest.fixture
def move(processes, old, postgres_url):
    def run(file="copy.db"):
        # A copy, since the poll's last threads may still open the original, and it would then be refused.
        copy = processes.folder / "copy.db"
        copy.unlink(missing_ok=True)
        with old.db.read() as tx:
            tx.execute(text("VACUUM INTO :copy"), {"copy": str(copy)})
        return processes.run("transfer", file, database_url=postgres_url, check=False)

    return run


def test_the_crawl_and_its_readers_go_on_where_they_were(old, move, new_crawler, postgres_url, origin):
    cursor, token = old.events()[-1]["cursor"], installation.secret(old.db, "api_token")
    assert move().returncode == 0
    new = new_crawler(database_url=postgres_url)
    assert (new.feeds(), new.entries(), new.events()) == (old.feeds(), old.entries(), old.events())
    assert installation.secret(new.db, "api_token") == token

    new.check()
    assert new.checks()[0]["outcome"] == "not_modified"
    origin.serve("/feed", rss(1, 2, 3))
    new.check()
    with new.db.read() as tx:
        [event], _ = events.read(tx, cursor, 10)
    assert (event["entry"]["id"], event["entry"]["title"]) == (3, "Post 3")
    assert new.add("https://example.com/another") == 2


def test_every_column_of_every_table_arrives(old, move, postgres_url):
    with old.db.write() as tx:
        for table in whole_schema().sorted_tables:
            tx.insert(table, [{column.name: SAMPLES.get(type(column.type), 9999) for column in table.c}])
    assert move().returncode == 0
    assert contents(Database(postgres_url)) == contents(old.db)


def test_a_target_that_is_in_use_is_left_alone(move, new_crawler, postgres_url):
    target = new_crawler(database_url=postgres_url)
    target.add("https://example.com/theirs")
    installation.secret(target.db, "api_token")
    before = contents(target.db)
    done = move()
    assert (done.returncode, "is not empty" in done.stderr) == (1, True)
    assert contents(target.db) == before


def test_a_source_that_is_open_elsewhere_is_refused(processes, old, postgres_url):
    done = processes.run("transfer", "feedwright.db", database_url=postgres_url, check=False)
    assert (done.returncode, "stop every process" in done.stderr) == (1, True)


def test_a_move_that_is_cut_short_leaves_the_target_empty(crawler, postgres_url):
    def interrupt(table, rows):
        if table == "schedules":
            raise KeyboardInterrupt

    target = Database(postgres_url)
    crawler.add("https://example.com/feed")
    with pytest.raises(KeyboardInterrupt):
        transfer.transfer(crawler.db, target, interrupt)
    assert {table for table, rows in contents(target).items() if rows} == {"installation"}


def test_a_file_that_is_not_ours_is_refused_in_one_line(move, tmp_path):
    (tmp_path / "list.opml").write_text("<opml/>" * 100)
    (tmp_path / "empty.db").touch()
    for name in ("missing.db", "list.opml", "empty.db"):
        done = move(name)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
        assert name in done.stderr
