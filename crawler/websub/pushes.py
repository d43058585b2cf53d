"""Storing pushes whose signatures were good, as far as they can stand in for polls."""

import time
from collections import defaultdict
from dataclasses import replace
from itertools import zip_longest

from crawler.entries.documents import Document, Snapshot
from crawler.entries.ingest import ingest
from crawler.entries.queries import load_snapshot
from crawler.formats.document import PARSER_VERSION, cut_document
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.log import log
from crawler.model import Feed
from crawler.policy.identity.keys import each, keys_of
from crawler.policy.links import comparable
from crawler.policy.push import count_push
from crawler.services import Services, needing_redis
from crawler.store import feeds
from crawler.store.dialects import Transaction
from crawler.store.feeds import editing
from crawler.websub import inbox, polls
from crawler.websub.choice import why_not
from crawler.websub.inbox import Push
from crawler.websub.review import review
from crawler.websub.stubs import keep_new


@needing_redis()
def take_push(services: Services) -> dict[str, int]:
    """A chore: empty the inbox. Several of these may run at once."""
    done = {"pushes": 0, "created": 0, "polls": 0}
    inbox.gather(services.redis)
    while pushes := inbox.take(services.redis):
        reserved_bytes = services.parse_limiter.reserve(sum(len(push.body) for push in pushes))
        try:
            documents, unread = _read_all(services, pushes)
            to_poll = unread | _store(services, documents)
        finally:
            services.parse_limiter.release(reserved_bytes)
        polls.request(services.feeds, to_poll)
        inbox.acknowledge(services.redis, pushes)
        done["pushes"] += len(pushes)
        done["created"] += sum(document.created for document in documents)
        done["polls"] += len(to_poll)
        if inbox.is_task_coming(services.redis):  # That task will take the rest, in a larger batch.
            break
    return done


def _read_all(services: Services, pushes: list[Push]) -> tuple[list[Document], set[int]]:
    """The pushes' documents, and the feeds to poll because a push told too little."""
    ids = {push.feed_id for push in pushes}
    with services.db.read() as tx:
        live = {feed.id: feed for feed in feeds.load(tx, ids) if not why_not(feed)}
        ours = [p for p in pushes if p.feed_id in live and _is_same_document(tx, live[p.feed_id], p.topic)]
        snapshots = {feed_id: load_snapshot(tx, feed_id) for feed_id in {push.feed_id for push in ours}}
    review(services, ids - live.keys())
    documents, unread = [], live.keys() - snapshots.keys()
    for push in ours:
        with services.parse_limiter.timed():
            document = _read(services, live[push.feed_id], push, snapshots[push.feed_id])
        if document and document.reading.slices:
            documents.append(document)
            if document.reading.complete and not document.reading.unreadable:
                continue
        unread.add(push.feed_id)
    return documents, unread


def _is_same_document(tx: Transaction, feed: Feed, topic: str) -> bool:
    """A category's feed may name the whole site's as its self link, and YouTube's names a stub."""
    if comparable(topic).rstrip("/") == comparable(feed.url).rstrip("/"):
        return True
    return feeds.ids_by_url(tx, [topic]).get(topic) == feed.id


def _read(services: Services, feed: Feed, push: Push, snapshot: Snapshot | None) -> Document | None:
    # Some hubs send the whole feed every time.
    seen = snapshot.slices if snapshot and snapshot.parser == PARSER_VERSION else ()
    try:
        document = cut_document(
            push.body,
            feed.url,
            private=feed.private,
            content_type=push.content_type,
            max_entries=services.settings.max_entries,
            max_bytes=services.settings.max_push_bytes,
        )
        reading = document.read(skip=seen, known_head=feed.document.head_hash)
    except (NotAFeed, TooLarge) as error:
        log.warning("cannot read a push: polling instead", feed_id=feed.id, error=str(error))
        return None
    except Exception:  # One bad push must not cost the others.
        log.exception("reading a push crashed: polling instead", feed_id=feed.id)
        return None
    if reading.unreadable:
        why = next(iter(reading.unreadable.values()))
        log.warning("cannot read an entry of a push: polling as well", feed_id=feed.id, error=why)
    return Document(feed, reading, snapshot, polled=False)


def _store(services: Services, documents: list[Document]) -> set[int]:
    """Returns the feeds that need a poll as well."""
    now, to_poll = time.time(), set[int]()
    by_feed = defaultdict(list)
    for document in documents:
        by_feed[document.feed.id].append(document)
    with services.db.write() as tx, editing(tx, services.policy, now) as editor:
        locked = editor.lock(by_feed)
        for feed in locked:
            count_push(feed.push, now)
            for document in by_feed[feed.id]:
                document.feed = feed
        # Ingest takes one document of each feed at a time.
        for row in zip_longest(*(_joined(by_feed[feed.id]) for feed in locked)):
            batch = [document for document in row if document]
            to_poll |= keep_new(tx, batch, now)
            ingest(editor, batch)
    return to_poll


def _joined(documents: list[Document]) -> list[Document]:
    """One feed's pushes, with each run of those that are about different entries made one document."""
    joined: list[Document] = []
    run: set[int] = set()
    for document in documents:
        new = document.reading
        keys = {key for entry in new.entries.values() for key in each(keys_of(entry))}
        if joined and run.isdisjoint(keys):
            old = joined[-1].reading
            joined[-1].reading = replace(
                old, slices=new.slices + old.slices, entries=new.entries | old.entries
            )
            run |= keys
        else:
            joined.append(document)
            run = keys
    return joined
