"""Pausing and resuming the crawl, or one egress or host of it, for a command or a route."""

import time
from collections.abc import Collection

from crawler.model import InvalidInput, NotFound
from crawler.policy.pauses import Pause, Scope
from crawler.policy.urls import budget_host
from crawler.politeness.choices import domain_of
from crawler.store import hosts, pauses
from crawler.store.database import Database

LONGEST_REASON = 500


def pause(
    db: Database, egresses: Collection[str], egress: str | None, host: str | None, reason: str
) -> Pause:
    """With no egress and no host, everything is paused. `egresses` are those that exist."""
    scope, name = _subject(egress, host)
    if scope is Scope.EGRESS and name not in egresses:
        raise InvalidInput(f"FEEDWRIGHT_EGRESSES has no egress {name!r}: it has {', '.join(egresses)}")
    if len(reason) > LONGEST_REASON:
        raise InvalidInput(f"the reason may have up to {LONGEST_REASON} characters")
    with db.write() as tx, pauses.editing(tx) as paused:
        return paused.add(scope, name, reason, time.time())


def resume(db: Database, egresses: Collection[str], egress: str | None, host: str | None) -> Pause:
    """Lift the pause that was made with the same egress and host, and return it."""
    scope, name = _subject(egress, host)
    now = time.time()
    with db.write() as tx, pauses.editing(tx) as paused:
        lifted = paused.find(scope, name)
        if lifted is None:
            subjects = ", ".join(each.subject for each in paused.in_force) or "nothing"
            raise NotFound(f"there is no such pause; paused now: {subjects}")
        nothing_ran = scope is not Scope.HOST and all(paused.stopping(egress=each) for each in egresses)
        paused.lift(lifted, now, nothing_ran=nothing_ran)
        if scope is Scope.HOST:
            hosts.note_pause_ended(tx, name, now)
    return lifted


def in_force(db: Database) -> list[Pause]:
    with db.read() as tx:
        return pauses.load(tx).in_force


def _subject(egress: str | None, host: str | None) -> tuple[Scope, str]:
    if egress is not None and host is not None:
        raise InvalidInput("give an egress or a host, not both")
    if egress is not None:
        return Scope.EGRESS, egress
    if host is not None:
        return Scope.HOST, budget_host(domain_of(host))
    return Scope.EVERYTHING, ""
