"""Asking for a feed's archive."""

from typing import Annotated

from typer import Argument

from crawler.cli.app import command
from crawler.cli.context import open_services


@command
def backfill(name: Annotated[str, Argument(metavar="FEED", help="An id, a URL or a former URL.")]) -> None:
    """Have the next `poll`, `run` or worker fetch the older posts in a feed's archive."""
    from crawler.archives.walking import request_walk

    feed_id = request_walk(open_services().feeds, name)
    print(f"The archive of feed {feed_id} will be walked. `feedwright feed {feed_id}` shows the progress")
