"""Turning due feeds into leased batches, as many as live workers can start soon."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from crawler.log import log
from crawler.model import MINUTE, Host, Priority
from crawler.policy.answers import BROWSER, ELSEWHERE
from crawler.policy.hosts import buckets_for, egress_for, feeds_a_turn, spacing_of
from crawler.services import Services
from crawler.store import leases
from crawler.store.dialects import Transaction
from crawler.store.feeds import editing
from crawler.store.hosts import Changes
from crawler.store.leases import Batch, DueHost, Visit

HOSTS_A_BATCH = 100
# A batch that no worker has started by then was lost with its queue, and is claimed again.
START_WITHIN = 20.0
# Work that has waited this long takes the lead in some rounds, whatever its priority.
STARVING_AFTER = 5 * MINUTE


@dataclass(frozen=True, slots=True)
class Pool:
    """The live workers of one egress, and how many more feeds they can take."""

    egress: str
    room: int
    browser: bool = False


def dispatch(services: Services, pools: Sequence[Pool], now: float) -> list[Batch]:
    """Claim due feeds. The batches are committed: the caller only has to deliver them."""
    with services.db.read() as tx:
        expired, waiting = leases.any_expired(tx, now), leases.waiting_since(tx, now)
    if expired:
        _reap(services, now)
    open_pools = [pool for pool in pools if pool.room > 0 and not pool.browser]
    if not waiting or not open_pools:
        return []
    with services.db.write() as tx:
        claim = _Claim(services, tx, pools, now)
        for pool in open_pools:
            room = pool.room
            for priority in in_turn(waiting, now):
                room -= claim.take(pool.egress, priority, room)
    if claim.stale.touched:
        with services.db.write() as tx:
            claim.stale.save(tx, now)
    return claim.batches


def in_turn(waiting: dict[Priority, float], now: float) -> list[Priority]:
    """Priorities in the order in which they are served: the most urgent first, but none never."""
    order = sorted(waiting)
    starving = [priority for priority in order[1:] if now - waiting[priority] > STARVING_AFTER]
    if starving and random.random() < 0.1 * len(starving):
        order.sort(key=random.choice(starving).__ne__)
    return order


class _Claim:
    def __init__(self, services: Services, tx: Transaction, pools: Sequence[Pool], now: float) -> None:
        self.batches: list[Batch] = []
        self.stale = Changes()
        self._settings, self._tx, self._now = services.settings, tx, now
        self._egresses = frozenset(pool.egress for pool in pools if not pool.browser)
        self._browsers = {pool.egress for pool in pools if pool.browser}

    def take(self, egress: str, priority: Priority, room: int) -> int:
        buckets = buckets_for(egress, self._egresses) if len(self._egresses) > 1 else None
        taken, usual = 0, feeds_a_turn(Host(""), self._settings.host_rate)
        while taken < room:
            limit = min(HOSTS_A_BATCH, room - taken)
            page = leases.due_hosts(self._tx, priority, buckets, self._now, limit=limit, usual=usual)
            routes: defaultdict[tuple[str, bool], list[Visit]] = defaultdict(list)
            for due in page:
                if not any(due.feeds):
                    self.stale.touched.add(due.host.name)
                elif taken < room:
                    route, visit = self._visit(due, egress)
                    routes[route].append(visit)
                    taken += len(visit.feed_ids)
            batches = [
                Batch(*route, len(self._egresses) > 1, bool(self._browsers), visits)
                for route, visits in routes.items()
            ]
            start_by = self._now + min(START_WITHIN, self._settings.lease_seconds)
            leases.grant(self._tx, batches, self._now, start_by)
            self.batches += batches
            if not batches or (len(page) < limit and buckets is None):
                break
        return taken

    def _visit(self, due: DueHost, egress: str) -> tuple[tuple[str, bool], Visit]:
        host, settings = due.host, self._settings
        waiting = {priority: due.since[priority] or 0 for priority in Priority if due.feeds[priority]}
        feeds = [feed for priority in in_turn(waiting, self._now) for feed in due.feeds[priority]]
        # A host is in one place at a time, so second tries and first tries take turns.
        retry = feeds[0].retry
        ids = [feed.id for feed in feeds if feed.retry == retry][: feeds_a_turn(host, settings.host_rate)]
        spacing = spacing_of(host, settings.host_rate)
        visit = Visit(host.name, ids, host.ready_at, spacing, host.concurrency or settings.host_concurrency)
        if retry == BROWSER and self._browsers:
            return (
                egress if egress in self._browsers else egress_for(host.name, self._browsers),
                True,
            ), visit
        if retry and (others := self._egresses - {retry.removeprefix(ELSEWHERE)}):
            return (egress if egress in others else egress_for(host.name, others), False), visit
        return (egress, False), visit


def _reap(services: Services, now: float) -> None:
    with services.db.write() as tx, editing(tx, services.policy, now) as feeds:
        reaped = leases.reap(tx, now)
        feeds.lock([feed_id for batch, started in reaped if started for feed_id in batch.feed_ids])
        for batch, started in reaped:
            log.warning("lease expired", lease=f"{batch.lease:x}", egress=batch.egress, started=started)
            # A batch that never started has used none of its hosts' budgets.
            feeds.hosts.released |= {
                visit.host: (batch.lease, now if started else visit.ready_at) for visit in batch.visits
            }
            for feed in feeds.lock(batch.feed_ids if started else []):
                if (feed.checked_at or 0) < batch.claimed_at:
                    feed.lost_leases = min(feed.lost_leases + 1, 1000)
