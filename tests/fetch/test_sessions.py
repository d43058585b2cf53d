"""Resuming TLS sessions."""

import ssl
from types import SimpleNamespace

import pytest

from crawler.fetch.client import Client
from crawler.fetch.guard import Guard
from crawler.fetch.messages import Request
from crawler.fetch.sessions import FORGETFUL_FOR, Peer, Sessions
from crawler.fetch.tls import TLS
from crawler.fetch.transport import Route
from crawler.model import DAY, HOUR
from crawler.settings import Egress, Settings
from tests.support.certificates import Issued

ROOT = Issued("Root")
LEAF = Issued("Site", ROOT, address="127.0.1.1")
SESSION = SimpleNamespace(ticket_lifetime_hint=7 * DAY, timeout=300)
A, B, C = (Peer("default", host, 443) for host in "abc")


@pytest.fixture
def site(new_origin, tmp_path):
    """Answers whether the connection was a resumed one."""
    site = new_origin("127.0.1.1", tls=LEAF.server_context(tmp_path))
    site.route("/", lambda request: (200, {}, str(request.wfile._sock.session_reused)))
    return site


@pytest.fixture
def resumes(site, tmp_path):
    settings = Settings(allow_networks="127.0.0.0/8")
    tls = TLS(ROOT.save(tmp_path))

    def fetch(egress="a"):
        client = Client(settings, Route(Egress(egress), Guard(settings.allow_networks), tls))
        return client.fetch(Request(site.url())).body.take() == b"True"

    return fetch


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_each_egress_resumes_its_own_session(site, resumes, version):
    site._server.tls.maximum_version = version
    assert [resumes(egress) for egress in "aaabb"] == [False, True, True, False, True]


def test_a_server_that_forgot_is_offered_none_for_a_while(site, resumes, tmp_path, clock):
    resumes()
    site._server.tls = LEAF.server_context(tmp_path)
    assert [resumes() for _ in range(3)] == [False] * 3
    clock(FORGETFUL_FOR)
    assert [resumes() for _ in range(2)] == [False, True]


def test_a_handshake_that_fails_with_a_session_is_made_again_without(site, resumes, tmp_path):
    resumes()
    verdicts = iter([ssl.ALERT_DESCRIPTION_INTERNAL_ERROR])
    site._server.tls.sni_callback = lambda *about: next(verdicts, None)
    assert (resumes(), len(site.requests)) == (False, 2)


def test_a_session_does_not_outlast_its_certificate(site, resumes, tmp_path, clock):
    site._server.tls = Issued("Site", ROOT, address="127.0.1.1", days=0.02).server_context(tmp_path)
    assert [resumes() for _ in range(2)] == [False, True]
    clock(HOUR)
    assert not resumes()


def test_resuming_does_not_put_off_verifying_for_ever():
    sessions = Sessions()
    sessions.keep(A, None, SESSION, trusted_until=DAY, now=23 * HOUR)
    assert sessions.get(A, DAY - 1)
    assert sessions.get(A, DAY) is None
    assert sessions.has_use_for(A, DAY)


def test_a_full_cache_keeps_what_it_has_until_that_expires():
    sessions = Sessions(most=2)
    for peer in (A, B, C):
        sessions.keep(peer, None, SESSION, trusted_until=DAY, now=0)
    assert [bool(sessions.get(peer, HOUR)) for peer in (A, B, C)] == [True, True, False]
    assert [sessions.has_use_for(C, now) for now in (HOUR, DAY)] == [False, True]
