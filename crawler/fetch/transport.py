"""The requests adapter that puts our sockets, TLS and kept-alive connections under every request.

Most hosts get one request a visit, so urllib3's pool would be built and closed for each. `_Origin` stands in
for it. That relies on requests calling only the pool's `urlopen`, which test_transport_contract.py checks.
Run it before raising the upper bound of requests in pyproject.toml.
"""

import re
import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import quote, urlsplit

from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from urllib3.util import wait_for_read

from crawler.fetch import sockets
from crawler.fetch.errors import FetchError, OwnFault
from crawler.fetch.guard import Guard
from crawler.fetch.sessions import Peer
from crawler.fetch.tls import TLS
from crawler.fetch.wire import RawResponse
from crawler.settings import Egress

# Browsers send these as they are, but nginx refuses a `%` that starts no escape, and Tomcat a bracket.
_REFUSED_IN_TARGET = re.compile(r"%(?![0-9A-Fa-f]{2})|[\[\]]")


@dataclass(frozen=True, slots=True)
class Route:
    """How connections leave this machine."""

    egress: Egress
    guard: Guard
    tls: TLS


class Connections(HTTPAdapter):
    """Connections that are kept alive for one visit to a host, and closed with it.

    It is used without a Session, which would bring cookies, .netrc, proxy variables and a
    redirect handler that reads bodies without limit.
    """

    def __init__(self, route: Route) -> None:
        # The inherited constructor would build a pool manager, which is never used.
        self.max_retries = None  # type: ignore[assignment]
        self.route = route
        self._origins: dict[tuple[str, str], _Origin] = {}
        self._addresses: dict[str, list[str]] = {}
        self._failed_lookups: dict[str, FetchError] = {}

    @contextmanager
    def exchange(self, request: PreparedRequest) -> Iterator[RawResponse]:
        """Send a request. Its connection is kept if the block reads the whole answer."""
        sent: Any = self.send(request, stream=True)
        origin, connection, response = sent
        try:
            yield response
        finally:
            response.close()
            if response.frees_connection:
                origin.keep(connection)
            else:
                connection.close()

    def server_of(self, host: str) -> str:
        """The address that the next request to a host name will go to. Each name is looked up once."""
        if failure := self._failed_lookups.pop(host, None):
            raise failure
        if host not in self._addresses:
            # A proxy resolves the name again, and must guard against a different answer itself.
            found = sockets.addresses_of(host, self.route.guard, self.route.egress.source)
            self._addresses.setdefault(host, found)
        return self._addresses[host][0]

    def addresses_of(self, host: str) -> list[str]:
        """Those that `server_of` found. A request goes to the next if one does not answer."""
        return self._addresses.get(host, [])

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
        with suppress(sockets.Reconnect):
            self._origin_of(url).connect().close()

    def certificate_of(self, url: str) -> bytes:
        """The certificate that the URL's server shows, unverified. No request is sent."""
        origin = self._origin_of(url)
        while True:
            with suppress(sockets.Reconnect), self.dial(origin.peer, tunnel=True) as sock:
                return self.route.tls.unverified_certificate(sock, origin.peer)

    def dial(self, peer: Peer, *, tunnel: bool) -> socket.socket:
        """A socket to the peer. With a proxy, it is a socket to that, and leads on only with `tunnel`."""
        egress = self.route.egress
        if egress.proxy:
            sock = sockets.connect_to_proxy(egress.proxy)
            if tunnel:
                _open_tunnel(sock, peer, self.proxy_headers(egress.proxy))
            return sock
        addresses = self._addresses[peer.host]
        sock, answered = sockets.connect(peer.host, addresses, peer.port, egress.source)
        if answered != addresses[0]:
            # The request was admitted under the first address's budget, and now needs this one's.
            sock.close()
            self._addresses[peer.host] = [answered]
            raise sockets.Reconnect
        return sock

    def close(self) -> None:
        while self._origins:
            self._origins.popitem()[1].close()

    def _origin_of(self, address: str) -> "_Origin":
        url = urlsplit(address)
        key = url.scheme, url.netloc
        if origin := self._origins.get(key):
            return origin
        is_secure = url.scheme == "https"
        peer = Peer(self.route.egress.name, url.hostname or "", url.port or (443 if is_secure else 80))
        self.server_of(peer.host)  # No connection, even through a proxy, to a host that the guard refuses.
        self.route.guard.check_port(peer.host, peer.port)
        # Threads share these connections. If two come to an origin at once, the first one's is kept.
        return self._origins.setdefault(key, _Origin(self, peer, is_secure=is_secure))

    # The rest are the steps of the inherited `send`, which requests means to be overridden.

    def get_connection_with_tls_context(
        self, request: PreparedRequest, verify: Any, proxies: Any = None, cert: Any = None
    ) -> Any:
        return self._origin_of(request.url or "")

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """The shared context verifies. The inherited method would reload the roots for each connection."""

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        url = request.url or ""
        path_at = url.index("/", len("https://"))  # Searching from here passes over either scheme's slashes.
        target = _REFUSED_IN_TARGET.sub(lambda character: quote(character[0]), url[path_at:])
        return url[:path_at] + target if self.route.egress.proxy and url.startswith("http:") else target

    def add_headers(self, request: PreparedRequest, **kwargs: Any) -> None:
        if (proxy := self.route.egress.proxy) and (request.url or "").startswith("http:"):
            request.headers.update(self.proxy_headers(proxy))

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        """What `urlopen` gave, as it is: bodies are streamed and cookies are not kept."""
        return resp


class _Origin:
    """The connections to one scheme, host and port. There are never more than have been in use at once."""

    def __init__(self, connections: Connections, peer: Peer, *, is_secure: bool) -> None:
        self.peer = peer
        self._connections = connections
        self._is_secure = is_secure
        self._idle: deque[HTTPConnection] = deque()
        self._is_closed = False

    def urlopen(
        self, method: str, url: str, body: bytes | None, headers: Mapping[str, str], **_: Any
    ) -> tuple["_Origin", HTTPConnection, RawResponse]:
        connection = self._take_idle() or self.connect()
        try:
            # A server may refuse a large body, and hang up before all of it is sent. Its answer still counts.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, url, body, headers)
            response = connection.getresponse()
        except BaseException:
            connection.close()
            raise
        assert isinstance(response, RawResponse)
        return self, connection, response

    def connect(self) -> HTTPConnection:
        sock = self._connections.dial(self.peer, tunnel=self._is_secure)
        if self._is_secure:
            with closing(sock):  # The secured socket takes over its file descriptor.
                sock = self._connections.route.tls.handshake(sock, self.peer)
        connection = HTTPConnection(self.peer.host, self.peer.port)
        connection.sock, connection.response_class = sock, RawResponse
        connection.default_port = 443 if self._is_secure else 80  # Which the Host header leaves out.
        connection.auto_open = False  # It would connect by name, past the guard and without TLS.
        return connection

    def keep(self, connection: HTTPConnection) -> None:
        self._idle.append(connection)
        if self._is_closed:
            self.close()

    def close(self) -> None:
        self._is_closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _take_idle(self) -> HTTPConnection | None:
        seconds_left = sockets.deadline.remaining()
        with suppress(IndexError):
            while True:
                connection = self._idle.pop()
                # Between answers, there is something to read only if the server has hung up.
                if not wait_for_read(connection.sock, timeout=0):
                    connection.sock.settimeout(seconds_left)
                    return connection
                connection.close()
        return None


def _open_tunnel(sock: socket.socket, peer: Peer, headers: Mapping[str, str]) -> None:
    """Ask a proxy to pass bytes on to the peer. If it will not, the socket is closed."""
    place = f"[{peer.host}]:{peer.port}" if ":" in peer.host else f"{peer.host}:{peer.port}"
    lines = [f"CONNECT {place} HTTP/1.1", f"Host: {place}", *map(": ".join, headers.items()), "", ""]
    try:
        sock.sendall("\r\n".join(lines).encode("latin-1"))
        with RawResponse(sock) as answer:
            answer.begin()
        if answer.status != 200:
            raise OSError(f"Tunnel connection failed: {answer.status} {answer.reason}")
        sock.settimeout(sockets.deadline.remaining())  # The handshake would start the wait afresh.
    except BaseException:
        sock.close()
        raise
