"""A commit that keeps failing: because of one feed, of every feed, or of the disk."""

import time

import pytest
from sqlalchemy import event

from crawler.model import Listed
from crawler.scheduling.refreshes import refresh
from crawler.subscriptions.subscribing import subscribe
from tests.support.crawler import wait_until
from tests.support.documents import rss

HANG_UP = "PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5)"
NO_MEMORY = "RAISE 'out of memory' USING ERRCODE = 'out_of_memory'"
NO_ROOM = "RAISE 'could not extend file' USING ERRCODE = 'disk_full'"


@pytest.fixture
def crawler(new_crawler, postgres_url, origin, monkeypatch):
    """With six feeds, of which the one with id n has `Post n`."""
    monkeypatch.setattr("crawler.scheduling.standalone.HEARTBEAT_EVERY", 0.1)
    crawler = new_crawler(database_url=postgres_url)
    for number in range(1, 7):
        origin.serve(f"/{number}", rss(number))
        subscribe(crawler.services, "local", [Listed(origin.url(f"/{number}"))])
    return crawler


def fail_on(crawler, titles, action):
    with crawler.db.write() as tx:
        tx.connection.exec_driver_sql(
            "CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
            f" IF NEW.title ~ '{titles}' THEN {action}; END IF; RETURN NEW; END $$;"
            " CREATE OR REPLACE TRIGGER refuse BEFORE INSERT ON entries"
            " FOR EACH ROW EXECUTE FUNCTION refuse()"
        )


def failing(crawler):
    return [feed["id"] for feed in crawler.feeds() if feed["failures"]]


def problems(crawler):
    return " ".join(problem["found"] for problem in crawler.status()["health"]["problems"])


@pytest.mark.parametrize(("action", "refused"), [(HANG_UP, [3]), (NO_MEMORY, [2, 5])])
def test_a_feed_that_the_database_fails_on_is_named_and_the_others_go_on(crawler, action, refused):
    fail_on(crawler, f"Post {refused}", action)
    crawler.poll()
    assert (failing(crawler), len(crawler.entries())) == (refused, 6 - len(refused))
    assert "could not be stored" in crawler.feed(refused[0])["error"]
    assert crawler.status()["due"] == 0


def test_a_feed_that_is_refused_at_each_check_never_passes_for_the_databases_fault(crawler):
    fail_on(crawler, "Post 3", NO_MEMORY)
    with crawler.running():
        for failures in range(1, 5):
            wait_until(
                lambda n=failures: crawler.feed(3)["failures"] >= n or "no feed's" in problems(crawler)
            )
            refresh(crawler.services.feeds, [3])
        assert "no feed's" not in problems(crawler)


def test_when_no_feeds_entries_can_be_stored_the_database_is_named(crawler):
    fail_on(crawler, "Post", NO_MEMORY)
    with crawler.running():
        wait_until(lambda: "can store no feed's entries" in problems(crawler) and not crawler.status()["due"])
    assert len(failing(crawler)) == 2


def test_results_wait_for_a_full_disk_and_no_feed_is_blamed(crawler, origin, monkeypatch):
    monkeypatch.setattr("crawler.scheduling.troubles.FAILING_AFTER", 0.5)
    fail_on(crawler, "Post", NO_ROOM)
    with crawler.running():
        wait_until(lambda: "disk is full" in problems(crawler))
        fail_on(crawler, "nothing", NO_ROOM)
        wait_until(lambda: len(crawler.entries()) == 6)
    assert (failing(crawler), len(origin.requests)) == ([], 6)


def test_a_database_that_hangs_up_once_blames_nobody(crawler, origin):
    killed = []

    @event.listens_for(crawler.db.engine, "before_cursor_execute", retval=True)
    def hang_up_once(_connection, _cursor, statement, parameters, *_):
        if "INTO entries" in statement and not killed:
            killed.append(time.time())
            return "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(5)", ()
        return statement, parameters

    crawler.poll()
    assert (len(killed), failing(crawler), len(crawler.entries()), len(origin.requests)) == (1, [], 6, 6)
