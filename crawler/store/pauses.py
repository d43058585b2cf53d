"""Storing the operator's pauses. They are few, and always read together, so they are one value."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from crawler.policy.pauses import Pause, Pauses, Scope
from crawler.store import installation
from crawler.store.dialects import Transaction

KEY = "pauses"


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
