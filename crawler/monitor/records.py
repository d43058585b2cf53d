"""The overview of an installation, as `status`, `doctor`, the operator's page and the metrics read it."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Literal

from crawler.policy.pauses import Pause
from crawler.scheduling.fleet import BeatHeartbeat, Heartbeat
from crawler.store.progress import Summary
from crawler.store.shapes import JSON
from crawler.store.views import rfc3339

EgressHealth = Literal["ok", "blocked", "stalled", "resting", "no workers", "paused", "retired", "unknown"]
Verdict = Literal["keeping up", "behind", "stalled", "paused"]


@dataclass(frozen=True, slots=True)
class Cluster:
    """What Redis knows. Only while it is up is anything known of beat and the workers."""

    redis: Literal["off", "up", "down"]
    redis_error: str | None = None
    tick_age_seconds: float | None = None
    beats: list[BeatHeartbeat] = field(default_factory=list)
    workers: list[Heartbeat] = field(default_factory=list)
    # How many tasks wait in each queue.
    queues: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class EgressState:
    name: str
    health: EgressHealth
    lag_seconds: float
    unattended_seconds: float
    # Processes that check feeds, be they workers or `run`; how many of those rest; and browser workers.
    workers: int
    resting: int
    browsers: int
    in_flight: int
    # These three are of the last few minutes.
    attempts: int
    succeeded: int
    block_rate: float

    @property
    def is_working(self) -> bool:
        return self.health in ("ok", "blocked")


class Effect(StrEnum):
    """The worst first."""

    STALLED = "stalled"  # Some feeds, or all, are not being checked.
    BEHIND = "behind"  # They are being checked, but late.
    WARNING = "warning"  # The crawl goes on without this part.
    IDLE = "idle"  # Nothing is running, but no feed has had to wait. That is usual between runs of `poll`.


@dataclass(frozen=True, slots=True)
class Problem:
    effect: Effect
    # One word, for alerts.
    cause: str
    # What `doctor` lists it under, such as "beat" or "egress east".
    part: str
    found: str
    fix: str
    egress: str = ""


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    # The worst first.
    problems: list[Problem]


@dataclass(frozen=True, slots=True, kw_only=True)
class Observed:
    """All that is seen of an installation, before it is judged."""

    cluster: Cluster
    clustered: bool
    # The heartbeats of `run` and `poll`.
    standalone: list[Heartbeat]
    database_read_only: bool
    database_full: bool
    schedule: Summary
    egresses: list[EgressState]
    pauses: list[Pause]
    # Oldest first. The last is the minute that is still running.
    checks_per_minute: list[int]
    checks_per_second: float
    # How many feeds fail for each cause, the commonest first.
    causes: dict[str, int]
    # How many hosts have told us to slow down.
    hosts_paused: int
    # Seconds, for each kind of job that is queued.
    job_lags: dict[str, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Overview(Observed):
    health: Judgement

    def as_json(self) -> JSON:
        """What `status --json` prints, which has the cluster's and the schedule's fields at its top."""
        shown = asdict(self)
        del shown["job_lags"]  # They are shown with each kind's other figures.
        for pause in shown["pauses"]:
            pause["since"] = rfc3339(pause["since"])
        return {**shown.pop("cluster"), **shown.pop("schedule"), **shown}
