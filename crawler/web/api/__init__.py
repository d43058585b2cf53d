"""The REST API. Its routes call the same functions as the command line."""

from fastapi import APIRouter

from crawler.web.api import docs, events, feeds, readers, subscriptions, webhooks

router = APIRouter()
for routes in (subscriptions, events, feeds, readers, webhooks, docs):
    router.include_router(routes.router)
