"""What the API answers with, for its OpenAPI document. The store's views build the answers themselves."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field

from crawler.model import (
    EVENT_TYPES,
    Author,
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
from crawler.monitor.waiting import WaitCause
from crawler.tokens.scopes import Scope

FollowOn = Annotated[str, Field(description="Read the event log after this to miss nothing.")]
NextPage = Annotated[int | None, Field(description="Where the next page starts; null on the last.")]


class Backfill(BaseModel):
    """How far the walk of a feed's archive has come."""

    state: Literal["running", "done", "failed"]
    pages: int = Field(description="Read so far, counting the feed itself.")
    entries: int = Field(description="Added so far.")
    reason: str | None = Field(description="Why it ended, or why it is waiting to try a page again.")


class Feed(BaseModel):
    id: int
    url: str = Field(description="Any user and password are masked.")
    title: str | None
    state: State
    subscribers: int = Field(description="Active readers.")
    interval_seconds: int | None
    reason: str = Field(description="Why it is checked when it is.")
    next_check_at: datetime | None
    failures: int = Field(description="Failed checks in a row.")
    error: str | None
    push: bool = Field(description="Whether a WebSub hub is pushing it.")
    cause: Outcome | None = Field(description="The kind of `error`.")
    warning: str | None
    private: bool
    header_names: list[str] = Field(
        description="Of the headers sent with its requests. No answer has their values."
    )
    format: str | None
    site_url: str | None
    description: str | None
    language: str | None
    image: str | None
    hub_url: str | None
    backfill: Backfill | None = Field(description="Null unless its archive was asked for.")
    podcast: Show | None
    extensions: list[Extension]
    checked_at: datetime | None
    succeeded_at: datetime | None
    push_until: datetime | None
    pushed_at: datetime | None
    merging_into: int | None = Field(description="The feed that it redirects to, while a merge is pending.")
    last_post_at: datetime | None


class Waiting(BaseModel):
    cause: WaitCause
    reason: str
    expected_at: datetime | None = Field(
        description="About when it will be tried. Null until the operator acts."
    )


class FeedInDetail(Feed):
    waiting: Waiting | None = Field(description="Why it is not, or will not be, checked at `next_check_at`.")


class FeedPage(BaseModel):
    feeds: list[Feed]
    next: NextPage


class Check(BaseModel):
    id: str
    at: datetime
    outcome: Outcome
    status: int | None
    error: str | None
    egress: str
    second_try: bool
    bytes: int
    milliseconds: int
    new_entries: int


class Checks(BaseModel):
    checks: list[Check]


class Source(BaseModel):
    title: str | None
    url: str


class Entry(BaseModel):
    id: int
    feed_id: int
    guid: str | None
    url: str | None
    title: str | None = Field(description="Plain text.")
    content_html: str | None = Field(description="Sanitised.")
    summary_html: str | None = Field(description="Sanitised.")
    published_at: datetime | None
    updated_at: datetime | None
    first_seen_at: datetime
    removed_at: datetime | None = Field(description="When its publisher was found to have pulled it.")
    authors: list[Author]
    categories: list[str]
    image: str | None
    enclosures: list[Enclosure]
    media: list[Media]
    podcast: Podcast | None
    extensions: list[Extension]
    source: Source


class EntryPage(BaseModel):
    entries: list[Entry]
    next: int | str | None = Field(description="The `before` of the next page; null on the last.")
    cursor: FollowOn


class _Event(BaseModel):
    cursor: str
    at: datetime
    feed_id: int


class EntryEvent(_Event):
    type: EntryEventType
    entry_id: int
    backfill: bool = Field(description="The post is old, so do not notify for it.")
    entry: Entry | None = Field(description="As it is now; null once retention has removed it.")


class FeedEvent(_Event):
    type: FeedEventType
    feed: Feed = Field(description="As it is now; after a merge, the feed that it became.")
    old_url: str | None = Field(None, description="With `feed.moved`.")
    new_url: str | None = Field(None, description="With `feed.moved`.")
    merged_into: int | None = Field(None, description="With `feed.merged`.")
    entry_map: dict[str, int] | None = Field(
        None, description="With `feed.merged`: the target's entry id for each post that both feeds had."
    )
    split_from: int | None = Field(None, description="With `feed.split`.")


class OtherEvent(_Event):
    """A type that a later version has added. Ignore it."""

    type: str = Field(json_schema_extra={"not": {"enum": list(EVENT_TYPES)}})


def _admit_other_events(schema: dict[str, Any]) -> None:
    """Without this, a client generated today would fail at the first event of a new type."""
    schema["oneOf"] = schema.pop("anyOf")
    kinds = {"EntryEvent": get_args(EntryEventType), "FeedEvent": get_args(FeedEventType)}
    mapping = {name: f"#/components/schemas/{kind}" for kind, names in kinds.items() for name in names}
    schema["discriminator"] = {"propertyName": "type", "mapping": mapping}


Event = Annotated[EntryEvent | FeedEvent | OtherEvent, Field(json_schema_extra=_admit_other_events)]


class WebhookPayload(BaseModel):
    events: list[Event]


class EventPage(BaseModel):
    events: list[Event]
    next: str = Field(description="The `after` of the next request.")


class Reader(BaseModel):
    id: str
    plan: Plan
    active: bool
    active_at: datetime | None


class ReaderPage(BaseModel):
    readers: list[Reader]
    next: str | None = Field(description="Where the next page starts; null on the last.")


class Subscription(BaseModel):
    feed: Feed
    title: str | None
    folder: list[str]
    boost: bool
    interval_seconds: int | None
    full_text: bool
    private: bool
    created_at: datetime


class SubscriptionPage(BaseModel):
    subscriptions: list[Subscription]
    next: NextPage


class SubscribedFeed(Feed):
    cursor: FollowOn
    entries: list[Entry] | None = Field(None, description="With `wait`: the newest.")
    next: int | None = Field(None, description="With `wait`: the `before` that lists any older entries.")


class ImportResult(BaseModel):
    url: str
    result: Literal["added", "present", "skipped"]
    feed_id: int | None
    reason: str | None
    has_entries: bool = Field(description="Its feed had entries before the `cursor`: list them to have them.")


class Imported(BaseModel):
    results: list[ImportResult]
    cursor: FollowOn


class Webhook(BaseModel):
    id: str
    url: str
    types: list[EventType] = Field(description="Empty if it takes every type.")
    feed: int | None
    reader: str | None
    state: Literal["active", "failing", "disabled"]
    cursor: str = Field(description="Events up to this one have been delivered.")
    lag_events: int
    lag_seconds: float = Field(description="The age of the oldest event that is still to be delivered.")
    failures: int = Field(description="Failed deliveries in a row.")
    last_error: str | None
    last_error_at: datetime | None
    retry_at: datetime | None
    delivered_at: datetime | None
    created_at: datetime


class NewWebhook(Webhook):
    secret: str = Field(description="Verifies the signatures. It is shown only this once.")


class Webhooks(BaseModel):
    webhooks: list[Webhook]


class Token(BaseModel):
    name: str
    scopes: list[Scope]
    created_at: datetime


class Tokens(BaseModel):
    tokens: list[Token]


class NewToken(BaseModel):
    name: str
    token: str = Field(description="It is shown only this once.")
