"""Limits on the public forms, which make requests for anyone who asks."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv6Address, IPv6Network
from math import ceil

from fastapi import Request

from crawler.model import MINUTE, FeedwrightError, Unavailable
from crawler.policy.words import count
from crawler.publishers import queries as publisher_queries
from crawler.services import Services

USES = 20
PERIOD = 10 * MINUTE
# Each use holds one of the threads that also serve the API.
AT_ONCE = 8


class TooOften(FeedwrightError):
    def __init__(self, wait: float) -> None:
        minutes = count(ceil(wait / MINUTE), "minute")
        super().__init__(f"your address has used this form {USES} times: try again in {minutes}")
        self.wait = ceil(wait)


class FormLimit:
    """Uses are counted in the database, so that the limit holds across replicas."""

    def __init__(self, name: str) -> None:
        self._name, self._places = name, threading.Semaphore(AT_ONCE)

    @contextmanager
    def use(self, services: Services, request: Request) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            raise Unavailable("too many people are using this form")
        try:
            now = time.time()
            with services.db.write() as tx:
                uses, until = publisher_queries.count_use(
                    tx, f"{self._name} {_visitor(request)}", now, PERIOD
                )
            if uses > USES:
                raise TooOften(until - now)
            yield
        finally:
            self._places.release()


def _visitor(request: Request) -> str:
    """The peer's address. The server puts a forwarded one here only if a trusted proxy gave it."""
    host = request.client.host if request.client else ""
    try:
        address = IPv6Address(host)
    except ValueError:
        return host[:64]
    # One IPv6 subscriber has a whole /64 to choose from.
    return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
