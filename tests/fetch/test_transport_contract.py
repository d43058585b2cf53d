"""What the transport assumes of requests' adapter, and of how http.client reads a body.

A renamed attribute raises no error: ours is just never looked at. So each test watches its effect.
"""

import socket
import ssl
import time
from contextlib import closing
from http.client import HTTPException, IncompleteRead

import pytest
import trustme
from requests import Request

from crawler.fetch import sockets
from crawler.fetch.guard import Guard
from crawler.fetch.sessions import Peer
from crawler.fetch.tls import TLS
from crawler.fetch.transport import Connections, Route
from crawler.fetch.wire import LONGEST_HEAD
from crawler.settings import Egress

AUTHORITY = trustme.CA()


@pytest.fixture
def new_connections(stack, tmp_path, monkeypatch):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setattr(sockets.deadline, "at", time.monotonic() + 60)

    def make(**egress):
        route = Route(Egress("test", **egress), Guard(internal=True), TLS(tmp_path / "ca.pem"))
        return stack.enter_context(closing(Connections(route)))

    return make


@pytest.fixture(params=["http", "https"])
def server(request, new_origin):
    if request.param == "http":
        return new_origin()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert("127.0.1.1").configure_cert(context)
    return new_origin("127.0.1.1", tls=context)


@pytest.fixture
def dialled(monkeypatch):
    """The host and port of each socket that our own code has opened."""
    places = []
    connect = sockets.connect

    def recording(host, addresses, port, source):
        places.append((host, port))
        return connect(host, addresses, port, source)

    monkeypatch.setattr(sockets, "connect", recording)
    return places


def get(connections, url):
    with connections.exchange(Request("GET", url).prepare()) as response:
        return response.status, response.headers, b"".join(iter(lambda: response.read1(100), b""))


def test_requests_sends_over_the_socket_that_we_open(new_connections, server, dialled):
    get(new_connections(source="127.0.2.7"), server.url())
    assert dialled == [(server.host, server.port)]
    assert [request.source for request in server.requests] == ["127.0.2.7"]


def test_http_client_reads_through_the_socket_method_that_keeps_the_deadline(new_connections, server):
    server.serve("/", bytes(100_000))
    with new_connections().exchange(Request("GET", server.url()).prepare()) as response:
        sockets.deadline.at = 0
        with pytest.raises(TimeoutError):
            response.read()


def test_a_probe_connects_and_sends_no_request(new_connections, server, dialled):
    new_connections().probe(server.url())
    assert dialled == [(server.host, server.port)]
    assert server.requests == []


@pytest.mark.parametrize("use", [get, Connections.probe], ids=["request", "probe"])
def test_a_proxy_is_asked_for_a_tunnel_with_its_credentials(new_connections, new_origin, use):
    proxy, site = new_origin(), new_origin()
    connections = new_connections(proxy=proxy.url("").replace("//", "//u:p@"))
    with pytest.raises(OSError, match="404"):
        use(connections, f"https://{site.host}:{site.port}/")
    [request] = proxy.requests
    assert (request.method, request.path) == ("CONNECT", f"{site.host}:{site.port}")
    assert request.headers["Proxy-Authorization"] == "Basic dTpw"


def test_the_handshake_after_a_slow_tunnel_gets_only_the_time_that_is_left(new_connections, new_origin):
    proxy, site = new_origin(), new_origin()
    proxy.route(f"{site.host}:443", lambda _: time.sleep(0.2) or (200, {}, ""))
    allowed = sockets.deadline.remaining()
    with new_connections(proxy=proxy.url("")).dial(Peer("test", site.host, 443), tunnel=True) as sock:
        assert sock.gettimeout() <= allowed - 0.2


@pytest.mark.parametrize("interim", [100, 102, 103, 104])
def test_http_client_lets_us_pass_over_an_interim_status(new_connections, origin, interim):
    def answer(request):
        request.wfile.write(b"HTTP/1.1 %d Wait\r\nLink: </a.css>\r\n\r\n" % interim)
        return 200, {}, "hello"

    origin.route("/", answer)
    status, headers, body = get(new_connections(), origin.url())
    assert (status, body, "Link" in headers) == (200, b"hello", False)


@pytest.fixture
def answered(new_connections, origin):
    """Makes two requests, which get these bytes. Returns the second's answer."""

    def twice(sent, *, hang_up=False):
        def answer(request):
            while request.wfile.write(sent) and not hang_up and request.wfile._sock.recv(4096):
                pass

        origin.route("/", answer)
        connections = new_connections()
        return [get(connections, origin.url()) for _ in range(2)][1]

    return twice


OK = b"HTTP/1.1 200 OK\r\n"
CHUNKS = b"Transfer-Encoding: Chunked\r\nContent-Length: 1\r\n\r\n2;x\r\nhe\r\n3\r\nllo\r\n"


@pytest.mark.parametrize(
    ("sent", "body", "connections"),
    [
        (OK + b"Content-Length: 5\r\nContent-Length: 5\r\n\r\nhello", b"hello", 1),
        (b"HTTP/1.1 200\nContent-Length : 5\n\nhello", b"hello", 1),
        (OK + b"Content-Length: 5, 05\r\n\r\nhello", b"hello", 1),
        (OK + CHUNKS.replace(b"Chunked", b"chunked, identity") + b"0\r\n\r\n", b"hello", 1),
        (OK + CHUNKS + b"0\r\nTrailer: x\r\n\r\n", b"hello", 1),
        (b"HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n", b"", 1),
        (OK + b"Content-Length: 5\r\nConnection: close\r\n\r\nhello", b"hello", 2),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello", b"hello", 2),
    ],
    ids=["length", "sloppy", "padded", "two codings", "chunks", "no body", "close", "1.0"],
)
def test_a_body_ends_where_its_headers_say(answered, dialled, sent, body, connections):
    assert (answered(sent)[2], len(dialled)) == (body, connections)


@pytest.mark.parametrize("length", [b"", b"Content-Length: -1\r\n"])
def test_a_body_of_no_stated_length_ends_with_its_connection(answered, length):
    assert answered(OK + length + b"\r\nhello", hang_up=True)[2] == b"hello"


@pytest.mark.parametrize(
    ("sent", "error"),
    [
        (OK + b"Content-Length: 6\r\n\r\nhello", IncompleteRead),
        (OK + CHUNKS, IncompleteRead),
        (OK + b"Content-Length: 5, 4\r\n\r\nhello", HTTPException),
        (OK + b"A: " + b"b" * LONGEST_HEAD, HTTPException),
        (OK + b"Set-Cookie: a=b\r\n" * 2000 + b"\r\n", HTTPException),
        (b"HTTP/1.1 100 Continue\r\n\r\n" * LONGEST_HEAD, HTTPException),
        (b"SSH-2.0\r\n", HTTPException),
    ],
    ids=["short", "chunks", "two lengths", "long header", "many headers", "interim", "not HTTP"],
)
def test_a_broken_answer_raises(answered, sent, error):
    with pytest.raises(error):
        answered(sent, hang_up=True)


def test_a_malformed_header_costs_only_itself(answered):
    lines = b"X Frame Options: DENY\r\nno colon\r\n: none\r\n"
    lines += b"Link: a,\r\n\tb\r\nlink: c\r\nLocation: /\xc3\xa0\r\n"
    headers = answered(OK + lines + b"Content-Length: 0\r\n\r\n")[1]
    assert (headers["Link"], headers["location"].encode("latin-1")) == ("a, b, c", "/à".encode())


def test_a_header_that_has_one_value_is_not_joined_to_its_repeat(answered):
    headers = answered(OK + b'Location: /a\r\nETag: "1"\r\nContent-Length: 0\r\n' * 2 + b"\r\n")[1]
    assert (headers["location"], headers.get("etag")) == ("/a", '"1"')


def test_an_idle_connection_that_the_server_closed_is_replaced(new_connections, origin, dialled):
    origin.serve("/", "hello")
    connections = new_connections()
    get(connections, origin.url())
    for connection in origin._server.connections.copy():
        connection.shutdown(socket.SHUT_RDWR)
    assert (get(connections, origin.url())[2], len(dialled)) == (b"hello", 2)
