"""The REST API. Its routes call the same functions as the command line."""

from fastapi import APIRouter

from crawler.web.api import (
    changes,
    content,
    docs,
    events,
    feeds,
    operations,
    outputs,
    readers,
    subscriptions,
    tokens,
    webhooks,
)

router = APIRouter()
for routes in (subscriptions, events, feeds, readers, webhooks, outputs, tokens, operations, docs):
    router.include_router(routes.router)
router.include_router(changes.subscription_router)
router.include_router(changes.feed_router)
router.include_router(outputs.public_router)
router.include_router(content.router)
