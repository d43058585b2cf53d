"""How long the metrics and the operator's pages take on a large PostgreSQL database that is far behind.

python -m ops.benchmark.monitor [FEEDS]
"""

import sys
import time
from contextlib import ExitStack
from statistics import median

import psycopg
import requests

from ops.benchmark.contender import temporary_folder, wait_until
from ops.installation import Installation
from ops.servers import Postgres, Redis, free_port

# 40% of the feeds share 20 hosts, and the rest are three to a host. A tenth are due, and 5% fail.
FILL = """
INSERT INTO schedules (id, host, state, priority, next_check_at, interval_seconds, reason, subscribers, paid,
    boosted, opted_out, backfill, failures, cause, gone, missing_checks, lost_leases, merge_checks,
    push_missed)
SELECT n, 'site-' || CASE WHEN n % 5 < 2 THEN n / 5 % 20 ELSE 20 + n / 5 END || '.example',
    CASE WHEN n % 20 = 3 THEN 'failing' ELSE 'active' END, n % 3, {now} + (random() - 0.1) * 14400, 14400,
    'every 4 hours', 1, false, false, false, false, 0, CASE WHEN n % 20 = 3 THEN 'dns' END,
    false, 0, 0, 0, false
FROM generate_series(1, {feeds}) n;
INSERT INTO feeds (id, url, private, recent_posts, stored, listed)
SELECT id, 'https://' || host || '/' || id, false, '', 0, 0 FROM schedules;
INSERT INTO hosts (name, bucket, due_0, due_1, due_2)
SELECT host, 0, min(next_check_at) FILTER (WHERE priority = 0),
    min(next_check_at) FILTER (WHERE priority = 1),
    min(next_check_at) FILTER (WHERE priority = 2)
FROM schedules GROUP BY host;
UPDATE hosts SET throttled_by = 1, paused_until = {now} + 3600 WHERE name LIKE '%777.example';
INSERT INTO tallies
SELECT 'minute:' || {now} / 60 - ago || ':egress-' || egress || ':outcome-' || outcome, 100
FROM generate_series(0, 3 * 1440) ago, generate_series(1, 4) egress, generate_series(1, 15) outcome;
"""
PATHS = [
    "/metrics",
    "/operator",
    "/operator/feeds?q=site-1.example",
    "/operator/feeds?q=blog.site-1.example",
    "/operator/feeds?cause=dns",
    "/operator/feeds/1",
    "/readyz",
]


def main(feeds: int) -> None:
    with ExitStack() as stack:
        database, listen = stack.enter_context(Postgres()).create_database(), f"127.0.0.1:{free_port()}"
        settings = {"redis_url": stack.enter_context(Redis()).url, "listen": listen, "api_token": "token"}
        installation = Installation(stack, temporary_folder(stack), database_url=database, **settings)
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute(FILL.format(feeds=feeds, now=int(time.time())))
            connection.execute("VACUUM ANALYZE")
        installation.start("serve")
        wait_until(lambda: "serving" in installation.log.read_text(), seconds=60)
        session = requests.Session()
        session.trust_env, session.auth = False, ("feedwright", "token")
        print(f"{feeds:,} feeds: milliseconds for the first request, and the median of five")
        for path in PATHS:
            times = []
            for _ in range(5):
                response = session.get(f"http://{listen}{path}")
                response.raise_for_status()
                times.append(response.elapsed.total_seconds() * 1000)
            print(f"{times[0]:7.0f} {median(times):7.0f}  {path}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
