"""The whole cluster's figures for Prometheus. Any web process gives the same ones, so scrape just one."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from crawler.model import Outcome
from crawler.model.jobs import JOB_OUTCOMES
from crawler.monitor.capacity import workers_needed
from crawler.monitor.records import Overview
from crawler.policy.pauses import Scope
from crawler.services import Services
from crawler.store import progress
from crawler.store.dialects import Transaction
from crawler.store.histograms import DELAYS, FETCHES, REQUESTS, Histogram
from crawler.store.shapes import JSON

PREFIX = "feedwright_"


class Metrics(Collector):
    def __init__(
        self, services: Services, view: Overview, *, jobs: JSON, websub: JSON, webhooks: JSON
    ) -> None:
        self._services, self._view = services, view
        self._jobs, self._websub, self._webhooks = jobs, websub, webhooks

    def render(self) -> bytes:
        registry = CollectorRegistry()
        registry.register(self)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        yield from _schedule(self._view)
        yield from _health(self._view)
        yield from self._totals()
        yield from _cluster(self._view)
        # Also while Redis is down, or an autoscaler would lose its metric.
        needed = workers_needed(self._view, self._services.settings.worker_rate)
        yield _gauges("workers_needed", "Workers that the schedule and any backlog need.", "egress", needed)
        yield from _jobs(self._jobs)
        yield from _websub(self._websub)
        yield from _webhooks(self._webhooks)

    def _totals(self) -> Iterator[Metric]:
        with self._services.db.read() as tx:
            counted, events = progress.totals(tx, "checks"), tx.counter("events")
            histograms = [
                _histogram(tx, FETCHES, "How long attempts took.", [], ()),
                _histogram(tx, DELAYS, "From a post's date to its event.", ["by"], ("poll",), ("push",)),
                _histogram(tx, REQUESTS, "Until an answer began.", ["method", "route"]),
            ]
            answered = progress.totals(tx, "http_requests")
        checks = CounterMetricFamily(
            PREFIX + "checks", "Attempts at feeds. A second try counts too.", labels=["egress", "outcome"]
        )
        # A series that began at 1 would hide its first increase from `rate`.
        outcomes = [outcome for outcome in Outcome if outcome is not Outcome.POSTPONED]
        zeros = {f"{egress.name}:{outcome}": 0 for egress in self._view.egresses for outcome in outcomes}
        for name, value in (zeros | counted).items():
            checks.add_metric(name.split(":"), value)
        yield checks
        yield from histograms
        labels = ["method", "route", "status"]
        requests = CounterMetricFamily(PREFIX + "http_requests", "Requests answered.", labels=labels)
        for name, value in answered.items():
            requests.add_metric(name.split(":"), value)
        yield requests
        yield CounterMetricFamily(PREFIX + "events", "Events raised.", events)


def _schedule(view: Overview) -> Iterator[Metric]:
    yield _gauge("lag_seconds", "The longest that a due feed has waited.", view.schedule.lag_seconds)
    lags = {egress.name: egress.lag_seconds for egress in view.egresses}
    yield _gauges(
        "egress_lag_seconds", "The longest that a due feed of the egress has waited.", "egress", lags
    )
    yield _gauge(
        "budget_wait_seconds", "The longest wait for a host's budget.", view.schedule.budget_wait_seconds
    )
    yield _gauge("due_feeds", f"Waiting or in flight, up to {progress.MOST_DUE_COUNTED}.", view.schedule.due)
    yield _gauge("demand_per_second", "Checks that the schedule asks for.", view.schedule.demand_per_second)
    yield _gauges("feeds", "Feeds in each state.", "state", view.schedule.states)
    yield _gauges("failing_feeds", "Failing feeds by their last outcome.", "cause", view.causes)
    yield _gauge("stored_entries", "Entries in the database.", view.schedule.entries)
    yield _gauge("paused_hosts", "Hosts that have told us to slow down.", view.hosts_paused)


def _health(view: Overview) -> Iterator[Metric]:
    labels = ["effect", "cause", "egress"]
    problems = GaugeMetricFamily(PREFIX + "problems", "What is wrong, as `doctor` lists it.", labels=labels)
    found = Counter((str(problem.effect), problem.cause, problem.egress) for problem in view.health.problems)
    for values, number in found.items():
        problems.add_metric(values, number)
    yield problems
    scopes = Counter(str(pause.scope) for pause in view.pauses)
    yield _gauges(
        "pauses", "The operator's pauses.", "scope", {scope.value: scopes[scope] for scope in Scope}
    )


def _cluster(view: Overview) -> Iterator[Metric]:
    if view.cluster.redis != "off":
        yield _gauge("redis_up", "Whether Redis answered.", view.cluster.redis == "up")
    if view.cluster.redis != "up" or not view.clustered:
        return
    age = view.cluster.tick_age_seconds
    yield _gauge("tick_age_seconds", "Time since beat last dispatched.", float("inf") if age is None else age)
    yield _gauges("queued_tasks", "Tasks that no worker has taken.", "queue", view.cluster.queues)
    egresses = [egress for egress in view.egresses if egress.health != "retired"]
    for name, field, meaning in (
        ("workers", "workers", "Live workers."),
        ("resting_workers", "resting", "Workers that take no feeds just now."),
        ("browser_workers", "browsers", "Live browser workers."),
        ("feeds_in_flight", "in_flight", "Feeds that workers hold."),
    ):
        yield _gauges(name, meaning, "egress", {egress.name: getattr(egress, field) for egress in egresses})


def _jobs(by_kind: JSON) -> Iterator[Metric]:
    due = {kind: figures["due"] for kind, figures in by_kind.items()}
    yield _gauges("due_jobs", "Jobs that are running, or wait for a worker or their host.", "kind", due)
    lags = {kind: figures["lag_seconds"] for kind, figures in by_kind.items()}
    yield _gauges("job_lag_seconds", "The longest that a job has waited for a worker.", "kind", lags)
    ended = CounterMetricFamily(
        PREFIX + "jobs", "Runs of jobs, by how they ended.", labels=["kind", "outcome"]
    )
    for kind, figures in by_kind.items():
        for outcome in JOB_OUTCOMES:
            ended.add_metric([kind, outcome], figures[outcome])
    yield ended


def _websub(websub: JSON) -> Iterator[Metric]:
    if "verified" not in websub:
        return
    states = {state: websub[state] for state in ("verified", "unverified")}
    yield _gauges("websub_subscriptions", "Subscriptions at hubs.", "state", states)
    yield _gauge("websub_hubs_waiting", "Hubs with requests waiting.", websub["hubs_waiting"])
    pushes = CounterMetricFamily(
        PREFIX + "websub_pushes", "Pushes by what became of them.", labels=["outcome"]
    )
    for name, number in websub.items():
        if name.startswith("pushes_"):
            pushes.add_metric([name.removeprefix("pushes_")], number)
    yield pushes


def _webhooks(webhooks: JSON) -> Iterator[Metric]:
    failing, disabled = webhooks["failing"], webhooks["disabled"]
    states = {"active": webhooks["webhooks"] - failing - disabled, "failing": failing, "disabled": disabled}
    yield _gauges("webhooks", "Webhooks in each state.", "state", states)
    yield _gauge("webhook_lag_events", "Events that the slowest webhook lacks.", webhooks["lag_events"])
    yield _gauge("webhook_lag_seconds", "The age of the oldest undelivered event.", webhooks["lag_seconds"])


def _histogram(
    tx: Transaction, histogram: Histogram, meaning: str, labels: list[str], *expected: tuple[str, ...]
) -> Metric:
    family = HistogramMetricFamily(f"{PREFIX}{histogram.name}_seconds", meaning, labels=labels)
    for values, series in histogram.read(tx, *expected).items():
        buckets = list(zip(map(floatToGoString, histogram.bounds), series.counts, strict=True))
        family.add_metric(values, buckets, series.sum_seconds)
    return family


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(PREFIX + name, meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(PREFIX + name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
