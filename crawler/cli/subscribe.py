"""Commands that change who reads what. None touches the network."""

import os
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.headers import HeaderOptions, read_headers
from crawler.cli.options import AsJSON, Reader, parse_time
from crawler.cli.printing import note, plain, print_json
from crawler.model import LOCAL_READER, InvalidInput, Listed
from crawler.policy import privacy, urls
from crawler.policy.headers import Headers
from crawler.policy.words import count

if TYPE_CHECKING:
    from crawler.services import Services

LIST_ENDINGS = (".opml", ".xml", ".txt", ".csv", ".tsv")
Private = Annotated[bool, Option("--private", help="Never merge, show or give these to a hub.")]
Interval = Annotated[
    int | None,
    Option(
        "--interval",
        "--interval-seconds",
        metavar="SECONDS",
        help="Check these feeds this often, from 60 to 604800. 0 leaves it to the policy again.",
    ),
]
NewsSince = Annotated[
    str | None, Option(metavar="TIME", help="In a feed's first fetch, posts dated after this are news.")
]


@command
def add(
    addresses: Annotated[list[str], Argument(metavar="URL...", help="Feeds, or pages that link to theirs.")],
    reader: Reader = LOCAL_READER,
    plan: Annotated[str | None, Option(help="Set the reader's plan: free, pro or team.")] = None,
    boost: Annotated[
        bool | None, Option(help="Check these feeds every 10 minutes. A named reader needs a paid plan.")
    ] = None,
    interval: Interval = None,
    news_since: NewsSince = None,
    full_text: Annotated[bool | None, Option(help="Opening an entry fetches its full article.")] = None,
    private: Annotated[
        bool | None,
        Option(help="Never merge, show or give these to a hub. The default for a URL such as ?token=…."),
    ] = None,
    header: HeaderOptions = None,
    wait: Annotated[
        float,
        Option(
            min=0, metavar="SECONDS", help="Wait for `run` or a worker to fetch them, failing ones again."
        ),
    ] = 0,
) -> None:
    """Subscribe to feeds."""
    from crawler.subscriptions.readers import update_reader

    services, headers = open_services(), read_headers(header)
    private = True if headers else private
    for address in addresses:
        try:
            urls.spellings(address, services.settings.max_url_bytes)
            if is_file(address):
                raise InvalidInput(f"{address} looks like a file: use `feedwright import`")
        except InvalidInput as error:
            cause = privacy.conceal(str(error), address) if private else error
            raise InvalidInput(f"{cause}. Nothing was added") from error
    update_reader(services.feeds, reader, plan=plan)
    add_feeds(
        services,
        reader,
        addresses,
        headers,
        wait=wait,
        boost=boost,
        interval_seconds=interval,
        news_since=parse_time(news_since),
        full_text=full_text,
        private=private,
        revive=True,
    )


def add_feeds(
    services: "Services",
    reader: str,
    addresses: list[str],
    headers: Headers = (),
    *,
    wait: float = 0,
    **options: Any,
) -> None:
    from crawler.store import views
    from crawler.subscriptions.subscribing import subscribe
    from crawler.subscriptions.waiting import Wait

    give_up_at = time.monotonic() + wait
    wanted = [Listed(address, headers=headers) for address in addresses]
    for result in subscribe(services, reader, wanted, **options):
        if result.feed_id is None:
            raise InvalidInput(result.reason)
        waiting = Wait(reader, result.url, result.feed_id)
        if wait:
            waiting.retry_if_failing(services.feeds)
            waiting.sleep_until_over(services.db, give_up_at)
        with services.db.read() as tx:
            feed = views.feed(tx, waiting.current_feed(tx))
        verb = "Added" if result.result == "added" else "Already subscribed to"
        unchecked = f" ({feed['reason']})" if feed["next_check_at"] is None else ""
        url = privacy.origin_only(feed["url"]) if feed["private"] else feed["url"]
        print(plain(f"{verb} feed {feed['id']}: {url}{unchecked}"), flush=True)
        if result.news_since_too_late:
            note(f"Feed {feed['id']} had been fetched, so --news-since came too late: use `entries --since`")
        if wait and feed["state"] in ("new", "failing"):
            note(f"Feed {feed['id']}: {feed['error'] or 'not fetched yet. Is `run` or a worker going?'}")


def is_file(source: str) -> bool:
    """A file's name, even a mistyped one, must not be taken for a host, as `example.com/feed.xml` is."""
    first, slash, _ = source.strip().partition("/")
    if ":" in first:
        return False
    looks_like_host = "." in first.strip(".") and (slash or not first.lower().endswith(LIST_ENDINGS))
    return not looks_like_host or os.path.isfile(source)


@command
def remove(names: Annotated[list[str], Argument(metavar="FEED...")], reader: Reader = LOCAL_READER) -> None:
    """Unsubscribe from feeds. Their entries are kept."""
    from crawler.subscriptions.subscribing import unsubscribe

    services = open_services()
    for name in names:
        print(f"Removed feed {unsubscribe(services, reader, name)}")


@command
def import_(
    file: Annotated[Path, Argument(help="OPML, text or CSV; - for standard input.")],
    reader: Reader = LOCAL_READER,
    private: Private = False,
    interval: Interval = None,
    news_since: NewsSince = None,
    as_json: AsJSON = False,
) -> None:
    """Subscribe to every feed in a list."""
    options = {"interval_seconds": interval, "news_since": parse_time(news_since)}
    import_file(open_services(), file, reader, private=private, as_json=as_json, **options)


def import_file(
    services: "Services",
    file: Path,
    reader: str,
    *,
    private: bool = False,
    as_json: bool = False,
    **options: Any,
) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from crawler.formats.lists import read_list
    from crawler.subscriptions.subscribing import Subscribed, ignored_attributes, subscribe

    try:
        wanted, unread = read_list(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from error
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {error}") from error
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Importing", total=len(wanted))
        results = subscribe(
            services,
            reader,
            wanted,
            private=private or None,
            progress=lambda done: bar.update(task, completed=done),
            **options,
        )
    skipped = [why if private else f"{what[:200]}: {why}" for what, why in unread]
    skipped += [result.reason for result in results if result.reason]
    added, present = (sum(result.result == kind for result in results) for kind in ("added", "present"))
    if skipped and not added + present:
        raise InvalidInput(urls.redact(f"{file} names no usable feed: {skipped[0]}"))
    for name, feeds in ignored_attributes(wanted).items():
        note(f"Ignored the attribute {name} of {count(feeds, 'feed')}")
    if as_json:
        print_json(map(asdict, results + [Subscribed(what, "skipped", reason=why) for what, why in unread]))
        return
    for reason in skipped:
        print(plain(f"Skipped {urls.redact(reason)}"))
    if with_entries := len({result.feed_id for result in results if result.has_entries}):
        note(f"Entries are already stored for {count(with_entries, 'feed')}: the log will not repeat them")
    if too_late := len({result.feed_id for result in results if result.news_since_too_late}):
        note(
            f"--news-since came too late for {count(too_late, 'feed')}, fetched before: use `entries --since`"
        )
    print(f"{count(added, 'feed')} added, {present:,} already there, {len(skipped):,} skipped")


@command
def export(
    reader: Annotated[str | None, Option(metavar="ID", help="Only this reader's feeds.")] = None,
) -> None:
    """Write subscriptions as OPML, with their titles, folders and any credentials."""
    from crawler.formats.opml import write_opml
    from crawler.subscriptions.subscribing import subscription_list

    sys.stdout.buffer.write(write_opml(subscription_list(open_services(), reader)))


@command
def refresh(
    names: Annotated[list[str] | None, Argument(metavar="[FEED]...")] = None,
    everything: Annotated[bool, Option("--all", help="Every feed that is not gone or idle.")] = False,
    force: Annotated[
        bool, Option("--force", help="Fetch without validators, and read everything again.")
    ] = False,
) -> None:
    """Make feeds due now, however lately they were checked."""
    from crawler.scheduling import refreshes
    from crawler.store import feeds, views

    if bool(names) == everything:
        raise InvalidInput("name some feeds, or give --all")
    services = open_services()
    if everything:
        print(f"Refreshing {count(refreshes.refresh_all(services.feeds, force=force), 'feed')}")
        return
    with services.db.read() as tx:
        ids = {feeds.find(tx, name) for name in names or ()}
    refreshes.refresh(services.feeds, ids, force=force)
    with services.db.read() as tx:
        for feed in feeds.load(tx, ids):
            if feed.publisher.opted_out:
                note(f"Feed {feed.id} is not checked: the publisher opted out")
            elif (feed.schedule.next_check_at or 0) > (
                feed.request.requested_at or 0
            ) and feed.health.not_before:
                note(
                    f"Feed {feed.id} waits until {views.rfc3339(feed.health.not_before)}, as its server asked"
                )
            else:
                print(f"Feed {feed.id} is due now")
