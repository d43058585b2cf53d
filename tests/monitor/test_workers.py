"""What a worker in trouble shows of itself."""

import time

import httpx
import psycopg
from sqlalchemy import make_url

from crawler.monitor.overview import overview
from ops.servers import free_port
from tests.support.crawler import wait_until
from tests.support.documents import rss


def test_a_worker_that_has_lost_the_database_does_not_pass_for_a_live_one(cluster, origin):
    crawler, url = cluster.crawler, cluster.settings["database_url"]

    def health():
        return overview(crawler.services, time.time())["egresses"][0]["health"]

    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute("CREATE USER cut_off SUPERUSER")
        worker = cluster.start("worker", database_url=make_url(url).set(username="cut_off"))
        cluster.ready(worker, cluster.start("beat", lease_seconds=2))
        admin.execute("ALTER USER cut_off NOLOGIN")
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'cut_off'")
        origin.serve("/feed", rss(1))
        crawler.add(origin.url("/feed"))
        wait_until(lambda: health() == "resting")
        admin.execute("ALTER USER cut_off LOGIN")
    wait_until(crawler.entries)
    wait_until(lambda: health() == "ok")


def test_a_job_that_crashes_shows_no_private_url_in_flower_or_the_log(cluster):
    services, listen = cluster.crawler.services, f"127.0.0.1:{free_port()}"
    worker = cluster.start("worker")
    cluster.ready(worker, cluster.start("flower", "--listen", listen))
    flower = httpx.Client(
        base_url=f"http://{listen}", auth=("feedwright", services.api_token), trust_env=False
    )
    # A database's errors quote the data that it refuses.
    with psycopg.connect(cluster.settings["database_url"], autocommit=True) as admin:
        admin.execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql"
            " AS $$ BEGIN RAISE 'bad row https://example.com/feed?key=hunter2'; END $$;"
            "CREATE TRIGGER refuse BEFORE DELETE ON counters EXECUTE FUNCTION refuse()"
        )
    cluster.start("beat")
    shown = str(wait_until(lambda: flower.get("/api/tasks", params={"state": "FAILURE"}).json()))
    assert "ProgrammingError" in shown
    assert "bad row" in worker.log.read_text()
    assert "hunter2" not in shown + worker.log.read_text()
