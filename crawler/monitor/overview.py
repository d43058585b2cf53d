"""One picture of the whole installation, from the database and the workers' heartbeats."""

from collections import Counter
from dataclasses import asdict
from itertools import dropwhile

from crawler.model import MINUTE, InvalidInput, Outcome
from crawler.scheduling import fleet
from crawler.services import Services
from crawler.store import installation, progress
from crawler.store.views import JSON

# Answers that say the site does not want this address's requests.
BLOCKED = (Outcome.FORBIDDEN, Outcome.CHALLENGE, Outcome.THROTTLED)
RECENT_MINUTES = 15
RATE_MINUTES = 5
HISTORY_MINUTES = 60
LISTED_HOSTS = 10
# The alert rules use the same limits.
BEHIND_AFTER = 5 * MINUTE
SILENT_AFTER = MINUTE
HIGH_BLOCK_RATE = 0.2
ENOUGH_ATTEMPTS = 100


def overview(services: Services, now: float) -> JSON:
    """Everything but the lists of hosts."""
    with services.db.read() as tx:
        summary = progress.summary(tx, now)
        history = progress.checks_a_minute(tx, now, HISTORY_MINUTES)
        outcomes = progress.recent_outcomes(tx, now, RECENT_MINUTES)
        causes = +Counter(progress.totals(tx, "cause"))
        paused = progress.count_paused(tx, now)
        alone_since = float(installation.get(tx, fleet.ALONE_SINCE) or 0)
    cluster = _cluster(services, now)
    # Redis is no proof of a cluster, because `run` uses it for WebSub.
    age = cluster["tick_age_seconds"]
    seen = bool(cluster["workers"]) or (age is not None and now - age > alone_since)
    cluster["clustered"] = seen or not (cluster["redis"] == "off" or services.db.is_sqlite or alone_since)
    names = {*services.egresses, *outcomes, *(worker["egress"] for worker in cluster["workers"])}
    # Just after a start, the minutes before it would drag the average down.
    recent = list(dropwhile(lambda checks: not checks, history))[-RATE_MINUTES - 1 :]
    done = sum(recent) / max((len(recent) - 1) * MINUTE + now % MINUTE, MINUTE)
    return summary | {
        "checks_per_second": round(done, 4),
        "checks_per_minute": history,
        "causes": dict(causes.most_common()),
        "hosts_paused": paused,
        **cluster,
        "egresses": [
            _egress(name, outcomes.get(name, Counter()), cluster, name in services.egresses)
            for name in sorted(names)
        ],
    }


def notable_hosts(services: Services, now: float) -> JSON:
    with services.db.read() as tx:
        return {
            "busiest_hosts": progress.busiest_hosts(tx, services.settings.host_rate, LISTED_HOSTS),
            "paused_hosts": progress.paused_hosts(tx, now, LISTED_HOSTS),
        }


def _cluster(services: Services, now: float) -> JSON:
    """`redis` is "off", "up" or "down". Only while it is up is anything known of beat and the workers."""
    unknown: JSON = {"redis": "off", "tick_age_seconds": None, "workers": [], "queues": {}}
    if not services.settings.redis_url:
        return unknown
    from redis import RedisError

    try:
        workers = sorted(fleet.live_workers(services.redis, now), key=lambda worker: worker.worker)
        queues = {fleet.JOBS_QUEUE, *map(fleet.queue_for, services.egresses), *(w.queue for w in workers)}
        age = fleet.tick_age(services.redis)
        return {
            "redis": "up",
            "tick_age_seconds": age and round(age, 1),
            "workers": [asdict(worker) for worker in workers],
            "queues": fleet.queue_depths(services.redis, sorted(queues)),
        }
    except (RedisError, InvalidInput):  # The second is a bad option in the URL.
        return unknown | {"redis": "down"}


def _egress(name: str, outcomes: Counter[str], cluster: JSON, configured: bool) -> JSON:
    ours = [worker for worker in cluster["workers"] if worker["egress"] == name]
    workers = [worker for worker in ours if not worker["browser"]]
    attempts, blocked = outcomes.total(), sum(outcomes[outcome] for outcome in BLOCKED)
    if cluster["clustered"] and cluster["redis"] == "down":
        health = "unknown"
    elif cluster["clustered"] and not workers:
        health = "no workers" if configured else "retired"
    elif workers and all(worker["resting"] for worker in workers):
        health = "resting"
    elif attempts >= ENOUGH_ATTEMPTS and blocked > HIGH_BLOCK_RATE * attempts:
        health = "blocked"
    else:
        health = "ok"
    return {
        "name": name,
        "health": health,
        "workers": len(workers),
        "resting": sum(worker["resting"] for worker in workers),
        "browsers": len(ours) - len(workers),
        "in_flight": sum(worker["held"] for worker in ours),
        "attempts": attempts,
        "succeeded": outcomes[Outcome.OK] + outcomes[Outcome.NOT_MODIFIED],
        "block_rate": round(blocked / attempts, 4) if attempts else 0,
    }
