"""Keeping each entry's `link_key`, by which a link finds it, and its `story_key`."""

from collections import defaultdict
from typing import Any

from crawler.entries import queries
from crawler.entries.documents import Document
from crawler.policy.pages import Page, page_of, story_keys
from crawler.store.dialects import Transaction

# A feed that makes new links at each build must not add former ones for ever.
MOST_FORMER_LINKS = 20


class Links:
    """The entries of one transaction whose links are new. Their keys take one query for them all."""

    def __init__(self) -> None:
        self._documents: dict[int, Document] = {}
        # By feed and entry id: the new page, and the columns that are to be written.
        self._pages = defaultdict[int, dict[int, Page]](dict)
        self._columns: dict[int, dict[str, Any]] = {}
        self._former: list[dict[str, int]] = []

    def add(self, document: Document, entry_id: int, page: Page | None, columns: dict[str, Any]) -> None:
        columns |= {"link_key": page and page.link_key, "story_key": None}
        if page:
            self._documents[document.feed.id] = document
            self._pages[document.feed.id][entry_id] = page
            self._columns[entry_id] = columns

    def revise(self, document: Document, row: Any, page: Page | None, columns: dict[str, Any]) -> None:
        link_key = page and page.link_key
        if link_key == row.link_key:
            return
        self.add(document, row.id, page, columns)
        if row.link_key is not None and row.renamings < MOST_FORMER_LINKS:
            self._former.append({"link_key": row.link_key, "entry_id": row.id, "feed_id": row.feed_id})

    def save(self, tx: Transaction, *, first_of_their_feeds: bool) -> None:
        """Fill in the story keys. The caller then writes the columns."""
        link_keys = (
            set() if first_of_their_feeds else {columns["link_key"] for columns in self._columns.values()}
        )
        taken = queries.story_keys_in(tx, self._pages.keys(), link_keys)
        for feed_id, pages in self._pages.items():
            document = self._documents[feed_id]
            info = document.reading.info
            # An entry that is leaving its page gives up its key. One that has expired does not.
            others = {key for entry_id, key in taken[feed_id].items() if entry_id not in pages}
            others |= {key for key, entry_id in document.history.keys.items() if entry_id not in pages}
            for entry_id, key in story_keys(pages, others, page_of(info.site_url) if info else None).items():
                self._columns[entry_id]["story_key"] = key
        queries.save_former_links(tx, self._former)
