"""An entry's full article, fetched when a reader first asks for it and at no other time."""

import time
from contextlib import suppress

from crawler.content import queries
from crawler.content.once import once
from crawler.content.visit import public_address, require_success, visit, was_withheld
from crawler.model import MINUTE, FeedwrightError, InvalidInput, NotFound, Unavailable
from crawler.policy import privacy
from crawler.policy.answers import is_challenge
from crawler.services import Services
from crawler.store import feeds, views
from crawler.store.dialects import Row, Transaction
from crawler.store.views import JSON
from crawler.subscriptions import queries as subscription_queries
from crawler.subscriptions.readers import require_reader

TRY_AGAIN_AFTER = 15 * MINUTE


class PaidPlanNeeded(FeedwrightError):
    """The reader's plan does not include full articles."""


def article(services: Services, entry_id: int, reader: str | None = None) -> JSON:
    """Raises Unavailable if the site could not be asked just now."""
    with services.db.read() as tx:
        if (entry := queries.entry_link(tx, entry_id)) is None:
            raise NotFound(f"there is no entry {entry_id}")
        if reader is not None and not _may_read(services, tx, reader):
            raise PaidPlanNeeded(f"full articles need a paid plan, and reader {reader} has the free one")
    link = entry.url
    if link and entry.secret_url:
        link = privacy.without_feed_address(link, entry.secret_url)
    try:
        url = public_address(link or "")
    except InvalidInput:
        return _shown(link, _result("failed", error="the entry has no usable link"))

    def fetch(_stale: Row | None) -> Row:
        found = services.jobs.call("fetch_article", near=url, url=url)
        kept_for = TRY_AGAIN_AFTER if found["status"] == "failed" else float("inf")
        good_until = 0 if found.pop("withheld", False) else time.time() + kept_for
        return {**found, "good_until": good_until}

    # The page was most likely corrected along with its entry, so each edit counts as another address.
    version = f"{url}#edit-{entry.edits}" if entry.edits else url
    return _shown(link, once(services, queries.articles, entry.id, version, fetch))


def open_entry(services: Services, entry_id: int, reader: str | None = None) -> JSON:
    """An entry, with its article if the reader always wants that. It opens even if the article cannot."""
    with services.db.read() as tx:
        entry: JSON = {**views.entry(tx, entry_id), "article": None}
        wanted = (
            reader is not None
            and _may_read(services, tx, reader)
            and queries.wants_full_text(tx, reader, feeds.find(tx, entry["feed_id"]))
        )
    if wanted:
        with suppress(Unavailable):
            entry["article"] = article(services, entry_id)
    return entry


def fetch_article(services: Services, url: str) -> JSON:
    """The job."""
    try:
        response = visit(services, url)
        from crawler.content import extract  # Slow to import, so only once there is a page.

        body = response.body.take()
        page = extract.read_page(body, response.headers.get("content-type", ""))
        # Before the status, because paywalls also come with a 402 or a 403.
        if page is not None and extract.is_paywalled(page):
            return _result("not_free")
        require_success(response)
        if page is None:
            raise FeedwrightError("the link does not lead to a web page")
        html = extract.article_html(page, response.url, like_challenge=is_challenge(response.headers, body))
        return _result("ok", content_html=html)
    except Unavailable:
        raise
    except FeedwrightError as error:
        return _result("failed", error=str(error)) | {"withheld": was_withheld(error)}


def _may_read(services: Services, tx: Transaction, reader: str) -> bool:
    require_reader(tx, reader)
    row = subscription_queries.get(tx, reader)
    return not services.policy.articles_need_paid_plan or (row is not None and row.plan != "free")


def _result(status: str, *, content_html: str | None = None, error: str | None = None) -> JSON:
    return {"status": status, "content_html": content_html, "error": error}


def _shown(url: str | None, row: Row) -> JSON:
    return {"status": row["status"], "url": url, "content_html": row["content_html"], "error": row["error"]}
