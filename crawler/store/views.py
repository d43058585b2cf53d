"""Reading feeds, entries and checks in the shapes of `shapes.py`."""

import json
import time
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, cast, overload

from sqlalchemy import func, select

from crawler.model import NotFound, PushState
from crawler.policy import privacy, urls
from crawler.policy.headers import OriginHeaders
from crawler.policy.identity.keys import match_key
from crawler.policy.push import is_pushed
from crawler.store import folders, former_entries, shapes, timelines
from crawler.store.dialects import Transaction
from crawler.store.entry_fields import read_details
from crawler.store.feeds import storable_id
from crawler.store.listing import Listing, Place
from crawler.store.tables import NOT_ACTIVE, checks, entries, feeds, schedules, subscriptions

_FEEDS = select(feeds, *(column for column in schedules.c if column.name != "id")).join_from(
    schedules, feeds, schedules.c.id == feeds.c.id
)
_ENTRIES = select(
    *entries.c["id", "feed_id", "guid", "url", "title", "content_html", "summary_html"],
    *entries.c["published_at", "updated_at", "first_seen_at", "removed_at", "details"],
    *entries.c["backfill", "story_key"],
)


@overload
def rfc3339(at: float) -> str: ...
@overload
def rfc3339(at: None) -> None: ...
def rfc3339(at: float | None) -> str | None:
    return None if at is None else _second_as_text(at // 1)


@lru_cache(maxsize=4096)
def _second_as_text(second: float) -> str:
    """Cached, because the entries and events of one commit all have the same time."""
    return datetime.fromtimestamp(second, UTC).isoformat().replace("+00:00", "Z")


def feed(tx: Transaction, feed_id: int) -> shapes.Feed:
    """One live feed. Resolve other names with `feeds.find` first."""
    for found in feeds_by_id(tx, [feed_id]).values():
        return found
    raise NotFound(f"there is no feed {feed_id}")


def feeds_by_id(tx: Transaction, ids: Collection[int]) -> dict[int, shapes.Feed]:
    """Each id's feed; for one that was merged away, the feed that it became."""
    if not ids:
        return {}
    live = select(feeds.c.id, func.coalesce(feeds.c.merged_into, feeds.c.id)).where(tx.among(feeds.c.id, ids))
    targets = {row[0]: row[1] for row in tx.execute(live)}
    found = {
        row.id: _feed(row)
        for row in tx.execute(_FEEDS.where(tx.among(schedules.c.id, set(targets.values()))))
    }
    return {feed_id: found[target] for feed_id, target in targets.items() if target in found}


def feed_page(
    tx: Transaction, *, after: int = 0, limit: int, state: str | None = None, reader: str | None = None
) -> list[shapes.Feed]:
    # Each table is given the bound, or a merge join reads the others from their first row.
    query = _FEEDS.where(schedules.c.id > after, feeds.c.id > after).order_by(schedules.c.id).limit(limit)
    query = query.where(feeds.c.probe_for.is_(None))
    if state is not None:
        query = query.where(schedules.c.state == state)
    if state not in (None, "active"):
        query = query.where(NOT_ACTIVE)
    if reader is not None:
        query = query.join(subscriptions, subscriptions.c.feed_id == schedules.c.id)
        query = query.where(subscriptions.c.reader_id == reader, subscriptions.c.feed_id > after)
        query = query.order_by(None).order_by(subscriptions.c.feed_id)
    return [_feed(row) for row in tx.execute(query)]


def subscription_page(tx: Transaction, reader: str, *, after: int, limit: int) -> list[shapes.Subscription]:
    query = select(subscriptions).where(subscriptions.c.reader_id == reader, subscriptions.c.feed_id > after)
    rows = tx.execute(query.order_by(subscriptions.c.feed_id).limit(limit)).all()
    found = feeds_by_id(tx, [row.feed_id for row in rows])
    return [
        {
            "feed": found[row.feed_id],
            "title": row.title,
            "folder": list(folders.from_column(row.folder)),
            "boost": row.boost,
            "interval_seconds": row.interval_seconds,
            "full_text": row.full_text,
            "private": row.private,
            "created_at": rfc3339(row.created_at),
        }
        for row in rows
        if row.feed_id in found  # Unless it was erased just now.
    ]


def subscription(tx: Transaction, reader: str, feed_id: int) -> shapes.Subscription:
    """The subscription must exist."""
    return subscription_page(tx, reader, after=feed_id - 1, limit=1)[0]


def _feed(stored: Any) -> shapes.Feed:
    row = stored._mapping
    push = PushState(push_until=row["push_until"], push_missed=row["push_missed"])
    return {
        "id": row["id"],
        "url": urls.masked(row["url"]),
        "title": row["title"],
        "state": row["state"],
        "subscribers": row["subscribers"],
        "interval_seconds": row["interval_seconds"],
        "reason": row["reason"],
        "next_check_at": rfc3339(row["next_check_at"]),
        "failures": row["failures"],
        "error": _remark(row["error"], row["url"], row["private"]),
        "header_names": OriginHeaders.parse(row["headers"]).names if row["headers"] else [],
        "warning": _remark(row["warning"], row["url"], row["private"]),
        "push": is_pushed(push, time.time()),
        "cause": row["cause"],
        "private": row["private"],
        "format": row["format"],
        "site_url": row["site_url"],
        "description": row["description"],
        "language": row["language"],
        "image": row["image"],
        "hub_url": row["hub_url"],
        "podcast": json.loads(row["podcast"]) if row["podcast"] else None,
        "backfill": json.loads(row["archive_progress"]) if row["archive_progress"] else None,
        "extensions": json.loads(row["extensions"]) if row["extensions"] else [],
        "checked_at": rfc3339(row["checked_at"]),
        "succeeded_at": rfc3339(row["succeeded_at"]),
        "push_until": rfc3339(row["push_until"]),
        "pushed_at": rfc3339(row["pushed_at"]),
        "merging_into": row["merge_target"],
        "last_post_at": rfc3339(row["last_post_at"]) if row["stored"] else None,
    }


def _remark(text: str | None, url: str, private: bool) -> str | None:
    """An error or a warning, which may have been stored before its feed became private."""
    return privacy.conceal(text, url) if text and private else text


def entries_by_id(tx: Transaction, ids: Collection[int]) -> dict[int, shapes.Entry]:
    """Each id's entry; for one that a merge replaced, the entry that it became."""
    found = _stored_entries(tx, ids)
    successors = former_entries.successors(tx, set(ids) - found.keys())
    later = _stored_entries(tx, set(successors.values()))
    return found | {old: later[new] for old, new in successors.items() if new in later}


def _stored_entries(tx: Transaction, ids: Collection[int]) -> dict[int, shapes.Entry]:
    if not ids:
        return {}
    rows = tx.execute(_ENTRIES.where(tx.among(entries.c.id, ids))).all()
    query = select(*feeds.c["id", "title", "site_url", "url", "private"])
    origins = tx.execute(query.where(tx.among(feeds.c.id, {row[1] for row in rows}))).all()
    sources = {origin.id: shapes.Source(title=origin.title, url=_site_of(origin)) for origin in origins}
    secret_urls = {origin.id: origin.url for origin in origins if origin.private}
    found: dict[int, shapes.Entry] = {}
    for row in rows:
        entry_id, feed_id, guid, url, title, content, summary, published, updated, seen, removed, *rest = (
            _without_feed_address(row, secret_urls[row[1]]) if row[1] in secret_urls else row
        )
        details, backfill, story_key = rest
        found[entry_id] = {
            "id": entry_id,
            "feed_id": feed_id,
            "match_key": match_key(url, title, published, content or summary),
            "guid": guid,
            "url": url,
            "title": title,
            "content_html": content,
            "summary_html": summary,
            "published_at": rfc3339(published),
            "updated_at": rfc3339(updated),
            "first_seen_at": rfc3339(seen),
            "removed_at": rfc3339(removed),
            "backfill": backfill,
            "story_key": None if story_key is None else f"{story_key % 2**64:016x}",
            **cast(shapes.EntryDetails, read_details(details)),
            "source": sources[feed_id],
        }
    return found


def _site_of(feed: Any) -> str:
    url: str = feed.site_url or urls.without_credentials(feed.url)
    return privacy.without_feed_address(url, feed.url) if feed.private else url


def _without_feed_address(row: Iterable[Any], url: str) -> list[Any]:
    return [privacy.without_feed_address(value, url) if isinstance(value, str) else value for value in row]


def entry(tx: Transaction, entry_id: int) -> shapes.Entry:
    for found in entries_by_id(tx, [storable_id(entry_id)]).values():
        return found
    raise NotFound(f"there is no entry {entry_id}")


def entry_page(
    tx: Transaction,
    *,
    limit: int,
    feed_id: int | None = None,
    reader: str | None = None,
    listing: Listing | None = None,
) -> tuple[list[shapes.Entry], Place | None]:
    """Entries, newest first, and the `before` of the next page if there is one."""
    listing = listing or Listing()
    if listing.page is not None:
        held = None if reader is None else timelines.held_by_reader(reader, listing.folder)
        held = held if feed_id is None else timelines.held_by_feed(tx, feed_id)
        places = timelines.of_link(tx, listing.page, held, listing, limit + 1)
    elif feed_id is not None:
        places = timelines.of_feed(tx, feed_id, listing, limit + 1)
    elif reader is not None:
        places = timelines.of_reader(tx, reader, listing, limit + 1)
    else:
        places = timelines.of_everything(tx, listing, limit + 1)
    ids = [place.id for place in places[:limit]]
    found = entries_by_id(tx, ids)
    following = places[limit - 1] if len(places) > limit else None
    return [found[entry_id] for entry_id in ids if entry_id in found], following


def recent_checks(tx: Transaction, feed_id: int, *, limit: int) -> list[shapes.Check]:
    query = (
        select(checks, feeds.c.url, feeds.c.private)
        .join_from(checks, feeds, checks.c.feed_id == feeds.c.id)
        .where(checks.c.feed_id == feed_id)
    )
    return [
        {
            "id": check_id(row.lease, feed_id),
            "at": rfc3339(row.at),
            "outcome": row.outcome,
            "status": row.status,
            "egress": row.egress,
            "second_try": row.second_try,
            "error": _remark(row.error, row.url, row.private),
            "bytes": row.size,
            "milliseconds": row.milliseconds,
            "new_entries": row.created,
        }
        for row in tx.execute(query.order_by(checks.c.at.desc()).limit(limit))
    ]


def check_id(lease: int, feed_id: int) -> str:
    return f"{lease:x}-{feed_id}"
