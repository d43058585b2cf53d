"""The one judgement of an installation, which `status`, `doctor`, the operator's page and the alerts read.

Each process keeps a register of its own troubles (`scheduling/troubles.py`), and sends the worst in its
heartbeat. This module adds what no process can see of itself. It does no I/O.
"""

from collections.abc import Iterator

from crawler.model import MINUTE
from crawler.monitor.records import Effect, EgressState, Judgement, Observed, Problem, Verdict
from crawler.policy.words import duration
from crawler.scheduling.fleet import DEAD_AFTER
from crawler.scheduling.troubles import ADVICE

BEHIND_AFTER = 5 * MINUTE
SILENT_AFTER = 30.0
# How long a due feed may go unattended while nothing else is being checked either.
STALLED_AFTER = 70.0

FREE_SOME_SPACE = "free some space on it; every process then recovers by itself"


def judge(view: Observed, fetch_timeout: float, *, serving: bool) -> Judgement:
    problems = [*_database(view), *_redis(view), *_beat(view), *_egresses(view)]
    if not any(problem.effect is Effect.STALLED for problem in problems):
        problems += _schedule(view, fetch_timeout)
        problems += _jobs(view)
    problems.sort(key=lambda problem: list(Effect).index(problem.effect))
    return Judgement(_verdict(view, problems, serving), problems)


def _verdict(view: Observed, problems: list[Problem], serving: bool) -> Verdict:
    effects = {problem.effect for problem in problems}
    if Effect.STALLED in effects:
        return "stalled"
    if _all_paused(view):
        return "paused"
    # No process is checking feeds. That is a stall once a feed is due, or while `serve` takes subscriptions.
    if Effect.IDLE in effects and (view.schedule.due or serving):
        return "stalled"
    return "behind" if Effect.BEHIND in effects else "keeping up"


def _all_paused(view: Observed) -> bool:
    return all(egress.health in ("paused", "retired") for egress in view.egresses)


def _database(view: Observed) -> Iterator[Problem]:
    if view.database_read_only:
        found = "The database is read-only, so nothing can be stored"
        fix = "make FEEDWRIGHT_DATABASE_URL lead to a primary that takes writes"
        yield Problem(Effect.STALLED, "database", "writes", found, fix)
    if view.database_full:
        found = "The database's disk is full, so nothing can be stored"
        yield Problem(Effect.STALLED, "database", "writes", found, FREE_SOME_SPACE)


def _redis(view: Observed) -> Iterator[Problem]:
    if view.cluster.redis != "down":
        return
    effect = Effect.STALLED if view.clustered else Effect.WARNING
    loss = "nothing is being dispatched" if view.clustered else "WebSub is not working"
    found = f"Redis cannot be used, so {loss}: {view.cluster.redis_error}"
    fix = "start Redis, give it more memory if it is full, or correct FEEDWRIGHT_REDIS_URL"
    yield Problem(effect, "redis", "Redis", found, fix)


def _beat(view: Observed) -> Iterator[Problem]:
    if not view.clustered or view.cluster.redis != "up":
        return
    troubled = [(beat.beat, beat.trouble) for beat in view.cluster.beats if beat.trouble]
    effect = Effect.WARNING if len(troubled) < len(view.cluster.beats) else Effect.STALLED
    for name, trouble in troubled:
        yield _reported(effect, "beat", f"Beat {name}", trouble)
    age = view.cluster.tick_age_seconds
    # A beat that still sends heartbeats is given longer. After a wipe of Redis, its tick may come first.
    has_stopped = age is None or age > (SILENT_AFTER if view.cluster.beats else DEAD_AFTER)
    if has_stopped and not troubled:
        last = "no tick yet" if age is None else f"last tick {duration(age)} ago"
        found = f"Beat is silent, so no worker is given feeds ({last})"
        fix = "start `feedwright beat`; if it is running, its log says what stops it"
        yield Problem(Effect.STALLED, "beat", "beat", found, fix)


def _egresses(view: Observed) -> Iterator[Problem]:
    # The hosts of an egress that cannot work move to the others, if there are any.
    others_go_on = any(egress.is_working for egress in view.egresses)
    effect = Effect.WARNING if others_go_on or _all_paused(view) else Effect.STALLED
    for egress in view.egresses:
        name = egress.name
        part = f"egress {name}"
        if egress.health == "no workers":
            fix = f"start `feedwright worker --egress {name}`, or take it out of FEEDWRIGHT_EGRESSES"
            yield Problem(effect, "no_workers", part, f"No worker is running for egress {name}", fix, name)
        if egress.health == "blocked":
            found = f"Sites refuse or throttle {egress.block_rate:.0%} of the attempts from egress {name}"
            fix = "find the hosts in its workers' logs, and lower their budgets"
            yield Problem(Effect.WARNING, "blocked", part, found, fix, name)
    for worker in (*view.cluster.workers, *view.standalone):
        if trouble := worker.trouble:
            name = worker.egress
            # The feeds that a troubled worker holds are stalled, however well the other workers are doing.
            its_effect = Effect.STALLED if worker.held or worker.leases else effect
            who = f"Worker {worker.worker} of egress {name}"
            yield _reported(its_effect, f"egress {name}", who, trouble, name)


def _reported(effect: Effect, part: str, who: str, trouble: tuple[str, str], egress: str = "") -> Problem:
    cause, detail = trouble
    return Problem(effect, cause, part, f"{who} {detail}", ADVICE.get(cause, "read its log"), egress)


def _schedule(view: Observed, fetch_timeout: float) -> Iterator[Problem]:
    if not view.clustered and not view.standalone:
        effect = Effect.STALLED if view.schedule.lag_seconds > STALLED_AFTER else Effect.IDLE
        fix = "start `feedwright run`; if it is running, its log says what stops it"
        yield Problem(effect, "no_crawler", "schedule", "No process is checking feeds", fix)
        return
    for egress in view.egresses:
        name = egress.name
        waited = f"A feed of egress {name} has been due for {duration(egress.lag_seconds)}"
        if _makes_no_progress(view, egress, fetch_timeout):
            fix = "read the logs of beat and the workers, and look for a long transaction in the database"
            found = f"{waited}, and is not being checked"
            yield Problem(Effect.STALLED, "no_progress", "schedule", found, fix, name)
        elif egress.lag_seconds > BEHIND_AFTER:
            fix = "add workers" if view.clustered else "move to a cluster"
            yield Problem(Effect.BEHIND, "lag", "schedule", waited, f"if the lag does not fall, {fix}", name)


def _makes_no_progress(view: Observed, egress: EgressState, fetch_timeout: float) -> bool:
    """A stall for which no process has given a cause."""
    if egress.unattended_seconds <= STALLED_AFTER:
        return False
    if not egress.in_flight:
        return True
    # One slow fetch is no stall.
    return egress.unattended_seconds > 2 * fetch_timeout and not any(view.checks_per_minute[-2:])


def _jobs(view: Observed) -> Iterator[Problem]:
    """Jobs wait on purpose during a pause, and between runs of `poll`."""
    if _all_paused(view) or not (view.clustered or view.standalone):
        return
    for kind, lag in view.job_lags.items():
        if lag > BEHIND_AFTER:
            found = f"A job of the kind {kind} has waited {duration(lag)} to start"
            more = "add workers" if view.clustered else "move to a cluster"
            fix = f"if `status --json` shows such jobs being done, wait or {more}; if not, read the logs"
            yield Problem(Effect.WARNING, "jobs", "jobs", found, fix)
