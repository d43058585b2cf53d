"""What an event costs `serve` while clients wait: python -m ops.benchmark.waiting [--clients 500 5000]."""

import argparse
import resource
import socket
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import psutil

from crawler.store.database import Database
from crawler.store.dialects import Event
from ops.benchmark import cpu
from ops.benchmark.api import serve
from ops.servers import Postgres

PATHS = {"streams": "/v1/events/stream?", "long polls": "/v1/events?wait=300&"}
# Each measurement covers this long, unless the server is still busy then.
QUIET_SECONDS = 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, nargs="+", default=[500, 5000])
    sizes = parser.parse_args().clients
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).create_database()
        api, pid = serve(stack, folder, url)
        db = stack.enter_context(closing(Database(url)))
        # Each reader follows a feed of their own, and one that all share. Nobody follows the third.
        feeds = {name: subscribe(api, "other", name)[0] for name in ("unwanted", "shared")}
        feeds["own"], *_ = [subscribe(api, f"r{n}", f"own{n}", "shared")[0] for n in range(max(sizes))]
        token = api.post("/tokens", json={"name": "app", "scopes": ["read"]}).json()["token"]
        for clients in sizes:
            for kind, path in PATHS.items():
                print(f"{clients:,} {kind}: {measure(api, db, pid, token, path, clients, feeds)}", flush=True)


def subscribe(api: httpx.Client, reader: str, *sites: str) -> list[int]:
    wanted = {"reader": reader, "subscriptions": [{"url": f"https://{site}.example/feed"} for site in sites]}
    return [each["feed_id"] for each in api.post("/subscriptions/bulk", json=wanted).json()["results"]]


def measure(
    api: httpx.Client, db: Database, pid: int, token: str, path: str, clients: int, feeds: dict[str, int]
) -> str:
    clock = cpu.process_tree(pid)

    def cost_of_event(feed: str) -> float:
        before = clock()
        with db.write() as tx:
            tx.events.append(Event("feed.gap", feeds[feed], time.time()))
        wait_until_quiet(clock)
        return clock() - before

    cursor = api.get("/entries").json()["cursor"]
    with ExitStack() as open_sockets:
        connections = []
        for number in range(clients):
            address = api.base_url.host, api.base_url.port
            connections.append(open_sockets.enter_context(socket.create_connection(address, 120)))
            target = f"{path}reader=r{number}&after={cursor}"
            request = f"GET {target} HTTP/1.1\r\nHost: feedwright\r\nAuthorization: Bearer {token}\r\n\r\n"
            connections[-1].sendall(request.encode())
        wait_until_quiet(clock)
        memory = psutil.Process(pid).memory_info().rss / 2**20
        unwanted = min(cost_of_event("unwanted") for _ in range(3))
        by_one, by_all = cost_of_event("own"), cost_of_event("shared")
        for connection in connections:
            received = b""
            while b"feed.gap" not in received:
                received = connection.recv(2**16)
                assert received, "a client was not sent the event"
    wait_until_quiet(clock)
    return (
        f"an event costs {unwanted:.2f} s of CPU if none wants it, {by_one:.2f} if one does, {by_all:.2f} if"
        f" all do, and {cost_of_event('shared'):.2f} once they have hung up; {memory:.0f} MiB"
    )


def wait_until_quiet(clock: cpu.Clock) -> None:
    while True:
        before = clock()
        time.sleep(QUIET_SECONDS)
        if clock() - before < 0.1 * QUIET_SECONDS:
            return


if __name__ == "__main__":
    main()
