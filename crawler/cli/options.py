"""Options and arguments that several commands take."""

from datetime import datetime
from typing import Annotated

from typer import Argument, Option

from crawler.model import InvalidInput, timestamp

FeedNameOrPart = Annotated[
    str, Argument(metavar="FEED", help="An id, a URL, or a part of its title or address.")
]
OfFolder = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Only those in this folder of the reader's. Repeat for an inner one."),
]
WithBackfill = Annotated[bool, Option(help="--no-backfill leaves out the events of old posts.")]
AsJSON = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Limit = Annotated[
    int | None, Option(min=0, max=10**15, help="At most this many. A table shows 50; JSON, all.")
]
OfReader = Annotated[str | None, Option(metavar="ID", help="Only this reader's.")]
OfFeed = Annotated[str | None, Option("--feed", metavar="FEED", help="Only this feed's.")]
OfTypes = Annotated[str | None, Option(metavar="TYPE,...", help="Only events of these types.")]
Reader = Annotated[str, Option(metavar="ID", help="The app's id for the reader.")]


def parse_time(text: str | None) -> float | None:
    """A time without a zone is taken as UTC."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError as error:
        raise InvalidInput(f"{text!r} is not a time: write 2026-03-01 or 2026-03-01T12:00:00Z") from error
    return timestamp(moment)
