"""The web app: the API, the WebSub callback, the publishers' pages and the operator's."""

from fastapi import FastAPI

from crawler.pipeline.services import Services


def create_app(services: Services) -> FastAPI:
    app = FastAPI(title="Feedwright", docs_url=None, redoc_url=None)
    app.state.services = services

    @app.get("/healthz")
    def healthz() -> dict[str, str]:
        return {"status": "ok"}

    return app
