"""The OpenAPI document: FastAPI's own, with what a generated client needs besides."""

from typing import Any

from fastapi import APIRouter, FastAPI

from crawler.web.api import guide, shapes

# The requests that Feedwright makes of an app. These are only described, and never served.
deliveries = APIRouter()


@deliveries.post("events", operation_id="receive_events", status_code=204)
def receive_events(batch: shapes.WebhookPayload) -> None:
    """What a webhook is sent, signed as Standard Webhooks. Answer with any 2xx once the events are stored."""


class DescribedApp(FastAPI):
    def __init__(self) -> None:
        super().__init__(
            title="Feedwright",
            version="1",
            description=guide.INTRODUCTION,
            # Relative to the document, so that "Try it out" also works under a proxy's path.
            servers=[{"url": "."}],
            # Starlette's redirect names the address that it sees, which is wrong behind a proxy.
            redirect_slashes=False,
            docs_url=None,
            redoc_url=None,
            webhooks=deliveries,
            # An event is both an answer and a webhook's request, and must be one type in a client.
            separate_input_output_schemas=False,
        )

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        for schema in document["components"]["schemas"].values():
            for field in schema.get("properties", {}).values():
                # Generators make a field with a default required, or always send it. Either would
                # overwrite what a request meant to leave alone.
                field.pop("default", None)
        guide.add_examples(document)
        return document
