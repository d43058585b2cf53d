"""One shape for every error: {"error": {"code": …, "message": …}}."""

import re
from collections.abc import Mapping
from enum import StrEnum
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from crawler.model import FeedwrightError, InvalidInput, NotFound, Unavailable
from crawler.policy.privacy import without_paths
from crawler.policy.words import printable
from crawler.store.events import CursorExpired, CursorUnknown
from crawler.web.pages import render

_FOR_PROGRAMS = re.compile(r"/(v\d+|websub|\.well-known)(/|$)")


class ErrorCode(StrEnum):
    BAD_REQUEST = "bad_request"
    UNAUTHORIZED = "unauthorized"
    PAYMENT_REQUIRED = "payment_required"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    METHOD_NOT_ALLOWED = "method_not_allowed"
    CURSOR_UNKNOWN = "cursor_unknown"
    CURSOR_EXPIRED = "cursor_expired"
    TOO_LARGE = "too_large"
    INVALID_INPUT = "invalid_input"
    TOO_MANY_REQUESTS = "too_many_requests"
    INTERNAL_ERROR = "internal_error"
    FETCH_FAILED = "fetch_failed"
    UNAVAILABLE = "unavailable"


_KINDS = (
    (NotFound, 404, ErrorCode.NOT_FOUND),
    (CursorUnknown, 409, ErrorCode.CURSOR_UNKNOWN),
    (CursorExpired, 410, ErrorCode.CURSOR_EXPIRED),
    (InvalidInput, 422, ErrorCode.INVALID_INPUT),
    (Unavailable, 503, ErrorCode.UNAVAILABLE),
    (FeedwrightError, 502, ErrorCode.FETCH_FAILED),
)
# Any other status has Python's name for it as its code. These two differ from one version to the next.
_CODES = {413: ErrorCode.TOO_LARGE, 422: ErrorCode.INVALID_INPUT}
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
# How soon a stream tries again while the database is away.
RETRY_SECONDS = 1


class Cause(BaseModel):
    code: ErrorCode
    message: str


class ErrorAnswer(BaseModel):
    error: Cause


# A router's `responses`. They replace FastAPI's own description of a 422.
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorAnswer, "description": "The request was refused."},
    "5XX": {"model": ErrorAnswer, "description": "The request could not be carried out just now."},
}
# For a route that does not answer in JSON. FastAPI would describe its errors in the route's own media type.
JSON_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {
        "description": about["description"],
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorAnswer"}}},
    }
    for status, about in ERRORS.items()
}


def classify(error: FeedwrightError) -> tuple[int, str]:
    return next((status, code) for kind, status, code in _KINDS if isinstance(error, kind))


def error_body(code: str, message: str) -> dict[str, Any]:
    # Messages quote what was sent, which may not even be encodable.
    return {"error": {"code": code, "message": printable(message, 1000)}}


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(FeedwrightError)
    async def ours(request: Request, error: FeedwrightError) -> Response:
        if isinstance(error, Unavailable) and _is_for_a_stream(request):
            return _reconnect_later()
        # An error may quote an address, and has no shape that says whose it is.
        sees_secrets = getattr(request.state, "sees_secrets", True)
        return _answer(*classify(error), str(error) if sees_secrets else without_paths(str(error)))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if error.status_code == 404 and (location := _without_final_slash(request)):
            return RedirectResponse(location)
        if error.status_code == 404 and (page := _not_found_page(request)):
            return page
        status = HTTPStatus(error.status_code)
        message, headers = error.detail, error.headers
        if status == 405:  # Starlette names the methods of only the first route with this path.
            headers = {"Allow": ", ".join(method for method in _METHODS if _matches(request, method=method))}
        if message == status.phrase:
            message = f"{message.lower()}: {request.method} {request.scope['path']}"
        return _answer(status, _CODES.get(status, status.name.lower()), message, headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return _answer(422, ErrorCode.INVALID_INPUT, "; ".join(map(_explain, error.errors()[:5])))

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, error: ClientDisconnect) -> JSONResponse:
        return _answer(400, ErrorCode.BAD_REQUEST, "the body was cut short")

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> JSONResponse:
        return _answer(500, ErrorCode.INTERNAL_ERROR, "Feedwright failed: the cause is in its log")


def _answer(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse(error_body(code, message), status, headers)


def _is_for_a_stream(request: Request) -> bool:
    return getattr(request.scope.get("route"), "response_class", None) is EventSourceResponse


def _reconnect_later() -> Response:
    """An error's status would close an EventSource for good. A stream that just ends is opened again."""
    body = f": the database cannot be reached\nretry: {RETRY_SECONDS * 1000}\n\n"
    return Response(body, media_type="text/event-stream", headers={"Cache-Control": "no-store"})


def _not_found_page(request: Request) -> Response | None:
    """What a person gets at an address that no route has. None for a program, which gets JSON."""
    accept = request.headers.get("accept", "")
    wants_json = "json" in accept and "html" not in accept
    if wants_json or request.method not in ("GET", "HEAD") or _FOR_PROGRAMS.match(request.url.path):
        return None
    return render(request, "not_found.html", 404)


def _without_final_slash(request: Request) -> str | None:
    """The relative way from `/operator/` to `/operator`, if there is such a route."""
    path, query = request.scope["path"], request.url.query
    if not path.endswith("/") or not _matches(request, path=path[:-1]):
        return None
    return "../" + quote(path.split("/")[-2]) + (f"?{query}" if query else "")


def _matches(request: Request, **changes: str) -> bool:
    scope = {**request.scope, **changes}
    return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)


def _explain(problem: Mapping[str, Any]) -> str:
    if problem["type"] == "json_invalid":
        return f"the body is not JSON: {problem['ctx']['error']} at character {problem['loc'][-1]}"
    if problem["loc"] == ("body",):
        return "the body must be a JSON object, sent as `Content-Type: application/json`"
    return f"{'.'.join(map(str, problem['loc'][1:]))}: {problem['msg']}"
