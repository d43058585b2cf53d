"""What `feedwright status --json` prints and `GET /v1/status` answers."""

from crawler.monitor.overview import notable_hosts
from crawler.services import Services
from crawler.store.shapes import JSON
from crawler.web.operator_report import report


def status_as_json(services: Services, now: float, *, serving: bool) -> JSON:
    features = report(services, now, serving=serving)._asdict()
    return {**features.pop("overview").as_json(), **features, **notable_hosts(services, now)}
