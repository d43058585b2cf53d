"""The event log: by cursor, by long poll and as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic_core import to_json

from crawler.model import EVENT_TYPES, FeedwrightError, Unavailable
from crawler.services import Services
from crawler.store import events
from crawler.store.event_filters import EVERY_EVENT, EventFilter, parse_types
from crawler.store.shapes import Event
from crawler.subscriptions.filters import event_filter, parse_folder
from crawler.web.access import authorise_api
from crawler.web.api import shapes
from crawler.web.api.watch import Watch
from crawler.web.api.wire import LONGEST_WAIT, Limit, OfFeed, OfFolder, OfReader, answer
from crawler.web.deps import ServicesDep, api_router, shown_to
from crawler.web.errors import JSON_ERRORS, RETRY_SECONDS, classify, error_body

router = api_router("Events")

# An idle stream reads the log this often, to learn if its cursor has expired.
RECHECK_SECONDS = 15
STREAM_PAGE = 500

After = Annotated[str | None, Query(description="A cursor. Without one, from the oldest event.")]
Types = Annotated[
    str | None, Query(description=f"Only these, with commas between: {', '.join(EVENT_TYPES)}.")
]


async def _filter(
    services: ServicesDep,
    types: Types = None,
    feed: OfFeed = None,
    reader: OfReader = None,
    folder: OfFolder = None,
    backfill: Annotated[bool, Query(description="False leaves out the events of old posts.")] = True,
) -> EventFilter:
    def look_up() -> EventFilter:
        with services.db.read() as tx:
            return event_filter(tx, types, feed, reader, folder, backfill)

    if feed is None and reader is None:  # There is nothing to look up.
        return EventFilter(parse_types(types), folder=parse_folder(folder, reader), backfill=backfill)
    return await run_in_threadpool(look_up)


Wanted = Annotated[EventFilter, Depends(_filter)]


@router.get("/events", response_model=shapes.EventPage)
async def read_events(
    request: Request,
    services: ServicesDep,
    watch: Watch,
    wanted: Wanted,
    after: After = None,
    limit: Limit = 100,
    wait: Annotated[
        float, Query(ge=0, allow_inf_nan=False, description="Seconds to wait if there is no event yet.")
    ] = 0,
) -> Response:
    """Events in the order of their commits. Passing each `next` as `after` gives every one exactly once."""
    give_up_at = time.monotonic() + min(wait, LONGEST_WAIT)
    found, cursor = await _read(services, after, limit, wanted)
    while not found and not watch.is_stopping() and (seconds_left := give_up_at - time.monotonic()) > 0:
        await watch.wait_past(cursor, seconds_left)
        await _authorise_again(request)
        found, cursor = await _read(services, cursor, limit, wanted)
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
    request: Request,
    services: ServicesDep,
    watch: Watch,
    wanted: Wanted,
    cursor: Annotated[str, Depends(_first_cursor)],
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: each message's `data` is one event, and its `id` the cursor."""
    # Some clients and proxies show no answer until its body begins. Later comments are FastAPI's.
    yield ServerSentEvent(comment="connected")
    while not watch.is_stopping():
        last_sent = cursor
        try:
            await _authorise_again(request)
            found, read_to = await _read(services, cursor, STREAM_PAGE, wanted)
            found, cursor = await shown_to(request, Event, found), read_to
        except HTTPException:
            yield ServerSentEvent(event="error", data=error_body("unauthorized", "the token was revoked"))
            return
        except Unavailable:
            await asyncio.sleep(RETRY_SECONDS)
            continue
        except FeedwrightError as error:
            _, code = classify(error)
            yield ServerSentEvent(event="error", data=error_body(code, str(error)))
            return
        for event in found:
            # With `data=`, FastAPI would walk the whole event in Python before encoding it.
            yield ServerSentEvent(id=event["cursor"], raw_data=to_json(event).decode())
            last_sent = event["cursor"]
        if cursor != last_sent:
            # An id without data raises no message, but moves the client past what the filter left out.
            yield ServerSentEvent(id=cursor)
        if len(found) < STREAM_PAGE:
            await watch.wait_past(cursor, RECHECK_SECONDS)


async def _authorise_again(request: Request) -> None:
    """The token may have been revoked while this request waited."""
    await authorise_api(request, request.scope["route"].path)


async def _read(
    services: Services, after: str | None, limit: int, wanted: EventFilter = EVERY_EVENT
) -> tuple[list[Event], str]:
    def read() -> tuple[list[Event], str]:
        with services.db.read() as tx:
            return events.read(tx, after or None, limit, wanted)

    return await run_in_threadpool(read)
