"""What a reader app needs beside entries: articles, icons and discovery."""

from typing import Annotated

from anyio import to_thread
from fastapi import HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from crawler.content import article_orders, articles, discovery, icons
from crawler.store import views
from crawler.store.shapes import Article, Entry, Public, about
from crawler.web.api.wire import BYTES, answer
from crawler.web.deps import FetchThreads, ServicesDep, api_router

Reader = Annotated[str | None, Query(description="On whose behalf. With none, no plan is checked.")]

router = api_router("Content")

_ICON_HEADERS = {
    # No icon can run anything. These two are a second line of defence.
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, max-age=86400",
}


class OpenedEntry(Entry):
    article: Annotated[Article | None, about("Only for a reader whose subscription is always full text.")]


class ArticleOrder(BaseModel):
    model_config = ConfigDict(extra="forbid")

    entries: list[int] = Field(max_length=article_orders.MOST_AT_ONCE, description="Entry ids.")
    reader: str | None = Field(None, description="On whose behalf. With none, no plan is checked.")


class QueuedArticles(TypedDict):
    queued: Annotated[int, about("How many different entries were named.")]


class Candidate(TypedDict):
    url: str
    title: str | None


class Candidates(TypedDict):
    # They come from the page that the caller named, and from nothing that is stored.
    url: Annotated[str, Public(), about("The page that was read, after redirects.")]
    feeds: Annotated[list[Candidate], Public()]


@router.get("/entries/{entry_id}", response_model=OpenedEntry)
async def open_entry(
    services: ServicesDep, threads: FetchThreads, entry_id: int, reader: Reader = None
) -> Response:
    """One entry. If the reader's subscription is always full text, this fetches its article."""
    return answer(await to_thread.run_sync(articles.open_entry, services, entry_id, reader, limiter=threads))


@router.get("/entries/{entry_id}/article", response_model=Article)
async def get_article(
    services: ServicesDep, threads: FetchThreads, entry_id: int, reader: Reader = None
) -> Response:
    """The full article, fetched the first time that anyone asks."""

    def read() -> Response:
        article = articles.article(services, entry_id, reader)
        with services.db.read() as tx:
            return answer(article, about_feed=views.entry(tx, entry_id)["feed_id"])

    try:
        return await to_thread.run_sync(read, limiter=threads)
    except articles.PaidPlanNeeded as error:
        raise HTTPException(402, str(error)) from error


@router.post("/articles", status_code=202, response_model=QueuedArticles)
def order_articles(services: ServicesDep, order: ArticleOrder) -> Response:
    """Ask for many articles without waiting. Each comes as an `article.ready` event, whatever its status."""
    try:
        return answer({"queued": article_orders.order_articles(services, order.entries, order.reader)}, 202)
    except articles.PaidPlanNeeded as error:
        raise HTTPException(402, str(error)) from error
    except article_orders.NotUnderThisPolicy as error:
        raise HTTPException(403, str(error)) from error
    except article_orders.TooManyWaiting as error:
        raise HTTPException(429, str(error), {"Retry-After": "60"}) from error


@router.get(
    "/feeds/{feed_id}/icon", response_class=Response, responses={200: {"content": BYTES | {"image/*": {}}}}
)
async def get_icon(services: ServicesDep, threads: FetchThreads, feed_id: int) -> Response:
    """The feed's icon, fetched the first time that anyone asks."""
    icon = await to_thread.run_sync(icons.icon, services, feed_id, limiter=threads)
    return Response(icon.data, media_type=icon.type, headers=_ICON_HEADERS)


@router.get("/discover", response_model=Candidates)
async def discover(services: ServicesDep, threads: FetchThreads, url: str) -> Response:
    """The feeds that a page links to, likeliest first."""
    return answer(await to_thread.run_sync(discovery.discover, services, url, limiter=threads))


@router.post("/feeds/{feed_id}/rediscover", response_model=Candidates)
async def rediscover(services: ServicesDep, threads: FetchThreads, feed_id: int) -> Response:
    """Look at a broken feed's site for its new address. The feed is left as it is."""
    return answer(await to_thread.run_sync(discovery.rediscover, services, feed_id, limiter=threads))
