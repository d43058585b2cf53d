"""Giving a host or a server a budget of its own, for a command or a route."""

import time
from ipaddress import ip_network
from typing import NotRequired

from typing_extensions import TypedDict

from crawler.model import MINUTE, Host, InvalidInput, NotFound
from crawler.policy import urls
from crawler.policy.hosts import rate_of
from crawler.policy.servers import Network, default_budget, server_at
from crawler.politeness import queries
from crawler.politeness.choices import domain_of
from crawler.settings import Settings
from crawler.store import hosts
from crawler.store.database import Database
from crawler.store.views import rfc3339

MOST_AT_A_HOST = 100
MOST_AT_A_SERVER = 10_000


class Budget(TypedDict):
    """Requests a minute, and at a time, for a registrable `domain` or for each address of a `server`."""

    domain: str | None
    server: str | None
    rate: float
    concurrency: int
    # For a domain that 429s have slowed: the rate that it is returning to, and when it will have it.
    usual_rate: NotRequired[float]
    slowed_until: NotRequired[str | None]


def set_for_host(
    db: Database, settings: Settings, typed: str, rate: float, concurrency: int | None
) -> Budget:
    _check(rate, concurrency, MOST_AT_A_HOST)
    domain = _domain(typed)
    with db.write() as tx:
        hosts.set_budget(tx, domain, rate, concurrency)
        hosts.apply_budget_now(tx, domain, settings.host_rate, time.time())
    return Budget(domain=domain, server=None, rate=rate, concurrency=concurrency or settings.host_concurrency)


def set_for_server(
    db: Database, settings: Settings, typed: str, rate: float, concurrency: int | None
) -> Budget:
    _check(rate, concurrency, MOST_AT_A_SERVER)
    network = _network(typed)
    with db.write() as tx:
        queries.set_budget(tx, network, rate, concurrency)
        hosts.end_deferrals(tx, time.time())
    usual = default_budget(settings.host_rate, settings.host_concurrency)
    return Budget(
        domain=None, server=_shown(network), rate=rate, concurrency=concurrency or usual.concurrency
    )


def remove_for_host(db: Database, settings: Settings, typed: str) -> str:
    """Returns the domain that has the default budget again."""
    domain = _domain(typed)
    with db.write() as tx:
        host = hosts.load(tx, domain)
        if host.rate is None and (host.slowed_until or 0) <= time.time():
            raise NotFound(f"{domain} has no budget of its own")
        hosts.set_budget(tx, domain, None, None)
        hosts.apply_budget_now(tx, domain, settings.host_rate, time.time())
    return domain


def remove_for_server(db: Database, typed: str) -> str:
    """Returns the address or range that has the default budget again."""
    network = _network(typed)
    with db.write() as tx:
        if not queries.remove_budget(tx, network):
            raise NotFound(f"{_shown(network)} has no server budget of its own")
        hosts.end_deferrals(tx, time.time())
    return _shown(network)


def listed(db: Database, settings: Settings) -> list[Budget]:
    now = time.time()
    with db.read() as tx:
        domains = {host.name: host for host in (*hosts.with_budgets(tx), *hosts.slowed(tx, now))}
        servers = queries.budgets(tx, default_budget(settings.host_rate, settings.host_concurrency))
    return [_budget_of(host, settings, now) for host in domains.values()] + [
        Budget(domain=None, server=_shown(network), rate=own.rate, concurrency=own.concurrency)
        for network, own in servers.items()
    ]


def _budget_of(host: Host, settings: Settings, now: float) -> Budget:
    usual_rate = host.rate or settings.host_rate
    concurrency = host.concurrency or settings.host_concurrency
    budget = Budget(domain=host.name, server=None, rate=usual_rate, concurrency=concurrency)
    if (host.slowed_until or 0) > now:
        budget["rate"] = round(rate_of(host, settings.host_rate, now), 2)
        budget["usual_rate"] = usual_rate
        budget["slowed_until"] = rfc3339(host.slowed_until)
    return budget


def _check(rate: float, concurrency: int | None, most_at_a_time: int) -> None:
    if not 1 / MINUTE <= rate <= 10**9:
        raise InvalidInput("the rate must be a number of requests a minute, and at least one an hour")
    if concurrency is not None and not 1 <= concurrency <= most_at_a_time:
        raise InvalidInput(f"the concurrency must be from 1 to {most_at_a_time:,}")


def _domain(typed: str) -> str:
    address, _, prefix = typed.partition("/")
    if prefix.isdigit() and urls.is_address(address):
        raise InvalidInput("a range of addresses is no host: give it as a server (--server)")
    return urls.budget_host(domain_of(typed))


def _network(typed: str) -> Network:
    text = typed.strip().strip("[]")
    try:
        return ip_network(text if "/" in text else server_at(text), strict=False)
    except ValueError as error:
        problem = f"a server is an IP address or a range such as 192.0.2.0/24, not {urls.quoted(typed)}"
        raise InvalidInput(problem) from error


def _shown(network: Network) -> str:
    return str(network.network_address if network.num_addresses == 1 else network)
