"""Faults that raise no error where they happen. Each shows with its cause, and heals by itself."""

import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml
from redis import Redis as RedisClient
from sqlalchemy import make_url

from crawler.jobs import JOBS
from crawler.scheduling import fleet
from ops.servers import Redis, Server
from tests.support.busy_web import FEEDS, Web
from tests.support.crawler import wait_until
from tests.support.processes import ROOT
from tests.support.relay import Relay, by_way_of

TOKEN = {"Authorization": "Bearer test-token"}


def causes(cluster):
    return {problem["cause"] for problem in cluster.crawler.status()["health"]["problems"]}


def liveness(cluster, *arguments):
    command = [sys.executable, "-m", "crawler.monitor.alive", *arguments]
    return subprocess.run(command, env=cluster.environment(), capture_output=True, text=True)


def test_redis_is_demoted_to_a_replica_while_its_connections_survive(
    cluster, redis_server, new_origin, stack
):
    relay = stack.enter_context(Relay(redis_server.port))
    cluster.settings["redis_url"] = f"redis://127.0.0.1:{relay.port}/0"
    web = Web(cluster, new_origin)
    processes = cluster.ready(*map(cluster.start, ("beat", "worker", "serve")))

    def discover():
        page = {"url": web.origins[0].url("/feed?0")}
        return httpx.get(f"{cluster.url}/v1/discover", params=page, headers=TOKEN, timeout=60).status_code

    web.open.set()
    assert discover() == 200
    web.stall_mid_batch()
    primary = stack.enter_context(Redis())
    RedisClient.from_url(redis_server.url).replicaof("127.0.0.1", primary.port)
    assert "redis" in causes(cluster)
    assert web.settles()

    relay.target_port = primary.port
    web.publish()
    assert web.settles()
    wait_until(lambda: discover() == 200 and not causes(cluster))
    assert [process.poll() for process in processes] == [None] * 3


def test_a_worker_whose_clock_runs_ahead_writes_nothing_and_blocks_no_host(cluster, new_origin, monkeypatch):
    cluster.settings["egresses"] = "a=127.0.2.1,b=127.0.2.2"
    cluster.constants["crawler.scheduling.fleet.DEAD_AFTER"] = 3
    web, ahead = Web(cluster, new_origin), cluster.folder / "ahead"
    cluster.ready(cluster.start("beat"))
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONSTARTUP_FOR_TESTS", str(Path(__file__).with_name("wrong_clock.py")))
        wrong = cluster.start("worker", "--egress", "a", "--name", "wrong")
    _, right = cluster.ready(wrong, cluster.start("worker", "--egress", "b"))
    web.stall_mid_batch()

    ahead.touch()
    assert web.settles()
    assert causes(cluster) == {"clock"}
    assert "ahead of the database" in liveness(cluster, "worker", "wrong").stderr
    web.publish()
    assert web.settles()

    ahead.unlink()
    wait_until(lambda: not causes(cluster))
    right.terminate()
    assert right.wait(30) == 0
    web.publish()
    assert web.settles()
    assert {origin.requests[-1].source for origin in web.origins} == {"127.0.2.1"}


def test_beat_and_a_worker_on_one_machine_whose_clock_runs_ahead_write_nothing(
    cluster, new_origin, monkeypatch
):
    web, ahead = Web(cluster, new_origin), cluster.folder / "ahead"
    web.open.set()
    cluster.ready(cluster.start("worker"))
    monkeypatch.setenv("PYTHONSTARTUP_FOR_TESTS", str(Path(__file__).with_name("wrong_clock.py")))
    cluster.ready(cluster.start("beat"), cluster.start("worker"))

    ahead.touch()
    wait_until(lambda: len(cluster.crawler.status()["health"]["problems"]) == 2)
    web.publish()
    time.sleep(1)
    assert (causes(cluster), web.requests) == ({"clock"}, [])
    ahead.unlink()
    assert web.settles()


def test_a_worker_connects_again_when_it_waits_for_tasks_on_a_silent_connection(
    cluster, redis_server, new_origin, stack
):
    cluster.constants["crawler.worker.cluster.RECONNECT_AFTER"] = 1
    web, relay = Web(cluster, new_origin), stack.enter_context(Relay(redis_server.port))
    relay.silence_after(b"BRPOP")
    worker = cluster.start("worker", redis_url=f"redis://127.0.0.1:{relay.port}/0")
    wait_until(lambda: relay.silenced)
    cluster.ready(cluster.start("beat"))
    web.publish()
    assert web.settles()
    assert worker.poll() is None


def test_sigterm_ends_a_worker_whose_database_is_silent_and_a_new_beat_frees_its_hosts(
    cluster, postgres, new_origin, stack
):
    cluster.constants |= {"tasks.worker.GRACE": 0.2, "tasks.worker.EXIT_WITHIN": 1}
    web, relay = Web(cluster, new_origin), stack.enter_context(Relay(postgres.port))
    through_relay = by_way_of(cluster.settings["database_url"], postgres, relay.port)
    beat, worker = cluster.ready(cluster.start("beat"), cluster.start("worker", database_url=through_relay))
    web.stall_mid_batch()
    wait_until(lambda: len(cluster.crawler.entries()) == FEEDS // 2)
    beat.kill()
    relay.silence_after(b"BEGIN")
    worker.terminate()
    assert (worker.wait(30), relay.silenced) == (0, 1)

    cluster.constants["crawler.scheduling.cluster.GONE_AFTER"] = 1
    cluster.ready(cluster.start("beat"), cluster.start("worker"))
    web.open.set()
    wait_until(lambda: not cluster.crawler.status()["due"], 30)
    assert web.settles()


class Prometheus(Server):
    """The shipped rules, looked at every second and with their waits cut to one."""

    def __init__(self, target):
        super().__init__()
        rules = yaml.safe_load((ROOT / "ops/prometheus/alerts.yml").read_text())
        for rule in rules["groups"][0]["rules"]:
            rule |= {"for": "1s", "keep_firing_for": "0s"}
        config = yaml.safe_load((ROOT / "ops/prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        [job] = config["scrape_configs"]
        job |= {"authorization": {"credentials": "test-token"}, "static_configs": [{"targets": [target]}]}
        (self.folder / "alerts.yml").write_text(json.dumps(rules))
        (self.folder / "prometheus.yml").write_text(json.dumps(config))

    def _command(self):
        listen = f"--web.listen-address=127.0.0.1:{self.port}"
        return ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", listen]

    def firing(self):
        alerts = httpx.get(f"http://127.0.0.1:{self.port}/api/v1/alerts").json()["data"]["alerts"]
        return {
            (a["labels"]["alertname"], a["labels"].get("cause")) for a in alerts if a["state"] == "firing"
        }


def test_a_worker_that_has_lost_the_database_shows_everywhere_with_that_cause(cluster, new_origin, stack):
    if not shutil.which("prometheus"):
        pytest.skip("prometheus is not installed")
    web, url = Web(cluster, new_origin), cluster.settings["database_url"]
    cluster.constants["crawler.scheduling.database_watch.FAILING_AFTER"] = 0.5
    prometheus = stack.enter_context(Prometheus(cluster.settings["listen"]))
    admin = stack.enter_context(psycopg.connect(url, autocommit=True))
    admin.execute("CREATE USER cut_off SUPERUSER")
    worker = cluster.start("worker", "--name", "one", database_url=make_url(url).set(username="cut_off"))
    _, beat, _ = cluster.ready(worker, cluster.start("beat"), cluster.start("serve"))
    web.stall_mid_batch()

    admin.execute("ALTER USER cut_off NOLOGIN")
    admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'cut_off'")
    web.open.set()
    wait_until(lambda: prometheus.firing() == {("FeedwrightStalled", "database")})
    doctor, alive = cluster.run("doctor", check=False), liveness(cluster, "worker", "one")
    page = httpx.get(f"{cluster.url}/operator", headers=TOKEN).text
    for shown in (doctor.stdout, alive.stderr, page, cluster.run("status").stdout):
        assert "held up by the database" in shown
    assert (doctor.returncode, alive.returncode, liveness(cluster, "beat").returncode) == (1, 1, 0)
    assert httpx.get(f"{cluster.url}/healthz").status_code == 200

    admin.execute("ALTER USER cut_off LOGIN")
    assert web.settles()
    wait_until(lambda: not prometheus.firing())
    assert liveness(cluster, "worker", "one").returncode == 0
    beat.kill()
    RedisClient.from_url(cluster.settings["redis_url"]).delete(
        fleet.LAST_TICK
    )  # Or it would take 10 s to age.
    wait_until(lambda: prometheus.firing() == {("FeedwrightBeatSilent", "beat")})


def test_a_flood_of_slow_jobs_holds_up_neither_checks_nor_sigterm(cluster, new_origin, stack):
    web, answer = Web(cluster, new_origin), threading.Event()
    web.open.set()
    cluster.constants["tasks.worker.GRACE"] = 0.5
    sites = [new_origin() for _ in range(40)]
    for site in sites:
        site.route("/", lambda _: (answer.wait(120), (404, {}, ""))[1])
    _, worker, server = cluster.ready(*map(cluster.start, ("beat", "worker", "serve")))
    callers = stack.enter_context(ThreadPoolExecutor(150))
    stack.callback(server.kill)
    stack.callback(answer.set)
    client = httpx.Client(base_url=cluster.url, headers=TOKEN, timeout=120, limits=httpx.Limits())
    pages = [sites[number % 40].url(f"/?{number}") for number in range(150)]
    calls = [callers.submit(client.get, "/v1/discover", params={"url": page}) for page in pages]
    wait_until(lambda: sum(len(site.requests) for site in sites) >= 16)

    for _ in range(2):
        web.publish()
        assert web.settles()
    assert sum(len(site.requests) for site in sites) <= JOBS["find_feeds"].most_running
    worker.terminate()
    assert worker.wait(30) == 0
    assert calls[0].result(30).status_code == 503
