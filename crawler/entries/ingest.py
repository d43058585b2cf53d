"""Storing documents' entries: the one path for polls, pushes and merges."""

from collections.abc import Iterator, Sequence

from crawler.entries import queries
from crawler.entries.documents import UNREADABLE, Document, Match, Placed, Snapshot
from crawler.entries.gaps import handle_gaps
from crawler.entries.matching import match_documents
from crawler.entries.merging import pair_new_entries
from crawler.entries.removals import track_removals
from crawler.entries.writes import Writes
from crawler.formats.document import PARSER_VERSION
from crawler.model import BackfillReason, CheckReason
from crawler.policy import news
from crawler.policy.identity.keys import unstamped_hash
from crawler.policy.posts import is_handed_over, note_posts, plausible
from crawler.policy.words import count
from crawler.store import tables
from crawler.store.feeds import Editor
from crawler.store.histograms import DELAYS


def ingest(editor: Editor, documents: Sequence[Document]) -> None:
    """Store what is new or edited, and raise its events. Each feed may appear once."""
    if not documents:
        return
    tx = editor.tx
    match_documents(tx, [document for document in documents if document.matches is None], editor.now)
    ids = iter(tx.next_ids(tables.entries, sum(len(_new(document)) for document in documents)))
    first_of_their_feeds = not any(document.feed.posts.stored for document in documents)
    writes = Writes(tx, editor.now)
    for document in documents:
        writes.mark_shared(document)
        _revise_known(document, writes)
        writes.announce_edits(document)
        _create_new(editor, document, writes, ids)
    writes.save(first_of_their_feeds=first_of_their_feeds)
    pair_new_entries(editor, documents)

    polled = [document for document in documents if document.polled]
    for document in polled:
        _sum_up(document)
    handle_gaps(editor, polled)
    track_removals(tx, polled, editor.now)
    snapshots = {
        document.feed.id: Snapshot(PARSER_VERSION, document.placed, document.undecided, document.changes)
        for document in polled
        # An emptied document is most often a fault that passes, so the last full one stays the measure.
        if document.placed or document.pulled
    }
    queries.save_snapshots(tx, snapshots)


def _new(document: Document) -> list[Match]:
    return [match for match in document.matches or () if match.decision.entry_id is None]


def _revise_known(document: Document, writes: Writes) -> None:
    for match in document.matches or ():
        if match.stored:
            _place(document, match, match.stored.id, writes.revise(document, match, match.stored))
        elif entry_id := match.decision.entry_id:  # Retention removed it, and it stays removed.
            writes.remember_expired(document, match, entry_id)
            last = document.last_placed.get(entry_id)
            _place(document, match, entry_id, last.posted_at if last else 0)


def _create_new(editor: Editor, document: Document, writes: Writes, ids: Iterator[int]) -> None:
    feed, now = document.feed, editor.now
    if not (new := _new(document)):
        return
    # Oldest first, so that ids and events run in the order of publication.
    new.reverse()
    new.sort(key=lambda match: plausible(match.item.entry.published_at, now) or now)
    span = document.span_before_redirect
    span = span or news.span_of(placed.posted_at for placed in document.last_placed.values())
    span = span or news.first_span([match.item.entry.published_at for match in new], now)
    old_dates, news_dates = [], []
    for match in new:
        date, entry_id = match.item.entry.published_at, next(ids)
        at_the_top = document.reading.slices[0] in match.slices
        why_old = _why_old(document, date, span, at_the_top, now)
        _place(document, match, entry_id, writes.create(document, match, entry_id, why_old))
        document.new_ids.add(entry_id)
        if why_old:
            old_dates.append(date)
        else:
            news_dates.append(date)
    document.news = len(news_dates)
    note_posts(feed, old_dates, editor.policy, now, backfill=True)
    note_posts(feed, news_dates, editor.policy, now, backfill=feed.posts.backfill)
    feed.posts.stored += len(new)
    if not feed.posts.backfill:
        _count_delays(editor, document, news_dates)


def _count_delays(editor: Editor, document: Document, dates: list[float | None]) -> None:
    # A push that holds no entry is answered with a check.
    by_push = not document.polled or document.feed.request.requested_by is CheckReason.PUSH
    for date in dates:
        if published_at := plausible(date, editor.now):
            DELAYS.observe(editor.tx.counters, editor.now - published_at, "push" if by_push else "poll")


def _why_old(
    document: Document, date: float | None, span: news.Span | None, at_the_top: bool, now: float
) -> BackfillReason | None:
    """None for a post that is news."""
    feed = document.feed
    if document.archive:
        before = document.span_before_gap
        return "archive" if before is None or news.is_old(date, before, at_the_top=False, now=now) else None
    if is_handed_over(feed.posts, date, now):
        return None
    if feed.posts.backfill:
        return "no_reader" if feed.health.succeeded_at else "first_fetch"
    if document.same_body:  # What only a better parser could read was there before.
        return "reread"
    return "old_date" if news.is_old(date, span, at_the_top=at_the_top, now=now) else None


def _place(document: Document, match: Match, entry_id: int, posted_at: int) -> None:
    placed = Placed(entry_id, posted_at, match.item.keys.exact, unstamped_hash(match.item.entry))
    for hashed in match.slices:
        document.placed[hashed] = placed


def _sum_up(document: Document) -> None:
    """Keep what the scheduler and the operator need to know of the document as a whole."""
    last, reading = document.feed.document, document.reading
    placed = [each for each in document.placed.values() if each.entry_id != UNREADABLE]
    last.parser = PARSER_VERSION
    if reading.info:
        # The feed's own fields are not stored from a document that was cut short, so must be read again.
        last.head_hash = reading.head_hash if reading.complete else None
        last.inherited_hash = reading.inherited_hash
        last.suggested_interval = reading.info.suggested_interval
    last.listed = len(placed)
    last.oldest_listed_at = min((each.posted_at for each in placed), default=0) or None

    warnings = [] if reading.complete else ["the document was cut short"]
    if unreadable := len(document.placed) - len(placed):
        why = next(iter(reading.unreadable.values()), None)
        warnings.append(
            f"{count(unreadable, 'entry', 'entries')} could not be read" + (f": {why}" if why else "")
        )
    last.warning = "; ".join(warnings) or None
