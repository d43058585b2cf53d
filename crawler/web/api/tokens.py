"""Named tokens. Only the main token opens these routes, so that no token can give itself more."""

from typing import Annotated

from fastapi import Response
from pydantic import Field, Strict

from crawler.tokens import manage, queries
from crawler.tokens.scopes import Scope
from crawler.web.api import shapes
from crawler.web.api.wire import Body, answer
from crawler.web.deps import ServicesDep, api_router

router = api_router("Tokens")


class TokenWanted(Body):
    name: str = Field(description="What it is for, such as prometheus.")
    scopes: list[Annotated[Scope, Strict(False)]]


@router.post("/tokens", response_model=shapes.NewToken)
def create_token(services: ServicesDep, wanted: TokenWanted) -> Response:
    """Make a token with these scopes. It needs the main token."""
    token = manage.create(services.db, wanted.name, wanted.scopes)
    return answer({"name": wanted.name, "token": token})


@router.get("/tokens", response_model=shapes.TokenList)
def list_tokens(services: ServicesDep) -> Response:
    """It needs the main token."""
    with services.db.read() as tx:
        return answer({"tokens": queries.listed(tx)})


@router.delete("/tokens/{name}", status_code=204)
def revoke_token(services: ServicesDep, name: str) -> None:
    """Make a token stop working. It needs the main token."""
    manage.revoke(services.db, name)
