"""One worker against a slow web: hosts answer after 500 ms, and one in fifty never does. Needs Linux."""

import argparse
import asyncio
import json
import multiprocessing
import socket
import ssl
import time
from contextlib import ExitStack, suppress
from ipaddress import IPv4Address
from pathlib import Path

import psutil
import trustme

from ops.benchmark import cpu
from ops.benchmark.contender import ask, temporary_folder
from ops.benchmark.web import FIRST_ADDRESS, address_of
from ops.installation import Installation
from ops.servers import Postgres, Redis

HOSTS, HOSTS_A_CERTIFICATE, LATENCY, HANGING = 20_000, 10, 0.5, 50
ITEM = "<item><guid>{0}</guid><title>Post {0}</title><description>{1}</description></item>"
# Every feed is always due, so the worker is the limit.
RESTLESS = {
    "tiers": [[1, 1]],
    "small_audience": 0,
    "first_backoff": 1,
    "longest_backoff": 1,
    "scroll_entries": 99,
}
CHECKS = "SELECT coalesce(sum(value), 0)::bigint FROM counters WHERE name LIKE 'checks:%'"
SIZES = "SELECT (pg_total_relation_size('schedules') + pg_total_relation_size('hosts'))::bigint"
WAL = "SELECT (pg_current_wal_lsn() - '0/0')::bigint"


async def answer(connection: socket.socket, host: int, tls: ssl.SSLContext, visit: int) -> None:
    reader = asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    with suppress(OSError, asyncio.IncompleteReadError):
        transport, _ = await asyncio.get_running_loop().connect_accepted_socket(
            lambda: protocol, connection, ssl=tls
        )
        await reader.readuntil(b"\r\n\r\n")
        if host % HANGING:
            await asyncio.sleep(LATENCY)
            if visit and (visit + host) % 10:
                transport.write(b"HTTP/1.1 304 Not Modified\r\n\r\n")
            else:
                newest = (visit + host) // 10
                items = "".join(ITEM.format(newest - n, "Some text. " * 150) for n in range(3))
                body = f'<rss version="2.0"><channel><title>Site</title>{items}</channel></rss>'.encode()
                head = b"HTTP/1.1 200 OK\r\nETag: %d\r\nContent-Length: %d\r\n\r\n" % (newest, len(body))
                transport.write(head + body)
        await reader.read()
        transport.abort()


async def serve(listener: socket.socket, ca_file: Path) -> None:
    authority, contexts = trustme.CA(), []
    for first in range(0, HOSTS, HOSTS_A_CERTIFICATE):
        contexts.append(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        addresses = (address_of(first + n) for n in range(HOSTS_A_CERTIFICATE))
        authority.issue_cert(*addresses).configure_cert(contexts[-1])
    authority.cert_pem.write_to_path(ca_file)
    visits = [0] * HOSTS
    async with asyncio.TaskGroup() as tasks:
        while True:
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            host = int(IPv4Address(connection.getsockname()[0])) - int(FIRST_ADDRESS)
            tasks.create_task(answer(connection, host, contexts[host // HOSTS_A_CERTIFICATE], visits[host]))
            visits[host] += 1


def listen_on_loopback(stack: ExitStack) -> socket.socket:
    """One port on every loopback address, and on no other."""
    listener = stack.enter_context(socket.socket())
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    listener.bind(("", 0))
    listener.listen(4096)
    listener.setblocking(False)
    return listener


def start_web(stack: ExitStack, ca_file: Path) -> int:
    listener = listen_on_loopback(stack)
    web = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(serve(listener, ca_file)))
    web.start()
    stack.callback(web.kill)
    while not ca_file.exists() and web.is_alive():
        time.sleep(0.2)
    return int(listener.getsockname()[1])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark.soak", description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    minutes = parser.parse_args().minutes
    with ExitStack() as stack:
        folder = temporary_folder(stack)
        port = start_web(stack, folder / "ca.pem")
        postgres, redis = stack.enter_context(Postgres(durable=True)), stack.enter_context(Redis())
        settings = {"ca_bundle": folder / "ca.pem", "policy_overrides": json.dumps(RESTLESS)}
        product = Installation(stack, folder, database_url=postgres.url, redis_url=redis.url, **settings)
        worker, beat = product.start("worker"), product.start("beat")
        clocks = {str(pid): cpu.process_tree(pid) for pid in (worker.pid, beat.pid, postgres.pid, redis.pid)}
        time.sleep(15)
        with cpu.measure(clocks) as idle:
            time.sleep(20)
        print(f"Idle, the worker, beat, PostgreSQL and Redis use {sum(idle.values()) / 20:.1%} of a core.")

        product.subscribe([f"https://{address_of(host)}:{port}/feed" for host in range(HOSTS)])
        print("minute  checks/s  worker MB  threads  schedule tables MB  WAL bytes a check")
        process, checks, wal = psutil.Process(worker.pid), 0, ask(postgres.url, WAL)
        for minute in range(1, minutes + 1):
            started, memory = time.monotonic(), 0
            while time.monotonic() - started < 60:
                memory = max(memory, process.memory_info().rss)
                time.sleep(0.5)
            done, written = ask(postgres.url, CHECKS) - checks, ask(postgres.url, WAL) - wal
            checks, wal = checks + done, wal + written
            print(
                f"{minute:6}  {done / (time.monotonic() - started):8.0f}  {memory / 1e6:9.0f}"
                f"  {process.num_threads():7}  {ask(postgres.url, SIZES) / 1e6:18.1f}"
                f"  {written / max(done, 1):17.0f}",
                flush=True,
            )
        failing = ask(postgres.url, "SELECT count(*) FROM schedules WHERE failures > 0")
        print(f"{failing} feeds are failing, and {HOSTS // HANGING} hosts hang.")


if __name__ == "__main__":
    main()
