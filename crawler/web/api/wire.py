"""What the routes share: parameters on the way in, and pages of JSON on the way out."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Path, Query, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import to_json

from crawler.store import listing
from crawler.store.feeds import LARGEST_ID
from crawler.store.views import JSON

LARGEST_PAGE = 1000
LONGEST_WAIT = 300
# How the OpenAPI document describes a body that is a file.
BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
TEXT = {"schema": {"type": "string"}}

Limit = Annotated[
    int,
    Query(ge=1, description=f"A page never holds more than {LARGEST_PAGE:,}."),
    AfterValidator(lambda limit: min(limit, LARGEST_PAGE)),
]
Place = Annotated[int | None, Query(ge=0, le=LARGEST_ID, description="The `next` of the page before.")]
ReaderId = Annotated[
    str, Field(min_length=1, max_length=200, description="The app's own id for a reader: printable text.")
]
OfReader = Annotated[ReaderId | None, Query(description="Only this reader's.")]
Name = Annotated[str, Field(max_length=1000)]
FeedId = Annotated[int, Path(description="A feed's id, also from before a merge.")]
FeedName = Annotated[int | str, Field(description="A feed's id or URL, also a former one.")]
OfFeed = Annotated[FeedName | None, Query(description="Only this feed's: its id or URL, also a former one.")]


class Body(BaseModel):
    """A misspelt field is an error, not something to ignore."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def answer(content: Any) -> Response:
    """The views already have the public shape, and checking it again would cost more than the queries."""
    return Response(to_json(content), media_type="application/json")


def page(
    name: str, rows: list[JSON], limit: int, place: Callable[[JSON], int | str] = lambda row: row["id"]
) -> JSON:
    """`rows` were read with a limit one higher, which tells whether another page follows."""
    return {name: rows[:limit], "next": place(rows[limit - 1]) if len(rows) > limit else None}


def entry_page(rows: list[JSON], following: listing.Place | None) -> JSON:
    return {"entries": rows, "next": following.token if following else None}
