"""Showing a crawl as it goes: progress, and entries as they arrive."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from rich.console import Console
from rich.text import Text

from crawler import threads
from crawler.cli.printing import plain
from crawler.model import FeedwrightError, Outcome
from crawler.policy import privacy
from crawler.policy.words import count
from crawler.services import Services
from crawler.store import events, progress, shapes, views
from crawler.store.dialects import Transaction


class Watch:
    def __init__(self, services: Services, *, show_entries: bool) -> None:
        self.console = Console(highlight=False, soft_wrap=True)
        self.summary = ""
        self._services, self._show_entries = services, show_entries
        with services.db.read() as tx:
            self._cursor, self._before = events.head(tx), _totals(tx)

    def look(self) -> None:
        """Print what has happened since the last look, and bring the summary up to date."""
        with self._services.db.read() as tx:
            while self._show_entries:
                found, self._cursor = events.read(tx, self._cursor, 500)
                feeds = views.feeds_by_id(tx, {event["feed_id"] for event in found})
                if lines := [
                    line for event in found if (line := _describe(event, feeds.get(event["feed_id"])))
                ]:
                    self._print(lines)
                if len(found) < 500:
                    break
            fetched, failed, entries = (
                now - then for now, then in zip(_totals(tx), self._before, strict=True)
            )
            new = count(max(entries, 0), "new entry", "new entries")
            self.summary = f"{count(fetched, 'fetch', 'fetches')}, {failed:,} failed, {new}"

    def progress(self) -> str:
        with self._services.db.read() as tx:
            due = progress.count_due(tx, time.time())
        return f"{self.summary}; " + (f"{count(due, 'feed')} due" if due else "waiting for the next check")

    def _print(self, lines: list[str]) -> None:
        if self.console.is_terminal:
            self.console.print(Text("\n".join(lines)))
        else:
            print("\n".join(lines), flush=True)


@contextmanager
def watching(services: Services, *, show_entries: bool) -> Iterator[Watch]:
    watch = Watch(services, show_entries=show_entries)
    done = threading.Event()
    terminal = sys.stdout.isatty()

    def follow() -> None:
        with watch.console.status("Starting", refresh_per_second=2) if terminal else nullcontext() as status:
            while (terminal or show_entries) and not done.wait(0.5):
                with suppress(FeedwrightError):  # The crawl itself reports a database that is down.
                    watch.look()
                    if status:
                        status.update(Text(watch.progress()))

    thread = threads.start("watch", follow)
    try:
        yield watch
    finally:
        done.set()
        thread.join()
    watch.look()


def _totals(tx: Transaction) -> tuple[int, int, int]:
    checks = progress.totals(tx, "checks")
    failed = sum(number for name, number in checks.items() if not Outcome(name.partition(":")[2]).succeeded)
    return sum(checks.values()), failed, tx.counter("entries")


def _describe(event: shapes.Event, feed: shapes.Feed | None) -> str | None:
    if feed is None:
        return None
    if event["type"] == "entry.created" and (entry := event["entry"]):
        source, title = feed["title"] or f"Feed {feed['id']}", entry["title"] or "(untitled)"
        if feed["private"]:  # Its entries' links may hold its secret too.
            source, title = privacy.conceal(source, feed["url"]), privacy.conceal(title, feed["url"])
        link = "" if feed["private"] else entry["url"] or ""
        return plain(f"{source[:40]}: {title[:200]}  {link[:300]}")
    if "feed" in event:
        what = event["type"].removeprefix("feed.").replace("_", " ")
        url = privacy.shown_url(feed["url"], private=feed["private"])
        # Beside any other event, the feed's last error would read as its cause.
        error = feed["error"] if event["type"] in ("feed.failing", "feed.gone") else None
        return plain(f"Feed {event['feed_id']} {what}: {url}  {error or ''}")
    return None
