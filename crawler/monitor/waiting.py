"""Why a feed that is due has not been checked, and when it really will be."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from sqlalchemy import select

from crawler.model import MINUTE, Feed, Host
from crawler.monitor.health import Effect
from crawler.monitor.overview import overview
from crawler.policy.hosts import TURN_SECONDS, egress_for, spacing_of
from crawler.policy.pauses import Pauses
from crawler.policy.words import count, utc
from crawler.services import Services
from crawler.store import feeds, hosts, pauses, tables
from crawler.store.dialects import Transaction
from crawler.store.progress import MOST_DUE_COUNTED
from crawler.store.views import JSON, rfc3339


class WaitCause(StrEnum):
    PAUSED = "paused"  # By the operator.
    HOST_PAUSED = "host_paused"  # At the host's own request.
    BUDGET = "budget"
    NO_WORKER = "no_worker"
    QUEUED = "queued"  # Nothing is in its way.


@dataclass(frozen=True, slots=True)
class _Obstacle:
    cause: WaitCause
    reason: str
    # None if it lasts until the operator acts.
    ends_at: float | None = None


class Waits:
    """For the feeds of one answer or page, which share one look at the installation."""

    def __init__(self, services: Services, now: float) -> None:
        self._services, self._now = services, now
        self._queues: dict[str, dict[int, int]] = {}

    def of(self, feed_id: int) -> JSON | None:
        """`cause`, `reason` and `expected_at`, or None if the feed is not due and should be on time."""
        with self._services.db.read() as tx:
            feed = next(iter(feeds.load(tx, [feed_id])), None)
            if feed is None or (due_at := feed.schedule.next_check_at) is None:
                return None
            obstacles = [*_pause(pauses.load(tx), feed), *self._of_host(tx, feed, due_at)]
        if due_at <= self._now:
            obstacles += self._of_crawl(feed)
            obstacles = obstacles or [self._in_queue(due_at)]
        if not obstacles:
            return None
        is_paused = obstacles[0].cause is WaitCause.PAUSED
        ends = [obstacle.ends_at for obstacle in obstacles if obstacle.ends_at is not None]
        return {
            "cause": obstacles[0].cause,
            "reason": " ".join(obstacle.reason for obstacle in obstacles),
            "expected_at": None if is_paused else rfc3339(max(ends, default=None)),
        }

    @cached_property
    def _overview(self) -> JSON:
        return overview(self._services, self._now)

    def _of_host(self, tx: Transaction, feed: Feed, due_at: float) -> Iterator[_Obstacle]:
        query = select(*hosts.COLUMNS, tables.hosts.c.wanted_until).where(tables.hosts.c.name == feed.host)
        row = tx.execute(query).first()
        host, deferred_to = (Host(*row[:-1]), row[-1]) if row else (Host(feed.host), 0)
        free_at = max(due_at, self._now)
        if host.paused_until > free_at:
            free_at = host.paused_until
            reason = f"{host.name} asked us to slow down, so it is paused until {utc(free_at)}."
            yield _Obstacle(WaitCause.HOST_PAUSED, reason, free_at)
        if deferred_to > free_at + TURN_SECONDS:
            free_at = deferred_to
            reason = f"{host.name} shares a server with other hosts, and that server's budget is used up."
            yield _Obstacle(WaitCause.BUDGET, reason, free_at)
        spacing = spacing_of(host, self._services.settings.host_rate)
        ahead = self._count_ahead(tx, feed) if due_at <= self._now else 0
        turn_at = max(free_at, host.ready_at) + ahead * spacing
        if turn_at > free_at + TURN_SECONDS:
            queue = f"with {count(ahead, 'feed')} ahead of this one" if ahead else "and has used it up"
            reason = f"{host.name} has a budget of {MINUTE / spacing:g} requests a minute, {queue}."
            yield _Obstacle(WaitCause.BUDGET, reason, turn_at)

    def _count_ahead(self, tx: Transaction, feed: Feed) -> int:
        if feed.host not in self._queues:
            self._queues[feed.host] = _places_in_queue(tx, feed.host, self._now)
        places = self._queues[feed.host]
        return places.get(feed.id, len(places))

    def _of_crawl(self, feed: Feed) -> Iterator[_Obstacle]:
        view = self._overview
        working = [each["name"] for each in view["egresses"] if each["health"] in ("ok", "blocked")]
        own_egress = egress_for(feed.host, working) if working else None
        for problem in view["health"]["problems"]:
            is_its_own = own_egress is None or problem["egress"] in ("", own_egress)
            if is_its_own and problem["effect"] in (Effect.STALLED, Effect.IDLE):
                yield _Obstacle(WaitCause.NO_WORKER, f"{problem['found']}: {problem['fix']}.")
                return
        if not working and not any(pause["scope"] == "everything" for pause in view["pauses"]):
            yield _Obstacle(WaitCause.PAUSED, "Each egress is paused, or has no worker.")

    def _in_queue(self, due_at: float) -> _Obstacle:
        reason = "It is being checked, or is waiting its turn for a worker."
        return _Obstacle(WaitCause.QUEUED, reason, max(due_at + self._overview["lag_seconds"], self._now))


def _pause(paused: Pauses, feed: Feed) -> Iterator[_Obstacle]:
    if pause := paused.stopping(host=feed.host):
        why = f" ({pause.reason})" if pause.reason else ""
        reason = f"The operator has paused {pause.subject}{why}, until `feedwright resume`."
        yield _Obstacle(WaitCause.PAUSED, reason)


def _places_in_queue(tx: Transaction, host: str, now: float) -> dict[int, int]:
    """How many of the host's due feeds go before each: the more urgent ones, and those due sooner."""
    columns = tables.schedules.c
    due = select(columns.id).where(columns.host == host, columns.next_check_at <= now)
    queue = due.order_by(columns.priority, columns.next_check_at).limit(MOST_DUE_COUNTED)
    return {feed_id: place for place, feed_id in enumerate(tx.execute(queue).scalars().all())}
