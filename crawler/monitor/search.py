"""Finding feeds by whatever an operator has at hand: an id, a URL, a site or a domain."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from crawler.model import NotFound
from crawler.policy import urls
from crawler.store import feeds, search_terms, shapes, views
from crawler.store.dialects import Transaction

MOST_FOUND = 100
# A feed can be under one domain by its URL, its site and its former names.
_TERMS_A_FEED = 4


class Found(NamedTuple):
    feeds: list[shapes.Feed]
    # Set if nothing matches. Any feeds are then only the nearest, and none may be taken for the one wanted.
    miss: str | None = None


def search(tx: Transaction, text: str, max_length: int) -> Found:
    text = text.strip()
    if text.isascii() and text.isdigit():
        return Found(found) if (found := _named(tx, text)) else Found([], "No feed has this id.")
    url = urls.spellings(text, max_length)[0]
    name, parts = urls.hostname(url), urlsplit(url)
    is_domain = parts.path == "/" and not parts.query
    # A bare domain means all its feeds, even if one of them lives at its root.
    if ("/" in text or not is_domain) and (found := _named(tx, text)):
        return Found(found)
    if is_domain and (found := _under(tx, name)):
        return Found(found)
    if found := _live(tx, search_terms.of_site(tx, url, MOST_FOUND)):
        return Found(found)
    miss = "No feed has this URL or host name." if is_domain else "No feed has this URL."
    for domain in (name, urls.budget_host(name)):
        if found := _under(tx, domain):
            return Found(found, f"{miss} These are the feeds of {domain}.")
    return Found([], miss)


def _named(tx: Transaction, name: str) -> list[shapes.Feed]:
    with suppress(NotFound):
        return [views.feed(tx, feeds.find(tx, name))]
    return []


def _under(tx: Transaction, domain: str) -> list[shapes.Feed]:
    return _live(tx, search_terms.under_domain(tx, domain, MOST_FOUND * _TERMS_A_FEED))


def _live(tx: Transaction, ids: list[int]) -> list[shapes.Feed]:
    """In the order given, with merged feeds as what they became, and each once."""
    found = views.feeds_by_id(tx, set(ids))
    distinct = {found[feed_id]["id"]: found[feed_id] for feed_id in ids if feed_id in found}
    return list(distinct.values())[:MOST_FOUND]
