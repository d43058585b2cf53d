"""The shape of `GET /v1/status`, for the OpenAPI document. `web/operator_report.py` builds the answer."""

from typing import Annotated, Literal, NotRequired

from typing_extensions import TypedDict

from crawler.monitor.records import EgressHealth, Verdict
from crawler.policy import pauses
from crawler.store.shapes import Time, about, stored_from


class Pause(TypedDict):
    # Named in the schema, this type would clash with a token's `Scope`.
    scope: Annotated[pauses.Scope, stored_from(Literal["everything", "egress", "host"])]
    name: Annotated[str, about("The egress or the domain. Empty if everything is paused.")]
    reason: str
    since: Time


class HealthProblem(TypedDict):
    effect: Literal["stalled", "behind", "warning", "idle"]
    cause: Annotated[str, about("One word, as in the alerts.")]
    part: Annotated[str, about("What `doctor` lists it under.")]
    found: str
    fix: str
    egress: Annotated[str, about("Empty unless it is one egress's.")]


class Health(TypedDict):
    verdict: Verdict
    problems: Annotated[list[HealthProblem], about("The worst first.")]


Trouble = Annotated[list[str] | None, about("Why its work does not complete: a cause, and that in words.")]


class BeatStatus(TypedDict):
    beat: str
    trouble: Trouble


class WorkerStatus(TypedDict):
    worker: str
    egress: str
    browser: bool
    resting: Annotated[bool, about("It takes no new feeds just now.")]
    held: Annotated[int, about("Feeds that it has accepted and not yet checked.")]
    trouble: Trouble


class EgressStatus(TypedDict):
    name: str
    health: EgressHealth
    lag_seconds: float
    workers: int
    resting: int
    browsers: int
    in_flight: int
    attempts: Annotated[int, about("In the last 15 minutes, as are the next two.")]
    succeeded: int
    block_rate: float


class JobStatus(TypedDict):
    due: Annotated[int, about("Running, or waiting for a worker or their host.")]
    lag_seconds: float
    done: Annotated[int, about("Runs that have ever ended so, as are the next three.")]
    failed: int
    postponed: int
    crashed: int


class WebhookStatus(TypedDict):
    webhooks: int
    failing: int
    disabled: int
    lag_events: int
    lag_seconds: float


class WebSubStatus(TypedDict):
    """The counts are left out while WebSub is off or Redis is down."""

    summary: str
    verified: NotRequired[int]
    unverified: NotRequired[int]
    hubs_waiting: NotRequired[int]


class BusyHost(TypedDict):
    host: str
    feeds: int
    demand_per_minute: float
    budget_per_minute: float
    estimated: Annotated[bool, about("Whether the figures are from a sample.")]


class PausedHost(TypedDict):
    host: str
    until: Time
    feed_id: Annotated[int, about("The feed whose answer began the pause.")]


class SlowedHost(TypedDict):
    host: str
    budget_per_minute: float
    usual_per_minute: float
    until: Time


class Status(TypedDict):
    """Its parts also have fields for diagnosis that are not described here."""

    health: Health
    pauses: list[Pause]
    feeds: int
    states: Annotated[dict[str, int], about("How many feeds are in each state.")]
    causes: Annotated[dict[str, int], about("How many feeds fail for each cause.")]
    entries: int
    due: Annotated[int, about("Feeds that are waiting or in flight.")]
    due_capped: Annotated[bool, about("Whether more are due than were counted.")]
    lag_seconds: Annotated[float, about("The longest that a due feed has waited for a worker.")]
    budget_wait_seconds: Annotated[float, about("The longest that one has waited for a budget.")]
    demand_per_second: Annotated[float, about("Checks that the schedule asks for.")]
    checks_per_second: Annotated[float, about("In the last 5 minutes.")]
    checks_per_minute: Annotated[list[int], about("For the last hour, oldest first.")]
    database_read_only: bool
    database_full: bool
    redis: Literal["off", "up", "down"]
    redis_error: str | None
    clustered: bool
    tick_age_seconds: Annotated[float | None, about("Since beat last dispatched.")]
    beats: list[BeatStatus]
    workers: list[WorkerStatus]
    standalone: Annotated[list[WorkerStatus], about("`run` and `poll`, where there is no cluster.")]
    queues: Annotated[dict[str, int], about("Tasks that no worker has taken, by queue.")]
    egresses: list[EgressStatus]
    jobs: Annotated[dict[str, JobStatus], about("By kind.")]
    webhooks: WebhookStatus
    websub: WebSubStatus
    hosts_paused: Annotated[int, about("How many hosts have told us to slow down.")]
    busiest_hosts: list[BusyHost]
    paused_hosts: list[PausedHost]
    slowed_hosts: list[SlowedHost]
