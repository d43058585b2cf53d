"""How long a waited-for article takes, and what a backlog of ordered ones does to it and to the checks.

One `serve`, one worker and beat run on PostgreSQL (with fsync) and Redis. Sixty hosts have a feed each,
whose posts link to a 145 KB page. Their budgets are lifted, so only the core limits the backlog.
"""

import argparse
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

from ops.benchmark import cpu
from ops.benchmark.contender import BenchmarkFailed, ask, temporary_folder, wait_until
from ops.benchmark.content import news_page
from ops.benchmark.pushes import TOKEN, spread
from ops.installation import CHECKOUT, Installation
from ops.servers import Postgres, Redis, free_port

SAMPLES = 30
# A feed can be refreshed once a minute, so each sample of a check has a feed of its own.
HOSTS = 2 * SAMPLES
PAGE = news_page()


class Site(BaseHTTPRequestHandler):
    posts = 0
    checked = threading.Event()

    def do_GET(self) -> None:
        body = PAGE if self.path.startswith("/post") else b""
        if self.path == "/feed":
            self.checked.set()
            items = (f"<item><title>Post {n}</title><link>/post/{n}</link></item>" for n in range(self.posts))
            body = f"<rss><channel>{''.join(items)}</channel></rss>".encode()
        self.send_response_only(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Cluster:
    def __init__(self, stack: ExitStack, checkout: Path, entries: int) -> None:
        postgres, redis = stack.enter_context(Postgres(durable=True)), stack.enter_context(Redis())
        Site.posts = -(-entries // HOSTS)
        sites = [
            stack.enter_context(ThreadingHTTPServer((f"127.0.1.{n + 1}", 0), Site)) for n in range(HOSTS)
        ]
        for site in sites:
            threading.Thread(target=site.serve_forever, args=[2], daemon=True).start()
        listen, self.database = f"127.0.0.1:{free_port()}", postgres.create_database()
        settings = {"database_url": self.database, "redis_url": redis.url, "listen": listen}
        product = Installation(
            stack, temporary_folder(stack), checkout, api_token=TOKEN, **settings, host_rate=10**6
        )
        product.subscribe([f"http://127.0.1.{n + 1}:{site.server_port}/feed" for n, site in enumerate(sites)])
        pids = {name: product.start(name).pid for name in ("serve", "worker", "beat")}
        self.clocks = {
            name: cpu.process_tree(pid) for name, pid in (pids | {"PostgreSQL": postgres.pid}).items()
        }
        if not wait_until(lambda: ask(self.database, "SELECT count(*) FROM entries") >= entries, seconds=120):
            raise BenchmarkFailed(
                f"the feeds were not read. The log ends:\n{product.log.read_text()[-3000:]}"
            )
        self.entries: list[int] = ask(self.database, "SELECT array_agg(id ORDER BY title, id) FROM entries")
        self._feeds: list[int] = ask(self.database, "SELECT array_agg(id) FROM feeds")
        self._url, self._api = f"http://{listen}/v1", stack.enter_context(requests.Session())
        self._api.trust_env, self._api.headers["Authorization"] = False, f"Bearer {TOKEN}"

    def time_article(self) -> float:
        started = time.monotonic()
        article = self._api.get(f"{self._url}/entries/{self.entries.pop()}/article").json()
        if article.get("status") != "ok":
            raise BenchmarkFailed(f"an article was not fetched: {article}")
        return time.monotonic() - started

    def time_check(self) -> float:
        """From asking for a refresh to the site's getting the request."""
        time.sleep(0.37)  # For the last check to be stored, and out of step with beat.
        Site.checked.clear()
        started = time.monotonic()
        self._api.post(f"{self._url}/feeds/{self._feeds.pop()}/refresh").raise_for_status()
        if not Site.checked.wait(60):
            raise BenchmarkFailed("a feed was not checked")
        return time.monotonic() - started

    def order(self, count: int) -> float:
        """Returns how long a request for 1,000 took."""
        started = time.monotonic()
        for start in range(0, count, 1000):
            entries = self.entries[start : min(start + 1000, count)]
            self._api.post(f"{self._url}/articles", json={"entries": entries}).raise_for_status()
        return (time.monotonic() - started) * 1000 / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ordered", type=int, default=10_000, help="articles in the backlog; 0 for none")
    parser.add_argument("--checkout", type=Path, default=CHECKOUT, help="another version's source")
    options = parser.parse_args()
    with ExitStack() as stack:
        cluster = Cluster(stack, options.checkout, options.ordered + 2 * SAMPLES + 1)
        cluster.time_article()  # The first imports the extractor.
        with cpu.measure(cluster.clocks) as cost:
            print("a waited-for article:", spread([cluster.time_article() for _ in range(SAMPLES)]))
        print(
            "CPU an article:",
            ", ".join(f"{part} {used * 1000 / SAMPLES:.1f} ms" for part, used in cost.items()),
        )
        if not options.ordered:
            return
        print("a refresh:", spread([cluster.time_check() for _ in range(SAMPLES)]))
        print(f"ordering 1,000 articles: {cluster.order(options.ordered) * 1000:.0f} ms")
        started = time.monotonic()
        print("behind the backlog, a refresh:", spread([cluster.time_check() for _ in range(SAMPLES)]))
        print("behind the backlog, an article:", spread([cluster.time_article() for _ in range(SAMPLES)]))
        ready = ask(cluster.database, "SELECT count(*) FROM events WHERE type = 'article.ready'")
        print(f"the backlog: {ready / (time.monotonic() - started):.1f} articles a second")


if __name__ == "__main__":
    main()
