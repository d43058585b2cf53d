"""The requests adapter that puts our sockets and TLS context under every request.

Neither urllib3 nor http.client has a public way to do this, so this module uses their private names, and no
other module may:

- `HTTPConnection._new_conn` opens the socket. Ours passes the address guard and leaves from the egress.
- A pool's `_proxy`, `_proxy_headers` and `_proxy_config` arguments make it tunnel through a proxy.
- A pool's `_new_conn` and `_prepare_proxy` connect without sending a request.
- `HTTPResponse._read_status` of http.client reads the status line.

test_transport_contract.py checks each. Run it before raising urllib3's upper bound in pyproject.toml.
http.client comes with Python, which has no upper bound: without that hook, only early hints would be misread.
"""

import socket
import ssl
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPResponse
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool, Retry
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.connection import ProxyConfig as _ProxyConfig
from urllib3.util import parse_url

from crawler.fetch import sockets
from crawler.fetch.guard import Guard
from crawler.settings import Egress

# Retries are the policy's business.
_NO_RETRY = Retry(0, read=False)


@dataclass(frozen=True, slots=True)
class Route:
    """How connections leave this machine."""

    egress: Egress
    guard: Guard
    tls: ssl.SSLContext

    def connect(self, host: str, port: int) -> socket.socket:
        if self.egress.proxy:
            return sockets.connect_to_proxy(self.egress.proxy)
        return sockets.connect(host, port, self.guard, self.egress.source)


class _Response(HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        # http.client passes over 100, but would take 102 or 103 Early Hints for the answer.
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status in (102, 103) else status, reason


class _Connection(HTTPConnection):
    response_class = _Response

    def __init__(self, *args: Any, route: Route, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._route = route

    def _new_conn(self) -> socket.socket:
        return self._route.connect(self.host, self.port)


class _TLSConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _TLSPool(HTTPSConnectionPool):
    ConnectionCls = _TLSConnection


class Connections(HTTPAdapter):
    """Connections that are kept alive for one visit to a host, and closed with it.

    It is used without a Session, which would bring cookies, .netrc, proxy variables and a
    redirect handler that reads bodies without limit.
    """

    def __init__(self, route: Route, size: int = 1) -> None:
        # The inherited constructor would build a pool manager, which is never used.
        self.max_retries = _NO_RETRY
        self._route = route
        self._size = size
        self._pools: dict[tuple[str, str], HTTPConnectionPool] = {}

    def get_connection_with_tls_context(
        self, request: PreparedRequest, verify: Any, proxies: Any = None, cert: Any = None
    ) -> HTTPConnectionPool:
        return self._pool_for(request.url or "")

    def probe(self, url: str) -> None:
        """Connect to the URL's server, TLS and any proxy included, and hang up without a request."""
        pool = self._pool_for(url)
        with closing(pool._new_conn()) as connection:
            if pool.proxy:
                pool._prepare_proxy(connection)
            else:
                connection.connect()

    def _pool_for(self, address: str) -> HTTPConnectionPool:
        url = urlsplit(address)
        if self._route.egress.proxy:
            # The proxy resolves the name again, and must guard against a different answer itself.
            self._route.guard.addresses(url.hostname or "", sockets.deadline.remaining())
        origin = url.scheme, url.netloc
        if origin not in self._pools:
            # Threads share these connections. If two open a pool at once, the first one's is kept.
            self._pools.setdefault(origin, self._open(url.scheme, url.hostname or "", url.port))
        return self._pools[origin]

    def _open(self, scheme: str, host: str, port: int | None) -> HTTPConnectionPool:
        route = self._route
        options: dict[str, Any] = {"maxsize": self._size, "route": route}
        if scheme == "http":
            return _Pool(host, port or 80, **options)
        if proxy := route.egress.proxy:
            options["_proxy"] = parse_url(proxy)
            options["_proxy_headers"] = self.proxy_headers(proxy)
            options["_proxy_config"] = _ProxyConfig(None, False, None, None)
        return _TLSPool(host, port or 443, ssl_context=route.tls, cert_reqs=ssl.CERT_REQUIRED, **options)

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        url = request.url or ""
        if self._route.egress.proxy and url.startswith("http:"):
            return url
        # The path and query as they are. Searching from here passes over the slashes of either scheme.
        return url[url.index("/", len("https://")) :]

    def add_headers(self, request: PreparedRequest, **kwargs: Any) -> None:
        if (proxy := self._route.egress.proxy) and (request.url or "").startswith("http:"):
            request.headers.update(self.proxy_headers(proxy))

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """The shared context verifies. The inherited method would reload the roots for each connection."""

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        """Give urllib3's response as it is: bodies are streamed and cookies are not kept."""
        return resp

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
