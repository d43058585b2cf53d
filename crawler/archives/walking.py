"""Walking a feed's archive on request. One job reads one page, and replaces itself with the next page's."""

import json
import time
from dataclasses import asdict, dataclass, field, replace

from crawler.archives.pages import Failure, Page, fetch_page
from crawler.entries.documents import Document
from crawler.entries.ingest import ingest
from crawler.model import Feed, InvalidInput, Outcome, Reading
from crawler.model.jobs import Failed, Job, Postponed
from crawler.policy import paging, urls
from crawler.policy.hashing import digest
from crawler.policy.words import count
from crawler.services import Services
from crawler.store import feeds, jobs, tables
from crawler.store.feeds import Editor, FeedStore

KIND = "walk_archive"
# Seconds between looks at whether a new feed has had its first check.
WAIT_FOR_FIRST_CHECK = 1.0
_AT_THE_END = "it has reached the oldest page"


@dataclass(slots=True)
class Walk:
    """The job's payload."""

    # None stands for the feed itself, where a walk starts.
    next_url: str | None = None
    pages: int = 0
    entries: int = 0
    # Hashes of the addresses and of the contents of the pages so far.
    visited: list[int] = field(default_factory=list)


def request_walk(store: FeedStore, name: int | str) -> int:
    """Returns the feed's id. Asking again while it is under way changes nothing."""
    with store.edit() as editor:
        feed = editor.lock_named(name)
        if feed.publisher.opted_out:
            raise InvalidInput(f"the publisher of feed {feed.id} has opted out")
        if not jobs.find(editor.tx, KIND, [str(feed.id)]):
            _go_on(editor, feed, Walk())
    return feed.id


def read_next_page(services: Services, job: Job) -> None:
    walk = Walk(**job.payload)
    with services.db.read() as tx:
        feed = feeds.get(tx, int(job.key))
    if feed is None:
        return
    if feed.health.succeeded_at is None:
        if feed.schedule.state == "new":
            raise Postponed("the feed has not been checked yet", until=time.time() + WAIT_FOR_FIRST_CHECK)
        _report(services, job, "failed", "the feed itself has not been read")
        return
    result = fetch_page(services, feed, walk.next_url or feed.url)
    if isinstance(result, Failure):
        if result.outcome is Outcome.NOT_FOUND and paging.is_numbered(walk.next_url or ""):
            _report(services, job, "done", _AT_THE_END)
            return
        reason = f"page {walk.pages + 1}: {result.error}"
        _report(services, job, "running" if result.may_pass else "failed", reason)
        raise Failed(reason, retry_after=result.retry_after)
    with services.feeds.edit() as editor:
        for locked in editor.lock([feed.id]):
            if jobs.finish(editor.tx, job):
                _store_page(editor, locked, walk, result, services.settings.max_archive_pages)


def give_up(services: Services, job: Job) -> None:
    _report(
        services, job, "failed", f"page {job.payload['pages'] + 1} could not be read in {job.tries - 1} tries"
    )


def _report(services: Services, job: Job, state: str, reason: str) -> None:
    """Show why a page was not stored. Any state but `running` ends the walk."""
    with services.feeds.edit() as editor:
        for feed in editor.lock([int(job.key)]):
            if jobs.is_current(editor.tx, job) if state == "running" else jobs.finish(editor.tx, job):
                _show(editor, feed, Walk(**job.payload), state, reason)


def _store_page(editor: Editor, feed: Feed, walk: Walk, page: Page, most_pages: int) -> None:
    contents = digest(page.reading.slices)
    # A server that ignores the page's number gives the same entries under ever new addresses.
    if page.reading.slices and contents in walk.visited:
        _show(editor, feed, walk, "done", "the pages go round in a loop")
        return
    # The first page is the feed itself. What is new there is news, and is left to the next check.
    if walk.pages:
        document = Document(feed, _old_posts(feed, page.reading), polled=False, archive=True)
        ingest(editor, [document])
        walk.entries += document.created
    walk.visited += [contents, digest(page.url), digest(walk.next_url or feed.url)]
    walk.pages += 1

    try:
        walk.next_url = paging.older_page(page.url, page.reading)
    except InvalidInput:
        _show(editor, feed, walk, "failed", f"page {walk.pages} has a broken link to the next")
        return
    if walk.next_url is None:
        _show(editor, feed, walk, "done", _AT_THE_END if walk.pages > 1 else "the feed links to no archive")
    elif digest(walk.next_url) in walk.visited:
        _show(editor, feed, walk, "done", "the pages go round in a loop")
    elif walk.pages >= most_pages:
        reason = f"it stopped at {count(most_pages, 'page')} (FEEDWRIGHT_MAX_ARCHIVE_PAGES)"
        _show(editor, feed, walk, "done", reason)
    else:
        _go_on(editor, feed, walk)


def _old_posts(feed: Feed, reading: Reading) -> Reading:
    """Without the posts that have appeared since the last check: as backfill, nobody would hear of them."""
    checked_at = feed.health.succeeded_at or 0
    old = {
        hashed: entry for hashed, entry in reading.entries.items() if (entry.published_at or 0) <= checked_at
    }
    return replace(reading, slices=[hashed for hashed in reading.slices if hashed in old], entries=old)


def _go_on(editor: Editor, feed: Feed, walk: Walk) -> None:
    host = urls.budget_host_of(walk.next_url or feed.url)
    jobs.add(editor.tx, [Job(KIND, str(feed.id), editor.now, host, asdict(walk), feed.id)], editor.now)
    _show(editor, feed, walk, "running")


def _show(editor: Editor, feed: Feed, walk: Walk, state: str, reason: str | None = None) -> None:
    """Set the feed's `backfill`."""
    progress = {"state": state, "pages": walk.pages, "entries": walk.entries, "reason": reason}
    editor.tx.update(tables.feeds, [{"id": feed.id, "archive_progress": json.dumps(progress)}])
