"""ops/kubernetes. No API server runs: the pods' commands, environments and probes run as local processes.

These need `kubectl` 1.27 or newer and PyPI's `kubernetes-validate` on PATH, and are skipped without them.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from ops.servers import free_port, stop_process
from tests.support.crawler import wait_until
from tests.support.documents import rss
from tests.support.processes import ROOT, Processes

pytestmark = pytest.mark.skipif(
    not (shutil.which("kubectl") and shutil.which("kubernetes-validate")),
    reason="kubectl or kubernetes-validate is not installed",
)


@pytest.fixture(scope="module")
def rendered():
    return subprocess.check_output(["kubectl", "kustomize", ROOT / "ops/kubernetes/example"], text=True)


def of_kind(text, kind):
    return {each["metadata"]["name"]: each for each in yaml.safe_load_all(text) if each["kind"] == kind}


@pytest.mark.parametrize("version", ["1.27", "1.37"])
def test_the_manifests_follow_the_schemas(rendered, tmp_path, version):
    (tmp_path / "all.yaml").write_text(rendered)
    command = [
        "kubernetes-validate",
        "--strict",
        "-k",
        version,
        tmp_path / "all.yaml",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("INFO") == len(list(yaml.safe_load_all(rendered)))


def test_each_selector_finds_its_own_pods_and_each_autoscaler_its_own_egress(rendered):
    pods = {name: each["spec"]["template"] for name, each in of_kind(rendered, "Deployment").items()}

    def selected(labels):
        return [name for name, pod in pods.items() if labels.items() <= pod["metadata"]["labels"].items()]

    for name, service in of_kind(rendered, "Service").items():
        assert selected(service["spec"]["selector"]) == [name]
    for name, each in (of_kind(rendered, "PodDisruptionBudget") | of_kind(rendered, "Deployment")).items():
        assert selected(each["spec"]["selector"]["matchLabels"]) == [name]
    autoscalers = of_kind(rendered, "HorizontalPodAutoscaler")
    assert len(autoscalers) == 2
    for name, autoscaler in autoscalers.items():
        [metric] = autoscaler["spec"]["metrics"]
        assert autoscaler["spec"]["scaleTargetRef"]["name"] == name
        assert selected(metric["external"]["metric"]["selector"]["matchLabels"]) == [name]


class Pod:
    """A workload's one container, as the kubelet would run and probe it."""

    def __init__(self, workload, settings, folder):
        template = workload["spec"]["template"]
        [self._container] = template["spec"]["containers"]
        variables = dict(settings)
        for variable in self._container["env"]:
            if "value" in variable:
                variables[variable["name"]] = variable["value"]
            else:
                label = re.fullmatch(
                    r"metadata.labels\['(.+)'\]", variable["valueFrom"]["fieldRef"]["fieldPath"]
                )
                variables[variable["name"]] = template["metadata"]["labels"][label[1]]
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        local = Processes(folder, api_token=None, listen=None).environment()
        self._place = {"cwd": folder, "env": local | variables | {"PATH": path}}
        self.command = [
            re.sub(r"\$\((\w+)\)", lambda use: variables[use[1]], word) for word in self._container["command"]
        ]

    def start(self, *command):
        return subprocess.Popen(command or self.command, **self._place)

    def passes_its_probes(self):
        probes = [probe for name, probe in self._container.items() if name.endswith("Probe")]
        assert len(probes) >= 2
        return all(map(self._passes, probes))

    def _passes(self, probe):
        if "exec" in probe:
            return self.start(*probe["exec"]["command"]).wait() == 0
        ports = {port["name"]: port["containerPort"] for port in self._container["ports"]}
        url = f"http://127.0.0.1:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
        try:
            return httpx.get(url, trust_env=False).is_success
        except httpx.TransportError:
            return False


def test_the_pods_make_a_cluster_that_crawls(rendered, stack, tmp_path, postgres_url, redis_server, origin):
    secrets = {"database-url": postgres_url, "redis-url": redis_server.url, "api-token": "t0ken"}
    for key, value in secrets.items():
        (tmp_path / key).write_text(value)
    port = str(free_port())
    web = f"http://127.0.0.1:{port}"
    local = {"8400": port, "5555": str(free_port()), "0.0.0.0": "127.0.0.1"}
    local |= {"/run/secrets/feedwright": str(tmp_path), "https://feeds.example.com": web}
    text = re.sub("|".join(map(re.escape, local)), lambda use: local[use[0]], rendered)
    [settings] = [each["data"] for each in of_kind(text, "ConfigMap").values()]
    pods = {name: Pod(each, settings, tmp_path) for name, each in of_kind(text, "Deployment").items()}
    # Each pod has a host name of its own, and here they share one.
    pods["feedwright-worker-b"].command[-1] = "other"

    assert not any(pod.passes_its_probes() for pod in pods.values())
    assert Pod(of_kind(text, "Job")["feedwright-migrate"], settings, tmp_path).start().wait() == 0
    processes = [pod.start() for pod in pods.values()]
    for process in processes:
        stack.callback(stop_process, process)
    for pod in pods.values():
        wait_until(pod.passes_its_probes, 120, every=1)

    api = stack.enter_context(httpx.Client(base_url=web, headers={"Authorization": "Bearer t0ken"}))
    origin.serve("/feed", rss(1))
    api.post("/v1/subscriptions", json={"reader": "ann", "url": origin.url("/feed")}).raise_for_status()
    wait_until(lambda: api.get("/v1/events").json()["events"])
    wait_until(lambda: pods["feedwright-web"].start("feedwright", "doctor").wait() == 0, every=1)
    for autoscaler in of_kind(text, "HorizontalPodAutoscaler").values():
        metric = autoscaler["spec"]["metrics"][0]["external"]["metric"]
        egress = metric["selector"]["matchLabels"]["egress"]
        assert f'{metric["name"]}{{egress="{egress}"}} 1.0' in api.get("/metrics").text
    for process in processes:
        process.terminate()
    assert [process.wait(30) for process in processes] == [0] * len(processes)
