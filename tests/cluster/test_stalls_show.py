"""A stall shows with its cause on every surface, and in a real Prometheus."""

import json
import shutil

import httpx
import psycopg
import pytest
import yaml
from redis import Redis as RedisClient
from sqlalchemy import make_url

from crawler.scheduling import fleet
from ops.servers import Server
from tests.support.busy_web import Web
from tests.support.crawler import wait_until
from tests.support.processes import ROOT

TOKEN = {"Authorization": "Bearer test-token"}


class Prometheus(Server):
    """The shipped rules, looked at four times a second and with their waits cut to one look."""

    def __init__(self, target):
        super().__init__()
        rules = yaml.safe_load((ROOT / "ops/prometheus/alerts.yml").read_text())
        for rule in rules["groups"][0]["rules"]:
            rule |= {"for": "250ms", "keep_firing_for": "0s"}
        config = yaml.safe_load((ROOT / "ops/prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "250ms"}
        [job] = config["scrape_configs"]
        job |= {"authorization": {"credentials": "test-token"}, "static_configs": [{"targets": [target]}]}
        (self.folder / "alerts.yml").write_text(json.dumps(rules))
        (self.folder / "prometheus.yml").write_text(json.dumps(config))

    def _command(self):
        listen = f"--web.listen-address=127.0.0.1:{self.port}"
        at_once = "--scrape.discovery-reload-interval=100ms"
        return ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", listen, at_once]

    def firing(self):
        alerts = httpx.get(f"http://127.0.0.1:{self.port}/api/v1/alerts").json()["data"]["alerts"]
        return {
            (a["labels"]["alertname"], a["labels"].get("cause")) for a in alerts if a["state"] == "firing"
        }


def test_a_worker_that_has_lost_the_database_shows_everywhere_with_that_cause(cluster, new_origin, stack):
    if not shutil.which("prometheus"):
        pytest.skip("prometheus is not installed")
    web, url = Web(cluster, new_origin), cluster.settings["database_url"]
    cluster.constants["crawler.scheduling.troubles.FAILING_AFTER"] = 0.5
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
    doctor, alive = cluster.run("doctor", check=False), cluster.liveness("worker", "one")
    page = httpx.get(f"{cluster.url}/operator", headers=TOKEN).text
    for shown in (doctor.stdout, alive.stderr, page, cluster.run("status").stdout):
        assert "held up by the database" in shown
    assert (doctor.returncode, alive.returncode, cluster.liveness("beat").returncode) == (1, 1, 0)
    assert httpx.get(f"{cluster.url}/healthz").status_code == 200

    admin.execute("ALTER USER cut_off LOGIN")
    assert web.settles()
    wait_until(lambda: not prometheus.firing())
    assert cluster.liveness("worker", "one").returncode == 0
    beat.kill()
    RedisClient.from_url(cluster.settings["redis_url"]).delete(
        fleet.LAST_TICK
    )  # Or it would take 10 s to age.
    wait_until(lambda: prometheus.firing() == {("FeedwrightBeatSilent", "beat")})
