"""What routes ask for: the services, threads for slow jobs, the token, and a body of bounded size."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any

from anyio import CapacityLimiter
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import to_json
from starlette.types import Message, Receive

from crawler.model import InvalidInput
from crawler.monitor import audit
from crawler.services import Services
from crawler.tokens.scopes import Holder, Scope
from crawler.web.access import FOR_ADMINS, authorise_api
from crawler.web.errors import ERRORS
from crawler.web.masking import masked

# What a `read` token may have although it is no `Answer`. A picture holds no address, and the log's routes
# pass each page of events through `shown_to`, once for all the clients that wait for it.
_READABLE_WITHOUT_ANSWER = {"/v1/feeds/{feed_id}/icon", "/v1/events", "/v1/events/stream"}

_bearer = HTTPBearer(auto_error=False, description="`feedwright token` prints the token.")


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


ServicesDep = Annotated[Services, Depends(_services)]


async def _fetch_threads(request: Request) -> CapacityLimiter:
    limiter: CapacityLimiter = request.app.state.fetch_threads
    return limiter


# For a route that waits for someone else's server: `await to_thread.run_sync(job, limiter=threads)`.
# All other routes share anyio's 40 default threads, which a few slow sites would otherwise use up.
FetchThreads = Annotated[CapacityLimiter, Depends(_fetch_threads)]


def api_router(tag: str) -> APIRouter:
    """A router under /v1, behind the token. `tag` heads its routes in the OpenAPI document."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_GuardedRoute,
        dependencies=[Depends(_bearer)],
        responses=ERRORS,
        generate_unique_id_function=lambda route: route.name,
    )


class Answer(Response):
    """A view as JSON. mypy has checked its shape, and checking that again would cost more than the queries.

    `_GuardedRoute` fills in the body, once it has hidden what the token may not see.
    """

    media_type = "application/json"

    def __init__(self, view: Any, status_code: int, about_feed: int | None) -> None:
        super().__init__(status_code=status_code)
        self.view, self.about_feed = view, about_feed

    def write(self, shown: Any) -> None:
        self.body = to_json(shown)
        self.headers["Content-Length"] = str(len(self.body))


class _GuardedRoute(APIRoute):
    """FastAPI reads and parses a whole body before any dependency runs, so these checks come earlier."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            services = await _services(request)
            holder = await authorise_api(request, self.path)
            # The admins' routes show no feed's address, so there is nothing to cut from them.
            request.state.sees_secrets = Scope.WRITE in holder.scopes or FOR_ADMINS in self.tags
            if request.query_params:
                _check_parameters(request, self._query_names)
            request = Request(request.scope, _bounded(request, services.settings.max_request_bytes))
            response = await handle(request)
            if request.method not in ("GET", "HEAD"):
                await self._audit(holder, request, response)
            if isinstance(response, Answer):
                response.write(
                    await shown_to(request, self.response_model, response.view, response.about_feed)
                )
            elif not request.state.sees_secrets and self.path not in _READABLE_WITHOUT_ANSWER:
                raise HTTPException(403, "this needs the scope write")
            return response

        return guarded

    @cached_property
    def _operation(self) -> dict[str, Any]:
        """The route in OpenAPI, which is FastAPI's public account of what it and its dependencies take."""
        [methods] = get_openapi(title="One route", version="1", routes=[self])["paths"].values()
        operation: dict[str, Any] = next(iter(methods.values()))
        return operation

    @cached_property
    def _query_names(self) -> set[str]:
        return {each["name"] for each in self._operation.get("parameters", ()) if each["in"] == "query"}

    async def _audit(self, holder: Holder, request: Request, response: Response) -> None:
        arguments = {**request.query_params, **request.path_params}
        # FastAPI has parsed any JSON body, and the request has kept it. A file, such as OPML, is not logged:
        # its route describes it in `openapi_extra`.
        if "requestBody" in self._operation and "requestBody" not in (self.openapi_extra or {}):
            with suppress(ValueError, TypeError):  # It is optional, or not an object.
                arguments |= await request.json()
        if isinstance(response, Answer) and isinstance(response.view, dict):
            arguments["id"] = response.view.get("id")
        client = request.client and request.client.host
        audit.record(holder.name, f"{request.method} {self.path_format}", arguments, client=client)


async def shown_to(request: Request, kind: Any, view: Any, about_feed: int | None = None) -> Any:
    """A view of the type `kind`, without what the request's token may not see."""
    if request.state.sees_secrets:
        return view
    return await run_in_threadpool(masked, request.app.state.services.db, kind, view, about_feed=about_feed)


def _check_parameters(request: Request, known: set[str]) -> None:
    """FastAPI would ignore a mistyped `reader`, or all but the last `types`, and give the wrong events."""
    for name in request.query_params:
        if name not in known:
            takes = ", ".join(sorted(known)) or "none"
            raise InvalidInput(f"there is no parameter {name[:40]!r}; this route takes {takes}")
        if name != "folder" and len(set(request.query_params.getlist(name))) > 1:
            raise InvalidInput(f"give the parameter {name} only once; several types go in one, with commas")


def _bounded(request: Request, limit: int) -> Receive:
    declared, received = int(request.headers.get("content-length", 0)), 0

    async def receive() -> Message:
        nonlocal received
        if declared <= limit:
            message = await request.receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise HTTPException(413, f"the body is larger than {limit:,} bytes (FEEDWRIGHT_MAX_REQUEST_BYTES)")

    return receive
