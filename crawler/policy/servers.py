"""A server's budget, and how the processes that want it divide it.

A server is an IP address. Its budget is cut into as many slots as it takes requests at a time. A slot is good
for one request at a time, and for its part of the rate.
"""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address
from math import ceil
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

    @property
    def first_slots(self) -> int:
        """What a process asks for until it needs more. It is little, so that others need not wait."""
        return max(self.concurrency // HOSTS_WORTH, 1)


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


def divide(slots: int, wanted: Sequence[int]) -> list[int]:
    """Equal parts, but nobody gets more than they want. If there are too few, the first in line get them."""
    order = list(range(len(wanted)))
    if len(wanted) <= slots:
        # The modest go first, so that what they leave is divided among the rest.
        order.sort(key=wanted.__getitem__)
    parts = [0] * len(wanted)
    for served, position in enumerate(order):
        parts[position] = min(wanted[position], ceil(slots / (len(wanted) - served)))
        slots -= parts[position]
    return parts
