"""Do more workers check more feeds? Each is held to a few fetches of slow hosts, so that CPU is no limit."""

import argparse
import asyncio
import multiprocessing
import socket
import time
from collections import deque
from contextlib import ExitStack, suppress
from multiprocessing.sharedctypes import Synchronized

import httpx
from prometheus_client.parser import text_string_to_metric_families

from crawler.monitor.capacity import CLEAR_BACKLOG_IN
from ops.benchmark.contender import BenchmarkFailed, ask, temporary_folder, wait_until
from ops.benchmark.soak import listen_on_loopback
from ops.benchmark.web import address_of
from ops.installation import Installation
from ops.servers import Postgres, Redis, free_port

DOCUMENT = b'<rss version="2.0"><channel><title>Site</title><item><guid>1</guid></item></channel></rss>'
ANSWER = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(DOCUMENT), DOCUMENT)
WARM_UP_SECONDS = 5
SPEED_UP = 10
SCRAPE_EVERY = 5
STARTED = ("serving", "beat ready", "worker ready")
STORED_CHECKS = "SELECT count(*) FROM checks WHERE outcome = 'ok'"


async def serve(listener: socket.socket, latency: float, answered: "Synchronized[int]") -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            await reader.readuntil(b"\r\n\r\n")
            await asyncio.sleep(latency)
            writer.write(ANSWER)
            answered.value += 1
        writer.close()

    server = await asyncio.start_server(answer, sock=listener, backlog=4096)
    await server.serve_forever()


def slow_web(stack: ExitStack, latency: float) -> tuple[int, "Synchronized[int]"]:
    """Its port, and how many requests it has answered."""
    listener = listen_on_loopback(stack)
    answered = multiprocessing.Value("q", 0)
    web = multiprocessing.get_context("fork").Process(
        target=lambda: asyncio.run(serve(listener, latency, answered))
    )
    web.start()
    stack.callback(web.kill)
    return listener.getsockname()[1], answered


def new_cluster(stack: ExitStack, postgres: Postgres, **settings: object) -> Installation:
    redis = stack.enter_context(Redis())
    return Installation(
        stack, temporary_folder(stack), database_url=postgres.url, redis_url=redis.url, **settings
    )


def measure(workers: int, options: argparse.Namespace) -> float:
    """Checks stored in a second, once every worker is busy."""
    with ExitStack() as stack:
        port, answered = slow_web(stack, options.latency)
        postgres = stack.enter_context(Postgres("max_connections=500", durable=True))
        product = new_cluster(stack, postgres, max_fetches=options.fetches)
        # Half as many again as there is time for, so that the work does not run out.
        most = workers * options.fetches / options.latency * (options.seconds + WARM_UP_SECONDS)
        product.subscribe([f"http://{address_of(host)}:{port}/feed" for host in range(int(most * 1.5))])
        started = [product.start("worker") for _ in range(workers)]
        wait_until(lambda: product.log.read_text().count("worker ready") == workers, seconds=300)
        product.start("beat")
        wait_until(lambda: answered.value > 0, seconds=60)

        time.sleep(WARM_UP_SECONDS)
        before, began = ask(postgres.url, STORED_CHECKS), time.monotonic()
        time.sleep(options.seconds)
        rate = (ask(postgres.url, STORED_CHECKS) - before) / (time.monotonic() - began)
        for worker in started:
            worker.kill()
        return float(rate)


def follow_the_metric(options: argparse.Namespace) -> None:
    """Play an autoscaler on a backlog: keep as many workers as `workers_needed` has lately asked for."""
    with ExitStack() as stack:
        port, _ = slow_web(stack, options.latency)
        postgres = stack.enter_context(Postgres())
        listen = f"127.0.0.1:{free_port()}"
        # Told that workers are slower than they are, the metric plans for 30 seconds instead of 5 minutes.
        worker_rate = options.fetches / options.latency / SPEED_UP
        settings = {"listen": listen, "api_token": "benchmark", "worker_rate": worker_rate}
        product = new_cluster(stack, postgres, max_fetches=options.fetches, **settings)
        product.start("serve")
        product.start("beat")
        workers = [product.start("worker")]
        wait_until(lambda: all(sign in product.log.read_text() for sign in STARTED), seconds=300)
        product.subscribe([f"http://{address_of(host)}:{port}/feed" for host in range(options.autoscale)])

        print("seconds   due    lag  needed  workers")
        began = time.monotonic()
        asked: deque[int] = deque(maxlen=round(CLEAR_BACKLOG_IN / SPEED_UP / SCRAPE_EVERY))
        while time.monotonic() - began < 600:
            due, lag, needed = scrape(listen, "due_feeds", "lag_seconds", "workers_needed")
            asked.append(int(needed))
            while len(workers) < max(asked):
                workers.append(product.start("worker"))
            while len(workers) > max(asked):
                workers.pop().terminate()
            print(
                f"{time.monotonic() - began:7.0f} {due:5.0f} {lag:6.0f} {needed:7.0f} {len(workers):8}",
                flush=True,
            )
            if not due and len(workers) == needed:
                return
            time.sleep(SCRAPE_EVERY)
        raise BenchmarkFailed("the backlog was not cleared in ten minutes")


def scrape(listen: str, *names: str) -> list[float]:
    answer = httpx.get(f"http://{listen}/metrics", auth=("any", "benchmark"), trust_env=False, timeout=60)
    families = {family.name: family for family in text_string_to_metric_families(answer.text)}
    return [families[f"feedwright_{name}"].samples[0].value for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark.scale_out", description=__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 4, 32])
    parser.add_argument("--fetches", type=int, default=4, help="FEEDWRIGHT_MAX_FETCHES of each worker")
    parser.add_argument("--latency", type=float, default=1.0, help="seconds that a host takes to answer")
    parser.add_argument("--seconds", type=float, default=40, help="how long to count for")
    parser.add_argument("--autoscale", type=int, metavar="FEEDS", help="instead, follow `workers_needed`")
    options = parser.parse_args()
    if options.autoscale:
        follow_the_metric(options)
        return

    print("workers  checks/s  of a straight line")
    first_rate_each = None
    for workers in options.workers:
        rate = measure(workers, options)
        first_rate_each = first_rate_each or rate / workers
        print(f"{workers:7}  {rate:8.1f}  {rate / workers / first_rate_each:18.0%}", flush=True)


if __name__ == "__main__":
    main()
