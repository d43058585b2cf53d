"""The callback that WebSub hubs call. Its address is the only credential."""

from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from crawler.web.deps import ServicesDep
from crawler.websub import callbacks, receive
from crawler.websub.callbacks import Callback
from crawler.websub.report import why_off

router = APIRouter(prefix=callbacks.PATH, include_in_schema=False)


async def _callback(services: ServicesDep, token: str, request: Request) -> Callback:
    if why_off(services.settings):
        raise HTTPException(404, "WebSub is off")
    state = request.app.state
    if not hasattr(state, "callbacks"):
        state.callbacks = await run_in_threadpool(callbacks.load, services.db, services.settings)
    callback: Callback | None = state.callbacks.recognise(token)
    if callback is None:
        raise HTTPException(404, "there is no such subscription")
    return callback


CallbackDep = Annotated[Callback, Depends(_callback)]


@router.get("/{token}")
def verify(
    services: ServicesDep, callback: CallbackDep, request: Request, later: BackgroundTasks
) -> Response:
    answer = receive.verify(services.redis, callback, request.query_params)
    if answer is None:
        raise HTTPException(404, "this was not asked for")
    later.add_task(receive.follow_up, services, callback.feed_id)
    # The challenge is the caller's text, so no browser may take it for a page.
    return Response(
        answer, media_type="application/octet-stream", headers={"X-Content-Type-Options": "nosniff"}
    )


@router.post("/{token}")
async def push(services: ServicesDep, callback: CallbackDep, request: Request) -> Response:
    body = await _read(request, services.settings.max_push_bytes)
    if not await run_in_threadpool(receive.accept, services, callback, body, request.headers):
        raise HTTPException(410, "the subscription is over")
    # Even if it is forged or too large, and not 202: hubs drop a subscriber, or retry, on anything else.
    return Response(status_code=200)


async def _read(request: Request, limit: int) -> bytes | None:
    """The body, or None as soon as it is known to be too large."""
    if int(request.headers.get("content-length", 0)) > limit:
        return None
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                return None
    except ClientDisconnect as error:
        raise HTTPException(400, "the push was cut short") from error
    return bytes(body)
