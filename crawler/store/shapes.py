"""Feeds, entries, events and the like as apps see them, in the API, in `--json` and in webhooks.

A shape is a `TypedDict`, so a view is a plain dict that costs nothing to check or convert. mypy holds the
code that builds them, mostly in `views.py`, to these shapes, and the OpenAPI document is made from them.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, GetPydanticSchema, WithJsonSchema
from typing_extensions import TypedDict  # Before Python 3.12, pydantic cannot read the one in `typing`.

from crawler.model import (
    Author,
    BackfillReason,
    Enclosure,
    EntryEventType,
    EventType,
    Extension,
    FeedEventType,
    Media,
    Outcome,
    Plan,
    Podcast,
    Show,
    State,
)

JSON = dict[str, Any]
Time = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]


@dataclass(frozen=True, slots=True)
class Owner:
    """Marks the field that says which feed a view is about: the feed's id, or its view.

    A `read` token sees the view whole if that feed is public. In any other view, and so in one that has no
    such field, it sees each address only up to its origin. `web/masking.py` does the cutting.
    """

    # Cut only the addresses that may hold the private feed's secret. An entry is of no use without its link.
    spares_other_addresses: bool = False


@dataclass(frozen=True, slots=True)
class Public:
    """Marks a field that every token sees whole, even if it looks like an address."""


@dataclass(frozen=True, slots=True)
class FormerAddress:
    """Marks an address that a feed has had. It may hold a secret even if the feed is public today."""


OwnerId = Annotated[int, Owner()]


def about(description: str) -> Any:
    """A field's description in the OpenAPI document."""
    return Field(description=description)


def stored_from(records: Any) -> GetPydanticSchema:
    """For JSON that was written from these records of the model, and is shown as it was stored."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(records))


class Backfill(TypedDict):
    """How far the walk of a feed's archive has come."""

    state: Literal["running", "done", "failed"]
    pages: Annotated[int, about("Read so far, counting the feed itself.")]
    entries: Annotated[int, about("Added so far.")]
    reason: Annotated[str | None, about("Why it ended, or why it is waiting to try a page again.")]


class Feed(TypedDict):
    id: OwnerId
    url: Annotated[str, about("Any user and password are masked.")]
    title: str | None
    state: State
    subscribers: Annotated[int, about("Active readers.")]
    interval_seconds: int | None
    reason: Annotated[str, about("Why it is checked when it is.")]
    next_check_at: Time | None
    failures: Annotated[int, about("Failed checks in a row.")]
    error: str | None
    push: Annotated[bool, about("Whether a WebSub hub is pushing it.")]
    cause: Annotated[Outcome | None, about("The kind of `error`.")]
    warning: str | None
    private: bool
    header_names: Annotated[
        list[str], about("Of the headers sent with its requests. No answer has their values.")
    ]
    format: str | None
    site_url: str | None
    description: str | None
    language: str | None
    image: str | None
    hub_url: str | None
    backfill: Annotated[Backfill | None, about("Null unless its archive was asked for.")]
    podcast: Annotated[JSON | None, stored_from(Show | None)]
    extensions: Annotated[list[JSON], stored_from(list[Extension])]
    checked_at: Time | None
    succeeded_at: Time | None
    push_until: Time | None
    pushed_at: Time | None
    merging_into: Annotated[int | None, about("The feed that it redirects to, while a merge is pending.")]
    last_post_at: Time | None


class Check(TypedDict):
    id: str
    at: Time
    outcome: Outcome
    status: int | None
    error: str | None
    egress: str
    second_try: bool
    bytes: int
    milliseconds: int
    new_entries: int


class Source(TypedDict):
    title: str | None
    url: str


class EntryDetails(TypedDict):
    """The fields of `model.Entry` that have no column of their own."""

    authors: Annotated[list[JSON], stored_from(list[Author])]
    categories: list[str]
    image: str | None
    enclosures: Annotated[list[JSON], stored_from(list[Enclosure])]
    media: Annotated[list[JSON], stored_from(list[Media])]
    podcast: Annotated[JSON | None, stored_from(Podcast | None)]
    extensions: Annotated[list[JSON], stored_from(list[Extension])]


class Entry(EntryDetails):
    id: int
    feed_id: Annotated[int, Owner(spares_other_addresses=True)]
    match_key: Annotated[str, about("Stays the same if a restore or a failover gives the post a new `id`.")]
    guid: str | None
    url: str | None
    title: Annotated[str | None, about("Plain text.")]
    content_html: Annotated[str | None, about("Sanitised.")]
    summary_html: Annotated[str | None, about("Sanitised.")]
    published_at: Time | None
    updated_at: Time | None
    first_seen_at: Time
    removed_at: Annotated[Time | None, about("When its publisher was found to have pulled it.")]
    backfill: Annotated[
        bool | None, about("It was old when it was found. Null for some entries that version 2.0 stored.")
    ]
    story_key: Annotated[
        str | None,
        about("Equal in every feed that links to the same page. Null if the link does not name this post."),
    ]
    source: Source


class Article(TypedDict):
    """The page that an entry links to. Only `ok` has more than `url` and `error`."""

    status: Literal["ok", "not_free", "failed"]
    url: Annotated[str | None, about("The entry's own link.")]
    title: str | None
    authors: Annotated[list[JSON], stored_from(list[Author])]
    published_at: Time | None
    language: str | None
    image: Annotated[str | None, about("The picture that the page gives for sharing.")]
    canonical_url: Annotated[str | None, about("The address that the page calls its own.")]
    content_html: Annotated[str | None, about("Sanitised.")]
    text: Annotated[str | None, about("`content_html` as plain text, with a blank line between paragraphs.")]
    error: Annotated[str | None, about("Only with `failed`.")]


class _Event(TypedDict):
    cursor: str
    at: Time
    feed_id: OwnerId
    rewound: NotRequired[
        Annotated[
            bool, about("Only to a webhook: a failover or a restore has undone events that it was sent.")
        ]
    ]


class EntryEvent(_Event):
    type: EntryEventType
    entry_id: int
    backfill: Annotated[bool, about("The post is old, so do not notify for it.")]
    entry: Annotated[Entry | None, about("As it is now; null once retention has removed it.")]
    backfill_reason: NotRequired[
        Annotated[BackfillReason | None, about("With an `entry.created` that is backfill: why.")]
    ]
    resembles: NotRequired[
        Annotated[int | None, about("With `entry.created`: an entry that it is like, but was not taken for.")]
    ]
    new_reason: NotRequired[Annotated[str | None, about("With `resembles`: why it was taken for new.")]]
    changed: NotRequired[
        Annotated[list[str] | None, about("With `entry.updated`: the entry's fields that have new values.")]
    ]


class ArticleEvent(_Event):
    type: Literal["article.ready"]
    entry_id: int
    entry: Annotated[Entry | None, about("As it is now; null once retention has removed it.")]
    reader: Annotated[str | None, Public(), about("The reader that the request named.")]
    article: Article


class FeedEvent(_Event):
    type: FeedEventType
    feed: Annotated[Feed, about("As it is now; after a merge, the feed that it became.")]
    old_url: NotRequired[Annotated[str | None, FormerAddress(), about("With `feed.moved`.")]]
    new_url: NotRequired[Annotated[str | None, FormerAddress(), about("With `feed.moved`.")]]
    merged_into: NotRequired[Annotated[int | None, about("With `feed.merged`.")]]
    entry_map: NotRequired[
        Annotated[
            dict[str, int] | None,
            about("With `feed.merged`: the target's entry id for each post that both feeds had."),
        ]
    ]
    missing_from: NotRequired[
        Annotated[Time | None, about("With `feed.gap`: posts may be missing from then")]
    ]
    missing_until: NotRequired[Annotated[Time | None, about("With `feed.gap`: and until then.")]]
    split_from: NotRequired[Annotated[int | None, about("With `feed.split`.")]]


Event = ArticleEvent | EntryEvent | FeedEvent


class Reader(TypedDict):
    id: Annotated[str, Public()]
    plan: Plan
    active: bool
    active_at: Time | None


class Subscription(TypedDict):
    feed: Annotated[Feed, Owner()]
    title: str | None
    folder: list[str]
    boost: bool
    interval_seconds: int | None
    full_text: bool
    private: bool
    created_at: Time


class Webhook(TypedDict):
    id: str
    url: str
    types: Annotated[list[EventType], about("Empty if it takes every type.")]
    feed: int | None
    reader: Annotated[str | None, Public()]
    folder: Annotated[list[str], about("Empty if it takes all of the reader's feeds.")]
    backfill: Annotated[bool, about("Whether it is sent the events of old posts.")]
    state: Literal["active", "failing", "disabled"]
    cursor: Annotated[str, about("Events up to this one have been delivered.")]
    lag_events: int
    lag_seconds: Annotated[float, about("The age of the oldest event that is still to be delivered.")]
    failures: Annotated[int, about("Failed deliveries in a row.")]
    last_error: str | None
    last_error_at: Time | None
    retry_at: Time | None
    delivered_at: Time | None
    created_at: Time


class NewWebhook(Webhook):
    secret: Annotated[str, about("Verifies the signatures. It is shown only this once.")]
