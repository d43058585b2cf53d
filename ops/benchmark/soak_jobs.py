"""A cluster with checks and jobs of many kinds running: do its memory and its busy tables level off?

Beside the demo's sites, with their hub and webhook, a hundred WordPress feeds post steadily. A tenth of them
post too fast for their window, and each has an entry whose words change at every check.
"""

import argparse
import json
import os
import threading
import time
from contextlib import ExitStack
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from urllib.parse import parse_qs, urlsplit

import psutil
import psycopg
import requests

from ops.benchmark.contender import BenchmarkFailed, temporary_folder, wait_until
from ops.demo import QUICK_POLICY
from ops.demo_sites import Sites
from ops.installation import Installation
from ops.servers import Postgres, Redis, free_port

HOSTS, FEEDS_A_HOST, WINDOW = 20, 5, 10
TOKEN = "a-token-for-the-soak"
READY = ('"serving"', "worker ready", "beat ready")
STARTED_AT = time.time()
SIZES = """
SELECT sum(pg_table_size(name))::bigint, sum(pg_indexes_size(name))::bigint FROM unnest(%s::text[]) AS name
"""
QUEUE, SCHEDULE = ["jobs", "job_lanes"], ["schedules", "hosts", "leases"]
PAGE = '<html><head><link rel="alternate" type="application/rss+xml" href="/0/feed"></head><body><article>'
PAGE += (
    "<p>The harbour office says that the ferry will run again, as the wind has dropped overnight.</p>" * 20
)
RANDOM = Random(1)


def feed(number: int, page: int) -> str:
    seconds_a_post = 2 if number % 10 == 0 else 60
    newest = 30 + int((time.time() - STARTED_AT) / seconds_a_post) - (page - 1) * WINDOW
    items = [
        f"<item><title>Post {n}</title><link>/{number}/post/{n}</link>"
        f"<pubDate>{formatdate(STARTED_AT + (n - 30) * seconds_a_post)}</pubDate></item>"
        for n in range(newest, max(newest - WINDOW, 0), -1)
    ]
    if number % 10:
        words = " ".join(RANDOM.sample(PAGE.split()[-15:], 6))
        items.append(
            f"<item><title>Motto</title><link>/motto</link><description>{words}</description></item>"
        )
    head = "<link>/</link><generator>https://wordpress.org/?v=6.1</generator>"
    return f'<rss version="2.0"><channel><title>Feed {number}</title>{head}{"".join(items)}</channel></rss>'


class Site(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path.endswith("/feed"):
            body = feed(int(url.path.split("/")[1]), int(parse_qs(url.query).get("paged", ["1"])[0]))
        else:
            body = "" if "." in url.path else PAGE
        if "<rss" in body and "/post/" not in body:
            body = ""  # WordPress answers 404 past the last page.
        self.send_response_only(200 if body else 404)
        self.send_header("Content-Type", "text/xml" if body.startswith("<rss") else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


def use(api: requests.Session, base: str, urls: list[str]) -> int:
    """Ask for some work of each kind. Returns how many answers were server errors."""
    url = RANDOM.choice(urls)
    feed_id = api.get(f"{base}/feeds/lookup", params={"url": url}).json()["id"]
    newest = api.get(f"{base}/entries", params={"limit": 30}).json()["entries"]
    ids = [entry["id"] for entry in newest if "/post/" in (entry["url"] or "") and "//127." in entry["url"]]
    answers = [
        api.get(f"{base}/feeds/{feed_id}/icon"),
        api.get(f"{base}/discover", params={"url": url.removesuffix("feed")}),
        api.post(f"{base}/validate", json={"url": url}),
    ]
    if RANDOM.random() < 0.1:
        answers.append(api.post(f"{base}/feeds/{feed_id}/backfill"))
    if len(ids) > 1:
        answers.append(api.post(f"{base}/articles", json={"entries": ids[1:]}))
        answers.append(api.get(f"{base}/entries/{ids[0]}/article"))
    return sum(answer.status_code >= 500 for answer in answers)


def sizes_in_kb(database: str) -> list[int]:
    with psycopg.connect(database) as connection:
        rows = [connection.execute(SIZES, [names]).fetchone() or () for names in (QUEUE, SCHEDULE)]
    return [size // 1024 for row in rows for size in row]


def soak(stack: ExitStack, minutes: int) -> None:
    urls = []
    for host in range(HOSTS):
        site = stack.enter_context(ThreadingHTTPServer((f"127.0.1.{host + 1}", 0), Site))
        threading.Thread(target=site.serve_forever, args=[2], daemon=True).start()
        numbers = range(host * FEEDS_A_HOST, (host + 1) * FEEDS_A_HOST)
        urls += [f"http://127.0.1.{host + 1}:{site.server_port}/{number}/feed" for number in numbers]
    sites = Sites(stack, blocked="")
    listen, database = f"127.0.0.1:{free_port()}", stack.enter_context(Postgres()).create_database()
    cluster = Installation(
        stack,
        temporary_folder(stack),
        database_url=database,
        redis_url=stack.enter_context(Redis()).url,
        listen=listen,
        public_url=f"http://{listen}",
        api_token=TOKEN,
        policy_overrides=json.dumps(QUICK_POLICY | {"scroll_fastest": 30, "articles_need_paid_plan": False}),
    )
    processes = [psutil.Process(cluster.start(name).pid) for name in ("worker", "beat", "serve")]
    if not wait_until(lambda: all(sign in cluster.log.read_text() for sign in READY), 120):
        raise BenchmarkFailed(f"the cluster did not start:\n{cluster.log.read_text()}")
    api, base = stack.enter_context(requests.Session()), f"http://{listen}/v1"
    api.headers["Authorization"] = f"Bearer {TOKEN}"
    api.post(f"{base}/webhooks", json={"url": sites.webhook_url}).raise_for_status()
    cluster.subscribe(urls + sites.urls)

    print("minute; MB of worker, beat, serve; kB of the queue, its indexes, the schedule, its indexes; 5xx")
    errors, started = 0, time.monotonic()
    for minute in range(1, minutes + 1):
        while time.monotonic() < started + minute * 60:
            errors += use(api, base, urls)
            sites.post()
            time.sleep(5)
        memory = [process.memory_info().rss // 2**20 for process in processes]
        print(minute, *memory, *sizes_in_kb(database), errors, sep="\t", flush=True)
    metrics = api.get(f"http://{listen}/metrics").text.splitlines()
    totals = [line for line in metrics if line.startswith(("feedwright_jobs", "feedwright_checks"))]
    print(*(line for line in totals if not line.endswith(" 0.0")), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    os.environ["no_proxy"] = "*"
    with ExitStack() as stack:
        soak(stack, parser.parse_args().minutes)


if __name__ == "__main__":
    main()
