"""Hosts: when each has a feed due, who holds it, and its budget."""

import time
from dataclasses import dataclass, field, fields
from math import inf
from typing import Any

from sqlalchemy import ColumnElement, case, func, or_, select, update

from crawler.model import HOUR, MINUTE, Host, Priority
from crawler.policy.hosts import bucket_of, pause, slow_down, spacing_of
from crawler.store.dialects import Transaction
from crawler.store.tables import hosts, schedules

# A request outside a batch, such as an article's, *borrows* its host. A due feed lets borrowers go first for
# CHECKS_GIVE_WAY_FOR seconds. They then stand back for CHECKS_TURN, so that dispatch can lease the host.
CHECKS_GIVE_WAY_FOR = 5.0
CHECKS_TURN = 2.5
# A request that waits for a host keeps dispatch from it for this long, each time that it asks.
BORROWER_HOLD = 1.0

COLUMNS = [hosts.c[column.name] for column in fields(Host)]

_DUE = select(
    hosts.c.name,
    *(
        select(func.min(schedules.c.next_check_at))
        .where(schedules.c.host == hosts.c.name, schedules.c.priority == int(priority))
        .scalar_subquery()
        for priority in Priority
    ),
)


@dataclass(slots=True)
class Changes:
    """What a transaction means for hosts. They are locked last, together and in order."""

    # Hosts that may have no row yet, and hosts whose feeds' due times may have changed.
    new: set[str] = field(default_factory=set)
    touched: set[str] = field(default_factory=set)
    # The lease that gives the host up, and when the budget allows its next request.
    released: dict[str, tuple[int, float]] = field(default_factory=dict)
    # Released hosts whose server has no budget, and until when dispatch should leave them.
    deferred: dict[str, float] = field(default_factory=dict)
    # Host, feed (if the request was a check) and how long it was told to wait.
    throttled: list[tuple[str, int | None, float]] = field(default_factory=list)
    # Those of the throttled hosts that also get a slower budget.
    slowed: set[str] = field(default_factory=set)
    answered: set[str] = field(default_factory=set)

    def save(self, tx: Transaction, now: float) -> None:
        throttled = {name for name, _, _ in self.throttled}
        ensure(tx, self.new | throttled)
        names = self.new | self.touched | self.released.keys() | self.answered | throttled
        if not names:
            return
        query = select(*COLUMNS).where(tx.among(hosts.c.name, names)).order_by(hosts.c.name)
        locked = {row[0]: Host(*row) for row in tx.execute(query.with_for_update(key_share=True)).all()}
        changed = set(throttled)
        for name in self.answered - throttled:
            if (host := locked.get(name)) and host.throttled_by is not None and host.paused_until <= now:
                host.throttled_by = None
                changed.add(name)
            if host and host.states_limit is None:
                host.states_limit = False  # `note_stated_limit` would have been called by now.
                changed.add(name)
        for name in self.slowed:
            slow_down(locked[name], now)
        for name, feed_id, wait in self.throttled:
            pause(locked[name], feed_id, wait, now)
        for name, (lease, ready_at) in self.released.items():
            if (host := locked[name]).lease == lease:
                host.lease, host.ready_at = None, max(host.ready_at, ready_at)

        tx.update(hosts, [{"name": name, "wanted_until": until} for name, until in self.deferred.items()])

        # A leased host's due times are brought up to date when it is released. They are read in a
        # statement that starts after the lock was won, and so sees the previous holder's feeds.
        changed.update(name for name, host in locked.items() if host.lease is None)
        if not changed:
            return
        rows = []
        for name, *due in tx.execute(_DUE.where(tx.among(hosts.c.name, changed))).all():
            host = locked[name]
            rows.append(
                {
                    "name": name,
                    "lease": host.lease,
                    "ready_at": host.ready_at,
                    "paused_until": host.paused_until,
                    "throttled_by": host.throttled_by,
                    "slowed_until": host.slowed_until if (host.slowed_until or 0) > now else None,
                    "states_limit": host.states_limit,
                    "due_0": due[0],
                    "due_1": due[1],
                    "due_2": due[2],
                }
            )
        tx.update(hosts, rows)
        urgent = {row["name"] for row in rows if row["due_0"] is not None} - self.released.keys()
        _cut_deferrals_short(tx, urgent, now)


def _cut_deferrals_short(tx: Transaction, names: set[str], now: float) -> None:
    """Someone is now waiting for a feed of these hosts, which may have been put off with their bulk work."""
    if names:
        put_off = tx.among(hosts.c.name, names) & (hosts.c.wanted_until > now + BORROWER_HOLD)
        tx.execute(update(hosts).where(put_off).values(wanted_until=now))


def ensure(tx: Transaction, names: set[str]) -> None:
    rows = [{"name": name, "bucket": bucket_of(name)} for name in sorted(names)]
    tx.insert(hosts, rows, "ON CONFLICT DO NOTHING")


def load(tx: Transaction, name: str) -> Host:
    row = tx.execute(select(*COLUMNS).where(hosts.c.name == name)).first()
    return Host(*row) if row else Host(name)


def note_stated_limit(tx: Transaction, name: str, used_up_until: float) -> None:
    """The host has stated a rate limit. If no request is left of it, the host pauses until its reset."""
    paused_until = case((hosts.c.paused_until > used_up_until, hosts.c.paused_until), else_=used_up_until)
    tx.execute(update(hosts).where(hosts.c.name == name).values(states_limit=True, paused_until=paused_until))


def borrow(
    tx: Transaction, name: str, now: float, until: float, *, despite_pause: bool = False, wait: bool = True
) -> tuple[Host, bool]:
    """Take a host for one request outside a batch. If we will `wait`, keep dispatch from taking it next."""
    ensure(tx, {name})
    query = select(*COLUMNS, hosts.c.checks_first_until).where(hosts.c.name == name)
    *columns, checks_first_until = tx.execute(query.with_for_update(key_share=True)).one()
    host = Host(*columns)
    if host.lease is None and now < checks_first_until:
        return host, False
    free = host.lease is None and host.ready_at <= now and (despite_pause or host.paused_until <= now)
    if free or wait:
        # A borrower who meets a pause asks again when it ends. Dispatch is kept off until then, or it would
        # always get the host first.
        wanted_until = max(now, host.paused_until + BORROWER_HOLD) + BORROWER_HOLD
        change = {"ready_at": until, "wanted_until": 0} if free else {"wanted_until": wanted_until}
        tx.execute(update(hosts).where(hosts.c.name == name).values(checks_first_until=0, **change))
    return host, free


def spare_at(tx: Transaction, name: str, default_rate: float, now: float, *, gives_way: bool) -> float:
    """When to ask again whether the host has budget for a job. `now` if it has.

    A job that `gives_way` lets checks and waiting requests go first, even a check that is about to be due.
    """
    query = select(*COLUMNS, *hosts.c["wanted_until", "due_0", "due_1", "due_2"])
    row = tx.execute(query.where(hosts.c.name == name)).first()
    if row is None:
        return now
    host = Host(*row[: len(COLUMNS)])
    spacing = spacing_of(host, default_rate, now)
    # A request in flight sets `ready_at` to its own timeout, and an operator may raise a slow budget.
    ready_at = max(now, host.paused_until, min(host.ready_at, now + min(max(spacing, 0.2), MINUTE)))
    next_check_at = min((at for at in (row.due_0, row.due_1, row.due_2) if at is not None), default=inf)
    is_wanted = host.lease is not None or row.wanted_until > now or next_check_at < now + spacing
    return max(ready_at, now + BORROWER_HOLD) if gives_way and is_wanted else ready_at


def give_back(tx: Transaction, name: str, until: float, ready_at: float, now: float) -> None:
    """If a feed has been kept waiting, the next turn is dispatch's, or borrowers could take them all."""
    this_host = update(hosts).where(hosts.c.name == name)
    tx.execute(this_host.where(hosts.c.ready_at == until).values(ready_at=ready_at))
    kept_waiting = or_(*(hosts.c[f"due_{priority}"] <= now - CHECKS_GIVE_WAY_FOR for priority in Priority))
    turn_at = max(ready_at, now)
    after_pause = case((hosts.c.paused_until > turn_at, hosts.c.paused_until), else_=turn_at)
    checks_turn = {"wanted_until": 0, "checks_first_until": after_pause + CHECKS_TURN}
    tx.execute(this_host.where(kept_waiting).values(checks_turn))


def set_budget(tx: Transaction, name: str, rate: float | None, concurrency: int | None) -> None:
    """The operator's word also ends a slowdown."""
    ensure(tx, {name})
    budget = {"rate": rate, "concurrency": concurrency, "slowed_until": None}
    tx.execute(update(hosts).where(hosts.c.name == name).values(budget))


def apply_budget_now(tx: Transaction, name: str, default_rate: float, now: float) -> None:
    """Bring the host's next request forward. Under its old budget, that may be an hour away."""
    next_turn = _next_turn(default_rate, now)
    too_late = (hosts.c.name == name) & (hosts.c.ready_at > next_turn)
    tx.execute(update(hosts).where(too_late).values(ready_at=next_turn, checks_first_until=0))


def end_deferrals(tx: Transaction, now: float) -> None:
    """A server's budget has changed, so the hosts that were put off for lack of it may try again."""
    is_due = (hosts.c.due_0 <= now) | (hosts.c.due_1 <= now) | (hosts.c.due_2 <= now)
    deferred = select(hosts.c.name).where(is_due, hosts.c.wanted_until > now)
    free = deferred.with_for_update(skip_locked=True, key_share=True)
    tx.execute(update(hosts).where(hosts.c.name.in_(free)).values(wanted_until=now))


def current_spacing(tx: Transaction, name: str, default_rate: float) -> float:
    return spacing_of(load(tx, name), default_rate, time.time())


def note_pause_ended(tx: Transaction, name: str, now: float) -> None:
    """So that the time for which the operator paused a host does not count as lag."""
    earlier = (hosts.c.name == name) & (hosts.c.paused_until < now)
    tx.execute(update(hosts).where(earlier).values(paused_until=now))


def _next_turn(default_rate: float, now: float) -> ColumnElement[Any]:
    """When a host's budget would allow another request after one that was made now."""
    return now + float(MINUTE) / func.coalesce(hosts.c.rate, float(default_rate))


def limit_waits(tx: Transaction, default_rate: float, now: float) -> None:
    """Bring in the hosts' next turns, and the ends of their pauses, that are impossibly late."""
    next_turn = _next_turn(default_rate, now)
    tx.execute(
        update(hosts)
        .where(hosts.c.ready_at > next_turn)
        .values(ready_at=next_turn, wanted_until=0, checks_first_until=0)
    )
    tx.execute(update(hosts).where(hosts.c.wanted_until > now + MINUTE).values(wanted_until=now))
    too_long = hosts.c.paused_until > now + HOUR
    tx.execute(update(hosts).where(too_long).values(paused_until=now + MINUTE))


def slowed(tx: Transaction, now: float, limit: int | None = None) -> list[Host]:
    """The hosts that are recovering from 429s, those with the longest to go first."""
    query = select(*COLUMNS).where(hosts.c.slowed_until > now).order_by(hosts.c.slowed_until.desc())
    return [Host(*row) for row in tx.execute(query.limit(limit))]


def with_budgets(tx: Transaction) -> list[Host]:
    query = select(*COLUMNS).where(hosts.c.rate.is_not(None))
    return sorted((Host(*row) for row in tx.execute(query)), key=lambda host: host.name)
