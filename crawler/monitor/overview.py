"""One picture of the whole installation, from the database and the processes' heartbeats."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import dropwhile

from crawler.model import MINUTE, DiskFull, InvalidInput, Outcome
from crawler.monitor.health import judge
from crawler.monitor.records import Cluster, EgressHealth, EgressState, Observed, Overview
from crawler.policy.pauses import Pauses
from crawler.scheduling import fleet, standalone
from crawler.services import Services
from crawler.store import installation, jobs, pauses, progress, waits
from crawler.store.dialects import Transaction
from crawler.store.shapes import JSON

# Answers that say the site does not want this address's requests.
BLOCKED = (Outcome.FORBIDDEN, Outcome.CHALLENGE, Outcome.THROTTLED)
RECENT_MINUTES = 15
RATE_MINUTES = 5
HISTORY_MINUTES = 60
LISTED_HOSTS = 10
HIGH_BLOCK_RATE = 0.2
ENOUGH_ATTEMPTS = 100


def overview(services: Services, now: float, *, serving: bool = False) -> Overview:
    """`serving` says that a web process is asking."""
    seen = _observe(services, now)
    health = judge(seen, services.settings.fetch_timeout, serving=serving)
    return Overview(**{each.name: getattr(seen, each.name) for each in fields(seen)}, health=health)


def _observe(services: Services, now: float) -> Observed:
    cluster = _cluster(services, now)
    with services.db.read() as tx:
        is_read_only = services.db.is_read_only(tx)
    is_full = not is_read_only and _is_disk_full(services)
    with services.db.read() as tx:
        paused = pauses.load(tx)
        clustered = _is_cluster(tx, cluster, services, now)
        alone = [] if clustered else list(standalone.live(tx, now))
        crawlers = _Crawlers(services, [*cluster.workers, *alone], paused, cluster if clustered else None)
        waited = waits.by_egress(tx, crawlers.sharing_hosts(), paused, now)
        outcomes = progress.recent_outcomes(tx, now, RECENT_MINUTES)
        names = {*services.egresses, *outcomes, *waited, *(worker.egress for worker in cluster.workers)}
        checks_per_minute = progress.checks_a_minute(tx, now, HISTORY_MINUTES)
        return Observed(
            cluster=cluster,
            clustered=clustered,
            standalone=alone,
            database_read_only=is_read_only,
            database_full=is_full,
            schedule=progress.summary(tx, now, lag=max((wait.lag for wait in waited.values()), default=0)),
            egresses=[
                crawlers.egress(name, outcomes.get(name, Counter()), waited.get(name, waits.Wait()))
                for name in sorted(names)
            ],
            pauses=paused.in_force,
            checks_per_minute=checks_per_minute,
            checks_per_second=_recent_rate(checks_per_minute, now),
            causes=dict((+Counter(progress.totals(tx, "cause"))).most_common()),
            hosts_paused=progress.count_paused(tx, now),
            job_lags=jobs.lags(tx, now),
        )


def runs_as_cluster(services: Services, now: float) -> bool:
    cluster = _cluster(services, now)
    with services.db.read() as tx:
        return _is_cluster(tx, cluster, services, now)


def _is_disk_full(services: Services) -> bool:
    try:
        services.db.require_room()
    except DiskFull:
        return True
    return False


def notable_hosts(services: Services, now: float) -> JSON:
    with services.db.read() as tx:
        return {
            "busiest_hosts": progress.busiest_hosts(tx, services.settings.host_rate, LISTED_HOSTS),
            "paused_hosts": progress.paused_hosts(tx, now, LISTED_HOSTS),
            "slowed_hosts": progress.slowed_hosts(tx, services.settings.host_rate, now, LISTED_HOSTS),
        }


def _cluster(services: Services, now: float) -> Cluster:
    if not services.settings.redis_url:
        return Cluster("off")
    from redis import RedisError

    try:
        redis = services.redis
        fleet.require_writable(redis)
        workers = fleet.live_workers(redis, now)
        queues = {fleet.JOBS_QUEUE, *map(fleet.queue_for, services.egresses), *(w.queue for w in workers)}
        age = fleet.tick_age(redis)
        return Cluster(
            "up",
            tick_age_seconds=age and round(age, 1),
            beats=fleet.live_beats(redis, now),
            workers=workers,
            queues=fleet.queue_depths(redis, sorted(queues)),
        )
    except (RedisError, InvalidInput) as error:  # The second is a bad option in the URL.
        return Cluster("down", redis_error=str(error).rstrip("."))


def _is_cluster(tx: Transaction, cluster: Cluster, services: Services, now: float) -> bool:
    """Redis is no proof of a cluster, because `run` uses it for WebSub."""
    alone_since = float(installation.get(tx, fleet.ALONE_SINCE) or 0)
    age = cluster.tick_age_seconds
    if cluster.workers or (age is not None and now - age > alone_since):
        return True
    return not (cluster.redis == "off" or services.db.is_sqlite or alone_since)


def _recent_rate(history: list[int], now: float) -> float:
    # Just after a start, the minutes before it would drag the average down.
    recent = list(dropwhile(lambda checks: not checks, history))[-RATE_MINUTES - 1 :]
    seconds = (len(recent) - 1) * MINUTE + now % MINUTE
    return round(sum(recent) / max(seconds, MINUTE), 4)


@dataclass(frozen=True, slots=True)
class _Crawlers:
    """The live processes that check feeds, and what they mean for each egress."""

    services: Services
    heartbeats: list[fleet.Heartbeat]
    paused: Pauses
    # None if one process does everything.
    cluster: Cluster | None

    def sharing_hosts(self) -> frozenset[str]:
        """The egresses among which dispatch shares the hosts. With no worker, the configured ones."""
        working = {each.egress for each in self.heartbeats if not (each.browser or each.resting)}
        return self._unpaused(working) or self._unpaused(self.services.egresses)

    def _unpaused(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset(name for name in names if not self.paused.stopping(egress=name))

    def egress(self, name: str, outcomes: Counter[str], wait: waits.Wait) -> EgressState:
        ours = [each for each in self.heartbeats if each.egress == name]
        workers = [each for each in ours if not each.browser]
        attempts = outcomes.total()
        block_rate = round(sum(outcomes[outcome] for outcome in BLOCKED) / attempts, 4) if attempts else 0
        is_blocked = attempts >= ENOUGH_ATTEMPTS and block_rate > HIGH_BLOCK_RATE
        return EgressState(
            name,
            self._hindrance(name, workers) or ("blocked" if is_blocked else "ok"),
            lag_seconds=round(wait.lag, 1),
            unattended_seconds=round(wait.unattended, 1),
            workers=len(workers),
            resting=sum(worker.resting for worker in workers),
            browsers=len(ours) - len(workers),
            in_flight=sum(each.held for each in ours),
            attempts=attempts,
            succeeded=outcomes[Outcome.OK] + outcomes[Outcome.NOT_MODIFIED],
            block_rate=block_rate,
        )

    def _hindrance(self, name: str, workers: list[fleet.Heartbeat]) -> EgressHealth | None:
        if self.cluster and self.cluster.redis == "down":
            return "unknown"
        if not workers and name not in self.services.egresses:
            return "retired"
        if self.paused.stopping(egress=name):
            return "paused"
        if self.cluster and not workers:
            return "no workers"
        if workers and all(worker.resting for worker in workers):
            return "resting"
        if workers and all(worker.trouble for worker in workers):
            return "stalled"
        return None
