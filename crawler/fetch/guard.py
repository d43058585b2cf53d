"""The address guard: which addresses a URL from outside may lead to."""

import socket
from collections.abc import Callable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from crawler.fetch.errors import FetchError, raise_if_out_of_descriptors
from crawler.model import Outcome
from crawler.settings import Networks
from crawler.threads import Pool

Resolver = Callable[[str], list[str]]

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Special ranges that `is_global` lets through on some Python versions, and Azure's host address.
_SPECIAL = tuple(
    map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "3fff::/20"))
)
# Cloud metadata services that live outside the link-local ranges.
_METADATA = frozenset(map(ip_address, ("fd00:ec2::254", "100.100.100.200", "168.63.129.16")))

# getaddrinfo has no timeout, so it runs where a fetch can stop waiting for it.
_lookups = Pool("dns", 256)


def system_resolver(name: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]


class Guard:
    """Resolves names and vets the result. Connections go to the vetted addresses, never to the name."""

    def __init__(
        self, allow: Networks = (), resolver: Resolver = system_resolver, *, internal: bool = False
    ) -> None:
        """An `internal` guard is for the app's own webhooks, which may be on a private network."""
        self._allow, self._resolver, self._internal = allow, resolver, internal
        self.permits = lru_cache(maxsize=4096)(self._permits)
        self._is_opened = lru_cache(maxsize=4096)(self._in_opened_range)
        self._only_port: dict[str, int] = {}

    def open_one_port(self, address: str, port: int) -> None:
        """Let an address through, but only in URLs with this port. It is for the demo's own sites."""
        self._only_port[address] = port

    def check_port(self, name: str, port: int) -> None:
        if self._only_port.get(name, port) != port:
            raise _refusal(name)

    def addresses(self, name: str, timeout: float) -> list[str]:
        if name in self._only_port:
            return [name]
        found = [name] if _is_literal(name) else self._resolve(name, timeout)
        if permitted := [address for address in found if self.permits(address)]:
            return permitted
        if self._internal:
            raise FetchError(Outcome.REFUSED_ADDRESS, f"{name} is a link-local or special address")
        raise _refusal(name)

    def opens_any(self, addresses: list[str]) -> bool:
        """Is any of them in a range that the operator has opened?"""
        return bool(self._allow) and any(map(self._is_opened, addresses))

    def _in_opened_range(self, text: str) -> bool:
        address = _unwrap(ip_address(text))
        return any(address in network for network in self._allow)

    def _resolve(self, name: str, timeout: float) -> list[str]:
        lookup = _lookups.submit(self._resolver, name)
        try:
            return lookup.result(timeout)
        except (OSError, UnicodeError) as error:
            lookup.cancel()  # If it is still queued, it would only hold up lookups that are wanted.
            _raise_if_lookup_lacked_socket(error)
            raise FetchError(Outcome.DNS, f"cannot resolve {name}: {str(error) or 'timed out'}") from error

    def _permits(self, text: str) -> bool:
        address = _unwrap(ip_address(text))
        if self._internal:
            return not (
                address.is_link_local
                or address.is_multicast
                or address.is_unspecified
                or address in _METADATA
            )
        if self._is_opened(text):
            return True
        if address.version == 6 and address not in _GLOBAL_UNICAST:
            return False
        return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)


def _refusal(name: str) -> FetchError:
    return FetchError(
        Outcome.REFUSED_ADDRESS,
        f"{name} is a private or special address; FEEDWRIGHT_ALLOW_NETWORKS opens chosen ranges",
    )


def _raise_if_lookup_lacked_socket(error: BaseException) -> None:
    """The C library may then report that the name does not exist, so we try to open one ourselves."""
    raise_if_out_of_descriptors(error)
    try:
        socket.socket().close()
    except OSError as shortage:
        raise_if_out_of_descriptors(shortage)


def _unwrap(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 address carries, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address


def _is_literal(name: str) -> bool:
    try:
        socket.inet_pton(socket.AF_INET6 if ":" in name else socket.AF_INET, name)
    except OSError:
        return False
    return True
