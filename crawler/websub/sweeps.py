"""Walking through every feed that names a hub, a batch at a time, to make up for what Redis has lost."""

import time
from collections.abc import Callable

from crawler.model import DAY, PushState
from crawler.policy import push
from crawler.store import installation
from crawler.store.feeds import FeedStore
from crawler.websub import queries

# The epoch while WebSub is turned off, or Redis is down.
OFF = "off"
BATCH = 1000
# A sweep stops after this long, and the next round goes on from there.
SECONDS = 2


def forget_leases(store: FeedStore, epoch: str) -> int:
    """When the epoch changes, as after a wipe, believe no lease until its feed has been reviewed again."""
    return _sweep(store, "websub_epoch", epoch, push.forget_lease)


def ask_for_daily_reviews(store: FeedStore) -> int:
    """A Redis that restarts from a snapshot keeps its epoch, but lacks the newest records."""
    return _sweep(store, "websub_day", str(int(time.time() // DAY)), push.ask_for_review)


def _sweep(store: FeedStore, name: str, mark: str, change: Callable[[PushState, float], None]) -> int:
    """Change every feed once for each new `mark`. Returns how many were changed now.

    The installation's value `name` holds the progress: `MARK 1234` after feed 1234, and `MARK ` at the end.
    """
    changed = 0
    stop_at = time.time() + SECONDS
    while time.time() < stop_at:
        with store.db.read() as tx:
            stored_mark, _, last_done = (installation.get(tx, name) or f"{OFF} ").rpartition(" ")
            if stored_mark == mark and not last_done:
                break
            ids = queries.with_hubs(tx, int(last_done) if stored_mark == mark else 0, BATCH)
        with store.edit() as editor:
            for feed in editor.lock(ids):
                change(feed.push, editor.now)
            installation.put(editor.tx, name, f"{mark} {ids[-1] if ids else ''}")
        changed += len(ids)
    return changed
