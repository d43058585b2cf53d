"""The API at scale, through a real `feedwright serve`: python -m ops.benchmark.api [--sqlite]."""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import httpx
from sqlalchemy import text

from crawler.model import DAY
from crawler.store.database import Database
from feedwright_client import Client
from ops.installation import Installation
from ops.servers import PATIENCE_SECONDS, Postgres, free_port

TOKEN = "benchmark"
PARTS = ("lists", "outputs", "log")
READER_SIZES = (30, 300, 1000, 2000, 10_000)
CONTENT = "<p>" + " ".join(f"{word:x}" for word in random.Random(0).choices(range(10**5), k=250)) + "</p>"
NUMBERED = "(SELECT row_number() OVER (ORDER BY id) AS n, id, url FROM feeds) AS numbered ORDER BY n"
# One entry for every feed, and its event. No feed is ever fetched.
ROUND = (
    """INSERT INTO entries (id, feed_id, first_seen_at, published_at, posted_at, fingerprint, guid, url,
        title, details, content_html)
    SELECT :base + n, id, :now, :now - (:base + n) * 7919 % :year, 0, 0, url || (:base + n), url, 'Post',
        '{"authors":[{"name":"A","email": null,"url": null}]}', :content FROM """
    + NUMBERED,
    """INSERT INTO events (id, at, feed_id, entry_id, tag, backfill, type)
    SELECT :base + n, :now, id, :base + n, 0, false, 'entry.created' FROM """
    + NUMBERED,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sqlite", action="store_true", help="instead of PostgreSQL")
    parser.add_argument("--feeds", type=int, default=100_000)
    parser.add_argument("--entries", type=int, default=20, help="for each feed")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = f"sqlite:///{folder}/feedwright.db"
        if not options.sqlite:
            url = stack.enter_context(Postgres(durable=True)).create_database()
        client, _ = serve(stack, folder, url)
        feed_ids = subscribe(client, options.feeds)
        fill(stack.enter_context(closing(Database(url))), options.feeds, options.entries)
        if "lists" in options.only:
            measure(client, feed_ids, options.feeds * options.entries)
        if "outputs" in options.only:
            measure_outputs(client, feed_ids)
        if "log" in options.only:
            measure_following(client, folder, min(options.feeds * options.entries, 100_000))


def serve(stack: ExitStack, folder: Path, database_url: str) -> tuple[httpx.Client, int]:
    """A client that has the token, and the server's process id."""
    listen = f"127.0.0.1:{free_port()}"
    installation = Installation(stack, folder, database_url=database_url, listen=listen, api_token=TOKEN)
    server = installation.start("serve")
    client = httpx.Client(
        base_url=f"http://{listen}/v1",
        headers={"Authorization": f"Bearer {TOKEN}"},
        event_hooks={"response": [httpx.Response.raise_for_status]},
        timeout=600,
        trust_env=False,
    )
    stack.enter_context(client)
    for _ in range(PATIENCE_SECONDS * 10):
        with suppress(httpx.ConnectError):
            client.get("/events")
            return client, server.pid
        time.sleep(0.1)
    raise SystemExit("the server did not start")


def subscribe(client: httpx.Client, feeds: int) -> list[int]:
    wanted = [{"url": f"https://site{number}.example/feed.xml"} for number in range(feeds)]
    started = time.perf_counter()
    imported = client.post("/subscriptions/bulk", json={"reader": f"r{feeds}", "subscriptions": wanted})
    print(f"{feeds:,} subscriptions imported in {time.perf_counter() - started:.1f} s", flush=True)
    for size in READER_SIZES:
        chosen = random.Random(size).sample(wanted, min(size, feeds))
        client.post("/subscriptions/bulk", json={"reader": f"r{size}", "subscriptions": chosen})
    return [result["feed_id"] for result in imported.json()["results"]]


def fill(db: Database, feeds: int, rounds: int) -> None:
    for number in range(rounds):
        with db.write() as tx:
            for statement in ROUND:
                tx.execute(
                    text(statement),
                    {"base": number * feeds, "now": time.time(), "content": CONTENT, "year": 365 * DAY},
                )
            tx.counters.update(entries=feeds, events=feeds)
    if not db.is_sqlite:  # What autovacuum would have done, had the entries come over days.
        with db.read() as tx:
            tx.execute(text("VACUUM ANALYZE"))
            tx.execute(text("CHECKPOINT"))


def measure(client: httpx.Client, feed_ids: list[int], entries: int) -> None:
    feeds, pick = len(feed_ids), random.Random(1).randrange

    def pages(name: str, path: str, parameters: Callable[[], dict[str, Any]]) -> None:
        report(name, [client.get(path, params=parameters()) for _ in range(100)])

    pages("100 events", "/events", lambda: {"after": f"{pick(1, entries)}-00000000"})
    pages("50 entries", "/entries", lambda: {"before": pick(entries)})
    pages("a feed's entries", "/entries", lambda: {"feed": feed_ids[pick(feeds)]})
    for size in (*READER_SIZES, feeds):
        pages(
            f"50 entries of a reader with {size:,} feeds",
            "/entries",
            lambda: {"reader": f"r{size}", "before": pick(entries)},  # noqa: B023 - used at once
        )

    def by_date(reader: str) -> dict[str, Any]:
        return {"reader": reader, "order": "published", "before": f"{time.time() - pick(365 * DAY):.0f}.0_1"}

    def one_week(reader: str) -> dict[str, Any]:
        start = int(time.time()) - pick(365 * DAY)
        return {"reader": reader, "since": start, "until": start + 7 * DAY}

    for size in (*READER_SIZES, feeds):
        pages(f"the same by date, {size:,} feeds", "/entries", partial(by_date, f"r{size}"))
    pages("a week's, last found first, 2,000 feeds", "/entries", partial(one_week, "r2000"))
    last_round = client.get("/entries").json()["entries"][0]["first_seen_at"]
    for size in (30, 2000):
        found_lately = {"reader": f"r{size}", "found_since": last_round}
        pages(f"the last found, {size:,} feeds", "/entries", found_lately.copy)
    pages("100 events of a reader with 300 feeds", "/events", lambda: {"reader": "r300"})
    pages("100 of a reader's feeds", "/feeds", lambda: {"reader": "r300"})
    pages(
        "100 subscriptions", "/subscriptions", lambda: {"reader": f"r{feeds}", "after": feed_ids[pick(feeds)]}
    )


def measure_outputs(client: httpx.Client, feed_ids: list[int]) -> None:
    lists: dict[str, list[dict[str, Any]]] = {
        "a feed's": [{"feed": feed_id} for feed_id in random.Random(2).sample(feed_ids, 100)],
        **{f"{size:,} feeds'": [{"reader": f"r{size}"}] * 100 for size in (30, 300, 2000)},
    }
    with httpx.Client(trust_env=False) as reader:
        for name, wanted in lists.items():
            outputs = [client.post("/outputs", json=each).json() for each in wanted]
            report(f"{name} output, its first time", [reader.get(each["atom_url"]) for each in outputs])
            report(f"{name} output as JSON Feed", [reader.get(each["json_url"]) for each in outputs])
            answers = [reader.get(each["atom_url"]).raise_for_status() for each in outputs]
            report(f"{name} output as Atom", answers)
            again = [
                reader.get(each.url, headers={"If-None-Match": each.headers["ETag"]}) for each in answers
            ]
            assert {each.status_code for each in again} == {304}
            report(f"{name} output, 304", again)


def measure_following(client: httpx.Client, folder: Path, count: int) -> None:
    started, cpu_before = time.perf_counter(), time.process_time()
    events = Client(str(client.base_url), TOKEN).follow(cursor_file=folder / "cursor")
    assert sum(1 for _ in islice(events, count)) == count
    rate, share = count / (time.perf_counter() - started), (time.process_time() - cpu_before) / count
    print(f"the client follows {rate:,.0f} events a second, with {share * 1e6:.0f} µs of its CPU for each")


def report(name: str, answers: list[httpx.Response]) -> None:
    cuts = statistics.quantiles([answer.elapsed.total_seconds() * 1000 for answer in answers], n=20)
    print(f"{name:<44} p50 {cuts[9]:6.1f} ms   p95 {cuts[18]:6.1f} ms", flush=True)


if __name__ == "__main__":
    main()
