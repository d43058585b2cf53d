"""The web app: the API, the WebSub callback, the publishers' pages and the operator's."""

from anyio import CapacityLimiter
from fastapi import FastAPI
from starlette.middleware.gzip import GZipMiddleware

from crawler.services import Services
from crawler.tokens.manage import Verifier
from crawler.web import api, hub, monitoring, operator_pages, public
from crawler.web.api.openapi import DescribedApp
from crawler.web.errors import answer_errors
from crawler.web.request_metrics import RequestMetrics

# How many requests may wait for other people's servers at once. Any more wait their turn.
FETCH_THREADS = 256


def create_app(services: Services) -> FastAPI:
    app = DescribedApp()
    app.state.services = services
    app.state.fetch_threads = CapacityLimiter(FETCH_THREADS)
    app.state.token_verifier = Verifier(services.db)
    _ = services.api_token  # Made now, if this is the first start.
    answer_errors(app)
    # It leaves event streams alone, and compresses a large body in a thread. Higher levels gain little.
    app.add_middleware(GZipMiddleware, minimum_size=2048, compresslevel=1)
    app.add_middleware(RequestMetrics, db=services.db)
    for routes in (hub, api, public, monitoring, operator_pages):
        app.include_router(routes.router)
    return app
