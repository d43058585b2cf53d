"""What became of the post at a link, or why there may be none."""

from typing import Annotated

from typing_extensions import TypedDict

from crawler.explaining import queries
from crawler.explaining.posts import name_of, story_of
from crawler.policy import urls
from crawler.policy.pages import Page
from crawler.policy.words import count, utc
from crawler.store import events, search_terms, shapes, timelines, views
from crawler.store.dialects import Transaction
from crawler.store.listing import Listing, parse_link
from crawler.subscriptions.readers import require_reader

MOST_PARTS = 20
MOST_GAPS = 3

_STATES = {
    "new": "has not been fetched yet",
    "active": "is being checked",
    "failing": "is failing",
    "gone": "is gone, and is no longer checked",
    "idle": "has no active reader, so it is not checked",
    "opted_out": "is not checked, because its publisher has opted out",
}


class Explanation(TypedDict):
    """The story of the post in one feed, or the state of a feed that does not have it."""

    feed_id: Annotated[int, shapes.Owner(spares_other_addresses=True)]
    entry_id: Annotated[int | None, shapes.about("Null if no entry has the link.")]
    sentences: Annotated[list[str], shapes.about("For people: their wording may change.")]


class Why(TypedDict):
    summary: str
    feeds: list[Explanation]


def why(tx: Transaction, link: str, reader: str | None = None) -> Why:
    """`tx` must be a read that has not begun, so that all of the answer is of one moment."""
    page = parse_link(link)
    events.freeze(tx)
    if reader is not None:
        require_reader(tx, reader)
    ids = _entry_ids(tx, page, reader)
    if not ids:
        return _of_site(tx, page, reader)
    entries = views.entries_by_id(tx, ids[:MOST_PARTS])
    found = [entries[entry_id] for entry_id in ids if entry_id in entries]
    if len(ids) > MOST_PARTS:
        summary = f"More than {MOST_PARTS} entries have this link. These are some of them."
    else:
        summary = f"This link is in {count(len({entry['feed_id'] for entry in found}), 'feed')}."
    stories = [
        Explanation(feed_id=entry["feed_id"], entry_id=entry["id"], sentences=story_of(tx, entry, reader))
        for entry in found
    ]
    return Why(summary=summary, feeds=stories)


def _entry_ids(tx: Transaction, page: Page, reader: str | None) -> list[int]:
    """The reader's own come first."""
    scopes = [None] if reader is None else [timelines.held_by_reader(reader), None]
    places = (timelines.of_link(tx, page, held, Listing(), MOST_PARTS + 1) for held in scopes)
    return list(dict.fromkeys(place.id for each in places for place in each))


def _of_site(tx: Transaction, page: Page, reader: str | None) -> Why:
    name = urls.hostname("https://" + page.address)
    for domain in (name, urls.budget_host(name)):
        if ids := search_terms.under_domain(tx, domain, MOST_PARTS + 1):
            break
    else:
        return Why(summary=f"No entry has this link, and no feed is of {name}.", feeds=[])
    if reader is not None:
        # On a site with thousands of channels, the reader's own must not be left out.
        theirs = search_terms.under_domain(tx, domain, MOST_PARTS, reader=reader)
        ids = list(dict.fromkeys([*theirs, *ids]))
    # A feed that was merged away stands for its target, which may be here as well.
    found = views.feeds_by_id(tx, ids[:MOST_PARTS])
    feeds = {found[feed_id]["id"]: found[feed_id] for feed_id in ids if feed_id in found}
    which = f"{MOST_PARTS} of the feeds" if len(ids) > MOST_PARTS else "the feeds"
    return Why(
        summary=f"No entry has this link. These are {which} of {domain}.",
        feeds=[
            Explanation(feed_id=feed_id, entry_id=None, sentences=_state_of(tx, feed, reader))
            for feed_id, feed in feeds.items()
        ],
    )


def _state_of(tx: Transaction, feed: shapes.Feed, reader: str | None) -> list[str]:
    sentences = [f"{name_of(feed)} {_STATES[feed['state']]}."]
    if feed["error"]:
        sentences.append(f"Its last check failed: {feed['error'].rstrip('.')}.")
    if feed["succeeded_at"]:
        sentences.append(f"It was last read at {utc(feed['succeeded_at'])}.")
    if feed["next_check_at"]:
        sentences.append(f"Its next check is due at {utc(feed['next_check_at'])}.")
    if feed["warning"]:
        sentences.append(f"In its last document, {feed['warning'].rstrip('.')}.")
    for gap in queries.latest_gaps(tx, feed["id"], MOST_GAPS):
        if gap.detail.get("missing_from"):
            dates = utc(gap.detail["missing_from"]), utc(gap.detail["missing_until"])
            sentences.append(
                "Posts from {} to {} may be missing: they left the feed between two checks.".format(*dates)
            )
        else:
            sentences.append(
                f"Posts from before {utc(gap.at)} may be missing: they left the feed between two checks."
            )
    if reader is not None:
        follows = queries.subscribed_at(tx, reader, feed["id"]) is not None
        sentences.append(f"Reader {reader} {'follows' if follows else 'does not follow'} it.")
    return sentences
