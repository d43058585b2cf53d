"""Why a feed that is due has not been checked, and when it really will be."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import inf
from typing import Annotated

from sqlalchemy import func, select
from typing_extensions import TypedDict

from crawler.model import MINUTE, Feed, Host
from crawler.monitor.overview import overview
from crawler.monitor.records import Effect, Overview
from crawler.monitor.words import how_to_resume
from crawler.policy.hosts import TURN_SECONDS, egress_for, spacing_of
from crawler.policy.pauses import Pauses, Scope
from crawler.policy.words import count, utc
from crawler.services import Services
from crawler.store import feeds, hosts, pauses, tables
from crawler.store.dialects import Transaction
from crawler.store.progress import MOST_DUE_COUNTED
from crawler.store.shapes import Time, about
from crawler.store.views import rfc3339


class WaitCause(StrEnum):
    PAUSED = "paused"  # By the operator.
    HOST_PAUSED = "host_paused"  # At the host's own request.
    BUDGET = "budget"
    NO_WORKER = "no_worker"
    QUEUED = "queued"  # Nothing is in its way.


class Waiting(TypedDict):
    cause: WaitCause
    reason: str
    expected_at: Annotated[Time | None, about("About when it will be tried. Null until the operator acts.")]


@dataclass(frozen=True, slots=True)
class _Obstacle:
    cause: WaitCause
    reason: str
    # None if it lasts until the operator acts.
    ends_at: float | None = None


def waiting_of(services: Services, feed_ids: Collection[int], now: float) -> dict[int, Waiting]:
    """For those of the feeds that are due or will be late."""
    with services.db.read() as tx:
        loaded = feeds.load(tx, feed_ids)
        waits = _Waits(services, tx, loaded, now)
    return {feed.id: waiting for feed in loaded if (waiting := waits.of(feed))}


class _Waits:
    """What is in the way of some feeds, which share one look at the installation."""

    def __init__(self, services: Services, tx: Transaction, loaded: Sequence[Feed], now: float) -> None:
        self._services, self._now = services, now
        self._pauses = pauses.load(tx)
        self._hosts = _hosts_of(tx, loaded)
        self._feeds_ahead = _count_feeds_ahead(tx, loaded, now)

    def of(self, feed: Feed) -> Waiting | None:
        due_at = feed.schedule.next_check_at
        if due_at is None:
            return None
        obstacles = [*_pause(self._pauses, feed), *self._of_host(feed, due_at)]
        if not obstacles and due_at > self._now:
            return None
        obstacles = [*obstacles, *self._of_crawl(feed)] or [self._in_queue(due_at)]
        # No time can be promised while any of them lasts until the operator acts.
        ends = [obstacle.ends_at for obstacle in obstacles if obstacle.ends_at is not None]
        return {
            "cause": obstacles[0].cause,
            "reason": " ".join(obstacle.reason for obstacle in obstacles),
            "expected_at": rfc3339(max(ends)) if len(ends) == len(obstacles) else None,
        }

    @cached_property
    def _overview(self) -> Overview:
        return overview(self._services, self._now)

    def _of_host(self, feed: Feed, due_at: float) -> Iterator[_Obstacle]:
        host, deferred_to = self._hosts.get(feed.host) or (Host(feed.host), 0)
        free_at = max(due_at, self._now)
        if feed.health.throttled_since and not feed.health.failures and due_at > self._now:
            reason = f"{host.name} answered 429 Too Many Requests, so the feed waits until {utc(due_at)}."
            yield _Obstacle(WaitCause.HOST_PAUSED, reason, due_at)
        if host.paused_until > free_at:
            free_at = host.paused_until
            reason = f"{host.name} asked us to slow down, so it is paused until {utc(free_at)}."
            yield _Obstacle(WaitCause.HOST_PAUSED, reason, free_at)
        if deferred_to > free_at + TURN_SECONDS:
            free_at = deferred_to
            reason = f"{host.name} shares a server with other hosts, and that server's budget is used up."
            yield _Obstacle(WaitCause.BUDGET, reason, free_at)
        spacing = spacing_of(host, self._services.settings.host_rate, self._now)
        ahead = self._feeds_ahead.get(feed.id, 0)
        turn_at = max(free_at, host.ready_at) + ahead * spacing
        if turn_at > free_at + TURN_SECONDS:
            queue = f"with {count(ahead, 'feed')} ahead of this one" if ahead else "and has used it up"
            reason = f"{host.name} has a budget of {round(MINUTE / spacing, 2):g} requests a minute, {queue}."
            yield _Obstacle(WaitCause.BUDGET, reason, turn_at)

    def _of_crawl(self, feed: Feed) -> Iterator[_Obstacle]:
        view = self._overview
        working = [each.name for each in view.egresses if each.is_working]
        own_egress = egress_for(feed.host, working) if working else None
        for problem in view.health.problems:
            is_its_own = own_egress is None or problem.egress in ("", own_egress)
            if is_its_own and problem.effect in (Effect.STALLED, Effect.IDLE):
                yield _Obstacle(WaitCause.NO_WORKER, f"{problem.found}: {problem.fix}.")
                return
        if not working and not self._pauses.find(Scope.EVERYTHING):
            commands = [how_to_resume(pause) for pause in view.pauses if pause.scope is Scope.EGRESS]
            remedy = f": run {' or '.join(commands)}" if commands else ""
            yield _Obstacle(WaitCause.PAUSED, f"Each egress is paused, or has no worker{remedy}.")

    def _in_queue(self, due_at: float) -> _Obstacle:
        reason = "It is being checked, or is waiting its turn for a worker."
        return _Obstacle(
            WaitCause.QUEUED, reason, max(due_at + self._overview.schedule.lag_seconds, self._now)
        )


def _pause(paused: Pauses, feed: Feed) -> Iterator[_Obstacle]:
    if pause := paused.stopping(host=feed.host):
        why = f" ({pause.reason})" if pause.reason else ""
        reason = f"The operator has paused {pause.subject}{why}, until {how_to_resume(pause)}."
        yield _Obstacle(WaitCause.PAUSED, reason)


def _hosts_of(tx: Transaction, loaded: Sequence[Feed]) -> dict[str, tuple[Host, float]]:
    """Each host, and the time to which its server's budget has put it off."""
    is_wanted = tx.among(tables.hosts.c.name, {feed.host for feed in loaded})
    rows = tx.execute(select(*hosts.COLUMNS, tables.hosts.c.wanted_until).where(is_wanted))
    return {row.name: (Host(*row[:-1]), row.wanted_until) for row in rows}


def _count_feeds_ahead(tx: Transaction, loaded: Sequence[Feed], now: float) -> dict[int, int]:
    """For each due feed, how many of its host's go first: the more urgent ones, and those due sooner."""
    due = [feed for feed in loaded if (feed.schedule.next_check_at or inf) <= now]
    counts = {feed.id: MOST_DUE_COUNTED for feed in due}
    columns = tables.schedules.c
    order = columns.priority, columns.next_check_at
    numbered = select(columns.id, func.row_number().over(order_by=order).label("place"))
    for host in {feed.host for feed in due}:
        of_host = numbered.where(columns.host == host, columns.next_check_at <= now)
        queue = of_host.order_by(*order).limit(MOST_DUE_COUNTED).subquery()
        ids = [feed.id for feed in due if feed.host == host]
        # The limit ends the reading of a long queue at the last feed that is wanted.
        places = select(queue).where(queue.c.id.in_(ids)).limit(len(ids))
        counts |= {feed_id: place - 1 for feed_id, place in tx.execute(places)}
    return counts
