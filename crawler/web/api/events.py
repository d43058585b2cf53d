"""The event log: by cursor, by long poll and as server-sent events."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from crawler.model import FeedwrightError
from crawler.services import Services
from crawler.store import events
from crawler.store.views import JSON
from crawler.web.api import shapes
from crawler.web.api.watch import LogWatch, Watch
from crawler.web.api.wire import LONGEST_WAIT, Limit, answer
from crawler.web.deps import ServicesDep, api_router
from crawler.web.errors import classify, error_body

router = api_router("Events")

# Proxies close a connection that stays silent.
HEARTBEAT_SECONDS = 15
STREAM_PAGE = 500
STREAM = "text/event-stream"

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


@router.get("/events/stream", response_class=Response, responses={200: {"content": {STREAM: {}}}})
async def stream_events(
    services: ServicesDep,
    watch: Watch,
    after: After = None,
    last_event_id: Annotated[str | None, Header(description="Overrides `after`.")] = None,
) -> Response:
    """Server-sent events: each message's `data` is one event, and its `id` the cursor."""
    # Checked now, while a bad cursor can still be given an error's status.
    _, cursor = await _read(services, last_event_id or after, 0)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(_messages(services, watch, cursor), media_type=STREAM, headers=headers)


async def _messages(services: Services, watch: LogWatch, cursor: str) -> AsyncIterator[bytes]:
    while not watch.is_stopping():
        try:
            found, cursor = await _read(services, cursor, STREAM_PAGE)
        except FeedwrightError as error:
            yield b"event: error\ndata: %b\n\n" % to_json(error_body(classify(error)[1], str(error)))
            return
        messages = (b"id: %b\ndata: %b\n\n" % (event["cursor"].encode(), to_json(event)) for event in found)
        yield b"".join(messages) or b":\n\n"
        if len(found) < STREAM_PAGE:
            await watch.wait_past(cursor, HEARTBEAT_SECONDS)


async def _read(services: Services, after: str | None, limit: int) -> tuple[list[JSON], str]:
    def read() -> tuple[list[JSON], str]:
        with services.db.read() as tx:
            return events.read(tx, after or None, limit)

    return await run_in_threadpool(read)
