"""Who may use a route: the main token opens all, and a named one only its scopes."""

from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hmac import compare_digest

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param

from crawler.tokens.manage import Verifier
from crawler.tokens.scopes import Scope, permits

# An export is of no use without its passwords, so it is refused rather than masked.
_HOLD_CREDENTIALS = {"/v1/opml"}
_FOR_MAIN_TOKEN = "/v1/tokens"


async def authorise_api(request: Request, route_path: str) -> frozenset[Scope]:
    """The scopes of the request's token. The method decides what is needed, so no route can forget to."""
    scheme, credentials = get_authorization_scheme_param(request.headers.get("Authorization"))
    offered = credentials if scheme.lower() == "bearer" else ""
    held = await _scopes_of(request, offered)
    if not held:
        message = "send `Authorization: Bearer TOKEN`; `feedwright token` prints the token"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    if route_path.startswith(_FOR_MAIN_TOKEN) and not _is_main_token(request, offered):
        raise HTTPException(403, "only the main token manages tokens; `feedwright token` prints it")
    only_reads = request.method in ("GET", "HEAD") and route_path not in _HOLD_CREDENTIALS
    _require(held, Scope.READ if only_reads else Scope.WRITE)
    return held


def signed_in_for(needed: Scope) -> Callable[[Request], Awaitable[None]]:
    """A dependency that takes a bearer token or, from a browser, a token as the password of any user."""

    async def authorise(request: Request) -> None:
        scheme, offered = get_authorization_scheme_param(request.headers.get("Authorization"))
        if scheme.lower() == "basic":
            with suppress(ValueError):
                offered = b64decode(offered).decode().partition(":")[2]
        held = await _scopes_of(request, offered)
        if not held:
            message = "give the token as a bearer token or as the password; `feedwright token` prints it"
            raise HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="Feedwright"'})
        _require(held, needed)

    return authorise


def _is_main_token(request: Request, offered: str) -> bool:
    return compare_digest(offered.encode(errors="replace"), request.app.state.services.api_token.encode())


async def _scopes_of(request: Request, offered: str) -> frozenset[Scope]:
    if _is_main_token(request, offered):
        return frozenset(Scope)
    verifier: Verifier = request.app.state.token_verifier
    return await run_in_threadpool(verifier.scopes_of, offered)


def _require(held: frozenset[Scope], needed: Scope) -> None:
    if not permits(held, needed):
        raise HTTPException(
            403, f"this needs the scope {needed}, and the token has {', '.join(sorted(held))}"
        )
