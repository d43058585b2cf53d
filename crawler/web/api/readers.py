"""Readers: their plans, their activity, and forgetting them."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Response
from pydantic import AwareDatetime, BeforeValidator, Field

from crawler.maintenance.erasing import forget_reader
from crawler.model import NotFound, Plan
from crawler.store import feeds
from crawler.store.shapes import Reader
from crawler.subscriptions import queries as subscription_queries
from crawler.subscriptions import readers
from crawler.web.api import shapes
from crawler.web.api.wire import Body, FeedId, Limit, ReaderId, answer, page
from crawler.web.deps import ServicesDep, api_router

router = api_router("Readers")

# An id may hold slashes, so nothing can follow it in a path.
PATH = "/readers/{reader:path}"
Time = Annotated[
    AwareDatetime,
    BeforeValidator(lambda text: datetime.fromisoformat(text) if isinstance(text, str) else text),
]
AfterReader = Annotated[
    str | None, Query(max_length=200, pattern=r"^[^\x00]*$", description="The `next` of the page before.")
]


class ReaderChange(Body):
    plan: Plan | None = None
    active_at: Time | None = Field(None, description="When they last used the app.")


@router.get("/readers", response_model=shapes.ReaderPage)
def list_readers(services: ServicesDep, after: AfterReader = None, limit: Limit = 100) -> Response:
    with services.db.read() as tx:
        rows = subscription_queries.reader_page(tx, after=after or "", limit=limit + 1)
    return answer(page("readers", rows, limit))


@router.get("/feeds/{feed_id}/readers", response_model=shapes.ReaderPage)
def list_feed_readers(
    services: ServicesDep, feed_id: FeedId, after: AfterReader = None, limit: Limit = 100
) -> Response:
    """Everyone who subscribes to a feed, active or not."""
    with services.db.read() as tx:
        live = feeds.find(tx, feed_id)
        rows = subscription_queries.reader_page(tx, after=after or "", limit=limit + 1, feed_id=live)
    return answer(page("readers", rows, limit))


@router.put(PATH, response_model=Reader)
def put_reader(services: ServicesDep, reader: ReaderId, change: ReaderChange) -> Response:
    """Create a reader, change their plan, or report their activity. What is left out stays as it is."""
    active_at = change.active_at.timestamp() if change.active_at else None
    readers.update_reader(services.feeds, reader, plan=change.plan, active_at=active_at)
    return get_reader(services, reader)


@router.get(PATH, response_model=Reader)
def get_reader(services: ServicesDep, reader: ReaderId) -> Response:
    readers.check_reader(reader)
    with services.db.read() as tx:
        row = subscription_queries.get(tx, reader)
    if row is None:
        raise NotFound(f"there is no reader {reader}")
    return answer(subscription_queries.reader_view(row))


@router.delete(PATH, status_code=204)
def delete_reader(services: ServicesDep, reader: ReaderId) -> None:
    """Forget a reader, their subscriptions and the private feeds that only they read."""
    forget_reader(services, reader)
