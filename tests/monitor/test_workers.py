"""What a worker in trouble shows of itself."""

import httpx
import psycopg

from ops.servers import free_port
from tests.support.crawler import wait_until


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
