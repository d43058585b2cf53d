"""`status` and `doctor`."""

import time

import httpx

from crawler.model import HOUR
from crawler.monitor.doctor import examine
from crawler.monitor.overview import overview
from crawler.scheduling import fleet
from crawler.services import Services
from crawler.settings import Settings
from ops.servers import free_port


def fixes(services):
    return {finding.part: finding.fix for finding in examine(services) if finding.fix}


def test_status_shows_the_overview_on_sqlite(processes, crawl_a_small_web):
    busy = crawl_a_small_web(processes.crawler)
    [view] = processes.json("status")
    assert view.items() >= {"feeds": 6, "entries": 6, "due": 0, "lag_seconds": 0}.items()
    text = processes.run("status").stdout
    for shown in ["6 (3 active, 3 failing)", "keeping up", "1 not_found", "33.3%", busy.host, "PAUSED HOST"]:
        assert shown in text


def test_status_answers_and_doctor_fails_while_redis_is_down(processes):
    settings = {"redis_url": f"redis://:hunter2@127.0.0.1:{free_port()}/0"}
    assert "Redis is down" in processes.run("status", **settings).stdout
    done = processes.run("doctor", check=False, **settings)
    assert done.returncode == 1
    assert "FAIL  Redis" in done.stdout
    assert "Fix: start Redis" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr


def test_doctor_reports_a_redis_url_with_a_bad_option(new_crawler):
    crawler = new_crawler(redis_url=f"redis://127.0.0.1:{free_port()}/0?socket_timeout=soon")
    assert fixes(crawler.services).keys() == {"Redis"}


def test_doctor_reports_a_ca_bundle_that_no_worker_would_start_with(new_crawler, tmp_path):
    (tmp_path / "roots.pem").write_text("not a certificate")
    assert fixes(new_crawler(ca_bundle=tmp_path / "roots.pem").services).keys() == {"settings"}


def test_a_full_redis_and_a_read_only_database_are_named_before_any_feed_is_due(
    new_crawler, postgres_url, redis_server
):
    crawler = new_crawler(database_url=postgres_url, redis_url=redis_server.url)
    crawler.services.redis.config_set("maxmemory", 1)
    assert fixes(crawler.services).keys() == {"Redis"}

    read_only = Services(
        Settings(database_url=f"{postgres_url}?options=-cdefault_transaction_read_only%3Don")
    )
    assert fixes(read_only).keys() == {"writes"}
    assert overview(read_only, time.time()).as_json()["health"]["verdict"] == "stalled"
    read_only.db.close()


def test_doctor_passes_a_fresh_installation(processes):
    assert {finding["part"]: finding["ok"] for finding in processes.json("doctor")} == dict.fromkeys(
        ["database", "schema", "Redis", "egress default", "schedule", "jobs", "public URL"], True
    )


def test_doctor_stops_at_a_database_that_is_away_or_has_no_schema(postgres_url):
    away = Services(Settings(database_url=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/feeds"))
    [finding] = examine(away)
    assert "FEEDWRIGHT_DATABASE_URL" in finding.fix
    assert "hunter2" not in finding.found
    assert fixes(Services(Settings(database_url=postgres_url))) == {"schema": "run `feedwright migrate`"}


def test_doctor_names_the_processes_that_a_cluster_lacks(new_crawler, postgres_url, redis_server):
    found = fixes(
        new_crawler(database_url=postgres_url, redis_url=redis_server.url, egresses="east=").services
    )
    assert found.keys() == {"beat", "egress east"}
    assert "feedwright worker --egress east" in found["egress east"]


def test_one_process_that_has_redis_for_websub_is_not_taken_for_a_dead_cluster(processes, redis_server):
    assert "a single process" in processes.run("status", redis_url=redis_server.url).stdout
    assert all(finding["ok"] for finding in processes.json("doctor", redis_url=redis_server.url))


def test_run_on_postgresql_with_redis_is_a_single_process_until_beat_takes_over(cluster, redis_server):
    services = cluster.crawler.services
    services.redis.set(fleet.LAST_TICK, time.time() - HOUR)  # Left by an earlier cluster.
    cluster.ready(cluster.start("run"))
    assert fixes(services) == {}
    headers = {"Authorization": f"Bearer {services.api_token}"}
    with httpx.Client(base_url=cluster.url, headers=headers, trust_env=False) as web:
        assert "a single process" in web.get("/operator").text
        assert "feedwright_workers{" not in web.get("/metrics").raise_for_status().text
        redis_server.stop()
        assert "WebSub is not working" in web.get("/operator").text

    redis_server.start()
    [beat] = cluster.ready(cluster.start("beat"))
    beat.kill()
    beat.wait()
    services.redis.flushall()
    assert fixes(services).keys() == {"beat", "egress default"}


def test_doctor_notices_a_dead_proxy_and_that_nothing_is_crawling(new_crawler, clock):
    crawler = new_crawler(egresses=f"out=http://127.0.0.1:{free_port()}")
    crawler.add("https://example.com/feed")
    clock(HOUR)
    found = fixes(crawler.services)
    assert found.keys() == {"egress out", "schedule"}
    assert "feedwright run" in found["schedule"]


def test_doctor_notices_a_public_url_that_leads_nowhere_or_elsewhere(new_crawler, origin):
    origin.serve("/healthz", "Welcome to nginx!")
    for url in (origin.url(""), f"http://127.0.0.1:{free_port()}"):
        assert fixes(new_crawler(public_url=url).services).keys() == {"public URL"}
