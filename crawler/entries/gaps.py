"""A gap: a polled document shares no post with those before it, so posts may have scrolled by unseen."""

from contextlib import suppress
from dataclasses import asdict, dataclass

from crawler.entries.documents import Document
from crawler.model import InvalidInput
from crawler.model.jobs import Job
from crawler.policy import paging, urls
from crawler.store import jobs
from crawler.store.dialects import Event
from crawler.store.feeds import Editor
from crawler.store.views import rfc3339


@dataclass(slots=True)
class Gap:
    """Also the payload of the job that closes it, in `archives.gaps`."""

    # The dates between which posts may be missing.
    missing_from: float | None
    missing_until: float
    # Of the last document before the gap: its highest entry id, and the time of its oldest post or else 0.
    last_known_id: int
    oldest_known_at: float
    next_url: str | None = None
    pages_read: int = 0

    def event(self, feed_id: int, now: float) -> Event:
        detail = {"missing_from": rfc3339(self.missing_from), "missing_until": rfc3339(self.missing_until)}
        return Event("feed.gap", feed_id, now, detail=detail)

    def job(self, feed_id: int, now: float) -> Job:
        assert self.next_url
        host = urls.budget_host_of(self.next_url)
        return Job("close_gap", f"{feed_id} {self.last_known_id}", now, host, asdict(self), feed_id)


def handle_gaps(editor: Editor, polled: list[Document]) -> None:
    """Queue the closing of each gap whose feed has older pages, and raise `feed.gap` for any other."""
    to_close = []
    for document in polled:
        feed = document.feed
        if (gap := _gap_before(editor, document)) is None:
            continue
        # What was posted while the feed had no reader was missed by nobody.
        if not feed.posts.backfill:
            with suppress(InvalidInput):
                gap.next_url = paging.older_page(feed.url, document.reading)
        if gap.next_url:
            to_close.append(gap.job(feed.id, editor.now))
        else:
            editor.tx.events.append(gap.event(feed.id, editor.now))
    jobs.add(editor.tx, to_close, editor.now)


def _gap_before(editor: Editor, document: Document) -> Gap | None:
    feed, before = document.feed, document.last_placed
    if not (document.created and before):
        return None
    # A short document may list only what is current, such as today's warnings. WordPress's always scrolls.
    info = document.reading.info or document.reading.unchanged_info
    if feed.document.listed < editor.policy.scroll_entries and not (info and info.is_wordpress):
        return None
    # Ids rise with time, so a known entry above the last document's came by a push, which proves nothing.
    # The last document may have been a lone error message, so any other known entry closes the gap.
    known = document.entry_ids - document.new_ids
    is_pushed = feed.push.pushed_at is not None
    if known and not (is_pushed and min(known) > max(before)):
        return None
    dates_before = [placed.posted_at for placed in before.values()]
    newest_before = max(dates_before)
    dates = [placed.posted_at for placed in document.placed.values() if placed.posted_at > newest_before]
    return Gap(
        missing_from=newest_before or feed.health.succeeded_at,
        missing_until=min(dates, default=editor.now),
        last_known_id=max(before),
        oldest_known_at=min(dates_before),
    )
