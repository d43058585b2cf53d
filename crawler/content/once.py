"""Fetching something once, however many threads and processes ask for it at the same time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from sqlalchemy import Table

from crawler.content import queries
from crawler.model import Unavailable
from crawler.policy import urls
from crawler.politeness.budgets import PATIENCE
from crawler.services import Services
from crawler.store.dialects import Row

# Each fetch holds one of a worker's task threads, and checks need those too.
_fetching = threading.Semaphore(32)
# Only a few of those go to one host, so that a slow one cannot take them all.
MOST_FOR_A_HOST = 2
_by_host: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_lock = threading.Lock()


def once(
    services: Services, table: Table, key: int | str, url: str, fetch: Callable[[Row | None], Row]
) -> Row:
    """The stored answer for `url`, or else the columns that `fetch(stale answer)` gives, now stored.

    If `fetch` raises or its `good_until` is 0, nothing is stored, and the next to ask tries again.
    """
    pause = 0.02
    while True:
        with services.db.read() as tx:
            row = queries.get(tx, table, key)
        if row and row["url"] == url and row["good_until"] > time.time():
            return row
        if row and row["claimed_until"] > time.time():
            time.sleep(pause := min(pause * 1.5, 0.5))
            continue
        with _slot(url):
            now, found = time.time(), {}
            until = now + 2 * (services.settings.fetch_timeout + PATIENCE)
            with services.db.write() as tx:
                if not queries.claim(tx, table, key, url, now, until):
                    continue
            try:
                found = {"url": url, **fetch(row)}
            finally:
                with services.db.write() as tx:
                    queries.release(tx, table, key, until, found if found.get("good_until") else {})
            return found


@contextmanager
def _slot(url: str) -> Iterator[None]:
    host = urls.budget_host_of(url)
    with _lock:
        its_slots = _by_host.setdefault(host, threading.Semaphore(MOST_FOR_A_HOST))
    if not its_slots.acquire(timeout=PATIENCE):
        raise Unavailable(f"too many requests are waiting for {host}; try again later")
    try:
        with _fetching:
            yield
    finally:
        its_slots.release()
