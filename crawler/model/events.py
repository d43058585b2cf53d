"""The types of event."""

from typing import Literal, get_args

# Filters and the API's schema take the types of event from here.
EntryEventType = Literal["entry.created", "entry.updated", "entry.removed"]
FeedEventType = Literal[
    "feed.updated",
    "feed.moved",
    "feed.merged",
    "feed.split",
    "feed.failing",
    "feed.recovered",
    "feed.gap",
    "feed.gone",
    "feed.opted_out",
]
ArticleEventType = Literal["article.ready"]
EventType = Literal[EntryEventType, FeedEventType, ArticleEventType]
EVENT_TYPES = get_args(EventType)

# Why a new entry is not news: it was in the feed's first fetch; it appeared while the feed had no reader;
# it came from the feed's archive; only a newer parser could read it; or it is older than the feed's others.
BackfillReason = Literal["first_fetch", "no_reader", "archive", "reread", "old_date"]
