"""Who may use a route: the main token opens all, and a named one only its scopes."""

from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hmac import compare_digest

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from crawler.tokens.manage import Verifier
from crawler.tokens.scopes import Holder, Scope, permits

# An export is of no use without its passwords, so it is refused rather than masked.
_HOLD_CREDENTIALS = {"/v1/opml"}
_FOR_MAIN_TOKEN = "/v1/tokens"
# The routes with this tag need the scope `admin`, and that scope opens no others.
FOR_ADMINS = "Operations"
_MAIN = Holder("the main token", frozenset(Scope))


async def authorise_api(request: Request, route_path: str) -> Holder:
    """The route's method and tag decide what is needed, so no route can forget to."""
    # Never a password: a browser that has one would send it along with another site's request.
    scheme, credentials = _authorization(request)
    holder = await _holder_of(request, credentials if scheme.lower() == "bearer" else "")
    if not holder:
        message = "send `Authorization: Bearer TOKEN`; `feedwright token` prints the token"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    if route_path.startswith(_FOR_MAIN_TOKEN) and holder is not _MAIN:
        raise HTTPException(403, "only the main token manages tokens; `feedwright token` prints it")
    if FOR_ADMINS in request.scope["route"].tags:
        _require(holder, Scope.ADMIN)
    elif request.method in ("GET", "HEAD") and route_path not in _HOLD_CREDENTIALS:
        _require(holder, Scope.READ)
    else:
        _require(holder, Scope.WRITE)
    return holder


def signed_in_for(needed: Scope) -> Callable[[Request], Awaitable[None]]:
    """A dependency that takes a bearer token or, from a browser, a token as the password of any user."""

    async def authorise(request: Request) -> None:
        scheme, offered = _authorization(request)
        if scheme.lower() == "basic":
            with suppress(ValueError):
                offered = b64decode(offered).decode().partition(":")[2]
        holder = await _holder_of(request, offered)
        if not holder:
            message = "give the token as a bearer token or as the password; `feedwright token` prints it"
            raise HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="Feedwright"'})
        _require(holder, needed)

    return authorise


async def _holder_of(request: Request, offered: str) -> Holder | None:
    if compare_digest(offered.encode(errors="replace"), request.app.state.services.api_token.encode()):
        return _MAIN
    verifier: Verifier = request.app.state.token_verifier
    return await run_in_threadpool(verifier.holder_of, offered)


def _require(holder: Holder, needed: Scope) -> None:
    if not permits(holder.scopes, needed):
        held = ", ".join(sorted(holder.scopes))
        raise HTTPException(403, f"this needs the scope {needed}, and the token has {held}")


def _authorization(request: Request) -> tuple[str, str]:
    """The header's scheme, such as `Bearer`, and what follows it."""
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    return scheme, offered.strip()
