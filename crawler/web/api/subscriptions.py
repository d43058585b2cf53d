"""Subscriptions: singly, in bulk and as OPML."""

import asyncio
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, Strict
from pydantic_core import from_json

from crawler.formats.lists import read_list
from crawler.formats.opml import MAX_FOLDER_DEPTH, write_opml
from crawler.formats.text import one_line
from crawler.model import MINUTE, WEEK, InvalidInput, Listed
from crawler.policy.headers import checked
from crawler.services import Services
from crawler.store import events, listing, views
from crawler.store.shapes import JSON
from crawler.subscriptions import subscribing
from crawler.subscriptions.changes import change_subscription
from crawler.subscriptions.readers import require_reader
from crawler.subscriptions.subscribing import Subscribed
from crawler.subscriptions.waiting import LOOK_EVERY, Wait
from crawler.web.api import shapes
from crawler.web.api.watch import Watch
from crawler.web.api.wire import (
    BYTES,
    LARGEST_PAGE,
    LONGEST_WAIT,
    TEXT,
    Body,
    FeedName,
    Limit,
    Name,
    OfReader,
    Place,
    ReaderId,
    TimeInQuery,
    answer,
    entry_page,
    page,
)
from crawler.web.deps import ServicesDep, api_router

router = api_router("Subscriptions")

MOST_IN_BULK = 100_000
OPML = "text/x-opml"
NEWS_SINCE = "When your old fetcher last checked. In a feed's first fetch, posts dated later are news."


class Wanted(Body):
    url: str = Field(min_length=1, description="A feed, or a page that links to one.")
    title: Name | None = Field(default=None, description="The reader's own name for it.")
    folder: list[Name] = Field([], max_length=MAX_FOLDER_DEPTH, description="From the outermost inwards.")
    headers: dict[str, str] | None = Field(
        default=None,
        description="Sent to the URL's origin alone, and never shown. They make a separate, private feed.",
    )

    def listed(self) -> Listed:
        folder = tuple(filter(None, map(one_line, self.folder)))
        headers = checked((self.headers or {}).items())
        return Listed(self.url, one_line(self.title or ""), folder, private=bool(headers), headers=headers)


class Options(Body):
    reader: ReaderId
    boost: bool | None = Field(default=None, description="Check it every 10 minutes. Needs a paid plan.")
    interval_seconds: int | None = Field(
        default=None,
        ge=MINUTE,
        le=WEEK,
        description="Check it this often. Null leaves it to the policy again.",
    )
    news_since: Annotated[datetime, Strict(False)] | None = Field(default=None, description=NEWS_SINCE)
    full_text: bool | None = Field(default=None, description="Opening an entry fetches its full article.")
    private: bool | None = Field(
        default=None,
        description="Never merge it, show it publicly or give it to a hub. That is the default for a URL such"
        " as `?token=…`, unless a single subscription says false.",
    )


class OneSubscription(Wanted, Options):
    wait: float = Field(0, ge=0, description="Seconds to wait for the first fetch; answers with the entries.")


class ManySubscriptions(Options):
    subscriptions: list[Wanted] = Field(max_length=MOST_IN_BULK, fail_fast=True)


@router.post("/subscriptions", response_model=shapes.SubscribedFeed)
async def subscribe(
    services: ServicesDep, request: Request, watch: Watch, asked: OneSubscription
) -> Response:
    """Subscribe, and answer with the feed. Asking again is harmless, and changes the options given."""
    feed = await run_in_threadpool(_subscribe_one, services, asked)
    if not asked.wait:
        return answer(feed)
    give_up_at = time.monotonic() + min(asked.wait, LONGEST_WAIT)
    wait = Wait(asked.reader, asked.url, feed["id"])
    if feed["failures"]:
        await run_in_threadpool(wait.retry_if_failing, services.feeds)
    while not await run_in_threadpool(wait.is_over, services.db):
        if time.monotonic() >= give_up_at or watch.is_stopping() or await request.is_disconnected():
            break
        await asyncio.sleep(LOOK_EVERY)
    return answer(feed | await run_in_threadpool(_with_entries, services, wait))


@router.post("/subscriptions/bulk", response_model=shapes.Imported)
def subscribe_in_bulk(services: ServicesDep, asked: ManySubscriptions) -> Response:
    """One result for each URL, in order. An unusable URL is skipped, and fails none of the others."""
    return _imported(*_subscribe(services, asked, [wanted.listed() for wanted in asked.subscriptions]))


@router.get("/subscriptions", response_model=shapes.SubscriptionPage)
def list_subscriptions(
    services: ServicesDep, reader: ReaderId, after: Place = None, limit: Limit = 100
) -> Response:
    with services.db.read() as tx:
        events.freeze(tx)  # Or a merge could come between a subscription and its feed.
        require_reader(tx, reader)
        rows = views.subscription_page(tx, reader, after=after or 0, limit=limit + 1)
    return answer(page("subscriptions", rows, limit, lambda row: row["feed"]["id"]))


@router.delete("/subscriptions", status_code=204)
def unsubscribe(
    services: ServicesDep,
    reader: ReaderId,
    feed: FeedName,
) -> None:
    """The feed and its entries are kept."""
    subscribing.unsubscribe(services, reader, feed)


@router.post(
    "/opml",
    response_model=shapes.Imported,
    openapi_extra={"requestBody": {"required": True, "content": BYTES | {"application/json": TEXT}}},
)
async def import_opml(
    services: ServicesDep,
    request: Request,
    reader: ReaderId,
    private: Annotated[bool, Query(description="Make every feed private, marked so or not.")] = False,
    interval_seconds: Annotated[
        int | None, Query(ge=MINUTE, le=WEEK, description="Check every feed this often.")
    ] = None,
    news_since: Annotated[TimeInQuery, Query(description=NEWS_SINCE)] = None,
) -> Response:
    """The body is the file itself, of any content type: OPML, or URLs as text or CSV.

    As `application/json`, it may also be the file's text in a JSON string.
    """
    file = _file_in(await request.body(), request.headers.get("content-type", "").lower())
    options = Options(reader=reader, private=private, news_since=news_since)
    if interval_seconds is not None:  # Set to None, it would clear the intervals that the reader has.
        options.interval_seconds = interval_seconds
    return await run_in_threadpool(_import, services, options, file)


@router.get("/opml", response_class=Response, responses={200: {"content": {OPML: TEXT}}})
def export_opml(services: ServicesDep, reader: OfReader = None) -> Response:
    """Subscriptions with their titles, folders and any credentials."""
    return Response(write_opml(subscribing.subscription_list(services, reader)), media_type=OPML)


def _subscribe(
    services: Services, options: Options, wanted: list[Listed], *, revive: bool = False
) -> tuple[list[Subscribed], str]:
    # Taken first, since a worker may store a new feed's entries before this returns.
    with services.db.read() as tx:
        cursor = events.head(tx)
    flags = options.model_dump(include={"boost", "full_text"})
    # For a whole list, false is what clients send by default, and says nothing of any one URL.
    flags["private"] = options.private if isinstance(options, OneSubscription) else options.private or None
    flags["news_since"] = listing.optional_time(options.news_since)
    if "interval_seconds" in options.model_fields_set:
        flags["interval_seconds"] = options.interval_seconds or subscribing.NO_INTERVAL
    return subscribing.subscribe(services, options.reader, wanted, revive=revive, **flags), cursor


def _subscribe_one(services: Services, asked: OneSubscription) -> JSON:
    [result], cursor = _subscribe(services, asked, [asked.listed()], revive=True)
    if result.feed_id is None:
        raise InvalidInput(result.reason)
    labels = asked.model_dump(include={"title", "folder"}, exclude_unset=True)
    if result.result == "present" and labels:
        change_subscription(services.feeds, asked.reader, result.feed_id, labels)
    with services.db.read() as tx:
        feed = views.feed(tx, result.feed_id)
    return {**feed, "cursor": cursor, "news_since_too_late": result.news_since_too_late}


def _with_entries(services: Services, wait: Wait) -> JSON:
    with services.db.read() as tx:
        cursor = events.freeze(tx)
        feed_id = wait.current_feed(tx)
        rows, following = views.entry_page(tx, feed_id=feed_id, limit=LARGEST_PAGE)
        return {**views.feed(tx, feed_id), **entry_page(rows, following), "cursor": cursor}


def _file_in(body: bytes, content_type: str) -> bytes:
    if content_type.startswith("multipart/"):
        raise InvalidInput("send the file itself as the body, not a form")
    if content_type.startswith("application/json"):
        try:
            text = from_json(body)
        except ValueError:
            return body
        if not isinstance(text, str):
            raise InvalidInput(
                "send the file itself or its text as a JSON string, or use /v1/subscriptions/bulk"
            )
        # The byte order mark overrules whatever encoding the text itself declares.
        return text.removeprefix("\ufeff").encode("utf-8-sig")
    return body


def _import(services: Services, options: Options, file: bytes) -> Response:
    wanted, unread = read_list(file)
    results, cursor = _subscribe(services, options, wanted)
    results += [Subscribed(what, "skipped", reason=why) for what, why in unread]
    return _imported(results, cursor, wanted)


def _imported(results: list[Subscribed], cursor: str, listed: Iterable[Listed] = ()) -> Response:
    ignored = subscribing.ignored_attributes(listed)
    return answer({"results": results, "cursor": cursor, "ignored_attributes": ignored})
