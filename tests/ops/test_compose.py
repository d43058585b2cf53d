"""docker-compose.yml. No container runs: its commands and environments run as local processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from ops.servers import Redis, free_port, stop_process
from tests.support.crawler import wait_until
from tests.support.documents import rss
from tests.support.processes import ROOT, Processes

SECRETS = {
    "POSTGRES_PASSWORD": "pg-hunter2",
    "REDIS_PASSWORD": "redis-hunter2",
    "FEEDWRIGHT_API_TOKEN": "t0ken",
}
COMPOSE = (ROOT / "docker-compose.yml").read_text()
RUNNING = ("beat", "worker-a", "worker-b", "web", "flower")


def services_of(text):
    text = re.sub(r"\$\{(\w+):(?:-([^}]*)|\?[^}]*)\}", lambda use: use[2] or SECRETS[use[1]], text)
    return yaml.safe_load(text)["services"]


def test_no_port_is_published_beyond_loopback_and_everything_is_watched():
    services = services_of(COMPOSE)
    ports = [(name, port) for name, service in services.items() for port in service.get("ports", [])]
    assert (
        {name for name, port in ports if port.startswith("127.0.0.1:")}
        == {name for name, _ in ports}
        >= {"web"}
    )
    for name in services.keys() - {"migrate"}:
        assert services[name]["restart"] == "unless-stopped"
        assert services[name]["healthcheck"]["test"]
    mounted = [volume.split(":")[0] for service in services.values() for volume in service.get("volumes", [])]
    assert all((ROOT / path).is_file() for path in mounted if path.startswith("./"))


def test_docker_compose_accepts_the_files_but_not_without_passwords(tmp_path):
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and not subprocess.run([*command, "version"]).returncode:
            break
    else:
        pytest.skip("docker compose is not installed")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    command += ["-f", "docker-compose.yml", "-f", ROOT / "ops/compose.addresses.yml", "--profile", "*"]
    addresses = {"EGRESS_A_ADDRESS": "192.0.2.1", "EGRESS_B_ADDRESS": "192.0.2.2"}
    for missing in (*SECRETS, None):
        lines = [f"{name}={value}\n" for name, value in (SECRETS | addresses).items() if name != missing]
        (tmp_path / ".env").write_text("".join(lines))
        done = subprocess.run([*command, "config", "--quiet"], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode == 0) == (missing is None), done.stderr
        assert (missing or "") in done.stderr


def test_prometheus_and_grafana_hold_only_the_metrics_token():
    services = services_of(COMPOSE)
    for name in ("prometheus", "grafana"):
        assert services[name]["secrets"] == ["metrics_token"]
        assert SECRETS["FEEDWRIGHT_API_TOKEN"] not in json.dumps(services[name])
    assert "/run/secrets/metrics_token" in (ROOT / "ops/prometheus/prometheus.yml").read_text()


def test_the_number_of_workers_is_a_setting_so_that_an_upgrade_keeps_it():
    services = yaml.safe_load(COMPOSE)["services"]
    assert {services[f"worker-{pool}"]["deploy"]["replicas"] for pool in "ab"} == {"${WORKERS_PER_POOL:-1}"}


class Stack:
    """The file's services, with each container's address replaced by one on loopback."""

    def __init__(self, stack, folder, postgres):
        self._stack, self._folder = stack, folder
        redis = Redis()
        stack.callback(shutil.rmtree, redis.folder)
        web, flower = str(free_port()), str(free_port())
        self.web, self.flower = f"http://127.0.0.1:{web}", f"http://127.0.0.1:{flower}"
        local = {"8400": web, "5555": flower, "0.0.0.0": "127.0.0.1"}
        local |= {"postgres:5432": f"127.0.0.1:{postgres.port}", "redis:6379": f"127.0.0.1:{redis.port}"}
        self.services = services_of(
            re.sub("|".join(map(re.escape, local)), lambda use: local[use[0]], COMPOSE)
        )

        user = self.services["postgres"]["environment"]["POSTGRES_USER"]
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute(f"CREATE USER {user}")
            connection.execute(f"CREATE DATABASE {user} OWNER {user}")
        self.start("redis", "--bind", "127.0.0.1", "--port", str(redis.port))
        wait_until(lambda: self.is_healthy("redis", "-p", str(redis.port)))

    def run(self, name, *command):
        return subprocess.run(command, capture_output=True, text=True, **self._place(name))

    def start(self, name, *extra):
        process = subprocess.Popen([*self.services[name]["command"], *extra], **self._place(name))
        self._stack.callback(stop_process, process)
        return process

    def is_healthy(self, name, *extra):
        _, program, *arguments = self.services[name]["healthcheck"]["test"]
        return self.run(name, program, *extra, *arguments).returncode == 0

    def _place(self, name):
        dot_env = Processes(self._folder, host_rate=None, public_url=self.web).environment()
        path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
        return {"cwd": self._folder, "env": dot_env | path | self.services[name]["environment"]}


def test_the_files_own_commands_make_a_cluster_that_crawls_and_can_be_watched(
    stack, tmp_path, postgres, origin
):
    compose = Stack(stack, tmp_path, postgres)
    assert compose.start("migrate").wait() == 0
    assert not any(compose.is_healthy(name) for name in ("beat", "worker-a", "web"))
    processes = [compose.start(name) for name in RUNNING]
    for name in RUNNING:
        # Seldom, because each look starts Python, and takes the CPU from those that are starting.
        wait_until(lambda name=name: compose.is_healthy(name), 120, every=1)

    token = SECRETS["FEEDWRIGHT_API_TOKEN"]
    web = httpx.Client(base_url=compose.web, headers={"Authorization": f"Bearer {token}"}, trust_env=False)
    origin.serve("/feed", rss(1))
    url = origin.url("/feed?key=hunter2").replace("://", "://alice:hunter2@")
    web.post("/v1/subscriptions", json={"reader": "r", "url": url}).raise_for_status()
    wait_until(lambda: web.get("/v1/events").json()["events"])
    doctor = compose.run("web", "feedwright", "doctor")
    assert doctor.returncode == 0, doctor.stdout

    _check_metrics(web.get("/metrics").text)
    _check_flower(httpx.Client(base_url=compose.flower, auth=("feedwright", token), trust_env=False), origin)
    for process in processes:
        process.terminate()
    assert [process.wait() for process in processes] == [0] * len(processes)


def _check_metrics(text):
    assert 'feedwright_workers{egress="a"} 1.0' in text
    exported = set(re.findall(r"feedwright_\w+", text))
    for file in ("prometheus/alerts.yml", "grafana/dashboard.json"):
        assert set(re.findall(r"feedwright_\w+", (ROOT / "ops" / file).read_text())) <= exported


def _check_flower(flower, origin):
    for path in ("/", "/metrics", "/tasks", "/broker", "/api/workers"):
        assert flower.get(path, auth=None).status_code == 401
    assert flower.get("/metrics").status_code == 200

    def workers():
        found = flower.get("/api/workers", params={"refresh": 1}, timeout=60).json()
        return len(found) == 2 and all("conf" in worker for worker in found.values()) and found

    def tasks():
        return flower.get("/api/tasks", params={"state": "SUCCESS"}).json()

    names = wait_until(workers)
    shown = json.dumps([names, wait_until(tasks)])
    shown += "".join(flower.get(path).text for path in ("/", "/broker", f"/worker/{min(names)}"))
    assert all(queue in shown for queue in ("egress.a", "egress.b", "jobs"))
    assert not [secret for secret in ("hunter2", "t0ken", origin.host) if secret in shown]
    assert flower.post(f"/api/worker/shutdown/{min(names)}").status_code == 403
