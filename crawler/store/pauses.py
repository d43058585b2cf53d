"""Storing the operator's pauses. They are few, and always read together, so they are one value."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from crawler.policy.pauses import Pause, Pauses, Scope
from crawler.store import installation
from crawler.store.database import Database
from crawler.store.dialects import Transaction

KEY = "pauses"
# Seconds for which a process goes by its copy.
STALE_AFTER = 1.0


def load(tx: Transaction) -> Pauses:
    return _parse(installation.get(tx, KEY))


@contextmanager
def editing(tx: Transaction) -> Iterator[Pauses]:
    pauses = _parse(installation.lock(tx, KEY, ""))
    yield pauses
    installation.put(tx, KEY, json.dumps(asdict(pauses)))


def _parse(text: str | None) -> Pauses:
    if not text:
        return Pauses()
    stored = json.loads(text)
    in_force = [
        Pause(Scope(each["scope"]), each["name"], each["reason"], each["since"])
        for each in stored["in_force"]
    ]
    return Pauses(in_force, stored["resumed_at"], stored["ramp_seconds"])


class CachedPauses:
    """For asking before every request."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._pauses: Pauses | None = None
        self._read_at = 0.0

    def current(self) -> Pauses:
        if self._pauses is None or time.monotonic() - self._read_at >= STALE_AFTER:
            # Set first, so that other threads go on with the copy instead of all reading at once.
            self._read_at = time.monotonic()
            with self._db.read() as tx:
                self._pauses = load(tx)
        return self._pauses
