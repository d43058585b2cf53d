"""Commands that change a subscription or a feed, erase feeds and readers, or ask for a feed's archive."""

from typing import Annotated

from typer import Argument, Option

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.headers import HeaderOptions, read_headers
from crawler.cli.options import AsJSON, Reader
from crawler.cli.printing import print_json
from crawler.model import LOCAL_READER, InvalidInput

FeedName = Annotated[str, Argument(metavar="FEED", help="An id, a URL or a former URL.")]


@command
def edit(
    name: FeedName,
    reader: Reader = LOCAL_READER,
    title: Annotated[str | None, Option(help="The reader's own name for it. '' clears it.")] = None,
    folder: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeat from the outermost inwards. '' clears it.")
    ] = None,
    boost: Annotated[bool | None, Option(help="Check it every 10 minutes.")] = None,
    interval: Annotated[
        int | None,
        Option(
            "--interval", "--interval-seconds", metavar="SECONDS", help="0 leaves it to the policy again."
        ),
    ] = None,
    full_text: Annotated[bool | None, Option(help="Opening an entry fetches its full article.")] = None,
    private: Annotated[bool | None, Option(help="Never merge it, show it or give it to a hub.")] = None,
    header: HeaderOptions = None,
    as_json: AsJSON = False,
) -> None:
    """Change a subscription. What is left out stays as it is."""
    from crawler.subscriptions.changes import change_subscription

    given = {
        "title": title,
        "folder": folder,
        "boost": boost,
        "interval_seconds": interval,
        "full_text": full_text,
        "private": private,
        "headers": read_headers(header) or None,
    }
    changes = {field: value for field, value in given.items() if value is not None}
    if not changes:
        raise InvalidInput("give an option to change (see --help)")
    subscription = change_subscription(open_services().feeds, reader, name, changes)
    if as_json:
        print_json([subscription])
    else:
        print(f"Changed the subscription to feed {subscription['feed']['id']}")


@command
def repoint(
    name: FeedName,
    url: Annotated[str, Argument(help="Its new address.")],
    header: HeaderOptions = None,
    as_json: AsJSON = False,
) -> None:
    """Give a feed another URL, for all its readers. It keeps its id and entries."""
    from crawler.checking.repointing import change_feed

    feed = change_feed(open_services(), name, url=url, new_headers=read_headers(header) or None)
    if as_json:
        print_json([feed])
    elif feed["state"] == "opted_out":
        print(f"Feed {feed['id']} has its new URL, but is not checked: the publisher opted out")
    else:
        merging = f", and will then merge into feed {feed['merging_into']}" if feed["merging_into"] else ""
        print(f"Feed {feed['id']} is fetched from its new URL next{merging}")


@command
def erase(names: Annotated[list[str], Argument(metavar="FEED...")]) -> None:
    """Erase feeds for all their readers, with their entries, events and credentials."""
    from crawler.maintenance.erasing import erase_feed
    from crawler.store import feeds

    services = open_services()
    # All are looked up first, so that a mistyped name erases nothing.
    with services.db.read() as tx:
        ids = dict.fromkeys(feeds.find(tx, name) for name in names)
    for feed_id in ids:
        print(f"Erased feed {erase_feed(services, feed_id)}")


@command
def forget(reader: Annotated[str, Argument(help="The app's id for the reader.")]) -> None:
    """Erase a reader, their subscriptions and the private feeds that only they read."""
    from crawler.maintenance.erasing import forget_reader

    forget_reader(open_services(), reader)
    print(f"Forgot reader {reader}")


@command
def backfill(name: FeedName) -> None:
    """Have the next `poll`, `run` or worker fetch the older posts in a feed's archive."""
    from crawler.archives.walking import request_walk

    feed_id = request_walk(open_services().feeds, name)
    print(f"The archive of feed {feed_id} will be walked. `feedwright feed {feed_id}` shows the progress")
