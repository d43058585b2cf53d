"""Making feeds due before their time."""

import time
from collections.abc import Collection

from crawler.model import FEW, CheckReason, Outcome
from crawler.policy.check_requests import request_refresh
from crawler.settings import Networks
from crawler.store import feeds, installation
from crawler.store.feeds import CHUNK, FeedStore


def refresh(
    store: FeedStore,
    feed_ids: Collection[int],
    *,
    once_within: float = 0,
    bulk: bool = False,
    force: bool = False,
) -> None:
    """Make feeds due now. Asking again within `once_within` seconds adds no second fetch.

    With `force`, each is fetched without validators, and read as if for the first time.
    """
    now = time.time()
    reason = CheckReason.BULK if bulk or len(feed_ids) > FEW else CheckReason.REFRESH
    with store.edit(now) as editor:
        for feed in editor.lock(feed_ids):
            request_refresh(feed, reason, now, once_within=once_within, force=force)


def refresh_all(store: FeedStore, *, force: bool = False) -> int:
    """Refresh every feed that is being checked, and say how many that was."""
    refreshed = after = 0
    while True:
        with store.db.read() as tx:
            ids = feeds.checked_ids(tx, after, CHUNK)
        if not ids:
            return refreshed
        refresh(store, ids, bulk=True, force=force)
        refreshed += len(ids)
        after = ids[-1]


def retry_refused(store: FeedStore, allow_networks: Networks) -> None:
    """When the operator has opened a range, feeds that the guard refused need not wait out their back-off."""
    if not (allowed := " ".join(map(str, allow_networks))):
        return
    with store.db.write() as tx:
        if installation.get(tx, "allow_networks") == allowed:
            return
        installation.put(tx, "allow_networks", allowed)
        ids = feeds.failing_ids(tx, Outcome.REFUSED_ADDRESS.value)
    for start in range(0, len(ids), CHUNK):
        refresh(store, ids[start : start + CHUNK], bulk=True)
