"""The event log: by cursor, by long poll and as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from crawler.model import EVENT_TYPES, FeedwrightError, Unavailable
from crawler.services import Services
from crawler.store import events
from crawler.store.event_filters import EVERY_EVENT, EventFilter, parse_types
from crawler.store.events import Cursor
from crawler.store.shapes import Event
from crawler.store.shared_reads import Ask, Page
from crawler.subscriptions.filters import event_filter, parse_folder
from crawler.web.api import shapes
from crawler.web.api.watch import Watch
from crawler.web.api.wire import LONGEST_WAIT, Limit, OfFeed, OfFolder, OfReader
from crawler.web.deps import ServicesDep, api_router
from crawler.web.errors import JSON_ERRORS, RETRY_SECONDS, classify, error_body

router = api_router("Events")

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
    entry: Annotated[int | None, Query(description="Only the events of the entry with this id.")] = None,
) -> EventFilter:
    def look_up() -> EventFilter:
        with services.db.read() as tx:
            return event_filter(tx, types, feed, reader, folder, backfill, entry)

    if feed is None and reader is None and entry is None:  # There is nothing to look up.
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
        found, cursor = await watch.wait(request, Ask(cursor, limit, wanted), seconds_left)
        await watch.authorise_again(request)
    shown = await watch.shown_to(request, found)
    return Response(to_json({"events": shown, "next": str(cursor)}), media_type="application/json")


async def _first_cursor(
    services: ServicesDep,
    response: Response,
    after: After = None,
    last_event_id: Annotated[str | None, Header(description="Overrides `after`.")] = None,
) -> Cursor:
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
    cursor: Annotated[Cursor, Depends(_first_cursor)],
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: each message's `data` is one event, and its `id` the cursor."""
    # Some clients and proxies show no answer until its body begins. Later comments are FastAPI's.
    yield ServerSentEvent(comment="connected")
    is_caught_up = False
    while not watch.is_stopping():
        try:
            if is_caught_up:
                page = await watch.wait(request, Ask(cursor, STREAM_PAGE, wanted))
            else:
                page = await _read(services, str(cursor), STREAM_PAGE, wanted)
            await watch.authorise_again(request)
            found = await watch.shown_to(request, page.events)
        except ClientDisconnect:
            return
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
            yield ServerSentEvent(id=event["cursor"], raw_data=_as_one_line(event))
        if str(page.next) != (found[-1]["cursor"] if found else str(cursor)):
            # An id without data raises no message, but moves the client past what the filter left out.
            yield ServerSentEvent(id=str(page.next))
        cursor, is_caught_up = page.next, len(found) < STREAM_PAGE


def _as_one_line(event: Event) -> str:
    """JSON allows these three characters in a string, but some clients end a line at each."""
    text = to_json(event).decode()
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


async def _read(services: Services, after: str | None, limit: int, wanted: EventFilter = EVERY_EVENT) -> Page:
    def read() -> Page:
        with services.db.read() as tx:
            found, following = events.read(tx, after or None, limit, wanted)
        return Page(found, Cursor.parse(following))

    return await run_in_threadpool(read)
