"""Feeds, entries and checks in their public JSON shape, for the command line, the API and webhooks."""

import json
import time
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urljoin

from sqlalchemy import Select, Text, case, cast, func, select, tuple_, union_all

from crawler.model import NotFound
from crawler.policy import urls
from crawler.store.dialects import Transaction
from crawler.store.feeds import LARGEST_ID
from crawler.store.tables import checks, entries, feeds, former_subscriptions, schedules, subscriptions

JSON = dict[str, Any]

_FEEDS = select(feeds, *(column for column in schedules.c if column.name != "id")).join_from(
    schedules, feeds, schedules.c.id == feeds.c.id
)
_ENTRIES = select(
    *entries.c["id", "feed_id", "guid", "url", "title", "content_html", "summary_html"],
    *entries.c["published_at", "updated_at", "first_seen_at", "details"],
)


def rfc3339(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at // 1, UTC).isoformat().replace("+00:00", "Z")


def feed(tx: Transaction, feed_id: int) -> JSON:
    """One live feed. Resolve other names with `feeds.find` first."""
    for found in feeds_by_id(tx, [feed_id]).values():
        return found
    raise NotFound(f"there is no feed {feed_id}")


def feeds_by_id(tx: Transaction, ids: Collection[int]) -> dict[int, JSON]:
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
) -> list[JSON]:
    order = schedules.c.id if reader is None else subscriptions.c.feed_id
    query = _FEEDS.where(order > after).order_by(order).limit(limit)
    if state is not None:
        query = query.where(schedules.c.state == state)
    if state in ("failing", "gone"):
        query = query.where(schedules.c.cause.is_not(None))
    if reader is not None:
        query = query.join(subscriptions, subscriptions.c.feed_id == schedules.c.id)
        query = query.where(subscriptions.c.reader_id == reader)
    return [_feed(row) for row in tx.execute(query)]


def subscription_page(tx: Transaction, reader: str, *, after: int, limit: int) -> list[JSON]:
    query = select(subscriptions).where(subscriptions.c.reader_id == reader, subscriptions.c.feed_id > after)
    rows = tx.execute(query.order_by(subscriptions.c.feed_id).limit(limit)).all()
    found = feeds_by_id(tx, [row.feed_id for row in rows])
    return [
        {
            "feed": found[row.feed_id],
            "title": row.title,
            "folder": json.loads(row.folder or "[]"),
            "boost": row.boost,
            "full_text": row.full_text,
            "created_at": rfc3339(row.created_at),
        }
        for row in rows
    ]


def _feed(row: Any) -> JSON:
    row = row._mapping
    return {
        "id": row["id"],
        "url": urls.masked(row["url"]),
        **{name: row[name] for name in ("title", "state", "subscribers", "interval_seconds", "reason")},
        "next_check_at": rfc3339(row["next_check_at"]),
        "failures": row["failures"],
        "error": row["error"],
        "push": (row["push_until"] or 0) > time.time(),
        **{name: row[name] for name in ("cause", "warning", "private", "format", "site_url", "description")},
        **{name: row[name] for name in ("language", "image", "hub_url")},
        **{name: rfc3339(row[name]) for name in ("checked_at", "succeeded_at", "push_until", "pushed_at")},
        "last_post_at": rfc3339(row["last_post_at"]) if row["stored"] else None,
    }


def entries_by_id(tx: Transaction, ids: Collection[int]) -> dict[int, JSON]:
    if not ids:
        return {}
    rows = tx.execute(_ENTRIES.where(tx.among(entries.c.id, ids))).all()
    origins = select(*feeds.c["id", "title", "site_url", "url", "private"])
    sources = {
        row.id: {"title": row.title, "url": row.site_url or _public_url(row.url, row.private)}
        for row in tx.execute(origins.where(tx.among(feeds.c.id, {row[1] for row in rows})))
    }
    found = {}
    for entry_id, feed_id, guid, url, title, content, summary, published, updated, seen, details in rows:
        found[entry_id] = {
            "id": entry_id,
            "feed_id": feed_id,
            "guid": guid,
            "url": url,
            "title": title,
            "content_html": content,
            "summary_html": summary,
            "published_at": rfc3339(published),
            "updated_at": rfc3339(updated),
            "first_seen_at": rfc3339(seen),
            "authors": [],
            "categories": [],
            "image": None,
            "enclosures": [],
            "podcast": None,
            **json.loads(details),
            "source": sources[feed_id],
        }
    return found


def _public_url(url: str, private: bool) -> str:
    return urljoin(urls.without_credentials(url), "/") if private else url


def entry(tx: Transaction, entry_id: int) -> JSON:
    for found in entries_by_id(tx, [max(min(entry_id, LARGEST_ID), 0)]).values():
        return found
    raise NotFound(f"there is no entry {entry_id}")


def entry_page(
    tx: Transaction,
    *,
    before: int | None = None,
    limit: int,
    feed_id: int | None = None,
    reader: str | None = None,
) -> list[JSON]:
    """Entries, newest first. Those of a feed that was merged away go on with its target's."""
    before = LARGEST_ID if before is None else before
    if feed_id is not None:
        merge = tx.execute(
            select(feeds.c.merged_into, feeds.c.merged_after).where(feeds.c.id == feed_id)
        ).first()
        ranges = [(feed_id, 0), *([(merge[0], merge[1])] if merge and merge[0] else [])]
        ids = [
            found
            for feed, after in ranges
            for found in tx.execute(_newest(before, limit, feed, after)).scalars()
        ]
    elif reader is not None:
        ids = _reader_entry_ids(tx, reader, before, limit)
    else:
        ids = list(
            tx.execute(
                select(entries.c.id).where(entries.c.id < before).order_by(entries.c.id.desc()).limit(limit)
            ).scalars()
        )
    ids = sorted(ids, reverse=True)[:limit]
    found = entries_by_id(tx, ids)
    return [found[entry_id] for entry_id in ids if entry_id in found]


def _newest(before: int, limit: int, feed_id: Any, after: Any) -> Select[Any]:
    # Compared as a pair, so that only the index on (feed_id, id) can serve it. Left the choice,
    # PostgreSQL may walk every feed's entries backwards in search of this one's.
    return (
        select(entries.c.id)
        .where(tuple_(entries.c.feed_id, entries.c.id) > tuple_(feed_id, after))
        .where(tuple_(entries.c.feed_id, entries.c.id) < tuple_(feed_id, before))
        .order_by(entries.c.feed_id.desc(), entries.c.id.desc())
        .limit(limit)
    )


def _reader_entry_ids(tx: Transaction, reader: str, before: int, limit: int) -> list[int]:
    """The page can come only from the feeds with the newest entries, so just those are read."""
    held = union_all(
        *(
            select(table.c.feed_id, table.c.after_entry).where(table.c.reader_id == reader)
            for table in (subscriptions, former_subscriptions)
        )
    ).subquery()
    newest = _newest(before, 1, held.c.feed_id, held.c.after_entry).scalar_subquery().label("newest")
    tops = tx.execute(
        select(held.c.feed_id, held.c.after_entry, newest).order_by(newest.desc().nulls_last()).limit(limit)
    ).all()
    tops = [top for top in tops if top.newest is not None]
    floor = tops[-1].newest - 1 if len(tops) == limit else 0
    listed = _newest(
        before, limit, held.c.feed_id, case((held.c.after_entry > floor, held.c.after_entry), else_=floor)
    )
    listed_ids = listed.correlate(held).subquery()
    joined = select(func.aggregate_strings(cast(listed_ids.c.id, Text), ",")).scalar_subquery()
    query = select(joined).select_from(held).where(tx.among(held.c.feed_id, [top.feed_id for top in tops]))
    return [int(entry_id) for ids in tx.execute(query).scalars() if ids for entry_id in ids.split(",")]


def recent_checks(tx: Transaction, feed_id: int, *, since: float = 0, limit: int) -> list[JSON]:
    query = select(checks).where(checks.c.feed_id == feed_id, checks.c.at >= since)
    return [
        {
            "id": check_id(row.lease, feed_id),
            "at": rfc3339(row.at),
            **{name: getattr(row, name) for name in ("outcome", "status", "error", "egress", "second_try")},
            "bytes": row.size,
            "milliseconds": row.milliseconds,
            "new_entries": row.created,
        }
        for row in tx.execute(query.order_by(checks.c.at.desc()).limit(limit))
    ]


def check_id(lease: int, feed_id: int) -> str:
    return f"{lease:x}-{feed_id}"
