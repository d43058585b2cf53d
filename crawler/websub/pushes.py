"""Storing a push whose signature was good, as far as it can stand in for a poll."""

import time
from base64 import b64decode
from dataclasses import replace

from crawler.model import Feed, Reading
from crawler.parse.document import PARSER_VERSION, read_document
from crawler.parse.errors import NotAFeed, TooManyEntries
from crawler.pipeline.ingest import Document, ingest
from crawler.pipeline.parsing import ParseRoom
from crawler.pipeline.services import Services
from crawler.policy.identity import comparable
from crawler.store import feeds
from crawler.store.dialects import Transaction
from crawler.store.entries import Snapshot, load_snapshot
from crawler.store.feeds import editing
from crawler.websub import fetches
from crawler.websub.review import review
from crawler.websub.stubs import without_stubs
from crawler.websub.subscription import why_not

_room = ParseRoom()


def take_push(services: Services, feed_id: int, topic: str, body: str, receipt: str) -> dict[str, int]:
    with services.db.read() as tx:
        feed = next(iter(feeds.load(tx, [feed_id])), None)
        is_ours = feed is not None and _is_same_document(tx, feed, topic)
        snapshot = load_snapshot(tx, feed_id)
    created, poll = 0, True
    if feed is None or why_not(feed):
        review(services, [feed_id])
        poll = False
    elif is_ours:
        held = _room.reserve(len(body))
        try:
            if reading := _read(services, feed, b64decode(body), snapshot):
                created, poll = _store(services, feed_id, reading, snapshot)
        finally:
            _room.release(held)
    if poll:
        fetches.request(services, [feed_id])
    fetches.call_off(services, receipt)
    return {"feed_id": feed_id, "created": created, "polls": int(poll)}


def _is_same_document(tx: Transaction, feed: Feed, topic: str) -> bool:
    """A category's feed may name the whole site's as its self link, and YouTube's names a stub."""
    if comparable(topic).rstrip("/") == comparable(feed.url).rstrip("/"):
        return True
    return feeds.ids_by_url(tx, [topic]).get(topic) == feed.id


def _read(services: Services, feed: Feed, body: bytes, snapshot: Snapshot | None) -> Reading | None:
    # Some hubs send the whole feed every time.
    seen = snapshot.slices if snapshot and snapshot.parser == PARSER_VERSION else ()
    try:
        return read_document(
            body,
            feed.url,
            seen=lambda _: seen,
            known_head=feed.head_hash,
            max_entries=services.settings.max_entries,
        )
    except (NotAFeed, TooManyEntries):
        return None


def _store(services: Services, feed_id: int, reading: Reading, snapshot: Snapshot | None) -> tuple[int, bool]:
    """How many entries were new, and whether a poll is needed as well."""
    now = time.time()
    with services.db.write() as tx, editing(tx, services.policy, now) as editor:
        if not editor.lock([feed_id]):
            return 0, False
        full = without_stubs(tx, feed_id, reading.entries)
        document = Document(editor[feed_id], replace(reading, entries=full), snapshot, polled=False)
        ingest(editor, [document])
        fetches.note_push(editor[feed_id], now)
        # Polls skip what looks as it did at the last one, and so would never notice an edit being undone.
        edited = any(event.type == "entry.updated" for event in tx.events)
    thin = not reading.slices or len(full) < len(reading.entries)
    return document.created, thin or edited or bool(reading.unreadable) or not reading.complete
