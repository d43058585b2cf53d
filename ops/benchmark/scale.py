"""Dispatch, commands and pages on a large PostgreSQL database. A tenth of its feeds are on one host."""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from statistics import median

import httpx
import psycopg

from beat_schedule import DISPATCH_BUSY
from crawler.checking.attempt import Attempt
from crawler.checking.record import HostRelease, record
from crawler.model import Answer, Outcome
from crawler.policy.hosts import buckets_for
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.services import Services
from crawler.settings import Settings
from crawler.store import feeds, leases
from ops.benchmark import cpu
from ops.benchmark.contender import ask, temporary_folder, wait_until
from ops.installation import Installation
from ops.servers import Postgres, Redis, free_port

# Three tenths share hosts in hundreds, and six have a host each. All of the huge host is overdue,
# and so is a scattered third of the rest. Feeds never touch the network here: no worker runs.
HOST = """CASE WHEN n % 10 = 0 THEN 'huge' WHEN n % 10 < 4 THEN 'shared' || n / 333 ELSE 'site' || n END
    || '.example'"""
FILL = f"""
INSERT INTO feeds (id, url, private, recent_posts, last_post_at, stored, listed, title)
  SELECT n, 'https://' || {HOST} || '/feed/' || n, false, '', $now - 86400, 0, 0, 'Feed number ' || n
  FROM $numbers;
INSERT INTO schedules (id, host, state, priority, next_check_at, interval_seconds, reason, subscribers,
    paid, boosted, opted_out, backfill, etag, checked_at, succeeded_at, failures, cause, gone,
    missing_checks, lost_leases, merge_checks, push_missed)
  SELECT n, {HOST}, CASE WHEN n % 97 = 0 THEN 'failing' ELSE 'active' END, 2,
    $now + CASE WHEN n % 10 = 0 THEN -7200 * random() ELSE 28800 * (random() - 0.33) END, 28800,
    'every 8 hours: 2 posts in the last 30 days, and only 1 reader', 1, 0, 0, false, false,
    md5(n::text), $now - 28800, $now - 28800, (n % 97 = 0)::int, CASE WHEN n % 97 = 0 THEN 'timeout' END,
    false, 0, 0, 0, false FROM $numbers;
INSERT INTO feed_urls (key, feed_id) SELECT md5(n::text), n FROM $numbers;
INSERT INTO search_terms (feed_id, term)
  SELECT id, 'example.' || split_part(host, '.', 1) || '.' FROM schedules;
INSERT INTO hosts (name, bucket, due_2)
  SELECT host, abs(hashtext(host) % 256), min(next_check_at) FROM schedules GROUP BY host;
INSERT INTO readers SELECT 'reader' || n, 'free', true FROM generate_series(0, $feeds / 100) n;
INSERT INTO subscriptions (reader_id, feed_id, created_at, boost, full_text)
  SELECT 'reader' || n / 100, n, $now, false, false FROM $numbers;
INSERT INTO counters SELECT 'state:' || state, 0, count(*) FROM schedules GROUP BY state;
INSERT INTO counters VALUES ('cause:timeout', 0, $feeds / 97),
  ('demand', 0, $feeds::bigint * {feeds.DEMAND_SCALE // 28800});
UPDATE hosts SET throttled_by = 1, paused_until = $now + 3600 WHERE name LIKE '%777.example';
INSERT INTO counters
  SELECT 'minute:' || $now::bigint / 60 - ago || ':egress' || egress || ':outcome' || outcome, 0, 100
  FROM generate_series(0, 3 * 1440) ago, generate_series(1, 4) egress, generate_series(1, 15) outcome;
SELECT setval('feeds_id', $feeds);
VACUUM ANALYZE;
CHECKPOINT
"""
COMMANDS = [
    "--help",
    "status",
    "feeds",
    "feeds --state failing",
    "feeds --state idle",
    "feeds --reader reader7",
    "feed 50",
    "entries",
    "events",
    "add https://huge.example/new",
    "refresh 50",
    "export --reader reader7",
    "optout add site15.example",
    "optout list",
    "budget list",
]
PAGES = [
    "/healthz",
    "/readyz",
    "/metrics",
    "/operator",
    "/operator/feeds?q=huge.example",
    "/operator/feeds?cause=timeout",
    "/operator/feeds/50",
    "/publishers",
    "/publishers/validator",
    "/publishers/opt-out",
    "/ips.json",
    "/v1/feeds",
    "/v1/feeds?state=idle",
    "/v1/feeds/50",
    "/v1/events",
]


def fill(url: str, count: int) -> None:
    script = FILL.replace("$numbers", "generate_series(1, $feeds) n")
    script = script.replace("$feeds", str(count)).replace("$now", str(time.time()))
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in script.split(";"):
            connection.execute(statement.encode())


def time_dispatch(url: str, postgres_pid: int, egresses: int) -> None:
    """Rounds of claiming, each followed by what a worker would store if every feed answered 304."""
    services = Services(Settings(database_url=url))
    clocks = {"Python": cpu.this_process, "PostgreSQL": cpu.process_tree(postgres_pid)}
    spent, claimed = {"dispatch": 0.0, "storing": 0.0}, 0
    pools = [Pool(f"egress{number}", 500) for number in range(egresses)]
    for _ in range(20 // egresses):
        with cpu.measure(clocks) as cost:
            batches = dispatch(services.db, services.settings, pools, time.time())
        spent["dispatch"] += sum(cost.values())
        with cpu.measure(clocks) as cost:
            for batch in batches:
                store_unchanged(services, batch)
        spent["storing"] += sum(cost.values())
        claimed += sum(len(batch.feed_ids) for batch in batches)
    services.db.close()
    for name, seconds in spent.items():
        title = f"{name}, egresses: {egresses}"
        print(f"{title:40} {seconds / claimed * 1000:7.3f} ms of CPU a feed, over {claimed:,} feeds")


def time_uneven_dispatch(url: str) -> None:
    """Ticks for an egress that has caught up, while another has all of its overdue hosts waiting."""
    mine = buckets_for("ahead", frozenset({"ahead", "behind"}))
    with psycopg.connect(url, autocommit=True) as connection:
        later = "UPDATE hosts SET due_2 = due_2 + 86400 WHERE due_2 < %s AND bucket = ANY(%s)"
        connection.execute(later, (time.time(), mine))
        connection.execute("VACUUM ANALYZE hosts")
    services, times = Services(Settings(database_url=url)), []
    for _ in range(100):
        started = time.perf_counter()
        batches = dispatch(
            services.db, services.settings, [Pool("ahead", 500), Pool("behind", 0)], time.time()
        )
        times.append(time.perf_counter() - started)
        for batch in batches:
            store_unchanged(services, batch)
        time.sleep(DISPATCH_BUSY)
    services.db.close()
    print(f"{'a tick with one egress far behind':40} {median(times):7.3f} s, at worst {max(times):.3f} s")


def store_unchanged(services: Services, batch: leases.Batch) -> None:
    with services.db.read() as tx:
        loaded, now = feeds.load(tx, batch.feed_ids), time.time()
    attempts = [
        Attempt(feed, Answer(Outcome.NOT_MODIFIED), now, lease=batch.lease, egress="default")
        for feed in loaded
    ]
    releases = [HostRelease(batch.lease, visit.host, now + len(visit.feed_ids)) for visit in batch.visits]
    record(services.db, services.policy, attempts, releases, [batch.lease], now)


def get(web: httpx.Client, page: str) -> None:
    web.get(page).raise_for_status()


def report(title: str, action: Callable[[], object]) -> None:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    print(f"{title:40} {median(times):7.3f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark.scale", description=__doc__)
    parser.add_argument("--feeds", type=int, default=100_000, help="10,000,000 needs 10 GB of disk")
    parser.add_argument("--shared-buffers", default="128MB", help="PostgreSQL's (default: its own, 128MB)")
    options = parser.parse_args()
    count = options.feeds
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(f"shared_buffers={options.shared_buffers}", durable=True))
        redis = stack.enter_context(Redis())
        listen = f"127.0.0.1:{free_port()}"
        settings = {
            "database_url": postgres.url,
            "redis_url": redis.url,
            "listen": listen,
            "api_token": "token",
        }
        product = Installation(stack, temporary_folder(stack), **settings)
        fill(postgres.url, count)
        size = ask(postgres.url, "SELECT pg_database_size(current_database())")
        print(f"{count:,} feeds take {size / 1e9:.2f} GB.")
        for egresses in (1, 4):
            time_dispatch(postgres.url, postgres.pid, egresses)
        time_uneven_dispatch(postgres.url)
        for command in COMMANDS:
            report(f"feedwright {command}", partial(product.run, *command.split()))
        product.start("serve")
        wait_until(lambda: "serving" in product.log.read_text(), seconds=30)
        with httpx.Client(
            base_url=f"http://{listen}", headers={"Authorization": "Bearer token"}, timeout=60
        ) as web:
            for page in PAGES:
                report(f"GET {page}", partial(get, web, page))


if __name__ == "__main__":
    main()
