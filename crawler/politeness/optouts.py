"""Publishers' choices for their domains."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select

from crawler.model import Feed
from crawler.policy import urls
from crawler.policy.redirects import hostnames_of
from crawler.store.dialects import Transaction
from crawler.store.feed_rows import read_column
from crawler.store.tables import feeds, hosts, optouts, schedules

# A counter that every change raises, so that processes can tell cheaply when their copy is stale.
VERSION = "optouts"


def put(tx: Transaction, domain: str, **record: Any) -> None:
    tx.upsert(optouts, [{"domain": domain, **record}])
    tx.counters[VERSION] += 1


def remove(tx: Transaction, domain: str) -> bool:
    tx.counters[VERSION] += 1
    return (
        tx.execute(delete(optouts).where(optouts.c.domain == domain).returning(optouts.c.domain)).first()
        is not None
    )


def listed(tx: Transaction, domains: Sequence[str] | None = None) -> Sequence[Any]:
    query = select(optouts).order_by(optouts.c.domain)
    return tx.execute(query if domains is None else query.where(tx.among(optouts.c.domain, domains))).all()


def blocked(tx: Transaction) -> frozenset[str]:
    return frozenset(tx.execute(select(optouts.c.domain).where(optouts.c.min_interval.is_(None))).scalars())


def covering(tx: Transaction, loaded: Sequence[Feed]) -> dict[int, list[Any]]:
    """For each feed, the choices made for its domains and for those that it is redirected to."""
    domains = {feed.id: sorted(_domains_above(hostnames_of(feed))) for feed in loaded}
    made = {row.domain: row for row in listed(tx, list(set().union(*domains.values())))}
    return {feed_id: [made[name] for name in names if name in made] for feed_id, names in domains.items()}


def apply(tx: Transaction, locked: Sequence[Feed]) -> list[Feed]:
    """Set each feed's `publisher` record, and return those that are newly opted out."""
    if not locked or not tx.counter(VERSION):
        return []
    choices = covering(tx, locked)
    stopped = []
    for feed in locked:
        # A choice without an interval is an opt-out.
        asked = [choice.min_interval for choice in choices[feed.id]]
        if None in asked and not feed.publisher.opted_out:
            stopped.append(feed)
        feed.publisher.opted_out = None in asked
        feed.publisher.min_interval = max(filter(None, asked), default=None)
    return stopped


def feed_ids_under(tx: Transaction, domain: str) -> list[int]:
    """The feeds on a domain or its subdomains, and those that are redirected to them."""
    below = select(hosts.c.name).where(hosts.c.name.endswith("." + domain, autoescape=True))
    names = [urls.budget_host(domain), *tx.execute(below).scalars()]
    query = select(feeds.c.id, feeds.c.url).join_from(schedules, feeds, schedules.c.id == feeds.c.id)
    rows = tx.execute(query.where(tx.among(schedules.c.host, names)))
    found = {feed_id for feed_id, url in rows if domain in urls.covering_domains(urls.hostname(url))}
    redirected = select(feeds.c.id, feeds.c.redirect_hosts).where(
        feeds.c.redirect_hosts.is_not(None),
        feeds.c.redirect_hosts.contains(domain, autoescape=True),
        feeds.c.merged_into.is_(None),
    )
    for feed_id, stored in tx.execute(redirected):
        if domain in _domains_above(read_column("redirect_hosts", stored)):
            found.add(feed_id)
    return sorted(found)


def _domains_above(hostnames: Sequence[str]) -> set[str]:
    return {domain for name in hostnames for domain in urls.covering_domains(name)}
