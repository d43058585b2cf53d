"""The ceiling of the shared parts: real beat, workers, Redis and PostgreSQL, with recorded answers."""

import argparse
import json
import sys
import time
from contextlib import ExitStack
from itertools import count
from typing import Any
from unittest.mock import patch

from urllib3 import HTTPHeaderDict

from crawler.fetch.body import Body
from crawler.fetch.client import Client
from crawler.fetch.messages import Request, Response
from ops.benchmark import cpu
from ops.benchmark.contender import ask, temporary_folder, wait_until
from ops.benchmark.soak import CHECKS, RESTLESS
from ops.benchmark.web import address_of
from ops.installation import Installation
from ops.servers import Postgres, Redis

AS_WORKER = "--as-worker"
DOCUMENT = "<rss><channel><title>Site</title><item><guid>{0}</guid><title>{0}</title></item></channel></rss>"
WARM_UP_SECONDS = 5


def work(news_every: int) -> None:
    """Be a worker to which every feed says 304, except at its first check and at one in `news_every`."""
    from tasks.cli import main

    numbers = count(1)

    def fetch(_client: Client, request: Request, *_: Any, **__: Any) -> Response:
        body = Body()
        if request.validators and (not news_every or next(numbers) % news_every):
            return Response(request.url, 304, HTTPHeaderDict(), body)
        body.write(DOCUMENT.format(time.time_ns()).encode())
        return Response(request.url, 200, HTTPHeaderDict(etag="1"), body)

    with patch.object(Client, "fetch", fetch), patch.object(sys, "argv", ["feedwright", "worker"]):
        main()


def measure(options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(durable=True))
        redis = stack.enter_context(Redis())
        product = Installation(
            stack,
            temporary_folder(stack),
            database_url=postgres.url,
            redis_url=redis.url,
            policy_overrides=json.dumps(RESTLESS),
            host_rate=1_000_000,
        )
        hosts = options.feeds // options.feeds_a_host
        product.subscribe([f"https://{address_of(n % hosts)}/{n}" for n in range(options.feeds)])
        worker = [sys.executable, "-m", "ops.benchmark.ceiling", AS_WORKER, str(options.news_every)]
        parts = {f"worker {n + 1}": product.start_program(worker).pid for n in range(options.workers)}
        parts |= {"beat": product.start("beat").pid, "PostgreSQL": postgres.pid, "Redis": redis.pid}
        if not wait_until(lambda: ask(postgres.url, CHECKS) >= options.feeds, seconds=options.feeds / 200):
            sys.exit(f"The first round did not finish:\n{product.log.read_text()[-3000:]}")

        time.sleep(WARM_UP_SECONDS)
        before, began = ask(postgres.url, CHECKS), time.monotonic()
        with cpu.measure({name: cpu.process_tree(pid) for name, pid in parts.items()}) as cost:
            time.sleep(options.seconds)
        checks, seconds = ask(postgres.url, CHECKS) - before, time.monotonic() - began

    print(f"{checks / seconds:,.0f} checks a second")
    print("part        cores  ms a check")
    for name, used in cost.items():
        print(f"{name:10}  {used / seconds:5.2f}  {used / checks * 1000:10.3f}")


def main() -> None:
    if sys.argv[1:2] == [AS_WORKER]:
        work(int(sys.argv[2]))
        return
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark.ceiling", description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--feeds", type=int, default=30_000)
    parser.add_argument("--feeds-a-host", type=int, default=1)
    parser.add_argument("--news-every", type=int, default=0, help="one check in so many finds a new entry")
    parser.add_argument("--seconds", type=float, default=20, help="how long to count for")
    measure(parser.parse_args())


if __name__ == "__main__":
    main()
