"""Sockets that leave from an egress, pass the guard and keep to one deadline for a whole fetch."""

import socket
import ssl
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import certifi

from crawler.fetch.errors import FetchError
from crawler.fetch.guard import Guard
from crawler.model import InvalidInput, Outcome
from crawler.settings import Egress

# An address that does not answer must leave time for the host's next one.
CONNECT_TIMEOUT = 10.0


class _Deadline(threading.local):
    """When the fetch in this thread must end. A kept-alive socket outlives it, so it is not the socket's."""

    at = 0.0

    def remaining(self) -> float:
        left = self.at - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left


deadline = _Deadline()


def _tighten(sock: socket.socket) -> None:
    # A timeout is for each read, so a server that drips bytes would never meet it. Setting it is a
    # system call, which a fetch that takes milliseconds can do without.
    left = deadline.remaining()
    if left < (sock.gettimeout() or 0) - 0.25:
        sock.settimeout(left)


class _Socket(socket.socket):
    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        _tighten(self)
        return super().recv_into(*args, **kwargs)


class _TLSSocket(ssl.SSLSocket):
    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        _tighten(self)
        return super().recv_into(*args, **kwargs)


def tls_context(ca_bundle: Path | None) -> ssl.SSLContext:
    """The one context that every connection shares: loading the roots costs twenty handshakes."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.options |= ssl.OP_NO_TICKET
    context.hostname_checks_common_name = False
    context.sslsocket_class = _TLSSocket
    try:
        context.load_verify_locations(ca_bundle or certifi.where())
    except OSError as error:
        raise InvalidInput(f"FEEDWRIGHT_CA_BUNDLE: {ca_bundle} is not a PEM file of certificates") from error
    return context


def connect(name: str, port: int, guard: Guard, source: str | None) -> socket.socket:
    addresses = guard.addresses(name.strip("[]"), deadline.remaining())
    if source:
        addresses = [address for address in addresses if (":" in address) == (":" in source)]
    problem = f"it has no IPv{6 if ':' in (source or '') else 4} address"
    for position, address in enumerate(addresses, 1):
        left = deadline.remaining()
        sock = _Socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        try:
            sock.settimeout(left if position == len(addresses) else min(left / 2, CONNECT_TIMEOUT))
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if source:
                sock.bind((source, 0))
            sock.connect((address, port))
            if abs(deadline.remaining() - (sock.gettimeout() or 0)) > 0.25:
                sock.settimeout(deadline.remaining())
        except OSError as error:
            sock.close()
            problem = error.strerror or "timed out (FEEDWRIGHT_FETCH_TIMEOUT)"
        else:
            return sock
    raise FetchError(Outcome.CONNECT, f"cannot connect to {name}:{port}: {problem}")


def connect_to_proxy(proxy: str) -> socket.socket:
    parts = urlsplit(proxy)
    return connect(parts.hostname or "", parts.port or 80, Guard(internal=True), None)


def check_egress(egress: Egress) -> None:
    """Raise unless this machine can send from the egress."""
    try:
        if egress.proxy:
            deadline.at = time.monotonic() + CONNECT_TIMEOUT
            connect_to_proxy(egress.proxy).close()
        elif egress.source:
            with socket.socket(socket.AF_INET6 if ":" in egress.source else socket.AF_INET) as sock:
                sock.bind((egress.source, 0))
    except (OSError, FetchError) as error:
        way = "its proxy" if egress.proxy else egress.source
        raise InvalidInput(f"egress {egress.name} cannot use {way} (FEEDWRIGHT_EGRESSES): {error}") from error
