"""An entry's full article, fetched when a reader first asks for it and at no other time."""

import time
from contextlib import suppress
from functools import partial

from crawler.content import queries
from crawler.content.article_page import read_article, shown, without_article
from crawler.content.once import once
from crawler.content.visit import public_address, visit, was_withheld
from crawler.model import MINUTE, FeedwrightError, InvalidInput, NotFound, Unavailable
from crawler.policy import privacy
from crawler.services import Services
from crawler.store import feeds, views
from crawler.store.dialects import Row, Transaction
from crawler.store.shapes import Article
from crawler.store.views import JSON
from crawler.subscriptions import queries as subscription_queries
from crawler.subscriptions.readers import require_reader

TRY_AGAIN_AFTER = 15 * MINUTE


class PaidPlanNeeded(FeedwrightError):
    """The reader's plan does not include full articles."""


def article(services: Services, entry_id: int, reader: str | None = None) -> Article:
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
        return shown(link, without_article("failed", error="the entry has no usable link"))

    def fetch(_stale: Row | None) -> Row:
        found = services.jobs.call("fetch_article", near=url, url=url)
        kept_for = TRY_AGAIN_AFTER if found["status"] == "failed" else float("inf")
        good_until = 0 if found.pop("withheld", False) else time.time() + kept_for
        return {**found, "good_until": good_until}

    # The page was most likely corrected along with its entry, so each edit counts as another address.
    version = f"{url}#edit-{entry.edits}" if entry.edits else url
    return shown(link, once(services, queries.articles, entry.id, version, fetch))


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
        return read_article(url, partial(visit, services))
    except Unavailable:
        raise
    except FeedwrightError as error:
        return without_article("failed", error=str(error)) | {"withheld": was_withheld(error)}


def _may_read(services: Services, tx: Transaction, reader: str) -> bool:
    require_reader(tx, reader)
    row = subscription_queries.get(tx, reader)
    return not services.policy.articles_need_paid_plan or (row is not None and row.plan != "free")
