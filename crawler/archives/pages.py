"""One step of a walk: fetching a page of the archive, and storing it together with the way on."""

import time
from dataclasses import dataclass, replace

from crawler.archives import queries
from crawler.archives.queries import Walk
from crawler.checking.refusals import bad_status
from crawler.entries.documents import Document
from crawler.entries.ingest import ingest
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Response, feed_request
from crawler.formats.document import read_document
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.model import DAY, MINUTE, Feed, InvalidInput, Outcome, Reading
from crawler.policy import answers, privacy, urls
from crawler.policy.check_requests import WORTH_ANOTHER_ADDRESS
from crawler.policy.hashing import digest
from crawler.policy.words import count
from crawler.services import Services
from crawler.settings import Settings
from crawler.store.feeds import Editor

PASSING_FAILURES = WORTH_ANOTHER_ADDRESS - {Outcome.FORBIDDEN} | {Outcome.THROTTLED}
# A page that fails is asked for again after each of these waits.
RETRY_AFTER = (2 * MINUTE, 10 * MINUTE, 60 * MINUTE)


@dataclass(frozen=True, slots=True)
class Page:
    # Where it was found, after any redirects.
    url: str
    reading: Reading


@dataclass(frozen=True, slots=True)
class Failure:
    outcome: Outcome
    error: str
    retry_after: float = 0


def take_step(services: Services, feed: Feed, walk: Walk) -> None:
    result = _fetch_page(services, feed, walk.next_url or feed.url)
    if isinstance(result, Failure) and result.outcome is Outcome.POSTPONED:
        return
    with services.feeds.edit() as editor:
        locked = editor.lock([feed.id])
        current = queries.load(editor.tx, feed.id)
        # Another process may have taken the same step, if this one took longer than its claim.
        if not locked or current is None or (current.pages, current.failures) != (walk.pages, walk.failures):
            return
        if isinstance(result, Failure):
            _store_failure(editor, locked[0], current, result)
        else:
            _store_page(editor, locked[0], current, result, services.settings.max_archive_pages)


def _fetch_page(services: Services, feed: Feed, url: str) -> Page | Failure:
    retry_after = None
    try:
        response = services.fetch(feed_request(services.settings, feed, url))
        if not 200 <= response.status < 300:
            retry_after = answers.retry_after(response.headers, time.time())
            raise bad_status(response)
        return Page(response.url, _read(services.settings, feed, response))
    except FetchError as error:
        return Failure(error.outcome, str(error), retry_after or 0)
    except (NotAFeed, TooLarge) as error:
        return Failure(Outcome.NOT_A_FEED, str(error))


def _read(settings: Settings, feed: Feed, response: Response) -> Reading:
    if not response.body.complete:
        raise FetchError(Outcome.CONNECT, "the answer was cut short")
    reading = read_document(
        response.body.take(),
        urls.without_credentials(response.url),
        private=feed.private,
        content_type=response.headers.get("content-type"),
        max_entries=settings.max_entries,
        max_bytes=settings.max_feed_bytes,
    )
    assert reading, "only a document that was seen before gives no reading"
    return reading


def _store_failure(editor: Editor, feed: Feed, walk: Walk, failure: Failure) -> None:
    reason = f"page {walk.pages + 1}: {privacy.without_secrets(failure.error, feed)}"
    if failure.outcome not in PASSING_FAILURES or walk.failures == len(RETRY_AFTER):
        queries.end(editor.tx, walk, "failed", reason)
        return
    walk.due_at = editor.now + max(RETRY_AFTER[walk.failures], min(failure.retry_after, DAY))
    walk.failures += 1
    queries.save(editor.tx, walk, reason)


def _store_page(editor: Editor, feed: Feed, walk: Walk, page: Page, most_pages: int) -> None:
    contents = digest(page.reading.slices)
    # A server that ignores the page's number gives the same entries under ever new addresses.
    if page.reading.slices and contents in walk.visited:
        queries.end(editor.tx, walk, "done", "the pages go round in a loop")
        return
    # The first page is the feed itself. What is new there is news, and is left to the next check.
    if walk.pages:
        document = Document(feed, _old_posts(feed, page.reading), polled=False, archive=True)
        ingest(editor, [document])
        walk.entries += document.created
    walk.visited += [contents, digest(page.url), digest(walk.next_url or feed.url)]
    walk.pages += 1
    walk.failures = 0

    link = page.reading.info.older_page_url if page.reading.info else None
    if link is None:
        reason = "it has reached the oldest page" if walk.pages > 1 else "the feed links to no archive"
        queries.end(editor.tx, walk, "done", reason)
        return
    try:
        walk.next_url = urls.follow(page.url, link)
    except InvalidInput:
        queries.end(editor.tx, walk, "failed", f"page {walk.pages} has a broken link to the next")
        return
    if digest(walk.next_url) in walk.visited:
        queries.end(editor.tx, walk, "done", "the pages go round in a loop")
    elif walk.pages >= most_pages:
        reason = f"it stopped at {count(most_pages, 'page')} (FEEDWRIGHT_MAX_ARCHIVE_PAGES)"
        queries.end(editor.tx, walk, "done", reason)
    else:
        queries.save(editor.tx, walk)


def _old_posts(feed: Feed, reading: Reading) -> Reading:
    """Without the posts that have appeared since the last check: as backfill, nobody would hear of them."""
    checked_at = feed.health.succeeded_at or 0
    old = {
        hashed: entry for hashed, entry in reading.entries.items() if (entry.published_at or 0) <= checked_at
    }
    return replace(reading, slices=[hashed for hashed in reading.slices if hashed in old], entries=old)
