"""How long due feeds have waited, from the few hosts that have waited longest."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, case, select

from crawler.model import Priority
from crawler.policy.hosts import TURN_SECONDS, buckets_for
from crawler.policy.pauses import Pauses, Scope
from crawler.store import leases
from crawler.store.dialects import Transaction
from crawler.store.tables import hosts

# A host that has used its budget within this many seconds is going as fast as it may. Its backlog then
# counts as budget wait and not as lag, because more workers would not help.
AT_FULL_PACE_WITHIN = 3 * TURN_SECONDS
HOSTS_READ = 200
# When the host's budget, and its server's, allow it to be visited.
_READY_AT = case((hosts.c.wanted_until > hosts.c.ready_at, hosts.c.wanted_until), else_=hosts.c.ready_at)


@dataclass(slots=True)
class Wait:
    # The longest that any due feed has waited, whether or not a worker holds it.
    lag: float = 0.0
    # The longest that a host with a due feed has gone without a request that its budget allowed.
    unattended: float = 0.0


def by_egress(tx: Transaction, egresses: frozenset[str], pauses: Pauses, now: float) -> dict[str, Wait]:
    """`egresses` are those that share the hosts now. A leased host counts for the egress that holds it."""
    waits: defaultdict[str, Wait] = defaultdict(Wait)
    if pauses.find(Scope.EVERYTHING):
        return waits
    for owner in egresses:
        buckets = buckets_for(owner, egresses) if len(egresses) > 1 else None
        rows = list(_longest_waiting(tx, buckets, pauses, now))
        holders = leases.egresses_of(tx, {row.lease for row in rows if row.lease})
        for row in rows:
            allowed_since = max(row.due, row.paused_until, pauses.resumed_at + pauses.ramp_seconds)
            unattended = now - max(allowed_since, row.ready_at)
            at_full_pace = now - row.ready_at < AT_FULL_PACE_WITHIN
            wait = waits[holders.get(row.lease, owner)]
            wait.lag = max(wait.lag, unattended if at_full_pace else now - allowed_since)
            wait.unattended = max(wait.unattended, unattended)
    return waits


def _longest_waiting(tx: Transaction, buckets: list[int] | None, pauses: Pauses, now: float) -> Iterator[Any]:
    # The first query leaves out the hosts at full pace. In the second, those could fill the limit and hide a
    # host that is being neglected.
    cutoff = now - AT_FULL_PACE_WITHIN
    for pace in (cutoff >= _READY_AT, now >= _READY_AT):
        for priority in Priority:
            due = hosts.c[f"due_{priority}"]
            waiting: ColumnElement[bool] = (due <= now) & (hosts.c.paused_until <= now) & pace
            if paused := pauses.names(Scope.HOST):
                waiting &= hosts.c.name.not_in(paused)
            columns = due.label("due"), _READY_AT.label("ready_at"), hosts.c.paused_until, hosts.c.lease
            query = select(*columns).where(waiting)
            if buckets is not None:
                candidates = select(hosts.c.name, due).where(waiting)
                query = query.where(tx.earliest_among(hosts.c.bucket, buckets, candidates, HOSTS_READ))
            yield from tx.execute(query.order_by(due).limit(HOSTS_READ)).all()


def for_budget(tx: Transaction, now: float) -> float:
    """The longest that a due feed has waited for its host's or server's budget, or for a pause."""
    longest = 0.0
    for priority in Priority:
        due = hosts.c[f"due_{priority}"]
        oldest = select(due, _READY_AT, hosts.c.paused_until).where(due <= now).order_by(due)
        for since, ready_at, paused_until in tx.execute(oldest.limit(10 * HOSTS_READ)).all():
            longest = max(longest, min(max(ready_at, paused_until), now) - since)
    return longest
