"""The overview with each feature's health: what `status`, the operator's page and the metrics all show."""

from typing import NamedTuple

from crawler.delivery import queries as webhook_queries
from crawler.jobs.report import by_kind
from crawler.monitor.overview import notable_hosts, overview
from crawler.monitor.records import Overview
from crawler.services import Services
from crawler.store.shapes import JSON
from crawler.websub.report import describe


class Report(NamedTuple):
    overview: Overview
    webhooks: JSON
    websub: JSON
    jobs: JSON


def report(services: Services, now: float, *, serving: bool = True) -> Report:
    view = overview(services, now, serving=serving)
    with services.db.read() as tx:
        webhooks = webhook_queries.health(tx)
        jobs = by_kind(tx, now)
    # A Redis that has just kept us waiting is not asked again.
    websub = {"summary": "unknown: Redis is down"} if view.cluster.redis == "down" else describe(services)
    return Report(view, webhooks, websub, jobs)


def status_as_json(services: Services, now: float, *, serving: bool) -> JSON:
    """What `feedwright status --json` prints and `GET /v1/status` answers."""
    features = report(services, now, serving=serving)._asdict()
    return {**features.pop("overview").as_json(), **features, **notable_hosts(services, now)}
