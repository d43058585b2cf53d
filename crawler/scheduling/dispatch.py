"""Turning due feeds into leased batches, as many as live workers can start soon."""

import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crawler.log import log
from crawler.model import MINUTE, Host, Priority, SecondTry
from crawler.policy.health import count_lost_lease
from crawler.policy.hosts import BUCKETS, HOSTS_A_BATCH, buckets_for, egress_for, feeds_a_turn, spacing_of
from crawler.policy.pauses import Pauses, Scope
from crawler.policy.rules import Policy
from crawler.settings import Settings
from crawler.store import leases, pauses
from crawler.store.database import Database
from crawler.store.dialects import Transaction
from crawler.store.feeds import editing
from crawler.store.hosts import Changes
from crawler.store.leases import Batch, DueHost, Visit

# A batch that no worker has started by then was lost with its queue, and is claimed again.
START_WITHIN = 20.0
# Work that has waited this long takes the lead in some rounds, whatever its priority.
STARVING_AFTER = 5 * MINUTE


@dataclass(frozen=True, slots=True)
class Pool:
    """The live workers of one egress, and how many more feeds they can take."""

    egress: str
    capacity: int
    browser: bool = False
    hosts_a_batch: int = HOSTS_A_BATCH


class _Destination(NamedTuple):
    """The pool that a visit is sent to."""

    egress: str
    browser: bool


def dispatch(db: Database, settings: Settings, pools: Sequence[Pool], now: float) -> list[Batch]:
    """Claim due feeds. The batches are committed: the caller only has to deliver them."""
    # Most calls find nothing to do, and those should take no write lock.
    with db.read() as tx:
        any_expired = leases.any_expired(tx, now)
        paused = pauses.load(tx)
        waiting_since = leases.waiting_since(tx, now, paused.names(Scope.HOST))
    if any_expired:
        _end_expired_leases(db, settings.rules, now)
    # The hosts of a paused egress move to the others, as if it had no workers.
    pools = [pool for pool in pools if not paused.stopping(egress=pool.egress)]
    # A browser pool claims nothing itself. It is sent the second tries that the others come across.
    open_pools = [pool for pool in pools if pool.capacity > 0 and not pool.browser]
    if not waiting_since or not open_pools:
        return []
    with db.write() as tx:
        claim = _Claim(settings, tx, pools, paused, now)
        for pool in open_pools:
            capacity = pool.capacity
            for priority in serving_order(waiting_since, now):
                taken = claim.take(pool, priority, capacity)
                capacity -= taken
    if claim.stale_hosts:
        with db.write() as tx:
            Changes(touched=claim.stale_hosts).save(tx, now)
    return claim.batches


def serving_order(waiting_since: dict[Priority, float], now: float) -> list[Priority]:
    """The most urgent priority first. A starving priority leads about one time in ten, so it still moves."""
    order = sorted(waiting_since)
    starving = [priority for priority in order[1:] if now - waiting_since[priority] > STARVING_AFTER]
    if starving and random.random() < 0.1 * len(starving):
        leader = random.choice(starving)
        order.remove(leader)
        order.insert(0, leader)
    return order


class _Claim:
    """The batches that one transaction leases."""

    def __init__(
        self, settings: Settings, tx: Transaction, pools: Sequence[Pool], paused: Pauses, now: float
    ) -> None:
        self.batches: list[Batch] = []
        # Hosts whose row says that a feed is due when none is. Their due times need working out again.
        self.stale_hosts: set[str] = set()
        self._settings = settings
        self._tx = tx
        self._now = now
        self._paused_hosts = paused.names(Scope.HOST)
        self._open_buckets = paused.open_buckets(now)
        self._egresses = frozenset(pool.egress for pool in pools if not pool.browser)
        self._browsers = {pool.egress for pool in pools if pool.browser}

    def take(self, pool: Pool, priority: Priority, capacity: int) -> int:
        """Lease the egress's due hosts until they have `capacity` feeds or more. Returns their number."""
        egress = pool.egress
        buckets = self._buckets_of(egress)
        usual_feeds = feeds_a_turn(Host(""), self._settings.host_rate, self._now)
        taken = 0
        while taken < capacity:
            limit = min(pool.hosts_a_batch, capacity - taken)
            page = leases.due_hosts(
                self._tx,
                priority,
                buckets,
                self._now,
                limit=limit,
                usual=usual_feeds,
                paused=self._paused_hosts,
            )
            visits: defaultdict[_Destination, list[Visit]] = defaultdict(list)
            for due in page:
                if not any(due.feeds):
                    self.stale_hosts.add(due.host.name)
                elif taken < capacity:
                    destination, visit = self._plan_visit(due, egress)
                    visits[destination].append(visit)
                    taken += len(visit.feed_ids)
            self._grant(visits)
            # When hosts are filtered by bucket, a short page need not be the last.
            is_last_page = len(page) < limit and buckets is None
            if not visits or is_last_page:
                break
        return taken

    def _buckets_of(self, egress: str) -> list[int] | None:
        """None if it may take any host."""
        if len(self._egresses) == 1 and self._open_buckets == BUCKETS:
            return None
        return [bucket for bucket in buckets_for(egress, self._egresses) if bucket < self._open_buckets]

    def _grant(self, visits: Mapping[_Destination, list[Visit]]) -> None:
        batches = [
            Batch(
                egress=destination.egress,
                browser=destination.browser,
                other_egress=len(self._egresses) > 1,
                any_browser=bool(self._browsers),
                visits=its_visits,
            )
            for destination, its_visits in visits.items()
        ]
        start_by = self._now + min(START_WITHIN, self._settings.lease_seconds)
        leases.grant(self._tx, batches, self._now, start_by)
        self.batches += batches

    def _plan_visit(self, due: DueHost, egress: str) -> tuple[_Destination, Visit]:
        host = due.host
        waiting_since = {priority: due.since[priority] or 0 for priority in Priority if due.feeds[priority]}
        feeds = [feed for priority in serving_order(waiting_since, self._now) for feed in due.feeds[priority]]
        # Only one pool can hold a host, and second tries go to other pools than first tries. So a visit
        # takes the feeds that go where its first feed goes, and the rest wait for the next.
        second_try = feeds[0].second_try
        feed_ids = [feed.id for feed in feeds if feed.second_try == second_try]
        visit = Visit(
            host=host.name,
            feed_ids=feed_ids[: feeds_a_turn(host, self._settings.host_rate, self._now)],
            ready_at=host.ready_at,
            spacing=spacing_of(host, self._settings.host_rate, self._now),
            concurrency=host.concurrency or self._settings.host_concurrency,
            states_limit=host.states_limit,
        )
        return self._destination(host.name, egress, second_try), visit

    def _destination(self, host: str, usual_egress: str, second_try: SecondTry | None) -> _Destination:
        if second_try and second_try.in_browser and self._browsers:
            return _Destination(_choose_egress(host, usual_egress, self._browsers), browser=True)
        if second_try:
            others = self._egresses - {second_try.avoid_egress}
            if others:
                return _Destination(_choose_egress(host, usual_egress, others), browser=False)
        return _Destination(usual_egress, browser=False)


def _choose_egress(host: str, usual: str, allowed: Collection[str]) -> str:
    return usual if usual in allowed else egress_for(host, allowed)


def _end_expired_leases(db: Database, policy: Policy, now: float) -> None:
    """Free their hosts, and mark the feeds that were left unchecked: one may have killed the worker."""
    with db.write() as tx, editing(tx, policy, now) as editor:
        expired = leases.reap(tx, now)
        started_batches = [batch for batch, started in expired if started]
        # All in one statement, which locks them in order and so cannot deadlock.
        editor.lock([feed_id for batch in started_batches for feed_id in batch.feed_ids])
        for batch, started in expired:
            log.warning("lease expired", lease=f"{batch.lease:x}", egress=batch.egress, started=started)
            for visit in batch.visits:
                # A batch that never started has used none of its hosts' budgets.
                ready_at = now if started else visit.ready_at
                editor.hosts.released[visit.host] = (batch.lease, ready_at)
        for batch in started_batches:
            for feed in editor.lock(batch.feed_ids):
                if (feed.health.checked_at or 0) < batch.claimed_at:
                    count_lost_lease(feed.health)
