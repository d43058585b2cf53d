"""From a hub's POST to the event being read through the API: `python -m ops.benchmark.pushes`.

One `serve`, one worker and beat run on PostgreSQL (with fsync) and Redis. Pushes leave at a fixed rate,
each on a new connection, and are timed from when they were due to leave, so a stall cannot hide.
"""

import argparse
import hmac
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import quantiles
from urllib.parse import parse_qsl, urlencode, urlsplit

from ops.benchmark import cpu
from ops.benchmark.contender import BenchmarkFailed, ask, temporary_folder, wait_until
from ops.installation import Installation
from ops.servers import Postgres, Redis, free_port

TOKEN = "benchmark"
TEXT = "&lt;p>A sentence of an ordinary post, with &lt;a href='/more'>a link&lt;/a> in it.&lt;/p>" * 25
COUNT_VERIFIED = "SELECT count(*) FROM schedules WHERE push_until IS NOT NULL"


def send(url: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> bytes:
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request("POST" if body else "GET", f"{parts.path}?{parts.query}", body, headers or {})
        response = connection.getresponse()
        if response.status != 200:
            raise BenchmarkFailed(f"Feedwright answered HTTP {response.status}")
        return response.read()


def document(topic: str, title: str) -> bytes:
    return f"""<feed xmlns="http://www.w3.org/2005/Atom"><title>Pushed</title>
<link rel="self" href="{topic}"/><link rel="hub" href="/hub"/>
<entry><id>urn:{title}</id><title>{title}</title><link href="/{title}"/>
<updated>2026-01-06T09:00:00Z</updated><content type="html">{TEXT}</content></entry></feed>""".encode()


class Publisher(BaseHTTPRequestHandler):
    """Serves any path as a feed, and is those feeds' hub."""

    subscriptions: list[dict[str, str]]

    def do_GET(self) -> None:
        self._answer(200, document(f"http://{self.headers['Host']}{self.path}", "first"))

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        query = {"hub.mode": "subscribe", "hub.topic": form["hub.topic"], "hub.challenge": "challenge"}
        send(f"{form['hub.callback']}?{urlencode(query)}")
        self.subscriptions.append(form)
        self._answer(202, b"")

    def _answer(self, status: int, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def start(stack: ExitStack, feeds: int) -> tuple[str, dict[str, cpu.Clock]]:
    """A cluster that has subscribed to every feed: its URL, and its processes' clocks."""
    postgres, redis = stack.enter_context(Postgres(durable=True)), stack.enter_context(Redis())
    Publisher.subscriptions = []
    site = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Publisher))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    stack.callback(site.shutdown)
    listen, database = f"127.0.0.1:{free_port()}", postgres.create_database()
    product = Installation(
        stack,
        temporary_folder(stack),
        database_url=database,
        redis_url=redis.url,
        listen=listen,
        public_url=f"http://{listen}",
        api_token=TOKEN,
        host_rate=10**6,
    )
    product.subscribe([f"http://127.0.0.1:{site.server_port}/{number}" for number in range(feeds)])
    pids = {name: product.start(name).pid for name in ("serve", "worker", "beat")}
    pids |= {"PostgreSQL": postgres.pid, "Redis": redis.pid}
    if not wait_until(lambda: ask(database, COUNT_VERIFIED) == feeds, seconds=60 + feeds / 5):
        ending = product.log.read_text()[-3000:]
        raise BenchmarkFailed(f"not every feed was subscribed to. The log ends:\n{ending}")
    return f"http://{listen}", {name: cpu.process_tree(pid) for name, pid in pids.items()}


def push(number: int, due_at: float) -> float:
    """Returns how long the hub waited for its answer."""
    form = Publisher.subscriptions[number % len(Publisher.subscriptions)]
    body = document(form["hub.topic"], str(number))
    signature = hmac.digest(form["hub.secret"].encode(), body, "sha256").hex()
    send(form["hub.callback"], body, {"X-Hub-Signature": f"sha256={signature}"})
    return time.monotonic() - due_at


def read_events(url: str, pushes: int) -> dict[int, float]:
    """When each push's entry reached an app that is long-polling."""
    seen: dict[int, float] = {}
    cursor = ""
    while len(seen) < pushes:
        query = urlencode({"after": cursor, "limit": 500, "wait": 20})
        page = json.loads(send(f"{url}/v1/events?{query}", headers={"Authorization": f"Bearer {TOKEN}"}))
        if not page["events"]:
            raise BenchmarkFailed(f"only {len(seen)} of {pushes} pushes became events")
        for title in (event["entry"]["title"] for event in page["events"]):
            if title.isdigit():
                if int(title) in seen:
                    raise BenchmarkFailed(f"push {title} became two events")
                seen[int(title)] = time.monotonic()
        cursor = page["next"]
    return seen


def spread(seconds: list[float]) -> str:
    cuts = quantiles(seconds, n=100, method="inclusive")
    return f"p50 {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms, most {max(seconds) * 1000:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=100, help="pushes a second")
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--feeds", type=int, default=200)
    options = parser.parse_args()
    pushes = options.rate * options.seconds
    with ExitStack() as stack:
        url, clocks = start(stack, options.feeds)
        threads = stack.enter_context(ThreadPoolExecutor(200))
        with cpu.measure(clocks) as cost:
            reading, first_at = threads.submit(read_events, url, pushes), time.monotonic() + 1
            due = [first_at + number / options.rate for number in range(pushes)]
            answers = []
            for number, due_at in enumerate(due):
                time.sleep(max(due_at - time.monotonic(), 0))
                answers.append(threads.submit(push, number, due_at))
            waits, seen = [answer.result() for answer in answers], reading.result()
    print(f"{pushes:,} pushes of one entry, {options.rate} a second, to {options.feeds:,} feeds")
    print("POST to answer:", spread(waits))
    print("POST to event: ", spread([at - due[number] for number, at in seen.items()]))
    print(
        "CPU a push:    ", ", ".join(f"{part} {used * 1000 / pushes:.1f} ms" for part, used in cost.items())
    )


if __name__ == "__main__":
    main()
