"""What feeds can be found by, other than their URLs: each domain that they or their sites have had."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import ColumnElement, delete, or_, select

from crawler.policy import urls
from crawler.store.dialects import Transaction
from crawler.store.tables import search_terms, subscriptions


def add_addresses(tx: Transaction, addresses: Iterable[tuple[int, str]]) -> None:
    """Let each feed be found by the host name of a URL that it has."""
    _add(tx, {(feed_id, _domain_term(urls.hostname(url))) for feed_id, url in addresses})


def add_sites(tx: Transaction, sites: Mapping[int, str]) -> None:
    """Let each feed be found by its site's address, and by that host name."""
    terms = {(feed_id, _site_term(url)) for feed_id, url in sites.items()}
    _add(tx, terms | {(feed_id, _domain_term(urls.hostname(url))) for feed_id, url in sites.items()})


def remove(tx: Transaction, feed_ids: Collection[int]) -> None:
    tx.execute(delete(search_terms).where(tx.among(search_terms.c.feed_id, feed_ids)))


def under_domain(
    tx: Transaction, name: str, limit: int, *, after: int = 0, reader: str | None = None
) -> list[int]:
    """The feeds of an ASCII host name and of its subdomains, by id. With `reader`, only theirs."""
    term = search_terms.c.term
    # The terms under `com.example.` all start with that. In ASCII, the slash comes straight after the dot.
    ranges = ((term >= first) & (term < first[:-1] + "/") for first in map(_domain_term, _spellings(name)))
    matches = or_(*ranges)
    if reader is not None:
        theirs = select(subscriptions.c.feed_id).where(subscriptions.c.reader_id == reader)
        matches &= search_terms.c.feed_id.in_(theirs)
    return _find(tx, matches, limit, after)


def of_site(tx: Transaction, url: str, limit: int, *, after: int = 0) -> list[int]:
    name = urls.hostname(url)
    terms = [_site_term(url.replace(name, spelling, 1)) for spelling in _spellings(name)]
    return _find(tx, search_terms.c.term.in_(terms), limit, after)


def _spellings(name: str) -> set[str]:
    """A site's name is stored as its feed wrote it: `münchen.example` or `xn--mnchen-3ya.example`."""
    import idna

    try:
        return {name, idna.decode(name)}
    except UnicodeError:
        return {name}


def _domain_term(name: str) -> str:
    """`blog.example.com` as `com.example.blog.`, so that a domain's subdomains lie together in the index."""
    return ".".join(reversed(name[:253].removeprefix("www.").split("."))) + "."


def _site_term(url: str) -> str:
    return "site " + urls.url_key(url.partition("://")[2].removeprefix("www.").rstrip("/"))


def _add(tx: Transaction, terms: set[tuple[int, str]]) -> None:
    rows = [{"feed_id": feed_id, "term": term} for feed_id, term in sorted(terms)]
    tx.insert(search_terms, rows, "ON CONFLICT DO NOTHING")


def _find(tx: Transaction, matches: ColumnElement[bool], limit: int, after: int) -> list[int]:
    # Adding 0 hides the primary key from the planner, which might read every feed's terms in its order.
    feed_id = search_terms.c.feed_id + 0
    query = select(feed_id.label("id")).where(matches, feed_id > after).distinct().order_by("id")
    return list(tx.execute(query.limit(limit)).scalars())
