"""Routes for whatever watches the installation: health checks and metrics."""

import time

from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from crawler.model import Unavailable
from crawler.monitor.metrics import Metrics
from crawler.tokens.scopes import Scope
from crawler.web.access import signed_in_for
from crawler.web.deps import ServicesDep
from crawler.web.operator_report import report

router = APIRouter(include_in_schema=False)


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def readyz(services: ServicesDep) -> dict[str, str]:
    """Redis is left out: without it the API still serves, so there is no reason to take it away."""
    try:
        services.db.require_writable()
    except Unavailable as error:
        # The cause names the database, and anyone may read this answer.
        raise Unavailable("the database does not answer, or takes no writes") from error
    return {"status": "ready"}


@router.get("/metrics", dependencies=[Depends(signed_in_for(Scope.METRICS))])
def metrics(services: ServicesDep) -> Response:
    found = report(services, time.time())
    text = Metrics(
        services, found.overview, jobs=found.jobs, websub=found.websub, webhooks=found.webhooks
    ).render()
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
