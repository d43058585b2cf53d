"""Commands that show feeds and entries."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from crawler.cli.app import command
from crawler.cli.context import open_services
from crawler.cli.options import AsJSON, FeedNameOrPart, Limit, OfFolder, OfReader, parse_time
from crawler.cli.printing import (
    JSON,
    page_size,
    plain,
    print_fields,
    print_json,
    print_table,
    relative,
    show_pages,
    show_rows,
)
from crawler.model import STATES, InvalidInput, Order
from crawler.policy.words import count


@command
def feeds(
    state: Annotated[str | None, Option(help="new, active, failing, gone, idle or opted_out.")] = None,
    reader: OfReader = None,
    limit: Limit = None,
    as_json: AsJSON = False,
) -> None:
    """List feeds."""
    from crawler.store import views
    from crawler.subscriptions.readers import require_reader

    if state not in (None, *STATES):
        raise InvalidInput(f"{state!r} is not a state: choose {', '.join(STATES)}")
    with open_services().db.read() as tx:
        if reader is not None:
            require_reader(tx, reader)
        show_pages(
            lambda last, size: views.feed_page(
                tx, after=last["id"] if last else 0, limit=size, state=state, reader=reader
            ),
            limit,
            as_json,
            ("ID", "STATE", "READERS", "NEXT CHECK", "TITLE", "URL", "ERROR"),
            lambda f: (
                f["id"],
                f["state"],
                f["subscribers"],
                relative(f["next_check_at"]),
                f["title"],
                f["url"],
                f["error"],
            ),
        )


@command
def feed(
    name: FeedNameOrPart,
    as_json: AsJSON = False,
) -> None:
    """Show when a feed is checked next and why, and its recent checks."""
    from crawler.checking import last_answers
    from crawler.monitor.search import find_by_part
    from crawler.monitor.waiting import waiting_of
    from crawler.store import views
    from crawler.websub.report import describe_feed

    services = open_services()
    with services.db.read() as tx:
        found = views.feed(tx, find_by_part(tx, name))
        checks = views.recent_checks(tx, found["id"], limit=10)
        last_answer = last_answers.shown(tx, found)
    websub = describe_feed(services, found)
    waiting = waiting_of(services, [found["id"]], time.time()).get(found["id"])
    if as_json:
        print_json(
            [{**found, "waiting": waiting, "websub": websub, "checks": checks, "last_answer": last_answer}]
        )
        return
    print_fields(
        {
            "Feed": found["id"],
            "Title": found["title"],
            "URL": found["url"],
            "Podcast": _about_show(found["podcast"]),
            "State": found["state"] + (", private" if found["private"] else ""),
            "Readers": found["subscribers"],
            "Schedule": found["reason"],
            "Next check": _next_check(found["next_check_at"], waiting),
            "Waiting": waiting and waiting["reason"],
            "Error": found["error"],
            "Warning": found["warning"],
            "Backfill": _about_backfill(found["backfill"]),
            "WebSub": websub["summary"],
            "Hub": found["hub_url"],
            "Lease ends": relative(found["push_until"]),
            "Last push": relative(found["pushed_at"]),
        }
    )
    if checks:
        print()
        columns = ("at", "outcome", "status", "new_entries", "bytes", "milliseconds", "egress", "error")
        header = ("CHECKED", "OUTCOME", "HTTP", "NEW", "BYTES", "MS", "EGRESS", "ERROR")
        print_table(header, ([check.get(column) for column in columns] for check in checks))
    if last_answer:
        _print_last_answer(last_answer)


def _print_last_answer(answer: JSON) -> None:
    print(f"\nLast answer, {relative(answer['at'])}: HTTP {answer['status']}")
    lines = [f"{name}: {value}" for name, value in answer["headers"].items()]
    if answer["body"]:
        lines += ["", *answer["body"].splitlines()]
    for line in lines:
        print(f"  {plain(line)}".rstrip())


def _about_backfill(progress: JSON | None) -> str | None:
    if progress is None:
        return None
    so_far = f"{count(progress['entries'], 'entry', 'entries')} from {count(progress['pages'], 'page')}"
    return "; ".join(filter(None, [f"{progress['state']}: {so_far}", progress["reason"]]))


def _next_check(due_at: str | None, waiting: JSON | None) -> str | None:
    if waiting is None:
        return due_at and f"{relative(due_at)} ({due_at})"
    expected_at = waiting["expected_at"]
    expected = f"{relative(expected_at)} ({expected_at})" if expected_at else "not until you act"
    return f"{expected}; by its schedule, {relative(due_at)}"


def _about_show(show: JSON | None) -> str | None:
    if show is None:
        return None
    facts = [show["author"] and f"by {show['author']}", show["type"]]
    facts += (category["name"] for category in show["categories"])
    facts += (flag for flag in ("explicit", "block", "complete", "locked") if show[flag])
    return ", ".join(filter(None, facts)) or None


@command
def entries(
    name: Annotated[str | None, Argument(metavar="[FEED]")] = None,
    reader: OfReader = None,
    folder: OfFolder = None,
    url: Annotated[
        str | None, Option(metavar="LINK", help="Only those that have, or had, this link.")
    ] = None,
    order: Annotated[Order, Option(help="By when they were found, or by their own dates.")] = "found",
    since: Annotated[str | None, Option(metavar="TIME", help="Only those published then or later.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Only those published before then.")] = None,
    found_since: Annotated[str | None, Option(metavar="TIME", help="Only those found then or later.")] = None,
    found_until: Annotated[str | None, Option(metavar="TIME", help="Only those found before then.")] = None,
    limit: Limit = None,
    as_json: AsJSON = False,
) -> None:
    """List entries, newest first."""
    from crawler.monitor.search import find_by_part
    from crawler.store import views
    from crawler.store.listing import Listing, parse_link
    from crawler.subscriptions.filters import parse_folder
    from crawler.subscriptions.readers import require_reader

    if name is not None and reader is not None:
        raise InvalidInput("name a feed or a reader, not both")
    wanted = Listing(
        order,
        since=parse_time(since),
        until=parse_time(until),
        found_since=parse_time(found_since),
        found_until=parse_time(found_until),
        folder=parse_folder(folder, reader),
        page=None if url is None else parse_link(url),
    )
    with open_services().db.read() as tx:
        feed_id = None if name is None else find_by_part(tx, name, follow_merge=False)
        if reader is not None:
            require_reader(tx, reader)

        def rows() -> Iterator[JSON]:
            before = None
            while True:
                listing = replace(wanted, before=before)
                found, before = views.entry_page(
                    tx, limit=page_size(limit), feed_id=feed_id, reader=reader, listing=listing
                )
                yield from found
                if before is None:
                    return

        show_rows(
            rows(),
            limit,
            as_json,
            ("ID", "PUBLISHED", "SOURCE", "TITLE", "URL"),
            lambda e: (e["id"], (e["published_at"] or "")[:10], e["source"]["title"], e["title"], e["url"]),
        )
