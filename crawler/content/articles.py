"""An entry's full article, fetched when it is first asked for and at no other time."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

from crawler.content import queries
from crawler.content.article_page import Guard, read_article, shown, without_article
from crawler.content.visit import public_address, visit, was_withheld
from crawler.fetch.messages import Response
from crawler.model import MINUTE, FeedwrightError, InvalidInput, NotFound, Unavailable
from crawler.model.jobs import Failed
from crawler.policy import privacy, urls
from crawler.policy.links import comparable
from crawler.services import Services
from crawler.store import feeds, views
from crawler.store.dialects import Row, Transaction
from crawler.store.shapes import JSON, Article
from crawler.subscriptions import queries as subscription_queries
from crawler.subscriptions.readers import require_reader

KIND = "fetch_article"
TRY_AGAIN_AFTER = 15 * MINUTE


class PaidPlanNeeded(FeedwrightError):
    """The reader's plan does not include full articles."""


@dataclass(frozen=True, slots=True)
class Link:
    """An entry's link."""

    # From `queries.entry_links`.
    entry: Any
    # As apps see it.
    shown: str | None
    # As it is requested. None if it cannot be.
    address: str | None

    @classmethod
    def of(cls, entry: Any) -> "Link":
        link = entry.url
        if link and entry.secret_url:
            link = privacy.without_feed_address(link, entry.secret_url)
        try:
            return cls(entry, link, public_address(link or ""))
        except InvalidInput:
            return cls(entry, link, None)

    @property
    def version(self) -> str | None:
        """The page was most likely corrected along with its entry, so each edit counts as another address."""
        # An edit that version 2.0 stored has no time, only a number.
        edit = self.entry.edited_at or self.entry.edits
        return f"{self.address}#edit-{edit}" if edit else self.address

    @property
    def page_key(self) -> str | None:
        """Equal for addresses that differ only in tracking parameters and fragment. None if private."""
        if self.address is None or self.entry.secret_url:
            return None
        scheme = self.address.partition(":")[0]
        return urls.url_key(f"{scheme}:{comparable(self.address.partition('#')[0])}")


def article(services: Services, entry_id: int, reader: str | None = None) -> Article:
    """Raises Unavailable if the site could not be asked just now."""
    with services.db.read() as tx:
        link = _link_of(tx, entry_id)
        require_plan(services, tx, reader)
        found = _stored(tx, link)
    if found is None:
        assert link.address
        found = services.jobs.call(KIND, near=link.address, entry_id=link.entry.id)
    if found is None:
        with services.db.read() as tx:
            found = queries.get(tx, queries.articles, link.entry.id)
    if found is None:
        raise NotFound(f"there is no entry {entry_id}")
    return shown(link.shown, found)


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


def fetch_article(services: Services, entry_id: int) -> Row | None:
    """The job for a caller who waits. It stores the article, and returns only what is not to be stored.

    A host's articles are fetched one at a time, so those who ask for one page together cost one request.
    """
    link = link_of(services, entry_id)
    found = find_or_fetch(services, link, partial(visit, services), services.parse_limiter.parsing)
    with services.db.write() as tx:
        keep(tx, link, found)
    return None if found["good_until"] else found


def link_of(services: Services, entry_id: int) -> Link:
    with services.db.read() as tx:
        return _link_of(tx, entry_id)


def find_or_fetch(services: Services, link: Link, get: Callable[[str], Response], parsing: Guard) -> Row:
    """The article's columns. `get` makes one request. With a `good_until` of 0, they are not to be stored."""
    with services.db.read() as tx:
        if found := _stored(tx, link) or _shared(tx, link):
            return found
    assert link.address
    fetched_at = time.time()
    try:
        found = read_article(link.address, get, parsing)
    except (Unavailable, Failed):
        raise
    except FeedwrightError as error:
        good_until = 0 if was_withheld(error) else time.time() + TRY_AGAIN_AFTER
        return without_article("failed", str(error)) | {"good_until": good_until, "fetched_at": fetched_at}
    return found | {"good_until": inf, "fetched_at": fetched_at}


def keep(tx: Transaction, link: Link, found: Row) -> None:
    """Store what `find_or_fetch` gave as this entry's own, unless it is that already."""
    is_own = found.get("key") == link.entry.id
    # The entry may have been erased during the fetch.
    if found["good_until"] and not is_own and queries.entry_links(tx, [link.entry.id]):
        own = {"key": link.entry.id, "url": link.version, "page_key": link.page_key}
        tx.upsert(queries.articles, [{**found, **own}])


def require_plan(services: Services, tx: Transaction, reader: str | None) -> None:
    if reader is not None and not _may_read(services, tx, reader):
        raise PaidPlanNeeded(f"full articles need a paid plan, and reader {reader} has the free one")


def _link_of(tx: Transaction, entry_id: int) -> Link:
    if (entry := queries.entry_links(tx, [entry_id]).get(entry_id)) is None:
        raise NotFound(f"there is no entry {entry_id}")
    return Link.of(entry)


def _stored(tx: Transaction, link: Link) -> Row | None:
    if link.address is None:
        return without_article("failed", "the entry has no usable link") | {"good_until": 0}
    row = queries.get(tx, queries.articles, link.entry.id)
    return row if row and row["url"] == link.version and row["good_until"] > time.time() else None


def _shared(tx: Transaction, link: Link) -> Row | None:
    """Another entry's copy of the same page, if it was fetched late enough to hold this post.

    A changelog's `log#a` and `log#b` are one page, but a copy from before `b` was posted lacks `b`.
    """
    entry = link.entry
    if link.page_key is None:
        return None
    copy = queries.newest_copy(tx, link.page_key, time.time())
    if copy is None:
        return None
    posted_by = entry.first_seen_at
    # Another section's feed may list a story some time after the first. Its date tells that it is no newer.
    if copy.pop("feed_id") != entry.feed_id:
        posted_by = min(posted_by, entry.published_at or inf)
    return copy if copy["fetched_at"] >= max(posted_by, entry.edited_at or 0) else None


def _may_read(services: Services, tx: Transaction, reader: str) -> bool:
    require_reader(tx, reader)
    row = subscription_queries.get(tx, reader)
    return not services.policy.articles_need_paid_plan or (row is not None and row.plan != "free")
