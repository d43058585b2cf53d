"""Changing a subscription or a feed in place, and erasing a feed."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import AliasChoices, Field

from crawler.checking import repointing
from crawler.formats.opml import MAX_FOLDER_DEPTH
from crawler.maintenance import erasing
from crawler.model import MINUTE, WEEK, InvalidInput
from crawler.policy.headers import checked
from crawler.store import shapes
from crawler.subscriptions import changes
from crawler.web.api.wire import Body, FeedId, FeedName, Name, ReaderId, answer
from crawler.web.deps import ServicesDep, api_router

subscription_router = api_router("Subscriptions")
feed_router = api_router("Feeds and entries")

NewHeaders = Annotated[dict[str, str] | None, Field(description="These replace all. Null removes them.")]


class SubscriptionChange(Body):
    reader: ReaderId | None = Field(None, description="Here or in the query.")
    # As when subscribing, `url` names it too.
    feed: FeedName | None = Field(
        None, validation_alias=AliasChoices("feed", "url"), description="Here or in the query."
    )
    title: Name | None = Field(None, description="Null clears it.")
    folder: Annotated[list[Name], Field(max_length=MAX_FOLDER_DEPTH)] | None = None
    boost: bool = False
    full_text: bool = False
    interval_seconds: int | None = Field(
        None, ge=MINUTE, le=WEEK, description="Null leaves it to the policy."
    )
    private: bool = False
    headers: NewHeaders = None


class FeedChange(Body):
    url: str | None = Field(None, min_length=1)
    headers: NewHeaders = None


@subscription_router.patch("/subscriptions", response_model=shapes.Subscription)
def change_subscription(
    services: ServicesDep,
    change: SubscriptionChange,
    reader: Annotated[ReaderId | None, Query()] = None,
    feed: Annotated[FeedName | None, Query()] = None,
) -> Response:
    """Change only the fields that are given."""
    reader, feed = reader or change.reader, feed or change.feed
    if reader is None or feed is None:
        raise InvalidInput("name the subscription by `reader` and `feed`")
    if change.reader not in (None, reader) or str(change.feed or feed) != str(feed):
        raise InvalidInput("the query and the body name different subscriptions")
    given = change.model_dump(exclude_unset=True, exclude={"reader", "feed"})
    if "headers" in given:
        given["headers"] = checked((change.headers or {}).items())
    return answer(changes.change_subscription(services.feeds, reader, feed, given))


@feed_router.patch("/feeds/{feed_id}", response_model=shapes.Feed)
def change_feed(services: ServicesDep, feed_id: FeedId, change: FeedChange) -> Response:
    """Give a feed another URL or other headers, for all its readers. It keeps its id and entries.

    It is fetched at once. If the URL is another public feed's, it then merges into that one.
    """
    new_headers = checked((change.headers or {}).items()) if "headers" in change.model_fields_set else None
    return answer(repointing.change_feed(services, feed_id, url=change.url, new_headers=new_headers))


@feed_router.delete("/feeds/{feed_id}", status_code=204)
def erase_feed(services: ServicesDep, feed_id: FeedId) -> None:
    """Erase a feed for all its readers, with its entries, events, checks and credentials."""
    erasing.erase_feed(services, feed_id)
