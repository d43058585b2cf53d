"""The requests adapter that puts our sockets and TLS context under every request.

Neither urllib3 nor http.client has a public way to do this, so this module uses their private names, and no
other module may:

- `HTTPConnection._new_conn` opens the socket. Ours passes the address guard and leaves from the egress.
- A pool's `_proxy`, `_proxy_headers` and `_proxy_config` arguments make it tunnel through a proxy.
- A pool's `_new_conn` and `_prepare_proxy` connect without sending a request.
- urllib3 uses no more of an `ssl_context` than `_Context` has.
- `HTTPResponse._read_status` of http.client reads the status line.

test_transport_contract.py checks each. Run it before raising urllib3's upper bound in pyproject.toml.
http.client comes with Python, which has no upper bound: without that hook, only early hints would be misread.
"""

import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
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
from crawler.fetch.errors import FetchError, OwnFault
from crawler.fetch.guard import Guard
from crawler.fetch.sessions import Peer
from crawler.fetch.tls import TLS, unverified_context
from crawler.settings import Egress

# Retries are the policy's business.
_NO_RETRY = Retry(0, read=False)


@dataclass(frozen=True, slots=True)
class Route:
    """How connections leave this machine."""

    egress: Egress
    guard: Guard
    tls: TLS


class _Context:
    """Stands in for an SSLContext, so that each handshake can be made to suit its host."""

    verify_mode = ssl.CERT_REQUIRED
    check_hostname = True

    def __init__(self, route: Route, port: int) -> None:
        self._route = route
        self._port = port

    def set_alpn_protocols(self, protocols: list[str]) -> None:
        """The real contexts have theirs already."""

    def wrap_socket(self, sock: socket.socket, server_hostname: str) -> ssl.SSLSocket:
        return self._route.tls.handshake(sock, Peer(self._route.egress.name, server_hostname, self._port))


class _Response(HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        # http.client passes over 100, but would take 102 or 103 Early Hints for the answer.
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status in (102, 103) else status, reason


class _Connection(HTTPConnection):
    response_class = _Response

    def __init__(self, *args: Any, dial: Callable[[], socket.socket], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._dial = dial

    def _new_conn(self) -> socket.socket:
        return self._dial()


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
        self._addresses: dict[str, list[str]] = {}
        self._failed_lookups: dict[str, FetchError] = {}

    def get_connection_with_tls_context(
        self, request: PreparedRequest, verify: Any, proxies: Any = None, cert: Any = None
    ) -> HTTPConnectionPool:
        return self._pool_for(request.url or "")

    def server_of(self, host: str) -> str:
        """The address that the next request to a host name will go to. Each name is looked up once."""
        if failure := self._failed_lookups.pop(host, None):
            raise failure
        if host not in self._addresses:
            # A proxy resolves the name again, and must guard against a different answer itself.
            found = sockets.addresses_of(host, self._route.guard, self._route.egress.source)
            self._addresses.setdefault(host, found)
        return self._addresses[host][0]

    def look_up_ahead(self, host: str, timeout: float) -> str | None:
        """Like `server_of`, before a fetch. A failure is kept for that fetch to report."""
        sockets.deadline.at = time.monotonic() + timeout
        try:
            return self.server_of(host)
        except (TimeoutError, OwnFault):
            return None
        except FetchError as failure:
            self._failed_lookups[host] = failure
            return None

    def probe(self, url: str) -> None:
        """Connect to the URL's server, TLS and any proxy included, and hang up without a request."""
        with suppress(sockets.Reconnect), _connected(self._pool_for(url)):
            pass

    def certificate_of(self, url: str) -> bytes:
        """The certificate that the URL's server shows, unverified. No request is sent."""
        with closing(self._open(url, unverified_context())) as pool:
            while True:
                with suppress(sockets.Reconnect), _connected(pool) as connection:
                    return connection.sock.getpeercert(binary_form=True) or b""

    def _pool_for(self, address: str) -> HTTPConnectionPool:
        url = urlsplit(address)
        origin = url.scheme, url.netloc
        if origin not in self._pools:
            # Threads share these connections. If two open a pool at once, the first one's is kept.
            self._pools.setdefault(origin, self._open(address))
        return self._pools[origin]

    def _open(self, address: str, unverified: ssl.SSLContext | None = None) -> HTTPConnectionPool:
        url = urlsplit(address)
        host = url.hostname or ""
        port = url.port or (80 if url.scheme == "http" else 443)
        self.server_of(host)  # No pool, even through a proxy, for a host that the guard refuses.
        options: dict[str, Any] = {"maxsize": self._size, "dial": partial(self._dial, host, port)}
        if url.scheme == "http":
            return _Pool(host, port, **options)
        if proxy := self._route.egress.proxy:
            options["_proxy"] = parse_url(proxy)
            options["_proxy_headers"] = self.proxy_headers(proxy)
            options["_proxy_config"] = _ProxyConfig(None, False, None, None)
        context = unverified or _Context(self._route, port)
        return _TLSPool(host, port, ssl_context=context, cert_reqs=context.verify_mode, **options)

    def _dial(self, host: str, port: int) -> socket.socket:
        egress = self._route.egress
        if egress.proxy:
            return sockets.connect_to_proxy(egress.proxy)
        addresses = self._addresses[host]
        sock, answered = sockets.connect(host, addresses, port, egress.source)
        if answered != addresses[0]:
            # The request was admitted under the first address's budget, and now needs this one's.
            sock.close()
            self._addresses[host] = [answered]
            raise sockets.Reconnect
        return sock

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


@contextmanager
def _connected(pool: HTTPConnectionPool) -> Iterator[Any]:
    with closing(pool._new_conn()) as connection:
        if pool.proxy:
            pool._prepare_proxy(connection)
        else:
            connection.connect()
        yield connection
