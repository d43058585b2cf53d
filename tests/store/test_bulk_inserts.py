"""On PostgreSQL many rows are sent by `COPY` and a few by `INSERT`, which must make no difference."""

import pytest
from sqlalchemy import exc, select, text

from crawler.model import Unavailable
from crawler.store.dialects.postgres import ROWS_WORTH_A_COPY
from crawler.store.tables import entries, metadata

AWKWARD = ["", "NULL", "\\N", "\\.", 'a\t"b"\r\n{c},', "%s 😀", None]
either_way = pytest.mark.parametrize("count", [ROWS_WORTH_A_COPY - 1, ROWS_WORTH_A_COPY])


def entry_rows(count):
    return [
        {
            "id": number,
            "feed_id": 1,
            "first_seen_at": number,
            "published_at": number / 3 if number % 2 else None,
            "posted_at": 0,
            "fingerprint": number - 2**63,
            "backfill": [True, False, None][number % 3],
            "title": AWKWARD[number % len(AWKWARD)],
            "summary_html": None,
            "details": "{}",
        }
        for number in range(count)
    ]


@pytest.fixture
def db(new_crawler, postgres_url):
    return new_crawler(database_url=postgres_url, database_timeout=2).db


@either_way
def test_rows_are_stored_as_given(db, count):
    rows = entry_rows(count)
    with db.write() as tx:
        tx.insert(entries, rows)
        stored = tx.execute(select(entries).order_by(entries.c.id)).mappings().all()
    assert [{name: row[name] for name in rows[0]} for row in stored] == rows
    assert {row["parser"] for row in stored} == {1}  # The column's default.


def test_every_type_of_column_can_be_copied(db):
    for table in metadata.tables.values():
        with pytest.raises(exc.IntegrityError), db.write() as tx:
            tx.insert(table, [dict.fromkeys(table.c.keys())] * ROWS_WORTH_A_COPY)


@either_way
def test_a_bad_row_is_refused_and_nothing_is_stored(db, count):
    *rows, last = entry_rows(count)
    for fault in ({"id": 0}, {"posted_at": 2**63}, {"title": "\0"}):
        with pytest.raises((exc.IntegrityError, exc.DataError)), db.write() as tx:
            tx.insert(entries, [*rows, last | fault])
    with db.read() as tx:
        assert not tx.execute(select(entries)).all()


@pytest.mark.parametrize("fault", ["pg_terminate_backend(pg_backend_pid())", "pg_sleep(60)"])
def test_a_server_that_fails_during_a_copy_is_unavailable(db, fault):
    function = f"FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM {fault}; RETURN NEW; END'"
    with pytest.raises(Unavailable), db.write() as tx:
        tx.execute(text(f"CREATE {function}"))
        tx.execute(text("CREATE TRIGGER fail BEFORE INSERT ON entries FOR EACH ROW EXECUTE FUNCTION fail()"))
        # More than the sockets' buffers hold, so that the fault comes while rows are being sent.
        tx.insert(entries, [row | {"title": "x" * 200_000} for row in entry_rows(ROWS_WORTH_A_COPY)])
    with db.write() as tx:
        tx.insert(entries, entry_rows(ROWS_WORTH_A_COPY))
