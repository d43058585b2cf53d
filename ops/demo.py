"""A whole cluster on this machine, crawling the benchmark's web and some sites that misbehave."""

import argparse
import json
import os
import re
import secrets
import shlex
import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import requests

from ops.benchmark.web import Web
from ops.benchmark.workload import Workload, count_hosts
from ops.demo_sites import Sites
from ops.installation import Installation
from ops.servers import Postgres, Redis, free_port

EGRESSES = {"a": "127.0.0.2", "b": "127.0.0.3"}
POST_EVERY = 20
# Hours become minutes, so that there is something to watch.
QUICK_POLICY = {
    "busy_period": 3600,
    "busy_fastest": 30,
    "busy_slowest": 60,
    "tiers": [[10, 60], [5, 90], [1, 120]],
    "small_audience": 1,
    "first_backoff": 30,
    "longest_backoff": 300,
}


def start_cluster(stack: ExitStack, web: Web, listen: str, flower: str, token: str) -> Installation:
    cluster = Installation(
        stack,
        Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="feedwright-demo-"))),
        database_url=stack.enter_context(Postgres()).create_database(),
        redis_url=stack.enter_context(Redis()).url,
        listen=listen,
        public_url=f"http://{listen}",
        flower_url=f"http://{flower}",
        api_token=token,
        egresses=",".join(f"{name}={address}" for name, address in EGRESSES.items()),
        ca_bundle=web.ca_file,
        policy_overrides=json.dumps(QUICK_POLICY),
    )
    settings = [pair for pair in cluster.environment.items() if pair[0].startswith("FEEDWRIGHT_")]
    (cluster.folder / "env").write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in settings))
    processes = [cluster.start("worker", "--egress", name, "--name", name) for name in EGRESSES]
    processes += [cluster.start("beat"), cluster.start("serve"), cluster.start("flower", "--listen", flower)]
    while len(re.findall('(?: ready|"serving)"', cluster.log.read_text())) < len(processes):
        if any(process.poll() is not None for process in processes):
            sys.exit(f"The cluster did not start:\n{cluster.log.read_text()}")
        time.sleep(0.1)
    return cluster


def demonstrate(feeds: int, stop: threading.Event) -> None:
    listen, flower, token = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}", secrets.token_hex(12)
    print("Starting PostgreSQL, Redis, nginx, beat, two workers, the web process and Flower…", flush=True)
    with ExitStack() as stack:
        web = stack.enter_context(Web(count_hosts(feeds)))
        workload, sites = Workload(web, feeds, seed=1), Sites(stack, blocked=EGRESSES["a"])
        cluster = start_cluster(stack, web, listen, flower, token)
        webhook, headers = {"url": sites.webhook_url}, {"Authorization": f"Bearer {token}"}
        requests.post(f"http://{listen}/v1/webhooks", json=webhook, headers=headers).raise_for_status()
        cluster.subscribe(sites.urls + workload.urls)
        print(
            f"\nOperator's page   http://{listen}/operator"
            f"\nFlower            http://{flower}"
            f"\nMetrics           http://{listen}/metrics"
            f"\nPublishers' page  http://{listen}/publishers"
            f"\nSign in           as feedwright, with the password {token}"
            f"\nCommand line      . {cluster.folder}/env && .venv/bin/feedwright status"
            f"\nLog               {cluster.log}"
            "\n\nIntervals are minutes here, not hours. Ctrl-C stops everything and keeps nothing.",
            flush=True,
        )
        while not stop.wait(POST_EVERY):
            workload.advance()
            with suppress(requests.RequestException):  # Someone may be trying life without the web process.
                sites.post()


def main() -> None:
    parser = argparse.ArgumentParser(prog="ops/demo", description=__doc__)
    parser.add_argument("--feeds", type=int, default=300, help="how many well-behaved feeds (default: 300)")
    feeds = parser.parse_args().feeds
    if not 1 <= feeds <= 10_000:
        parser.error("--feeds must be from 1 to 10000")
    os.environ["no_proxy"] = "*"
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    try:
        demonstrate(feeds, stop)
    except FileNotFoundError as error:
        sys.exit(f"ops/demo needs PostgreSQL, redis-server and nginx: {error}")


if __name__ == "__main__":
    main()
