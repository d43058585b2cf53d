"""A post's story."""

from typing import Annotated

from fastapi import Query, Response

from crawler.explaining.why import Why, why
from crawler.web.api.wire import answer
from crawler.web.deps import ServicesDep, api_router

router = api_router("Feeds and entries")


@router.get("/why", response_model=Why)
def explain_post(
    services: ServicesDep,
    url: Annotated[str, Query(description="A post's link, or one that it used to have.")],
    reader: Annotated[str | None, Query(description="Also say whether this reader has it.")] = None,
) -> Response:
    """When and how a post was found and announced, or why it may not have been, in sentences."""
    with services.db.read() as tx:
        return answer(why(tx, url, reader))
