"""Commands about readers."""

from typing import Annotated

from typer import Argument

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.output import AsJSON, relative
from crawler.cli.show import Limit, show_pages


@command
def readers(
    name: Annotated[str | None, Argument(metavar="[FEED]")] = None,
    limit: Limit = None,
    as_json: AsJSON = False,
) -> None:
    """List every reader, or those of one feed."""
    from crawler.store import feeds
    from crawler.subscriptions import queries

    with open_services().db.read() as tx:
        feed_id = None if name is None else feeds.find(tx, name)
        show_pages(
            lambda last, size: queries.reader_page(
                tx, after=last["id"] if last else "", limit=size, feed_id=feed_id
            ),
            limit,
            as_json,
            ("ID", "PLAN", "ACTIVE", "LAST ACTIVE"),
            lambda r: (r["id"], r["plan"], "yes" if r["active"] else "no", relative(r["active_at"])),
        )
