"""What the routes share: parameters on the way in, and pages of JSON on the way out."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any

from fastapi import Path, Query, Response
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from crawler.formats.opml import MAX_FOLDER_DEPTH
from crawler.store import listing
from crawler.store.feeds import LARGEST_ID
from crawler.store.shapes import JSON, Entry
from crawler.web.deps import Answer

Row = Mapping[str, Any]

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
Folder = Annotated[list[Name], Field(max_length=MAX_FOLDER_DEPTH)]
OfFolder = Annotated[
    Folder | None,
    Query(description="Only those in this folder of the reader's. Repeat it to name an inner one."),
]
FeedId = Annotated[int, Path(description="A feed's id, also from before a merge.")]
FeedName = Annotated[int | str, Field(description="A feed's id or URL, also a former one.")]
OfFeed = Annotated[FeedName | None, Query(description="Only this feed's: its id or URL, also a former one.")]


def _with_plus_sign(given: object) -> object:
    """Unless it is escaped, the `+` of `10:00:00+01:00` in a query arrives as a space."""
    return re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", given) if isinstance(given, str) else given


TimeInQuery = Annotated[datetime | None, BeforeValidator(_with_plus_sign)]


class Body(BaseModel):
    """A misspelt field is an error, not something to ignore."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def answer(view: Any, status_code: int = 200, *, about_feed: int | None = None) -> Response:
    """`view` has the route's `response_model`. Give `about_feed` if that shape has no `Owner` field."""
    return Answer(view, status_code, about_feed)


def page(
    name: str, rows: Sequence[Row], limit: int, place: Callable[[Row], int | str] = lambda row: row["id"]
) -> JSON:
    """`rows` were read with a limit one higher, which tells whether another page follows."""
    return {name: rows[:limit], "next": place(rows[limit - 1]) if len(rows) > limit else None}


def entry_page(rows: list[Entry], following: listing.Place | None) -> JSON:
    return {"entries": rows, "next": following.token if following else None}
