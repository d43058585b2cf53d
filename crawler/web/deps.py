"""What routes ask for: the services, and the token."""

from hmac import compare_digest
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from crawler.pipeline.services import Services


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


ServicesDep = Annotated[Services, Depends(_services)]


def is_token(services: Services, offered: str) -> bool:
    return compare_digest(offered.encode(errors="replace"), services.api_token.encode())


async def require_token(
    services: ServicesDep,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> None:
    if bearer is None or not is_token(services, bearer.credentials):
        message = "send `Authorization: Bearer TOKEN`; `feedwright token` prints the token"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
