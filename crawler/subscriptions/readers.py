"""Readers: their plans, their activity, and what a change of either means for their feeds."""

import time
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext

from crawler.model import LOCAL_READER, PLANS, InvalidInput, NotFound
from crawler.services import Services
from crawler.store.dialects import Transaction
from crawler.store.feeds import Editor, editing
from crawler.subscriptions import audiences, queries


def check_reader(reader: str) -> None:
    if not 0 < len(reader) <= 200 or not reader.isprintable():
        raise InvalidInput("a reader's id must be 1 to 200 printable characters")


def require_reader(tx: Transaction, reader: str) -> None:
    check_reader(reader)
    if reader != LOCAL_READER and queries.get(tx, reader) is None:
        raise NotFound(f"there is no reader {reader}")


def update_reader(
    services: Services, reader: str, *, plan: str | None = None, active_at: float | None = None
) -> None:
    """Create a reader, change their plan, or report their activity."""
    check_reader(reader)
    if plan is not None and plan not in PLANS:
        raise InvalidInput(f"{plan!r} is not a plan: choose {', '.join(PLANS)}")
    now = time.time()
    with services.db.write() as tx, editing(tx, services.policy, now) as editor:
        old = queries.lock(tx, reader)
        plan = plan or old.plan
        last = old.last_active_at if active_at is None else max(min(active_at, now), old.last_active_at or 0)
        active = last is None or now - last <= services.policy.inactive_after
        with nullcontext() if (plan, active) == (old.plan, old.active) else _counting(editor, [reader]):
            queries.change(tx, reader, plan=plan, active=active, last_active_at=last)


def delete_reader(services: Services, reader: str) -> None:
    check_reader(reader)
    with services.db.write() as tx, editing(tx, services.policy, time.time()) as editor:
        if queries.lock(tx, reader, create=False) is None:
            raise NotFound(f"there is no reader {reader}")
        with _counting(editor, [reader]):
            queries.remove(tx, reader)


def lapse_readers(services: Services, now: float, tx: Transaction) -> int:
    """Make a few of the readers who have stayed away inactive, and say how many."""
    if lapsed := queries.lock_lapsed(tx, now - services.policy.inactive_after, limit=20):
        with editing(tx, services.policy, now) as editor, _counting(editor, lapsed):
            for reader in lapsed:
                queries.change(tx, reader, active=False)
    return len(lapsed)


def _counting(editor: Editor, reader_ids: Collection[str]) -> AbstractContextManager[None]:
    """Lock all the feeds of these locked readers, and keep their counts through a change."""
    ids: set[int] = set()
    # Until a feed is locked, a merge can move its subscriptions to another.
    while (latest := queries.feed_ids(editor.tx, reader_ids)) != ids:
        editor.lock(ids := latest)
    return audiences.counting(editor.tx, editor.lock(ids), reader_ids)
