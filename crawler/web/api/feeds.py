"""Feeds, their checks and their entries."""

from typing import Annotated

from fastapi import Path, Query, Response

from crawler.model import MINUTE, InvalidInput, State
from crawler.scheduling.refreshes import refresh
from crawler.store import events, feeds, views
from crawler.subscriptions.readers import require_reader
from crawler.web.api import shapes
from crawler.web.api.wire import Limit, OfReader, Place, answer, page
from crawler.web.deps import ServicesDep, api_router

router = api_router("Feeds and entries")

FeedId = Annotated[int, Path(description="A feed's id, also from before a merge.")]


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


@router.get("/feeds/lookup", response_model=shapes.Feed)
def look_up_feed(services: ServicesDep, url: str) -> Response:
    """The feed that has, or once had, this URL."""
    with services.db.read() as tx:
        return answer(views.feed(tx, feeds.find(tx, url)))


@router.get("/feeds/{feed_id}", response_model=shapes.Feed)
def get_feed(services: ServicesDep, feed_id: FeedId) -> Response:
    with services.db.read() as tx:
        return answer(views.feed(tx, feeds.find(tx, feed_id)))


@router.get("/feeds/{feed_id}/checks", response_model=shapes.Checks)
def list_checks(services: ServicesDep, feed_id: FeedId, limit: Limit = 100) -> Response:
    """Recent checks, newest first."""
    with services.db.read() as tx:
        return answer({"checks": views.recent_checks(tx, feeds.find(tx, feed_id), limit=limit)})


@router.post("/feeds/{feed_id}/refresh", response_model=shapes.Feed, status_code=202)
def refresh_feed(services: ServicesDep, feed_id: FeedId) -> Response:
    """Make a feed due now, even one that is gone. Requests within a minute become one fetch."""
    with services.db.read() as tx:
        live = feeds.find(tx, feed_id)
    refresh(services, [live], once_within=MINUTE)
    response = get_feed(services, feed_id)
    response.status_code = 202
    return response


@router.get("/entries", response_model=shapes.EntryPage)
def list_entries(
    services: ServicesDep,
    feed: Annotated[
        str | None, Query(description="Only this feed's: its id or URL, also a former one.")
    ] = None,
    reader: OfReader = None,
    before: Place = None,
    limit: Limit = 50,
) -> Response:
    """Entries, the last found first. Follow the event log from the `cursor` of the first page."""
    if feed is not None and reader is not None:
        raise InvalidInput("name a feed or a reader, not both")
    with services.db.read() as tx:
        cursor = events.freeze(tx)
        feed_id = None if feed is None else feeds.find(tx, feed, follow_merge=False)
        if reader is not None:
            require_reader(tx, reader)
        rows = views.entry_page(tx, before=before, limit=limit + 1, feed_id=feed_id, reader=reader)
    return answer(page("entries", rows, limit) | {"cursor": cursor})
