"""Feeds, their checks and their entries, and a post's story."""

import time
from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from crawler.archives.walking import request_walk
from crawler.explaining.why import Why, why
from crawler.model import InvalidInput, Order, State
from crawler.monitor.waiting import waiting_of
from crawler.scheduling.refreshes import refresh
from crawler.services import Services
from crawler.store import events, feeds, listing, views
from crawler.subscriptions.filters import parse_folder
from crawler.subscriptions.readers import require_reader
from crawler.subscriptions.waiting import REFRESH_LIMIT
from crawler.web.api import shapes
from crawler.web.api.wire import (
    Body,
    FeedId,
    Limit,
    OfFeed,
    OfFolder,
    OfReader,
    Place,
    TimeInQuery,
    answer,
    entry_page,
    page,
)
from crawler.web.deps import ServicesDep, api_router

router = api_router("Feeds and entries")


@router.get("/feeds", response_model=shapes.FeedPage)
def list_feeds(
    services: ServicesDep,
    state: State | None = None,
    reader: OfReader = None,
    after: Place = None,
    limit: Limit = 100,
) -> Response:
    with services.db.read() as tx:
        if reader is not None:
            require_reader(tx, reader)
        rows = views.feed_page(tx, after=after or 0, limit=limit + 1, state=state, reader=reader)
    return answer(page("feeds", rows, limit))


@router.get("/feeds/lookup", response_model=shapes.FeedInDetail)
def look_up_feed(services: ServicesDep, url: str) -> Response:
    """The feed that has, or once had, this URL."""
    return answer(_in_detail(services, url))


@router.get("/feeds/{feed_id}", response_model=shapes.FeedInDetail)
def get_feed(services: ServicesDep, feed_id: FeedId) -> Response:
    return answer(_in_detail(services, feed_id))


@router.get("/feeds/{feed_id}/checks", response_model=shapes.CheckList)
def list_checks(services: ServicesDep, feed_id: FeedId, limit: Limit = 100) -> Response:
    """Recent checks, newest first."""
    with services.db.read() as tx:
        live = feeds.find(tx, feed_id)
        return answer({"checks": views.recent_checks(tx, live, limit=limit)}, about_feed=live)


@router.post("/feeds/{feed_id}/backfill", response_model=shapes.FeedInDetail, status_code=202)
def backfill_feed(services: ServicesDep, feed_id: FeedId) -> Response:
    """Fetch the older posts in the feed's archive. The feed's `backfill` shows the progress."""
    return answer(_in_detail(services, request_walk(services.feeds, feed_id)), 202)


class Refresh(Body):
    force: bool = Field(False, description="Here or in the query.")


@router.post("/feeds/{feed_id}/refresh", response_model=shapes.FeedInDetail, status_code=202)
def refresh_feed(
    services: ServicesDep,
    feed_id: FeedId,
    force: Annotated[bool, Query(description="Fetch without validators, and read everything again.")] = False,
    options: Refresh | None = None,
) -> Response:
    """Make a feed due now, even one that is gone. Requests within a minute become one fetch."""
    with services.db.read() as tx:
        live = feeds.find(tx, feed_id)
    force = force or (options is not None and options.force)
    refresh(services.feeds, [live], once_within=REFRESH_LIMIT, force=force)
    return answer(_in_detail(services, feed_id), 202)


@router.get("/entries", response_model=shapes.EntryPage)
def list_entries(
    services: ServicesDep,
    feed: OfFeed = None,
    reader: OfReader = None,
    folder: OfFolder = None,
    url: Annotated[str | None, Query(description="Only those that have, or once had, this link.")] = None,
    order: Annotated[Order, Query(description="By when they were found, or by their own dates.")] = "found",
    since: Annotated[TimeInQuery, Query(description="Only those published then or later.")] = None,
    until: Annotated[TimeInQuery, Query(description="Only those published before then.")] = None,
    found_since: Annotated[TimeInQuery, Query(description="Only those found then or later.")] = None,
    found_until: Annotated[TimeInQuery, Query(description="Only those found before then.")] = None,
    before: Annotated[int | str | None, Query(description="The `next` of the page before.")] = None,
    limit: Limit = 50,
) -> Response:
    """Entries, newest first. Follow the event log from the `cursor` of the first page."""
    start = None if before is None else listing.Place.parse(before, order)
    wanted = listing.Listing(
        order,
        since=listing.optional_time(since),
        until=listing.optional_time(until),
        before=start,
        found_since=listing.optional_time(found_since),
        found_until=listing.optional_time(found_until),
        folder=parse_folder(folder, reader),
        page=None if url is None else listing.parse_link(url),
    )
    if feed is not None and reader is not None:
        raise InvalidInput("name a feed or a reader, not both")
    with services.db.read() as tx:
        cursor = events.freeze(tx)
        feed_id = None if feed is None else feeds.find(tx, feed, follow_merge=False)
        if reader is not None:
            require_reader(tx, reader)
        rows, following = views.entry_page(tx, limit=limit, feed_id=feed_id, reader=reader, listing=wanted)
    return answer(entry_page(rows, following) | {"cursor": cursor})


@router.get("/why", response_model=Why)
def explain_post(
    services: ServicesDep,
    url: Annotated[str, Query(description="A post's link, or one that it used to have.")],
    reader: Annotated[str | None, Query(description="Also say whether this reader has it.")] = None,
) -> Response:
    """When and how a post was found and announced, or why it may not have been, in sentences."""
    with services.db.read() as tx:
        return answer(why(tx, url, reader))


def _in_detail(services: Services, name: int | str) -> shapes.FeedInDetail:
    with services.db.read() as tx:
        feed = views.feed(tx, feeds.find(tx, name))
    waiting = waiting_of(services, [feed["id"]], time.time())
    return {**feed, "waiting": waiting.get(feed["id"])}
