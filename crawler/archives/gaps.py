"""Closing a gap from a feed's older pages. One job reads one page, and what was missed is news."""

import time
from contextlib import suppress

from crawler.archives.pages import Failure, Page, fetch_page
from crawler.entries.documents import Document
from crawler.entries.gaps import Gap
from crawler.entries.ingest import ingest
from crawler.model import Feed, InvalidInput
from crawler.model.jobs import Failed, Job
from crawler.policy import paging
from crawler.policy.news import Span
from crawler.policy.schedule import UNCHECKED
from crawler.services import Services
from crawler.store import feeds, jobs
from crawler.store.feeds import Editor

MOST_PAGES = 5


def read_next_page(services: Services, job: Job) -> None:
    gap = Gap(**job.payload)
    assert job.feed_id is not None and gap.next_url
    with services.db.read() as tx:
        feed = feeds.get(tx, job.feed_id)
    result = None
    if feed and feed.schedule.state not in UNCHECKED:
        result = fetch_page(services, feed, gap.next_url)
    if isinstance(result, Failure) and result.may_pass:
        raise Failed(result.error, retry_after=result.retry_after)
    if not isinstance(result, Page):
        leave_open(services, job)
        return
    with services.feeds.edit() as editor:
        for locked in editor.lock([job.feed_id]):
            if jobs.finish(editor.tx, job):
                _store_page(editor, locked, gap, result)


def leave_open(services: Services, job: Job) -> None:
    assert job.feed_id is not None
    with services.db.write() as tx:
        if jobs.finish(tx, job):
            tx.events.append(Gap(**job.payload).event(job.feed_id, time.time()))


def _store_page(editor: Editor, feed: Feed, gap: Gap, page: Page) -> None:
    before = Span(oldest=gap.oldest_known_at, newest=gap.missing_from or 0)
    document = Document(feed, page.reading, polled=False, archive=True, span_before_gap=before)
    ingest(editor, [document])
    # Only a post from before the gap closes it. One from after it may have slid down from the page above.
    if any(entry_id <= gap.last_known_id for entry_id in document.entry_ids):
        return
    found = [placed.posted_at for placed in document.placed.values() if placed.posted_at > before.newest]
    gap.missing_until = min([gap.missing_until, *found])
    gap.pages_read += 1
    gap.next_url = None
    if document.created and gap.pages_read < MOST_PAGES:
        with suppress(InvalidInput):
            gap.next_url = paging.older_page(page.url, page.reading)
    if gap.next_url:
        jobs.add(editor.tx, [gap.job(feed.id, editor.now)], editor.now)
    else:
        editor.tx.events.append(gap.event(feed.id, editor.now))
