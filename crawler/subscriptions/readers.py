"""Readers: their plans, their activity, and what a change of either means for their feeds."""

import time
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext

from crawler.model import LOCAL_READER, PLANS, Feed, InvalidInput, NotFound
from crawler.policy.rules import Policy
from crawler.store.dialects import Transaction
from crawler.store.feeds import Editor, FeedStore, editing
from crawler.subscriptions import audiences, private_feeds, queries


def check_reader(reader: str) -> None:
    if not 0 < len(reader) <= 200 or not reader.isprintable():
        raise InvalidInput("a reader's id must be 1 to 200 printable characters")


def require_reader(tx: Transaction, reader: str) -> None:
    check_reader(reader)
    if reader != LOCAL_READER and queries.get(tx, reader) is None:
        raise NotFound(f"there is no reader {reader}")


def update_reader(
    store: FeedStore, reader: str, *, plan: str | None = None, active_at: float | None = None
) -> None:
    """Create a reader, change their plan, or report their activity."""
    check_reader(reader)
    if plan is not None and plan not in PLANS:
        raise InvalidInput(f"{plan!r} is not a plan: choose {', '.join(PLANS)}")
    now = time.time()

    def change(editor: Editor) -> None:
        old = queries.lock(editor.tx, reader)
        new_plan = plan or old.plan
        last = old.last_active_at if active_at is None else max(min(active_at, now), old.last_active_at or 0)
        active = last is None or now - last <= store.policy.inactive_after
        is_unchanged = (new_plan, active) == (old.plan, old.active)
        with nullcontext() if is_unchanged else _counting(editor, [reader]):
            queries.change(editor.tx, reader, plan=new_plan, active=active, last_active_at=last)

    store.change(change, now)


def check_may_boost(reader: str, plan: str) -> None:
    if plan == "free" and reader != LOCAL_READER:
        raise InvalidInput(f"a boost needs a paid plan: give reader {reader} the plan pro or team")


def remove_reader(editor: Editor, reader: str) -> list[Feed]:
    """Remove a locked reader and their subscriptions. Returns the feeds that they had, locked."""
    locked = _lock_feeds(editor, [reader])
    with audiences.counting(editor.tx, locked, [reader]), private_feeds.leaving(editor, locked, [reader]):
        queries.remove(editor.tx, reader)
    return locked


def lapse_readers(policy: Policy, now: float, tx: Transaction) -> int:
    """Make a few of the readers who have stayed away inactive, and say how many."""
    if lapsed := queries.lock_lapsed(tx, now - policy.inactive_after, limit=20):
        with editing(tx, policy, now) as editor, _counting(editor, lapsed):
            for reader in lapsed:
                queries.change(tx, reader, active=False)
    return len(lapsed)


def _counting(editor: Editor, reader_ids: Collection[str]) -> AbstractContextManager[None]:
    """Lock all the feeds of these locked readers, and keep their counts through a change."""
    return audiences.counting(editor.tx, _lock_feeds(editor, reader_ids), reader_ids)


def _lock_feeds(editor: Editor, reader_ids: Collection[str]) -> list[Feed]:
    ids: set[int] = set()
    # Until a feed is locked, a merge can move its subscriptions to another.
    while (latest := queries.feed_ids(editor.tx, reader_ids)) != ids:
        editor.lock(ids := latest)
    return editor.lock(ids)
