"""One entry's story. A private feed is named by its origin and id, and a webhook by its id."""

from collections.abc import Iterator, Sequence
from typing import Any

from crawler.delivery.queries import filter_of
from crawler.explaining import queries
from crawler.explaining.delay import why_it_took
from crawler.explaining.queries import Logged
from crawler.model import BackfillReason
from crawler.policy import privacy
from crawler.policy.words import count, listed, utc
from crawler.store import former_entries, shapes, views
from crawler.store.dialects import Transaction

# An entry that changes daily has only this many of its latest changes told.
MOST_EVENTS = 30
MOST_WEBHOOKS = 20

_BACKFILL: dict[BackfillReason | None, str] = {
    "first_fetch": "it was already in the feed when that was first fetched",
    "no_reader": "it appeared while the feed had no active reader",
    "archive": "it came from the feed's archive",
    "reread": "it had been in the feed for some time, and only a newer version of Feedwright could read it",
    "old_date": "its date is older than those of the posts that the feed listed before",
    None: "it was old when it was found",
}
_FIELDS = {
    "url": "link",
    "content_html": "text",
    "summary_html": "summary",
    "published_at": "date",
    "updated_at": "date of update",
    "podcast": "podcast fields",
}


def story_of(tx: Transaction, entry: shapes.Entry, reader: str | None = None) -> list[str]:
    """Where and when it was found, what has happened to it since, and who has been told."""
    feed = views.feed(tx, entry["feed_id"])  # After a merge, the feed that the entry's became.
    ids = former_entries.with_former_ids(tx, entry["id"])
    events = queries.events_of_post(tx, ids)
    created = next(
        (each for each in events if each.type == "entry.created" and each.entry_id == entry["id"]), None
    )
    later = sorted([*events, *queries.moves_since(tx, ids, entry["id"])], key=lambda event: event.id)
    changes = [sentence for event in later if (sentence := _change(event, entry))]

    holder = (
        name_of(feed)
        if feed["id"] == entry["feed_id"]
        else f"Feed {entry['feed_id']}, which is now feed {feed['id']},"
    )
    sentences = [f"{holder} has it as entry {entry['id']}.", *why_it_took(tx, entry, feed)]
    sentences += _news(entry, created)
    if len(changes) > MOST_EVENTS:
        sentences.append(f"Left out here: {count(len(changes) - MOST_EVENTS, 'earlier change')}.")
    sentences += changes[-MOST_EVENTS:]
    if entry["removed_at"] and not any(event.type == "entry.removed" for event in events):
        sentences.append(f"At {utc(entry['removed_at'])} its publisher was found to have pulled it.")
    if reader is not None:
        sentences.append(_following(tx, entry, feed, reader))
    return [*sentences, *_deliveries(tx, events, reader)]


def name_of(feed: shapes.Feed) -> str:
    if feed["private"]:
        return f"Private feed {feed['id']} ({privacy.origin_of(feed['url'])})"
    return f"Feed {feed['id']} ({privacy.shown_url(feed['url'], private=False)})"


def _news(entry: shapes.Entry, created: Logged | None) -> Iterator[str]:
    detail = created.detail if created else {}
    if entry["backfill"]:
        yield f"It was backfill, and not news, because {_BACKFILL[detail.get('backfill_reason')]}."
    elif entry["backfill"] is not None:
        yield "It was announced as news."
    if "new_reason" in detail:
        yield f"It was taken for a new post. {detail['new_reason']}"
    if created is None:
        yield "The log no longer reaches back to when it was found, so earlier changes are not told here."


def _change(event: Logged, entry: shapes.Entry) -> str | None:
    at, changed = f"At {utc(event.at)}", event.detail.get("changed", [])
    fields = listed([_FIELDS.get(name, name) for name in changed if name != "removed_at"])
    match event.type:
        case "entry.created" if event.entry_id != entry["id"]:
            return (
                f"{at} feed {event.feed_id}, which has since been merged, found it as entry {event.entry_id}."
            )
        case "entry.updated" if "removed_at" in changed:
            return f"{at} its publisher had put it back" + (
                f", with a change to its {fields}." if fields else "."
            )
        case "entry.updated" if "url" in changed:
            return f"{at} it had moved to another link. That changed its {fields}."
        case "entry.updated":
            return f"{at} an edit changed its {fields}." if fields else f"{at} it was edited."
        case "entry.removed":
            return f"{at} its publisher was found to have pulled it."
        case "feed.moved":
            return f"{at} feed {event.feed_id} moved to another address."
        case "feed.merged":
            return f"{at} feed {event.feed_id} was merged into feed {event.detail['merged_into']}."
    return None


def _following(tx: Transaction, entry: shapes.Entry, feed: shapes.Feed, reader: str) -> str:
    since = queries.subscribed_at(tx, reader, feed["id"])
    if since is None:
        return f"Reader {reader} does not follow this feed."
    follows = f"Reader {reader} has followed this feed since {utc(since)}"
    if not queries.is_listed_for(tx, reader, entry["id"]):
        return f"{follows}, but this entry is from another feed's past, and is not in their list."
    if since > queries.times_of(tx, entry["id"]).first_seen_at:
        return f"{follows}. The post was announced before that, so it is only in their list of entries."
    return f"{follows}, before the post was found."


def _deliveries(tx: Transaction, events: Sequence[Logged], reader: str | None) -> Iterator[str]:
    hooks = queries.webhooks_for(tx, {event.feed_id for event in events}, reader, MOST_WEBHOOKS + 1)
    for hook in hooks[:MOST_WEBHOOKS] if events else ():
        wanted = queries.matching(tx, [event.id for event in events], filter_of(hook))
        yield f"Webhook {hook.id} {_progress(hook, [event for event in events if event.id in wanted])}."
    if events and len(hooks) > MOST_WEBHOOKS:
        yield "There are more webhooks. Name a reader to leave out those of the others."


def _progress(hook: Any, wanted: Sequence[Logged]) -> str:
    if not wanted:
        return "leaves out this post's events, by its filter"
    if waiting := [event for event in wanted if event.id > hook.number]:
        state = "disabled" if not hook.enabled else "failing" if hook.failures else "behind"
        sent = (
            "its " + count(len(waiting), "event")
            if waiting == wanted
            else f"its last {count(len(waiting), 'event').removeprefix('1 ')}"
        )
        return f"is {state}, and has yet to be sent {sent}"
    if earlier := [event for event in wanted if event.at < hook.created_at]:
        what = "its events" if earlier == wanted else f"the first {len(earlier)} of its {len(wanted)} events"
        return f"is up to date. It was added after {what}, so only a replay will have sent it those"
    return f"has been sent its {count(len(wanted), 'event')}"
