"""A process's copy of something that it needs before every request, and that seldom changes."""

from collections.abc import Callable
from threading import Condition
from typing import TypeVar

from cachetools import LRUCache, TTLCache, cached

from crawler.store.database import Database
from crawler.store.dialects import Transaction

Value = TypeVar("Value")

# Seconds for which a process goes by its copy.
STALE_AFTER = 1.0


def copy_of(db: Database, load: Callable[[Transaction], Value], *, version: str = "") -> Callable[[], Value]:
    """A function that gives what `load` reads, as it was a second ago at most.

    `version` names a counter that every change raises. With it, a large value is read only after a change.
    """

    @cached(LRUCache(1), key=lambda tx: tx.counter(version))
    def load_if_changed(tx: Transaction) -> Value:
        return load(tx)

    # With a condition, one thread reads and the others wait for it.
    @cached(TTLCache(1, STALE_AFTER), condition=Condition())
    def current() -> Value:
        with db.read() as tx:
            return load_if_changed(tx) if version else load(tx)

    return current
