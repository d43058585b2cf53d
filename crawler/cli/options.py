"""Options that several commands take."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Option

from crawler.model import InvalidInput

OfFolder = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Only those in this folder of the reader's. Repeat for an inner one."),
]
WithBackfill = Annotated[bool, Option(help="--no-backfill leaves out the events of old posts.")]


def parse_time(text: str | None) -> float | None:
    """A time without a zone is taken as UTC."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError as error:
        raise InvalidInput(f"{text!r} is not a time: write 2026-03-01 or 2026-03-01T12:00:00Z") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
