"""Commands that fetch an article, an icon or a page's feeds."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crawler.cli.app import command
from crawler.cli.context import open_services, open_with_jobs
from crawler.cli.options import AsJSON, FeedNameOrPart
from crawler.cli.printing import note, plain, print_fields, print_json, print_table
from crawler.model import FeedwrightError, InvalidInput, NotFound
from crawler.policy.words import count


@command
def article(
    entry_id: Annotated[int, Argument(metavar="ENTRY_ID")],
    reader: Annotated[str | None, Option(metavar="ID", help="Check this reader's plan.")] = None,
    as_json: AsJSON = False,
) -> None:
    """Print an entry's full article as HTML, fetching it the first time."""
    from crawler.content.articles import article as get_article

    found = get_article(open_with_jobs(), entry_id, reader)
    if as_json:
        print_json([found])
    elif found["status"] == "failed":
        raise FeedwrightError(f"cannot get the article: {found['error']}")
    elif found["status"] == "not_free":
        note("The publisher marks this article as not free. Read it at:")
        print(plain(found["url"] or ""))
    else:
        print(found["content_html"])


@command
def articles(
    entry_ids: Annotated[list[int], Argument(metavar="ENTRY_ID...")],
    reader: Annotated[str | None, Option(metavar="ID", help="Check this reader's plan.")] = None,
) -> None:
    """Have the next `poll`, `run` or worker fetch these entries' articles. Each comes as an event."""
    from crawler.content.article_orders import order_articles

    queued = order_articles(open_services(), entry_ids, reader)
    print(f"Asked for {count(queued, 'article')}. Each will come as an article.ready event")


@command
def icon(
    name: FeedNameOrPart,
    output: Annotated[Path | None, Option(metavar="FILE", help="Save the image here.")] = None,
    as_json: AsJSON = False,
) -> None:
    """Show or save a feed's icon, fetching it the first time."""
    from crawler.content import icons
    from crawler.monitor.search import find_by_part

    services = open_with_jobs()
    with services.db.read() as tx:
        feed_id = find_by_part(tx, name)
    found = icons.icon(services, feed_id)
    if output:
        try:
            output.write_bytes(found.data)
        except OSError as error:
            raise InvalidInput(f"cannot write {output}: {error.strerror}") from error
    if as_json:
        print_json([{"url": found.url, "type": found.type, "bytes": len(found.data)}])
    else:
        print_fields({"URL": found.url, "Type": found.type, "Bytes": len(found.data)})


@command
def discover(
    name: Annotated[
        str, Argument(metavar="URL-or-FEED", help="A page, or a feed's id or a broken one's URL.")
    ],
    as_json: AsJSON = False,
) -> None:
    """List the feeds that a page links to, or look at a broken feed's site for its new address."""
    from crawler.content import discovery
    from crawler.store import feeds

    services = open_with_jobs()
    is_feed = name.isdigit()
    with services.db.read() as tx, suppress(NotFound):
        [feed] = feeds.load(tx, [feeds.find(tx, name)])
        is_feed |= feed.health.failures > 0
    found = (discovery.rediscover if is_feed else discovery.discover)(services, name)
    if as_json:
        print_json(found["feeds"])
    elif found["feeds"]:
        print_table(("URL", "TITLE"), ((feed["url"], feed["title"]) for feed in found["feeds"]))
    else:
        note(f"{found['url']} links to no {'other ' if is_feed else ''}feed.")
