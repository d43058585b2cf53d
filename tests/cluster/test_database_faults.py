"""The database goes silent, fails over, or sits behind a pooler. Nothing is lost, repeated or blamed."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest

from crawler.model import Unavailable
from crawler.store.database import Database
from ops.servers import PgBouncer, Postgres
from tests.support.busy_web import Web
from tests.support.crawler import wait_until
from tests.support.relay import Relay, by_way_of

TOKEN = {"Authorization": "Bearer test-token"}


def test_a_connection_that_falls_silent_in_a_write_is_given_up_and_its_locks_freed(
    cluster, postgres, new_origin, stack
):
    cluster.settings["lease_seconds"] = 5
    relay = stack.enter_context(Relay(postgres.port))
    web = Web(cluster, new_origin)
    web.open.set()
    through_relay = by_way_of(cluster.settings["database_url"], postgres, relay.port)
    cluster.ready(
        cluster.start("beat"), cluster.start("worker", database_url=through_relay, database_timeout=2)
    )
    # Between two statements, and then within one's parameters, where no timeout of the server's applies.
    for cuts, marker in enumerate([b"COMMIT", b"entry.created"], 1):
        relay.silence_after(marker)
        web.publish()
        assert web.settles()
        assert relay.silenced == cuts


def test_a_statement_without_an_answer_names_the_setting_and_a_migration_has_no_limit(postgres_url):
    db = Database(postgres_url, timeout=0.3)
    with pytest.raises(Unavailable, match=r"DATABASE_TIMEOUT|statement timeout"), db.read() as tx:
        tx.connection.exec_driver_sql("SELECT pg_sleep(5)")
    with db.write() as tx, tx.without_timeout():
        assert tx.connection.exec_driver_sql("SELECT 1 FROM pg_sleep(0.5)").scalar() == 1
    db.close()


def test_the_primary_turns_read_only_and_its_address_moves(cluster, new_origin, stack):
    cluster.constants["crawler.store.postgres.CHECK_ROLE_EVERY"] = 0.5
    old = stack.enter_context(Postgres())
    relay = stack.enter_context(Relay(old.port))
    cluster.settings["database_url"] = by_way_of(old.url, old, relay.port)
    web = Web(cluster, new_origin)
    processes = cluster.ready(*map(cluster.start, ("beat", "worker", "serve")))
    web.stall_mid_batch()

    with psycopg.connect(old.url, autocommit=True) as connection:
        connection.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        connection.execute("SELECT pg_reload_conf()")
    web.open.set()
    wait_until(lambda: httpx.get(f"{cluster.url}/readyz").status_code == 503)
    subscription = {"reader": "ann", "url": web.origins[0].url("/feed?0")}
    assert httpx.post(f"{cluster.url}/v1/subscriptions", json=subscription, headers=TOKEN).status_code == 503

    relay.target_port = stack.enter_context(writable_copy(old)).port
    wait_until(lambda: httpx.get(f"{cluster.url}/readyz").status_code == 200)
    cluster.crawler.db.close()
    assert web.settles()
    web.publish()
    assert web.settles()
    assert [process.poll() for process in processes] == [None] * 3


def writable_copy(primary):
    copy = Postgres("default_transaction_read_only=off")
    backup = [primary.programs / "pg_basebackup", "-d", primary.url, "-D", "data", "-c", "fast", "--no-sync"]
    subprocess.run(backup, cwd=copy.folder, check=True, **copy.account)
    return copy


def test_behind_pgbouncer_in_transaction_mode(cluster, postgres, new_origin, stack):
    pooler = stack.enter_context(PgBouncer(postgres))
    pooled = cluster.settings["database_url"] = by_way_of(
        cluster.settings["database_url"], postgres, pooler.port
    )
    web = Web(cluster, new_origin)
    web.open.set()
    cluster.ready(*map(cluster.start, ("beat", "worker", "serve")))
    with (
        httpx.Client(base_url=cluster.url, headers=TOKEN, timeout=60) as client,
        ThreadPoolExecutor(8) as threads,
    ):
        statuses = threads.map(lambda _: client.get("/v1/entries").status_code, range(120))
        for _ in range(2):
            web.publish()
            assert web.settles()
        assert set(statuses) == {200}

    with psycopg.connect(pooled, autocommit=True) as stranger:
        changed = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'"
        assert stranger.execute(changed).fetchall() == []
        assert stranger.execute("SELECT name FROM pg_prepared_statements").fetchall() == []
