"""The overview with each feature's health: what `status`, the operator's page and the metrics all show."""

from crawler.delivery import queries as webhook_queries
from crawler.monitor.overview import overview
from crawler.services import Services
from crawler.store.views import JSON
from crawler.websub.report import describe


def report(services: Services, now: float, *, serving: bool = True) -> JSON:
    view = overview(services, now, serving=serving)
    with services.db.read() as tx:
        view["webhooks"] = webhook_queries.health(tx)
    # A Redis that has just kept us waiting is not asked again.
    view["websub"] = {"summary": "unknown: Redis is down"} if view["redis"] == "down" else describe(services)
    return view
