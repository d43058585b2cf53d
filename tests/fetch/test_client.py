import gzip
import socket
import ssl
import threading
import time
import tracemalloc
from contextlib import closing, suppress

import pytest
import trustme

from crawler.fetch.client import Client
from crawler.fetch.errors import FetchError
from crawler.fetch.guard import Guard
from crawler.fetch.messages import Request, user_agent
from crawler.fetch.sockets import check_egress
from crawler.fetch.tls import TLS
from crawler.fetch.transport import Connections, Route
from crawler.model import InvalidInput, Outcome
from crawler.settings import Egress, Settings
from ops.servers import free_port

AUTHORITY = trustme.CA()


@pytest.fixture
def new_client(tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")

    def make(
        resolver=lambda name: ["127.0.1.1"], allow_networks="127.0.0.0/8,::1", egress="default=", **settings
    ):
        settings = Settings(allow_networks=allow_networks, egresses=egress, **settings)
        [egress] = settings.egresses.values()
        route = Route(egress, Guard(settings.allow_networks, resolver), TLS(tmp_path / "ca.pem"))
        return Client(settings, route)

    return make


@pytest.fixture
def secure(new_origin):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert("feeds.example", "127.0.1.1").configure_cert(context)
    return new_origin("127.0.1.1", tls=context)


def failure(client, url):
    with pytest.raises(FetchError) as caught:
        client.fetch(Request(url))
    return caught.value


def test_a_certificate_is_checked_against_the_name(new_client, secure):
    secure.serve("/", "hello")
    assert new_client().fetch(Request(f"https://feeds.example:{secure.port}/")).body.take() == b"hello"
    assert secure.requests[0].headers["Host"] == f"feeds.example:{secure.port}"
    assert failure(new_client(), f"https://other.example:{secure.port}/").outcome is Outcome.CERTIFICATE


def test_failures_to_connect_are_told_apart(new_client, origin):
    def no_such_name(name):
        raise socket.gaierror("no such name")

    assert failure(new_client(no_such_name), "http://feeds.example/").outcome is Outcome.DNS
    assert failure(new_client(), f"http://127.0.0.1:{free_port()}/").outcome is Outcome.CONNECT
    assert failure(new_client(), origin.url().replace("http:", "https:")).outcome is Outcome.TLS


def test_the_next_address_is_tried(new_client, origin):
    client = new_client(lambda name: ["127.0.9.9", origin.host])
    assert client.fetch(Request(f"http://feeds.example:{origin.port}/")).status == 404


def test_the_guard_is_on_by_default_and_holds_at_each_redirect(new_client, new_origin):
    allowed, other = new_origin(), new_origin()
    allowed.serve("/", status=302, headers={"Location": other.url()})
    assert failure(new_client(allow_networks=""), allowed.url()).outcome is Outcome.REFUSED_ADDRESS
    assert failure(new_client(allow_networks=allowed.host), allowed.url()).outcome is Outcome.REFUSED_ADDRESS
    assert (len(allowed.requests), other.requests) == (1, [])


@pytest.mark.parametrize(
    ("location", "path"), [("../b?x=1", "/b?x=1"), ("/caf\xe9", "/caf%E9"), ("/a b", "/a%20b")]
)
def test_odd_locations_are_followed(new_client, origin, location, path):
    origin.serve("/a/", status=302, headers={"Location": location})
    new_client().fetch(Request(origin.url("/a/")))
    assert origin.requests[1].path == path


@pytest.mark.parametrize(
    "location", ["file:///etc/passwd", "http://[", "http://a:b/", f"http://{'@' * 60_000}:x/"], ids=range(4)
)
def test_a_broken_location_is_a_clear_failure(new_client, origin, location):
    origin.serve("/", status=301, headers={"Location": location})
    assert failure(new_client(), origin.url()).outcome is Outcome.BAD_REDIRECT


def test_a_cookie_lasts_for_one_fetch(new_client, origin):
    again = 302, {"Location": "/", "Set-Cookie": "seen=1"}, ""
    origin.route("/", lambda request: (200, {}, "in") if request.headers["Cookie"] == "seen=1" else again)
    client = new_client()
    assert [client.fetch(Request(origin.url())).status for _ in range(2)] == [200, 200]
    assert [request.headers["Cookie"] for request in origin.requests] == [None, "seen=1"] * 2


def test_a_loop_stops_at_the_limit(new_client, origin):
    origin.serve("/", status=302, headers={"Location": "/"})
    assert "FEEDWRIGHT_MAX_REDIRECTS" in str(failure(new_client(), origin.url()))
    assert len(origin.requests) == 11


def test_credentials_go_to_their_own_origin_only(new_client, new_origin):
    home, away = new_origin(), new_origin()
    home.serve("/", status=302, headers={"Location": "/next"})
    home.serve("/next", status=302, headers={"Location": away.url()})
    new_client().fetch(Request(home.url().replace("//", "//me:p%40ss@")))
    sent = [request.headers["Authorization"] for request in home.requests + away.requests]
    assert sent == ["Basic bWU6cEBzcw==", "Basic bWU6cEBzcw==", None]


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Encoding": "utf-8"}, b"text"),
        ({}, gzip.compress(b"text")),
        ({"Content-Encoding": "gzip"}, gzip.compress(b"text")),
    ],
    ids=["mislabelled", "file", "header"],
)
def test_bodies_are_inflated_whatever_the_header_says(new_client, origin, headers, body):
    origin.serve("/", body, headers=headers)
    assert new_client().fetch(Request(origin.url())).body.take() == b"text"


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_a_bomb_is_refused_without_being_held(new_client, origin, headers):
    origin.serve("/", gzip.compress(bytes(2**20)) * 500, headers=headers)
    client = new_client()
    tracemalloc.start()
    error, peak = failure(client, origin.url()), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "FEEDWRIGHT_MAX_FEED_BYTES" in str(error)
    assert peak < 8 * 2**20


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["headers", "body"]
)
@pytest.mark.parametrize("server", ["origin", "secure"])
@pytest.mark.slow
def test_a_drip_is_stopped_at_the_deadline_on_a_reused_connection(new_client, request, server, start):
    def drip(request):
        request.wfile.write(start)
        for _ in range(2000):
            request.wfile.write(b"a")
            time.sleep(0.05)

    server = request.getfixturevalue(server)
    server.route("/drip", drip)
    server.serve("/", status=302, headers={"Location": "/drip"})
    assert "FEEDWRIGHT_FETCH_TIMEOUT" in str(failure(new_client(fetch_timeout=1), server.url()))


def test_a_resolver_that_hangs_is_given_up_on(new_client):
    never = threading.Event()
    error = failure(new_client(lambda name: never.wait(), fetch_timeout=0.2), "http://feeds.example/")
    never.set()
    assert error.outcome is Outcome.DNS


def test_a_visit_keeps_its_connection(new_client, secure):
    client, sockets = new_client(), []
    secure.route("/", lambda request: sockets.append(request.wfile) or (200, {}, "hello"))
    with closing(Connections(client.route)) as connections:
        for _ in range(3):
            client.fetch(Request(secure.url()), connections)
    assert sockets[0] is sockets[1] is sockets[2]


@pytest.mark.parametrize(("source", "host"), [("127.0.2.7", "127.0.1.1"), ("::1", "::1")])
def test_requests_leave_from_the_egress(new_client, new_origin, source, host):
    origin = new_origin(host)
    client = new_client(lambda name: ["127.0.1.1", "::1"], egress=f"one={source}")
    client.fetch(Request(f"http://feeds.example:{origin.port}/"))
    assert origin.requests[0].source == source


@pytest.mark.parametrize(
    "egress", [Egress("a", source="192.0.2.1"), Egress("a", proxy="http://u:secret@127.0.0.1:1")]
)
def test_an_egress_that_this_machine_cannot_use_is_refused(egress):
    with pytest.raises(InvalidInput, match="egress a cannot use") as caught:
        check_egress(egress)
    assert "secret" not in str(caught.value)


def test_a_proxy_carries_plain_and_tls_requests_and_the_guard_still_holds(new_client, new_origin, secure):
    def tunnel(request):
        with socket.create_connection((secure.host, secure.port)) as upstream:
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=relay, args=(upstream, request.wfile._sock), daemon=True).start()
            relay(request.wfile._sock, upstream)

    def relay(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    proxy = new_origin("127.0.1.9")
    proxy.serve("http://feeds.example/a", "plain")
    proxy.route(f"feeds.example:{secure.port}", tunnel)
    secure.serve("/", "tunnelled")
    egress = "p=" + proxy.url("").replace("//", "//u:p@")
    client = new_client(egress=egress)
    assert client.fetch(Request("http://feeds.example/a")).body.take() == b"plain"
    assert client.fetch(Request(f"https://feeds.example:{secure.port}/")).body.take() == b"tunnelled"
    assert client.reaches(f"https://feeds.example:{secure.port}/")
    assert [request.headers["Proxy-Authorization"] for request in proxy.requests] == ["Basic dTpw"] * 3
    assert "Proxy-Authorization" not in secure.requests[0].headers
    assert (
        failure(new_client(egress=egress, allow_networks=""), "http://feeds.example/a").outcome
        is Outcome.REFUSED_ADDRESS
    )


def test_the_user_agent_leaves_out_an_address_that_it_does_not_have():
    assert user_agent(Settings(), 12, 345) == "Feedwright/1.0 (12 subscribers; feed-id=345)"
    assert user_agent(Settings(product="Mine/2", contact="ops@example.com")) == "Mine/2 (+ops@example.com)"


def test_early_hints_are_passed_over(new_client, origin):
    def hinting(request):
        request.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n")
        return 200, {}, "hello"

    origin.route("/", hinting)
    assert new_client().fetch(Request(origin.url())).body.take() == b"hello"
