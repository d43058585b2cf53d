"""What was announced of one feed, newest first, as the operator reads it."""

import json
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from sqlalchemy import select

from crawler.policy import privacy
from crawler.policy.secrets import surely_has_secret
from crawler.policy.words import count, utc
from crawler.store import feeds, shapes, views
from crawler.store.dialects import Transaction
from crawler.store.tables import events

MOST_LINES = 50
# A first fetch or an archive may bring thousands of old posts, which make one line.
MOST_EVENTS_READ = 5000

# What each type of event is called, and its tone on the page.
_KINDS = {
    "entry.created": ("news", "good"),
    "entry.updated": ("edit", "info"),
    "entry.removed": ("removal", "warn"),
    "feed.updated": ("feed edited", "info"),
    "feed.moved": ("move", "info"),
    "feed.merged": ("merge", "info"),
    "feed.split": ("split", "info"),
    "feed.gap": ("gap", "bad"),
    "feed.failing": ("failing", "bad"),
    "feed.recovered": ("recovered", "good"),
    "feed.gone": ("gone", "bad"),
    "feed.opted_out": ("opted out", "warn"),
}


@dataclass(frozen=True, slots=True)
class Line:
    at: str
    kind: str
    tone: str
    # None unless it is about one entry that is still stored.
    entry: shapes.Entry | None
    remark: str


def timeline(tx: Transaction, feed: shapes.Feed) -> list[Line]:
    """The latest lines. Of the feeds that were merged into this one, only the merges are told."""
    former_ids = feeds.with_former_ids(tx, [feed["id"]])[1:]
    merges = tx.among(events.c.feed_id, former_ids) & (events.c.type == "feed.merged")
    # Adding 0 hides the primary key from the planner, which might read the whole log backwards.
    newest_first = (events.c.id + 0).desc()
    # An article is something that an app asked for, and no word of the publisher's.
    own = (events.c.feed_id == feed["id"]) & (events.c.type != "article.ready")
    query = select(events).where(own | merges).order_by(newest_first)
    rows = tx.execute(query.limit(MOST_EVENTS_READ)).all()
    runs = [list(run) for _, run in islice(groupby(rows, _run_of), MOST_LINES)]
    entries = views.entries_by_id(tx, {run[0].entry_id for run in runs} - {None})
    is_cut_short = len(rows) == MOST_EVENTS_READ
    lines = []
    for run in runs:
        event, at = run[0], views.rfc3339(run[0].at)
        kind, tone = ("backfill", "") if _is_backfill(event) else _KINDS.get(event.type, (event.type, ""))
        if len(run) > 1:
            at_least = "At least " if is_cut_short and run[-1] is rows[-1] else ""
            remark = f"{at_least}{count(len(run), 'old post')}, stored without being announced as news"
            lines.append(Line(at, kind, tone, None, remark))
        else:
            lines.append(Line(at, kind, tone, entries.get(event.entry_id), _remark(event, feed)))
    return lines


def _is_backfill(event: Any) -> bool:
    return bool(event.type == "entry.created" and event.backfill)


def _run_of(event: Any) -> int | None:
    """Backfill events in a row share a key. Any other event has one of its own."""
    return None if _is_backfill(event) else int(event.id)


def _remark(event: Any, feed: shapes.Feed) -> str:
    detail = json.loads(event.detail or "{}")
    match event.type:
        case "entry.updated" | "feed.updated" if detail.get("changed"):
            return f"Changed: {', '.join(detail['changed'])}"
        case "entry.removed":
            return "Pulled by its publisher"
        case "feed.moved":
            old, new = (_shown(detail[name], feed) for name in ("old_url", "new_url"))
            return f"From {old} to {new}"
        case "feed.merged":
            return f"Feed {event.feed_id} was merged into feed {detail['merged_into']}"
        case "feed.split":
            return f"From feed {detail['split_from']}"
        case "feed.gap" if detail.get("missing_from") and detail.get("missing_until"):
            return (
                f"Posts from {utc(detail['missing_from'])} to {utc(detail['missing_until'])} may be missing"
            )
        case "feed.gap":
            return "Posts may be missing: the feed listed none that it had before"
    return ""


def _shown(url: str, feed: shapes.Feed) -> str:
    return privacy.shown_url(url, private=feed["private"] or surely_has_secret(url))
