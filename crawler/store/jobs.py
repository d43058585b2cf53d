"""The queue of jobs. As a lease holds a host with all its feeds, so it holds a lane with all its jobs.

Each lane's row knows when its earliest job is due, so that a backlog is never scanned. A transaction always
locks a lane before any of its jobs.
"""

import json
import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields, replace
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Double,
    Executable,
    Index,
    Integer,
    Table,
    Text,
    bindparam,
    delete,
    exists,
    func,
    select,
    update,
)

from crawler.model.jobs import Job
from crawler.store.dialects import Transaction
from crawler.store.tables import key, metadata, required, where_set

# `crawler.model.jobs.Job` describes the columns.
jobs = Table(
    "jobs",
    metadata,
    key("kind", Text),
    key("key", Text),
    required("lane", Text),
    # Null once the job has an `answer`, which its caller takes away.
    Column("due_at", Double),
    required("payload", Text),
    Column("feed_id", BigInteger),
    Column("reader_id", Text),
    Column("awaited_until", Double),
    required("tries", Integer),
    Column("ticket", BigInteger),
    Column("answer", Text),
    Index("jobs_due_at", "kind", "lane", "due_at"),
    where_set("jobs", "awaited_until"),
)

# A row lasts while its lane has jobs, or is resting.
lanes = Table(
    "job_lanes",
    metadata,
    key("kind", Text),
    key("name", Text),
    required("due_at", Double),
    # Its host has no budget until then, or has asked for a pause.
    required("rest_until", Double, "0"),
    required("served_at", Double),
    Column("lease", BigInteger),
    required("leased_until", Double, "0"),
    Index("job_lanes_due_at", "kind", "due_at"),
    where_set("job_lanes", "lease"),
)

# Seconds. The process that holds a lane renews its lease, so this is how long a dead one's jobs wait.
LEASE = 15.0

_FIELDS = [each.name for each in fields(Job)]
_BRING_FORWARD = (
    "ON CONFLICT (kind, name) DO UPDATE SET due_at = excluded.due_at WHERE excluded.due_at < job_lanes.due_at"
)


class Lane(NamedTuple):
    kind: str
    name: str
    lease: int
    # When one of its jobs last started, or else when its first was added.
    served_at: float


class Progress(NamedTuple):
    """What a waiting caller sees of its job."""

    answer: dict[str, Any] | None
    tries: int
    leased_until: float


_LANE = lanes.c["kind", "name", "lease", "served_at"]
_IN_LANE = (jobs.c.kind == bindparam("of_kind")) & (jobs.c.lane == bindparam("of_lane"))
_THIS_LANE = (lanes.c.kind == bindparam("of_kind")) & (lanes.c.name == bindparam("of_lane"))
_ITS_LANE = (lanes.c.kind == jobs.c.kind) & (lanes.c.name == jobs.c.lane)
# Built once, because every job runs these.
_LOCK = select(lanes.c.name).where(_THIS_LANE).with_for_update()
_HOLD = update(lanes).where(lanes.c.lease == bindparam("held")).returning(*_LANE)
_DUE = (
    select(*jobs.c[tuple(_FIELDS)])
    .where(_IN_LANE, jobs.c.due_at <= bindparam("now"))
    .order_by(jobs.c.due_at)
    .limit(bindparam("most"))
)
_EARLIEST = select(func.min(jobs.c.due_at)).where(_IN_LANE)
_PROGRESS = (
    select(jobs.c.answer, jobs.c.tries, lanes.c.leased_until)
    .outerjoin_from(jobs, lanes, _ITS_LANE)
    .where(jobs.c.kind == bindparam("of_kind"), jobs.c.key == bindparam("of_key"))
)


def add(tx: Transaction, new: Iterable[Job], now: float, *, replacing: bool = False) -> None:
    """Queue jobs. If the kind has a job with the same key, that one stays, unless `replacing`.

    Lanes must be locked in order: call it once for each kind, and for the kinds in alphabetical order.
    """
    by_key = {(job.kind, job.key): job for job in new}
    earliest: dict[tuple[str, str], float] = {}
    for job in by_key.values():
        lane = job.kind, job.lane
        earliest[lane] = min(earliest.get(lane, job.due_at), job.due_at)
    lane_rows = [
        {"kind": kind, "name": name, "due_at": max(due_at, now), "served_at": now}
        for (kind, name), due_at in sorted(earliest.items())
    ]
    tx.insert(lanes, lane_rows, _BRING_FORWARD)
    rows = [_row(replace(job, tries=0, ticket=None)) for job in by_key.values()]
    if replacing:
        tx.upsert(jobs, rows)
    else:
        tx.insert(jobs, rows, "ON CONFLICT DO NOTHING")


def finish(tx: Transaction, job: Job) -> bool:
    """Remove a job in the transaction that stores its result, so that the result is stored exactly once.

    False if this run is no longer the job's: then store nothing.
    """
    _lock(tx, job.kind, job.lane)
    return tx.execute(delete(jobs).where(_same_run(tx, [job])).returning(jobs.c.key)).first() is not None


def is_current(tx: Transaction, job: Job) -> bool:
    """Like `finish`, but the job stays. Nothing can replace it until the transaction ends."""
    _lock(tx, job.kind, job.lane)
    return tx.execute(select(jobs.c.key).where(_same_run(tx, [job]))).first() is not None


def cancel(tx: Transaction, job: Job) -> None:
    """Remove the job that has this kind and key, whether or not it is running."""
    _lock(tx, job.kind, job.lane)
    tx.execute(delete(jobs).where(jobs.c.kind == job.kind, jobs.c.key == job.key))


def find(tx: Transaction, kind: str, keys: Collection[str]) -> dict[str, Job]:
    query = select(*jobs.c[tuple(_FIELDS)]).where(jobs.c.kind == kind, tx.among(jobs.c.key, keys))
    return {job.key: job for job in map(_job, tx.execute(query))}


def count(tx: Transaction, kind: str) -> int:
    return int(tx.execute(select(func.count()).where(jobs.c.kind == kind)).scalar_one())


def kinds_due(tx: Transaction, kinds: Sequence[str], now: float) -> list[str]:
    """Those of the kinds that have a lane to lease."""
    has_lane = tx.execute(_has_lane_due(tuple(kinds)), {"now": now}).one()
    return list(compress(kinds, has_lane))


@cache
def _has_lane_due(kinds: tuple[str, ...]) -> Executable:
    """Dispatch asks this several times a second."""
    return select(
        *(exists().where(lanes.c.kind == kind, _is_free_and_due(bindparam("now"))) for kind in kinds)
    )


def count_leased(tx: Transaction, kind: str, now: float) -> int:
    leased = lanes.c.lease.is_not(None) & (lanes.c.leased_until > now)
    return int(tx.execute(select(func.count()).where(lanes.c.kind == kind, leased)).scalar_one())


def lease_due(tx: Transaction, kind: str, now: float, most: int) -> list[Lane]:
    """Lease the lanes that have been due longest."""
    due = select(lanes.c.name).where(lanes.c.kind == kind, _is_free_and_due(now)).order_by(lanes.c.due_at)
    names = tx.execute(due.limit(most).with_for_update(skip_locked=True)).scalars().all()
    return [lane for name in names if (lane := lease(tx, kind, name, now))]


def lease(tx: Transaction, kind: str, name: str, now: float) -> Lane | None:
    """Lease one lane, even if it is resting. None if it is leased already."""
    take = update(lanes).where(lanes.c.kind == kind, lanes.c.name == name, lanes.c.leased_until <= now)
    take = take.values(lease=secrets.randbits(52), leased_until=now + LEASE)
    row = tx.execute(take.returning(*_LANE)).first()
    return Lane(*row) if row else None


def hold(tx: Transaction, lease: int, now: float) -> Lane | None:
    """Lock a leased lane and renew its lease. None if the lane has been leased again since."""
    row = tx.execute(_HOLD, {"held": lease, "leased_until": now + LEASE}).first()
    return Lane(*row) if row else None


def renew(tx: Transaction, leases: Collection[int], until: float) -> None:
    """A lane that is locked is passed over: waiting for several could deadlock."""
    free = select(lanes.c.lease).where(tx.among(lanes.c.lease, leases)).with_for_update(skip_locked=True)
    tx.execute(update(lanes).where(lanes.c.lease.in_(free)).values(leased_until=until))


def release(tx: Transaction, lane: Lane, now: float, *, rest_until: float = 0) -> None:
    """Give up a lane that `hold` has locked. It goes behind the lanes that are waiting."""
    where = {"of_kind": lane.kind, "of_lane": lane.name}
    earliest = tx.execute(_EARLIEST, where).scalar()
    if earliest is None and rest_until <= now:
        tx.execute(delete(lanes).where(_THIS_LANE), where)
        return
    values = {"lease": None, "leased_until": 0, "due_at": max(earliest or 0, rest_until, now)}
    if rest_until > now:
        values["rest_until"] = rest_until
    tx.execute(update(lanes).where(_THIS_LANE), where | values)


def due(tx: Transaction, lane: Lane, now: float, most: int) -> list[Job]:
    rows = tx.execute(_DUE, {"of_kind": lane.kind, "of_lane": lane.name, "now": now, "most": most})
    return [_job(row) for row in rows]


def start(tx: Transaction, lane: Lane, batch: Sequence[Job], now: float) -> list[Job]:
    """Count the try before it is made, so that a job which kills its process is not tried for ever."""
    ticket = secrets.randbits(52)
    started = [replace(job, tries=job.tries + 1, ticket=ticket) for job in batch]
    tx.update(
        jobs, [{"kind": job.kind, "key": job.key, "tries": job.tries, "ticket": ticket} for job in started]
    )
    tx.update(lanes, [{"kind": lane.kind, "name": lane.name, "served_at": now}])
    return started


def remove(tx: Transaction, batch: Sequence[Job]) -> None:
    """Like `put_off` and `leave_answer`, it takes jobs as `start` gave them, with their lane held."""
    tx.execute(delete(jobs).where(_same_run(tx, batch)))


def put_off(tx: Transaction, batch: Sequence[Job], until: float, *, was_tried: bool) -> None:
    tries = jobs.c.tries if was_tried else jobs.c.tries - 1
    tx.execute(update(jobs).where(_same_run(tx, batch)).values(due_at=until, tries=tries, ticket=None))


def leave_answer(tx: Transaction, job: Job, answer: dict[str, Any]) -> None:
    tx.execute(update(jobs).where(_same_run(tx, [job])).values(due_at=None, answer=json.dumps(answer)))


def progress(tx: Transaction, job: Job) -> Progress | None:
    """None once the job is gone."""
    row = tx.execute(_PROGRESS, {"of_kind": job.kind, "of_key": job.key}).first()
    if row is None:
        return None
    return Progress(row.answer and json.loads(row.answer), row.tries, row.leased_until or 0)


def expire_unclaimed(tx: Transaction, now: float) -> int:
    """Remove the jobs and answers whose callers died while they waited."""
    return len(tx.execute(delete(jobs).where(jobs.c.awaited_until < now).returning(jobs.c.key)).all())


def is_any_due(tx: Transaction, kinds: Collection[str], by: float) -> bool:
    """Is a job of these kinds running, or can one start by then?"""
    soon = tx.among(lanes.c.kind, kinds) & (lanes.c.due_at <= by) & (lanes.c.rest_until <= by)
    return tx.execute(select(lanes.c.kind).where(soon).limit(1)).first() is not None


def count_due(tx: Transaction, kind: str, now: float, most: int) -> int:
    """Those that are running, and those that wait for a worker or for their host. It counts up to `most`."""
    waiting = select(jobs.c.key).join_from(lanes, jobs, _ITS_LANE)
    waiting = waiting.where(lanes.c.kind == kind, jobs.c.due_at <= now).limit(most)
    return int(tx.execute(select(func.count()).select_from(waiting.subquery())).scalar_one())


def count_lanes(tx: Transaction, kind: str) -> int:
    return int(tx.execute(select(func.count()).where(lanes.c.kind == kind)).scalar_one())


def lags(tx: Transaction, now: float) -> dict[str, float]:
    """For each kind that has lanes, how long its first due lane has gone without a job starting.

    A leased lane counts too, since its task may be lost each time. Waiting for a host's budget is not lag.
    """
    found: dict[str, float] = {}
    kind = ""
    # One step in the index for each kind, where DISTINCT would read every lane.
    while kind := tx.execute(select(func.min(lanes.c.kind)).where(lanes.c.kind > kind)).scalar() or "":
        times = select(*lanes.c["due_at", "rest_until", "served_at"]).where(
            lanes.c.kind == kind, _is_due(now)
        )
        oldest = tx.execute(times.order_by(lanes.c.due_at).limit(1)).first()
        found[kind] = round(max(now - max(oldest), 0), 1) if oldest else 0.0
    return found


def _is_due(now: float | ColumnElement[float]) -> ColumnElement[bool]:
    return (lanes.c.due_at <= now) & (lanes.c.rest_until <= now)


def _is_free_and_due(now: float | ColumnElement[float]) -> ColumnElement[bool]:
    return _is_due(now) & (lanes.c.leased_until <= now)


def _lock(tx: Transaction, kind: str, name: str) -> None:
    tx.execute(_LOCK, {"of_kind": kind, "of_lane": name})


def _same_run(tx: Transaction, batch: Sequence[Job]) -> ColumnElement[bool]:
    keys = [job.key for job in batch]
    return (jobs.c.kind == batch[0].kind) & tx.among(jobs.c.key, keys) & (jobs.c.ticket == batch[0].ticket)


def _row(job: Job) -> dict[str, Any]:
    return {name: getattr(job, name) for name in _FIELDS} | {"payload": json.dumps(job.payload)}


def _job(row: Any) -> Job:
    return Job(**row._asdict() | {"payload": json.loads(row.payload)})
