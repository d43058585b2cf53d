"""Which budget each server has. A server is an IP address, whichever hosts it serves."""

from collections.abc import Mapping
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import NamedTuple

from crawler.model import MINUTE

# By default, a server may be asked as much as this many hosts.
HOSTS_WORTH = 10

Network = IPv4Network | IPv6Network


class ServerBudget(NamedTuple):
    rate: float
    concurrency: int

    @property
    def spacing(self) -> float:
        """Seconds between the starts of the server's requests."""
        return MINUTE / self.rate


def default_budget(host_rate: float, host_concurrency: int) -> ServerBudget:
    return ServerBudget(host_rate * HOSTS_WORTH, host_concurrency * HOSTS_WORTH)


class BudgetTable:
    """Each address has the budget of the narrowest range that holds it."""

    def __init__(self, default: ServerBudget, ranges: Mapping[Network, ServerBudget]) -> None:
        self._default = default
        self._by_range = {
            (network.version, int(network.netmask), int(network.network_address)): budget
            for network, budget in ranges.items()
        }
        self._masks = sorted({(version, mask) for version, mask, _ in self._by_range}, reverse=True)

    def budget_of(self, server: str) -> ServerBudget:
        if not self._masks:
            return self._default
        address = ip_address(server)
        for version, mask in self._masks:
            if version == address.version and (
                budget := self._by_range.get((version, mask, int(address) & mask))
            ):
                return budget
        return self._default


def server_at(address: str) -> str:
    """One spelling for each server: an IPv4 address can also be written as an IPv6 one."""
    if ":" not in address:
        return address
    parsed = ip_address(address)
    return str(getattr(parsed, "ipv4_mapped", None) or parsed)
