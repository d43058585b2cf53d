"""Commands that list readers and their subscriptions."""

from typing import Annotated

from typer import Argument

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON, Limit, Reader
from crawler.cli.printing import relative, show_pages
from crawler.model import LOCAL_READER


@command
def readers(
    name: Annotated[str | None, Argument(metavar="[FEED]")] = None,
    limit: Limit = None,
    as_json: AsJSON = False,
) -> None:
    """List every reader, or those of one feed."""
    from crawler.monitor.search import find_by_part
    from crawler.subscriptions import queries

    with open_services().db.read() as tx:
        feed_id = None if name is None else find_by_part(tx, name)
        show_pages(
            lambda last, size: queries.reader_page(
                tx, after=last["id"] if last else "", limit=size, feed_id=feed_id
            ),
            limit,
            as_json,
            ("ID", "PLAN", "ACTIVE", "LAST ACTIVE"),
            lambda r: (r["id"], r["plan"], "yes" if r["active"] else "no", relative(r["active_at"])),
        )


@command
def subscriptions(reader: Reader = LOCAL_READER, limit: Limit = None, as_json: AsJSON = False) -> None:
    """List a reader's subscriptions, with their options."""
    from crawler.store import views
    from crawler.subscriptions.readers import require_reader

    with open_services().db.read() as tx:
        require_reader(tx, reader)
        show_pages(
            lambda last, size: views.subscription_page(
                tx, reader, after=last["feed"]["id"] if last else 0, limit=size
            ),
            limit,
            as_json,
            ("FEED", "TITLE", "FOLDER", "INTERVAL", "OPTIONS", "URL"),
            lambda s: (
                s["feed"]["id"],
                s["title"] or s["feed"]["title"],
                "/".join(s["folder"]),
                s["interval_seconds"],
                ", ".join(option for option in ("boost", "full_text", "private") if s[option]),
                s["feed"]["url"],
            ),
        )
