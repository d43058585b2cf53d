"""What feeds can be found by, other than their URLs: each domain that they or their sites have had."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import ColumnElement, delete, select

from crawler.policy import urls
from crawler.store.dialects import Transaction
from crawler.store.tables import search_terms


def add_addresses(tx: Transaction, addresses: Iterable[tuple[int, str]]) -> None:
    """Let each feed be found by the host name of a URL that it has."""
    _add(tx, {(feed_id, _domain_term(urls.hostname(url))) for feed_id, url in addresses})


def add_sites(tx: Transaction, sites: Mapping[int, str]) -> None:
    """Let each feed be found by its site's address, and by that host name."""
    terms = {(feed_id, _site_term(url)) for feed_id, url in sites.items()}
    _add(tx, terms | {(feed_id, _domain_term(urls.hostname(url))) for feed_id, url in sites.items()})


def remove(tx: Transaction, feed_ids: Collection[int]) -> None:
    tx.execute(delete(search_terms).where(tx.among(search_terms.c.feed_id, feed_ids)))


def under_domain(tx: Transaction, name: str, limit: int) -> list[int]:
    """Feeds of the name itself, and then of its subdomains. A feed may come more than once."""
    first = _domain_term(name)
    # Each term under it starts with `first`, whose last character is a dot. The slash follows that in ASCII.
    return _find(tx, (search_terms.c.term >= first) & (search_terms.c.term < first[:-1] + "/"), limit)


def of_site(tx: Transaction, url: str, limit: int) -> list[int]:
    return _find(tx, search_terms.c.term == _site_term(url), limit)


def _domain_term(name: str) -> str:
    """`blog.example.com` as `com.example.blog.`, so that a domain's subdomains lie together in the index."""
    return ".".join(reversed(name[:253].removeprefix("www.").split("."))) + "."


def _site_term(url: str) -> str:
    return "site " + urls.url_key(url.partition("://")[2].removeprefix("www.").rstrip("/"))


def _add(tx: Transaction, terms: set[tuple[int, str]]) -> None:
    rows = [{"feed_id": feed_id, "term": term} for feed_id, term in sorted(terms)]
    tx.insert(search_terms, rows, "ON CONFLICT DO NOTHING")


def _find(tx: Transaction, matches: ColumnElement[bool], limit: int) -> list[int]:
    query = select(search_terms.c.feed_id).where(matches).order_by(search_terms.c.term).limit(limit)
    return list(tx.execute(query).scalars())
