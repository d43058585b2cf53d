"""Sockets that leave from an egress, pass the guard and keep to one deadline for a whole fetch."""

import errno
import os
import selectors
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any
from urllib.parse import urlsplit

from crawler.fetch.errors import FetchError, raise_if_out_of_descriptors
from crawler.fetch.guard import Guard
from crawler.model import InvalidInput, Outcome
from crawler.settings import Egress

# For connections that are made only to see whether they can be.
CONNECT_TIMEOUT = 10.0
# An address gets this long to answer before the host's next one is tried beside it (RFC 8305).
HEAD_START = 0.15
MOST_ADDRESSES_TRIED = 16


class Reconnect(Exception):
    """A connection was given up before anything was sent, and the next will be made differently."""


class _Deadline(threading.local):
    """When this thread's fetch must end. It is not kept on the socket, which may serve several fetches."""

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


class TLSSocket(ssl.SSLSocket):
    before_close: Callable[[ssl.SSLSocket], None] | None = None

    def close(self) -> None:
        if before_close := self.before_close:
            self.before_close = None
            before_close(self)
        super().close()

    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        _tighten(self)
        return super().recv_into(*args, **kwargs)


def addresses_of(name: str, guard: Guard, source: str | None) -> list[str]:
    """The addresses to try, in order. IPv6 and IPv4 take turns, because a whole family may be unreachable."""
    found = guard.addresses(name, deadline.remaining())
    preferred = _family(source or found[0])
    ours = [address for address in found if _family(address) == preferred]
    if not ours:
        version = 6 if preferred == socket.AF_INET6 else 4
        raise FetchError(Outcome.CONNECT, f"cannot connect to {name}: it has no IPv{version} address")
    others = [] if source else [address for address in found if _family(address) != preferred]
    in_turns = [address for pair in zip_longest(ours, others) for address in pair if address]
    return in_turns[:MOST_ADDRESSES_TRIED]


def connect(name: str, addresses: Sequence[str], port: int, source: str | None) -> tuple[socket.socket, str]:
    """A connection to whichever address answers first, and that address."""
    try:
        if len(addresses) > 1:
            return _race(addresses, port, source)
        return _connect_to_one(addresses[0], port, source), addresses[0]
    except OSError as error:
        raise_if_out_of_descriptors(error)
        problem = error.strerror or "timed out (FEEDWRIGHT_FETCH_TIMEOUT)"
    raise FetchError(Outcome.CONNECT, f"cannot connect to {name}:{port}: {problem}")


def _connect_to_one(address: str, port: int, source: str | None) -> socket.socket:
    sock = _new_socket(address, source)
    try:
        sock.settimeout(deadline.remaining())
        sock.connect((address, port))
        _tighten(sock)
    except OSError:
        sock.close()
        raise
    return sock


def _race(addresses: Sequence[str], port: int, source: str | None) -> tuple[socket.socket, str]:
    untried = deque(addresses)
    failure = OSError()
    # Unlike the default selector, this one needs no file descriptor of its own.
    with selectors.PollSelector() as racing:
        try:
            while untried or racing.get_map():
                try:
                    if untried:
                        address = untried.popleft()
                        racing.register(_begin(address, port, source), selectors.EVENT_WRITE, address)
                    if winner := _next_to_connect(racing, HEAD_START if untried else float("inf")):
                        return winner
                except OSError as error:
                    deadline.remaining()  # Raises if the time is up.
                    failure = error
            raise failure
        finally:
            for loser in racing.get_map().values():
                loser.fileobj.close()  # type: ignore[union-attr]


def _begin(address: str, port: int, source: str | None) -> socket.socket:
    """Start connecting, without waiting for the result."""
    sock = _new_socket(address, source)
    try:
        sock.setblocking(False)
        _raise_if_failed(sock.connect_ex((address, port)))
    except OSError:
        sock.close()
        raise
    return sock


def _next_to_connect(racing: selectors.BaseSelector, patience: float) -> tuple[socket.socket, str] | None:
    """Take the next attempt that ends out of the race, and raise if it failed. None if none ends in time."""
    for ended, _ in racing.select(min(patience, deadline.remaining())):
        sock: Any = racing.unregister(ended.fileobj).fileobj
        try:
            _raise_if_failed(sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
            sock.settimeout(deadline.remaining())
        except OSError:
            sock.close()
            raise
        return sock, ended.data
    return None


def _raise_if_failed(code: int) -> None:
    if code not in (0, errno.EINPROGRESS):
        raise OSError(code, os.strerror(code))


def _new_socket(address: str, source: str | None) -> socket.socket:
    sock = _Socket(_family(address))
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if source:
            sock.bind((source, 0))
    except OSError:
        sock.close()
        raise
    return sock


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def connect_to_proxy(proxy: str) -> socket.socket:
    parts = urlsplit(proxy)
    name = parts.hostname or ""
    sock, _ = connect(name, addresses_of(name, Guard(internal=True), None), parts.port or 80, None)
    return sock


def check_egress(egress: Egress) -> None:
    """Raise unless this machine can send from the egress."""
    try:
        if egress.proxy:
            deadline.at = time.monotonic() + CONNECT_TIMEOUT
            connect_to_proxy(egress.proxy).close()
        elif egress.source:
            _new_socket(egress.source, egress.source).close()
    except (OSError, FetchError) as error:
        way = "its proxy" if egress.proxy else egress.source
        raise InvalidInput(f"egress {egress.name} cannot use {way} (FEEDWRIGHT_EGRESSES): {error}") from error
