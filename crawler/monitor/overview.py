"""One picture of the whole installation, from the database and the processes' heartbeats."""

from collections import Counter
from dataclasses import asdict
from itertools import dropwhile

from crawler.model import MINUTE, InvalidInput, Outcome
from crawler.monitor.health import judge
from crawler.policy.pauses import Pauses
from crawler.scheduling import fleet, standalone
from crawler.services import Services
from crawler.store import installation, pauses, progress, views, waits
from crawler.store.views import JSON

# Answers that say the site does not want this address's requests.
BLOCKED = (Outcome.FORBIDDEN, Outcome.CHALLENGE, Outcome.THROTTLED)
RECENT_MINUTES = 15
RATE_MINUTES = 5
HISTORY_MINUTES = 60
LISTED_HOSTS = 10
HIGH_BLOCK_RATE = 0.2
ENOUGH_ATTEMPTS = 100


def overview(services: Services, now: float, *, serving: bool = False) -> JSON:
    """Everything but the lists of hosts. `health` is the judgement of it all.

    `serving` says that a web process is asking.
    """
    view = _cluster(services, now)
    with services.db.read() as tx:
        view["database_read_only"] = services.db.is_read_only(tx)
        paused = pauses.load(tx)
        alone_since = float(installation.get(tx, fleet.ALONE_SINCE) or 0)
        view["clustered"] = _is_cluster(view, services, alone_since, now)
        view["standalone"] = [] if view["clustered"] else list(map(asdict, standalone.live(tx, now)))
        waited = waits.by_egress(tx, _sharing_hosts(view, services, paused), paused, now)
        view |= progress.summary(tx, now, lag=max((wait.lag for wait in waited.values()), default=0))
        view["checks_per_minute"] = progress.checks_a_minute(tx, now, HISTORY_MINUTES)
        view["causes"] = dict((+Counter(progress.totals(tx, "cause"))).most_common())
        view["hosts_paused"] = progress.count_paused(tx, now)
        outcomes = progress.recent_outcomes(tx, now, RECENT_MINUTES)
    view["checks_per_second"] = _recent_rate(view["checks_per_minute"], now)
    view["pauses"] = [asdict(pause) | {"since": views.rfc3339(pause.since)} for pause in paused.in_force]

    view["egresses"] = []
    for name in sorted(
        {*services.egresses, *outcomes, *waited, *(each["egress"] for each in view["workers"])}
    ):
        egress = _egress(name, view, outcomes.get(name, Counter()), waited.get(name, waits.Wait()))
        egress["health"] = _egress_health(egress, view, paused, configured=name in services.egresses)
        view["egresses"].append(egress)
    view["health"] = judge(view, services.settings.fetch_timeout, serving=serving)
    return view


def notable_hosts(services: Services, now: float) -> JSON:
    with services.db.read() as tx:
        return {
            "busiest_hosts": progress.busiest_hosts(tx, services.settings.host_rate, LISTED_HOSTS),
            "paused_hosts": progress.paused_hosts(tx, now, LISTED_HOSTS),
        }


def _cluster(services: Services, now: float) -> JSON:
    """`redis` is "off", "up" or "down". Only while it is up is anything known of beat and the workers."""
    unknown: JSON = {
        "redis": "off",
        "redis_error": None,
        "tick_age_seconds": None,
        "beats": [],
        "workers": [],
        "queues": {},
    }
    if not services.settings.redis_url:
        return unknown
    from redis import RedisError

    try:
        redis = services.redis
        fleet.require_writable(redis)
        workers = fleet.live_workers(redis, now)
        queues = {fleet.JOBS_QUEUE, *map(fleet.queue_for, services.egresses), *(w.queue for w in workers)}
        age = fleet.tick_age(redis)
        return unknown | {
            "redis": "up",
            "tick_age_seconds": age and round(age, 1),
            "beats": [asdict(beat) for beat in fleet.live_beats(redis, now)],
            "workers": [asdict(worker) for worker in workers],
            "queues": fleet.queue_depths(redis, sorted(queues)),
        }
    except (RedisError, InvalidInput) as error:  # The second is a bad option in the URL.
        return unknown | {"redis": "down", "redis_error": str(error).rstrip(".")}


def _is_cluster(view: JSON, services: Services, alone_since: float, now: float) -> bool:
    """Redis is no proof of a cluster, because `run` uses it for WebSub."""
    age = view["tick_age_seconds"]
    if view["workers"] or (age is not None and now - age > alone_since):
        return True
    return not (view["redis"] == "off" or services.db.is_sqlite or alone_since)


def _sharing_hosts(view: JSON, services: Services, paused: Pauses) -> frozenset[str]:
    """The egresses among which dispatch shares the hosts. If there are none, those that should."""
    working = frozenset(
        worker["egress"]
        for worker in (*view["workers"], *view["standalone"])
        if not (worker["browser"] or worker["resting"] or paused.stopping(egress=worker["egress"]))
    )
    return working or frozenset(name for name in services.egresses if not paused.stopping(egress=name))


def _recent_rate(history: list[int], now: float) -> float:
    # Just after a start, the minutes before it would drag the average down.
    recent = list(dropwhile(lambda checks: not checks, history))[-RATE_MINUTES - 1 :]
    seconds = (len(recent) - 1) * MINUTE + now % MINUTE
    return round(sum(recent) / max(seconds, MINUTE), 4)


def _egress(name: str, view: JSON, outcomes: Counter[str], wait: waits.Wait) -> JSON:
    ours = [worker for worker in view["workers"] if worker["egress"] == name]
    workers = [worker for worker in ours if not worker["browser"]]
    alone = [process for process in view["standalone"] if process["egress"] == name]
    attempts = outcomes.total()
    blocked = sum(outcomes[outcome] for outcome in BLOCKED)
    return {
        "name": name,
        "lag_seconds": round(wait.lag, 1),
        "unattended_seconds": round(wait.unattended, 1),
        "workers": len(workers),
        "resting": sum(worker["resting"] for worker in workers),
        "browsers": len(ours) - len(workers),
        "in_flight": sum(worker["held"] for worker in (*ours, *alone)),
        "attempts": attempts,
        "succeeded": outcomes[Outcome.OK] + outcomes[Outcome.NOT_MODIFIED],
        "block_rate": round(blocked / attempts, 4) if attempts else 0,
    }


def _egress_health(egress: JSON, view: JSON, paused: Pauses, *, configured: bool) -> str:
    heartbeats = (*view["workers"], *view["standalone"])
    workers = [each for each in heartbeats if each["egress"] == egress["name"] and not each["browser"]]
    if view["clustered"] and view["redis"] == "down":
        return "unknown"
    if not workers and not configured:
        return "retired"
    if paused.stopping(egress=egress["name"]):
        return "paused"
    if view["clustered"] and not workers:
        return "no workers"
    if workers and all(worker["resting"] for worker in workers):
        return "resting"
    if workers and all(worker["trouble"] for worker in workers):
        return "stalled"
    if egress["attempts"] >= ENOUGH_ATTEMPTS and egress["block_rate"] > HIGH_BLOCK_RATE:
        return "blocked"
    return "ok"
