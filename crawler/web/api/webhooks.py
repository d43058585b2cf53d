"""Webhooks: registering, watching, pausing and replaying them."""

from typing import Annotated

from fastapi import Path, Response
from pydantic import Field

from crawler.delivery import manage
from crawler.delivery import queries as webhook_queries
from crawler.model import EventType
from crawler.store.shapes import NewWebhook, Webhook
from crawler.subscriptions.filters import event_filter
from crawler.web.api import shapes
from crawler.web.api.wire import Body, Folder, Name, ReaderId, answer
from crawler.web.deps import ServicesDep, api_router

router = api_router("Webhooks")

WebhookId = Annotated[str, Path(pattern=r"^[\w-]+$")]


class WebhookWanted(Body):
    url: str = Field(min_length=1)
    after: str | None = Field(None, description="A cursor. Without one, from now on.")
    types: list[EventType] | str | None = Field(None, description="Only these: a list, or with commas.")
    feed: int | str | None = Field(None, description="Only this feed's: its id or URL.")
    reader: ReaderId | None = Field(None, description="Only those of this reader's feeds.")
    folder: Folder | Name | None = Field(None, description="Only those in this folder of the reader's.")
    backfill: bool = Field(True, description="False leaves out the events of old posts.")


class WebhookChange(Body):
    url: str | None = Field(None, min_length=1)
    enabled: bool | None = None


class Replay(Body):
    after: str | None = Field(description="A cursor, or null for the oldest event.")


@router.post("/webhooks", response_model=NewWebhook)
def create_webhook(services: ServicesDep, wanted: WebhookWanted) -> Response:
    """Have `{"events": […]}` posted to a URL, in order and at least once, signed as Standard Webhooks."""
    with services.db.read() as tx:
        only = event_filter(tx, wanted.types, wanted.feed, wanted.reader, wanted.folder, wanted.backfill)
    return answer(manage.register(services, wanted.url, wanted.after, only))


@router.get("/webhooks", response_model=shapes.WebhookList)
def list_webhooks(services: ServicesDep) -> Response:
    with services.db.read() as tx:
        return answer({"webhooks": webhook_queries.every(tx)})


@router.get("/webhooks/{webhook_id}", response_model=Webhook)
def get_webhook(services: ServicesDep, webhook_id: WebhookId) -> Response:
    with services.db.read() as tx:
        return answer(webhook_queries.get(tx, webhook_id))


@router.patch("/webhooks/{webhook_id}", response_model=Webhook)
def change_webhook(services: ServicesDep, webhook_id: WebhookId, change: WebhookChange) -> Response:
    """Move, pause or resume a webhook. It keeps its place in the log, and any back-off ends."""
    return answer(manage.change(services, webhook_id, url=change.url, enabled=change.enabled))


@router.post("/webhooks/{webhook_id}/replay", response_model=Webhook)
def replay_webhook(services: ServicesDep, webhook_id: WebhookId, replay: Replay) -> Response:
    """Deliver from another place in the log, earlier or later. This also enables the webhook."""
    return answer(manage.replay(services, webhook_id, replay.after))


@router.delete("/webhooks/{webhook_id}", status_code=204)
def delete_webhook(services: ServicesDep, webhook_id: WebhookId) -> None:
    with services.db.write() as tx:
        webhook_queries.remove(tx, webhook_id)
