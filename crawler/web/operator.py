"""Routes for whoever runs the installation."""

import time

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from crawler.model import InvalidInput, NotFound, Outcome, Unavailable
from crawler.monitor import overview, words
from crawler.monitor.metrics import Metrics
from crawler.monitor.search import MOST_FOUND, search
from crawler.policy.urls import redact
from crawler.policy.week import week_of
from crawler.policy.words import duration
from crawler.store import feeds, progress, views
from crawler.tokens.scopes import Scope
from crawler.web.access import signed_in_for
from crawler.web.deps import ServicesDep
from crawler.web.operator_report import report
from crawler.web.pages import render
from crawler.websub.report import describe_feed

router = APIRouter(include_in_schema=False)
private = APIRouter(dependencies=[Depends(signed_in_for(Scope.OPERATOR))])


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def readyz(services: ServicesDep) -> dict[str, str]:
    """Redis is left out: without it the API still serves, so there is no reason to take it away."""
    try:
        services.db.require_writable()
    except Unavailable as error:
        raise Unavailable(
            "the database does not answer, or takes no writes"
        ) from error  # Anyone may read this.
    return {"status": "ready"}


@router.get("/metrics", dependencies=[Depends(signed_in_for(Scope.METRICS))])
def metrics(services: ServicesDep) -> Response:
    text = Metrics(services, report(services, time.time())).render()
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@private.get("/operator")
def overview_page(request: Request, services: ServicesDep) -> Response:
    now = time.time()
    view = report(services, now) | overview.notable_hosts(services, now)
    return _page(request, "overview", view=view, words=words, limits=overview, now=now)


@private.get("/operator/feeds")
def feeds_page(request: Request, services: ServicesDep, q: str = "", cause: str = "") -> Response:
    found, error = [], None
    with services.db.read() as tx:
        if cause in list(Outcome):
            found = progress.failing_feeds(tx, cause, MOST_FOUND)
        elif q.strip():
            try:
                found = search(tx, q, services.settings.max_url_bytes)
            except InvalidInput as problem:
                error = str(problem)
            if len(found) == 1:
                return RedirectResponse(f"feeds/{found[0]['id']}", 303)
    return _page(request, "feeds", feeds=found, q=q, cause=cause, error=error, most=MOST_FOUND)


@private.get("/operator/feeds/{feed_id}")
def feed_page(request: Request, services: ServicesDep, feed_id: int) -> Response:
    try:
        with services.db.read() as tx:
            feed = views.feed(tx, feeds.find(tx, feed_id))
            week = week_of(feeds.load(tx, [feed["id"]])[0])
            checks = views.recent_checks(tx, feed["id"], limit=25)
            entries, _ = views.entry_page(tx, feed_id=feed["id"], limit=10)
    except NotFound as error:
        return _page(request, "feeds", 404, feeds=[], q="", cause="", error=str(error), most=MOST_FOUND)
    websub = describe_feed(services, feed)["summary"]
    return _page(request, "feed", feed=feed, checks=checks, entries=entries, websub=websub, week=week)


def _page(request: Request, name: str, status: int = 200, **context: object) -> Response:
    return render(request, f"operator_{name}.html", status, redact=redact, duration=duration, **context)


router.include_router(private)
