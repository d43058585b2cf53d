"""The event log: by cursor, by long poll and as server-sent events."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic_core import to_json

from crawler.model import FeedwrightError
from crawler.services import Services
from crawler.store import events
from crawler.store.views import JSON
from crawler.web.api import shapes
from crawler.web.api.watch import Watch
from crawler.web.api.wire import LONGEST_WAIT, Limit, answer
from crawler.web.deps import ServicesDep, api_router
from crawler.web.errors import JSON_ERRORS, classify, error_body

router = api_router("Events")

# An idle stream reads the log this often, to learn if its cursor has expired or the database has gone.
RECHECK_SECONDS = 15
STREAM_PAGE = 500

After = Annotated[str | None, Query(description="A cursor. Without one, from the oldest event.")]


@router.get("/events", response_model=shapes.EventPage)
async def read_events(
    services: ServicesDep,
    watch: Watch,
    after: After = None,
    limit: Limit = 100,
    wait: Annotated[
        float, Query(ge=0, allow_inf_nan=False, description="Seconds to wait if there is no event yet.")
    ] = 0,
) -> Response:
    """Events in the order of their commits. Passing each `next` as `after` gives every one exactly once."""
    found, cursor = await _read(services, after, limit)
    if wait and not found:
        await watch.wait_past(cursor, min(wait, LONGEST_WAIT))
        found, cursor = await _read(services, cursor, limit)
    return answer({"events": found, "next": cursor})


async def _first_cursor(
    services: ServicesDep,
    response: Response,
    after: After = None,
    last_event_id: Annotated[str | None, Header(description="Overrides `after`.")] = None,
) -> str:
    """Runs before the stream begins, while a bad cursor can still be given an error's status."""
    # FastAPI sends only `no-cache`, which would let a cache keep a copy.
    response.headers["Cache-Control"] = "no-store"
    _, cursor = await _read(services, last_event_id or after, limit=0)
    return cursor


@router.get("/events/stream", response_class=EventSourceResponse, responses=JSON_ERRORS)
async def stream_events(
    services: ServicesDep, watch: Watch, cursor: Annotated[str, Depends(_first_cursor)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: each message's `data` is one event, and its `id` the cursor."""
    # Some clients and proxies show no answer until its body begins. Later comments are FastAPI's.
    yield ServerSentEvent(comment="connected")
    while not watch.is_stopping():
        try:
            found, cursor = await _read(services, cursor, STREAM_PAGE)
        except FeedwrightError as error:
            _, code = classify(error)
            yield ServerSentEvent(event="error", data=error_body(code, str(error)))
            return
        for event in found:
            # With `data=`, FastAPI would walk the whole event in Python before encoding it.
            yield ServerSentEvent(id=event["cursor"], raw_data=to_json(event).decode())
        if len(found) < STREAM_PAGE:
            await watch.wait_past(cursor, RECHECK_SECONDS)


async def _read(services: Services, after: str | None, limit: int) -> tuple[list[JSON], str]:
    def read() -> tuple[list[JSON], str]:
        with services.db.read() as tx:
            return events.read(tx, after or None, limit)

    return await run_in_threadpool(read)
