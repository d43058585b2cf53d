"""One shape for every error: {"error": {"code": …, "message": …}}."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from crawler.model import FeedwrightError, InvalidInput, NotFound, Unavailable

_KINDS = (
    (NotFound, 404, "not_found"),
    (InvalidInput, 422, "invalid_input"),
    (Unavailable, 503, "unavailable"),
)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(FeedwrightError)
    async def ours(request: Request, error: FeedwrightError) -> JSONResponse:
        status, code = next(
            ((s, c) for kind, s, c in _KINDS if isinstance(error, kind)), (502, "fetch_failed")
        )
        return JSONResponse({"error": {"code": code, "message": str(error)}}, status)
