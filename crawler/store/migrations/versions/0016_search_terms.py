"""Feeds can be searched for by any domain that they or their sites have had."""

import json
import re
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text, text

revision = "0016"
down_revision = "0015"

PAGE = 10_000
_HOST = re.compile(r"https?://(?:[^/?#]*@)?(\[[^\]/]*\]|[^:/?#]*)", re.IGNORECASE)


def upgrade() -> None:
    op.create_table(
        "search_terms",
        Column(
            "feed_id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
        ),
        Column("term", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
        sqlite_with_rowid=False,
    )
    for feeds in _pages("SELECT id, url, site_url FROM feeds WHERE true"):
        terms = {(feed.id, _domain_term(url)) for feed in feeds for url in (feed.url, feed.site_url) if url}
        _add(terms | {(feed.id, _site_term(feed.site_url)) for feed in feeds if feed.site_url})
    # Former URLs were kept only as hashes, except in the events that are still in the log.
    for moves in _pages("SELECT id, feed_id, detail FROM events WHERE type = 'feed.moved'"):
        _add({(move.feed_id, _domain_term(json.loads(move.detail)["old_url"])) for move in moves})
    op.create_index("search_terms_term", "search_terms", ["term"])


def _pages(query: str) -> Iterator[Any]:
    statement, after = text(f"{query} AND id > :after ORDER BY id LIMIT {PAGE}"), 0
    while rows := op.get_bind().execute(statement, {"after": after}).all():
        yield rows
        after = rows[-1].id


def _add(terms: set[tuple[int, str]]) -> None:
    statement = text("INSERT INTO search_terms VALUES (:feed_id, :term) ON CONFLICT DO NOTHING")
    op.get_bind().execute(statement, [{"feed_id": feed_id, "term": term} for feed_id, term in sorted(terms)])


def _domain_term(url: str) -> str:
    match = _HOST.match(url)
    name = match[1].strip("[]").lower() if match else ""
    return ".".join(reversed(name[:253].removeprefix("www.").split("."))) + "."


def _site_term(url: str) -> str:
    address = url.partition("://")[2].removeprefix("www.").rstrip("/")
    return "site " + blake2b(address.encode(), digest_size=16).hexdigest()
