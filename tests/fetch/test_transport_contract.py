"""What the transport assumes of the private parts of urllib3 and http.client.

A renamed hook raises no error: our override is just never called. So each test watches its effect.
"""

import ssl
import time
from contextlib import closing

import pytest
import trustme
from requests import Request
from urllib3.exceptions import HTTPError

from crawler.fetch import sockets
from crawler.fetch.guard import Guard
from crawler.fetch.tls import TLS
from crawler.fetch.transport import Connections, Route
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
    return connections.send(Request("GET", url).prepare(), stream=True, timeout=60)


def test_urllib3_sends_over_the_socket_that_we_open(new_connections, server, dialled):
    get(new_connections(source="127.0.2.7"), server.url())
    assert dialled == [(server.host, server.port)]
    assert [request.source for request in server.requests] == ["127.0.2.7"]


def test_http_client_reads_through_the_socket_method_that_keeps_the_deadline(new_connections, server):
    server.serve("/", bytes(100_000))
    response = get(new_connections(), server.url())
    sockets.deadline.at = 0
    with pytest.raises(HTTPError, match="timed out"):
        response.read()


def test_a_probe_connects_and_sends_no_request(new_connections, server, dialled):
    new_connections().probe(server.url())
    assert dialled == [(server.host, server.port)]
    assert server.requests == []


@pytest.mark.parametrize("use", [get, Connections.probe], ids=["request", "probe"])
def test_urllib3_asks_the_proxy_for_a_tunnel_with_its_credentials(new_connections, new_origin, use):
    proxy, site = new_origin(), new_origin()
    connections = new_connections(proxy=proxy.url("").replace("//", "//u:p@"))
    with pytest.raises((OSError, HTTPError), match="404"):
        use(connections, f"https://{site.host}:{site.port}/")
    [request] = proxy.requests
    assert (request.method, request.path) == ("CONNECT", f"{site.host}:{site.port}")
    assert request.headers["Proxy-Authorization"] == "Basic dTpw"


@pytest.mark.parametrize("interim", [100, 102, 103])
def test_http_client_lets_us_pass_over_an_interim_status(new_connections, origin, interim):
    def answer(request):
        request.wfile.write(b"HTTP/1.1 %d Wait\r\nLink: </a.css>\r\n\r\n" % interim)
        return 200, {}, "hello"

    origin.route("/", answer)
    response = get(new_connections(), origin.url())
    assert (response.status, response.read()) == (200, b"hello")
    assert "Link" not in response.headers
