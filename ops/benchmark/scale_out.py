"""Do more workers check more feeds? Each is held to a few fetches of slow hosts, so that CPU is no limit."""

import argparse
import asyncio
import multiprocessing
import socket
import time
from contextlib import ExitStack, suppress
from multiprocessing.sharedctypes import Synchronized

from ops.benchmark.contender import ask, temporary_folder, wait_until
from ops.benchmark.soak import listen_on_loopback
from ops.benchmark.web import address_of
from ops.installation import Installation
from ops.servers import Postgres, Redis

DOCUMENT = b'<rss version="2.0"><channel><title>Site</title><item><guid>1</guid></item></channel></rss>'
ANSWER = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(DOCUMENT), DOCUMENT)
WARM_UP_SECONDS = 5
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


def measure(workers: int, options: argparse.Namespace) -> float:
    """Checks stored in a second, once every worker is busy."""
    with ExitStack() as stack:
        listener = listen_on_loopback(stack)
        answered = multiprocessing.Value("q", 0)
        web = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(serve(listener, options.latency, answered))
        )
        web.start()
        stack.callback(web.kill)

        postgres = stack.enter_context(Postgres("max_connections=500", durable=True))
        redis = stack.enter_context(Redis())
        product = Installation(
            stack,
            temporary_folder(stack),
            database_url=postgres.url,
            redis_url=redis.url,
            max_fetches=options.fetches,
        )
        # Half as many again as there is time for, so that the work does not run out.
        most = workers * options.fetches / options.latency * (options.seconds + WARM_UP_SECONDS)
        port = listener.getsockname()[1]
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark.scale_out", description=__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 4, 32])
    parser.add_argument("--fetches", type=int, default=4, help="FEEDWRIGHT_MAX_FETCHES of each worker")
    parser.add_argument("--latency", type=float, default=1.0, help="seconds that a host takes to answer")
    parser.add_argument("--seconds", type=float, default=40, help="how long to count for")
    options = parser.parse_args()

    print("workers  checks/s  of a straight line")
    first_rate_each = None
    for workers in options.workers:
        rate = measure(workers, options)
        first_rate_each = first_rate_each or rate / workers
        print(f"{workers:7}  {rate:8.1f}  {rate / workers / first_rate_each:18.0%}", flush=True)


if __name__ == "__main__":
    main()
