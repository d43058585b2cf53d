"""The addresses that publishers see our requests come from."""

from ipaddress import ip_network

from crawler.settings import Networks, Settings


def networks(settings: Settings) -> Networks:
    sources = {name: (ip_network(way.source),) for name, way in settings.egresses.items() if way.source}
    by_egress: dict[str, Networks] = {**sources, **settings.public_addresses}
    return tuple(dict.fromkeys(network for each in by_egress.values() for network in each))


def are_all_known(settings: Settings) -> bool:
    """False if an egress uses a proxy or the default route, and its public address is not stated."""
    return all(way.source or settings.public_addresses.get(name) for name, way in settings.egresses.items())
