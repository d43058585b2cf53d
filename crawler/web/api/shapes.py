"""What only the API answers with: pages and other wrappings of the views in `store/shapes.py`."""

from typing import Annotated, Any, Literal, NotRequired, get_args

from pydantic import Field
from typing_extensions import TypedDict

from crawler.model import EVENT_TYPES, EntryEventType, FeedEventType
from crawler.monitor.waiting import Waiting
from crawler.store.shapes import (
    ArticleEvent,
    Check,
    Entry,
    EntryEvent,
    Feed,
    FeedEvent,
    Public,
    Reader,
    Subscription,
    Time,
    Webhook,
    about,
)
from crawler.tokens.queries import Token

FollowOn = Annotated[str, about("Read the event log after this to miss nothing.")]
NextPage = Annotated[int | None, about("Where the next page starts; null on the last.")]


class FeedInDetail(Feed):
    waiting: Annotated[Waiting | None, about("Why it is not, or will not be, checked at `next_check_at`.")]


class FeedPage(TypedDict):
    feeds: list[Feed]
    next: NextPage


class CheckList(TypedDict):
    checks: list[Check]


class EntryPage(TypedDict):
    entries: list[Entry]
    next: Annotated[int | str | None, about("The `before` of the next page; null on the last.")]
    cursor: FollowOn


class OtherEvent(TypedDict):
    """A type that a later version has added. Ignore it."""

    cursor: str
    at: Time
    feed_id: int
    type: Annotated[str, Field(json_schema_extra={"not": {"enum": list(EVENT_TYPES)}})]


def _admit_other_events(schema: dict[str, Any]) -> None:
    """Without this, a client generated today would fail at the first event of a new type."""
    schema["oneOf"] = schema.pop("anyOf")
    kinds = {"EntryEvent": get_args(EntryEventType), "FeedEvent": get_args(FeedEventType)}
    kinds["ArticleEvent"] = ("article.ready",)
    mapping = {name: f"#/components/schemas/{kind}" for kind, names in kinds.items() for name in names}
    schema["discriminator"] = {"propertyName": "type", "mapping": mapping}


AnyEvent = Annotated[
    ArticleEvent | EntryEvent | FeedEvent | OtherEvent, Field(json_schema_extra=_admit_other_events)
]


class WebhookPayload(TypedDict):
    events: list[AnyEvent]


class EventPage(TypedDict):
    events: list[AnyEvent]
    next: Annotated[str, about("The `after` of the next request.")]


class ReaderPage(TypedDict):
    readers: list[Reader]
    next: Annotated[str | None, Public(), about("Where the next page starts; null on the last.")]


class SubscriptionPage(TypedDict):
    subscriptions: list[Subscription]
    next: NextPage


TooLate = Annotated[
    bool, about("`news_since` came after the feed's first fetch: list its entries with `since` instead.")
]


class SubscribedFeed(Feed):
    cursor: FollowOn
    news_since_too_late: TooLate
    entries: NotRequired[Annotated[list[Entry] | None, about("With `wait`: the newest.")]]
    next: NotRequired[Annotated[int | None, about("With `wait`: the `before` that lists any older entries.")]]


class ImportResult(TypedDict):
    url: str
    result: Literal["added", "present", "skipped"]
    feed_id: int | None
    reason: str | None
    has_entries: Annotated[bool, about("Its feed had entries before the `cursor`: list them to have them.")]
    news_since_too_late: TooLate


class Imported(TypedDict):
    results: list[ImportResult]
    cursor: FollowOn
    ignored_attributes: Annotated[
        dict[str, int], about("The OPML file's attributes that had no effect, and how many feeds have each.")
    ]


class WebhookList(TypedDict):
    webhooks: list[Webhook]


class TokenList(TypedDict):
    tokens: list[Token]


class NewToken(TypedDict):
    name: str
    token: Annotated[str, about("It is shown only this once.")]
