"""Readers: their plans, their activity, and forgetting them."""

from datetime import datetime
from typing import Annotated

from fastapi import Response
from pydantic import AwareDatetime, BeforeValidator, Field

from crawler.model import NotFound, Plan
from crawler.store import views
from crawler.subscriptions import queries as subscription_queries
from crawler.subscriptions import readers
from crawler.web.api import shapes
from crawler.web.api.wire import Body, ReaderId, answer
from crawler.web.deps import ServicesDep, api_router

router = api_router("Readers")

# An id may hold slashes, so nothing can follow it in a path.
PATH = "/readers/{reader:path}"
Time = Annotated[
    AwareDatetime,
    BeforeValidator(lambda text: datetime.fromisoformat(text) if isinstance(text, str) else text),
]


class ReaderChange(Body):
    plan: Plan | None = None
    active_at: Time | None = Field(None, description="When they last used the app.")


@router.put(PATH, response_model=shapes.Reader)
def put_reader(services: ServicesDep, reader: ReaderId, change: ReaderChange) -> Response:
    """Create a reader, change their plan, or report their activity. What is left out stays as it is."""
    active_at = change.active_at.timestamp() if change.active_at else None
    readers.update_reader(services, reader, plan=change.plan, active_at=active_at)
    return get_reader(services, reader)


@router.get(PATH, response_model=shapes.Reader)
def get_reader(services: ServicesDep, reader: ReaderId) -> Response:
    readers.check_reader(reader)
    with services.db.read() as tx:
        row = subscription_queries.get(tx, reader)
    if row is None:
        raise NotFound(f"there is no reader {reader}")
    return answer(
        {"id": row.id, "plan": row.plan, "active": row.active, "active_at": views.rfc3339(row.last_active_at)}
    )


@router.delete(PATH, status_code=204)
def delete_reader(services: ServicesDep, reader: ReaderId) -> None:
    """Forget a reader and their subscriptions. Feeds and entries are kept."""
    readers.delete_reader(services, reader)
