"""Storing what a feed says of itself, and raising `feed.updated`."""

import json
from collections.abc import Sequence
from typing import Any

from crawler.entries import queries
from crawler.entries.documents import Document
from crawler.formats.document import PARSER_VERSION
from crawler.model import Feed, FeedInfo
from crawler.policy.feed_updates import Change, changed_fields, count_changes
from crawler.store import feeds, search_terms
from crawler.store.dialects import Event
from crawler.store.feeds import Editor

_ANNOUNCED = ("title", "description", "site_url", "image")


def store_feed_fields(editor: Editor, checked: Sequence[Feed], documents: Sequence[Document]) -> None:
    """`checked` are the feeds whose checks succeeded, whether or not they gave a document."""
    tx = editor.tx
    read = {document.feed.id: document.reading for document in documents if document.reading.info}
    before = queries.feed_rows(tx, read.keys())
    infos: dict[int, FeedInfo] = {
        feed_id: reading.info
        for feed_id, reading in read.items()
        # A worker that has not been upgraded yet leaves a newer parser's reading alone.
        if reading.info and before[feed_id].fields_parser <= PARSER_VERSION
        # A document that was cut short may have lost the fields that follow its entries.
        if reading.complete or before[feed_id].format is None
    }
    rows = {feed_id: feeds.info_columns(info) for feed_id, info in infos.items()}
    queries.save_feed_rows(tx, rows, PARSER_VERSION)
    search_terms.add_sites(tx, {feed_id: info.site_url for feed_id, info in infos.items() if info.site_url})

    for feed in checked:
        changed = _changes(before[feed.id], rows[feed.id]) if feed.id in rows else {}
        if (changed or feed.document.changing_fields) and count_changes(feed.document, changed):
            tx.events.append(Event("feed.updated", feed.id, editor.now))


def _changes(old: Any, new: dict[str, Any]) -> dict[str, Change]:
    # A first reading changes nothing, and what a better parser reads differently is no change either.
    if old.format is None or old.fields_parser < PARSER_VERSION:
        return {}
    return changed_fields(_announced(old._mapping), _announced(new))


def _announced(columns: Any) -> dict[str, Any]:
    show = json.loads(columns["podcast"] or "{}")
    return {name: columns[name] for name in _ANNOUNCED} | {f"podcast.{name}": show[name] for name in show}
