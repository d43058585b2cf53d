"""The client: a method for each route, and `follow`."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from feedwright_client.cursor_file import CursorFile
from feedwright_client.following import CatchUp, read_log
from feedwright_client.routes import Routes
from feedwright_client.stories import Stories
from feedwright_client.types import Event


class Client(Routes):
    """Feedwright's API. Threads may share one client."""

    def follow(
        self,
        *,
        cursor_file: str | PathLike[str] | None = None,
        after: str | None = None,
        on_cursor: Callable[[str], object] | None = None,
        types: str | Iterable[str] | None = None,
        feed: int | str | None = None,
        reader: str | None = None,
        folder: str | list[str] | None = None,
        entry: int | None = None,
        backfill: bool | None = None,
        once_per_story: bool = False,
        until_caught_up: bool = False,
    ) -> Generator[Event | CatchUp, None, None]:
        """Every event that matches the filters, in order and through any outage.

        It starts after the cursor in `cursor_file`, or else after `after`, or else at the oldest event.
        An event's cursor is saved in the file when the loop asks for the next event, so an event that
        raised an exception comes again.

        An app that keeps the cursor itself stores each `event["cursor"]`. `on_cursor` is called after each
        page with a cursor that is also past what the filters left out, so that a quiet feed's never expires.

        `once_per_story` leaves out an `entry.created` or `article.ready` whose story has come already, from
        any feed. Stories are remembered in a file beside `cursor_file`, or else only while this runs.
        """
        filters = {
            "types": types if types is None or isinstance(types, str) else ",".join(types),
            "feed": feed,
            "reader": reader,
            "folder": folder,
            "entry": entry,
            "backfill": backfill,
        }
        with ExitStack() as stack:
            file = None if cursor_file is None else stack.enter_context(CursorFile(Path(cursor_file)))
            stories_file = None if cursor_file is None else Path(f"{Path(cursor_file)}.stories")
            stories = stack.enter_context(Stories(stories_file)) if once_per_story else None
            start, read_at = (file.cursor, file.saved_at) if file and file.cursor else (after or None, None)
            for item in read_log(self, start, read_at, filters, until_caught_up=until_caught_up):
                if isinstance(item, str):
                    cursor = item
                    if on_cursor:
                        on_cursor(cursor)
                else:
                    cursor = item["cursor"]
                    if not (stories and stories.is_repeat(item)):
                        yield item
                if file:
                    file.save(cursor)
