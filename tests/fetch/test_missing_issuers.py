"""Servers that leave intermediate certificates out of their chain."""

import ssl

import certifi
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from crawler.fetch.errors import FetchError
from crawler.fetch.issuers import Issuers
from crawler.fetch.messages import Request
from crawler.fetch.tls import TLS
from crawler.model import Outcome
from tests.support.certificates import Issued

ROOT = Issued("Root")
INTERMEDIATE = Issued("Intermediate", ROOT)


@pytest.fixture
def start(new_crawler, tmp_path):
    """Starts the product afresh, on the same database."""
    return lambda **settings: new_crawler(ca_bundle=ROOT.save(tmp_path), **settings).services


@pytest.fixture
def new_site(new_origin, origin, tmp_path):
    """A server that sends only its own certificate, which says that its issuer's is at `origin`."""

    def make(issuer=INTERMEDIATE, *, at="127.0.3.1", named=None):
        leaf = Issued("Site", issuer, issuer_at=origin.url("/issuer"), address=named or at)
        site = new_origin(at, tls=leaf.server_context(tmp_path))
        site.serve("/", "hello")
        return site

    return make


def assert_refused(services, site):
    with pytest.raises(FetchError) as caught:
        services.fetch(Request(site.url()))
    assert caught.value.outcome is Outcome.CERTIFICATE
    assert site.requests == []


@pytest.mark.parametrize(
    "published",
    [
        INTERMEDIATE.der,
        INTERMEDIATE.pem,
        pkcs7.serialize_certificates([ROOT.certificate, INTERMEDIATE.certificate], Encoding.DER),
    ],
    ids=["der", "pem", "pkcs7"],
)
def test_it_is_downloaded_once_for_every_site_and_process(start, new_site, origin, published):
    origin.serve("/issuer", published)
    first, second = new_site(), new_site(at="127.0.3.2")
    for services in (start(), start()):
        for site in (first, first, second):
            assert services.fetch(Request(site.url())).body.take() == b"hello"
    assert len(origin.requests) == 1


def test_a_chain_with_two_missing_is_completed(start, new_site, origin):
    lower = Issued("Lower", INTERMEDIATE, issuer_at=origin.url("/upper"))
    origin.serve("/issuer", lower.der)
    origin.serve("/upper", INTERMEDIATE.der)
    assert start().fetch(Request(new_site(lower).url())).status == 200


def test_a_download_is_never_a_root(start, new_site, origin):
    services = start()
    stranger = Issued("Stranger")
    origin.serve("/stranger", stranger.der)
    issuers = [
        stranger,
        Issued("Below a stranger", stranger, issuer_at=origin.url("/stranger")),
        Issued("Intermediate", Issued("Root")),  # The right names, and the wrong keys.
        Issued("Not an authority", ROOT, address="127.0.3.9"),
    ]
    for issuer in issuers:
        origin.serve("/issuer", issuer.der)
        assert_refused(services, new_site(issuer))


def test_a_completed_chain_must_still_be_for_that_host(start, new_site, origin):
    origin.serve("/issuer", INTERMEDIATE.der)
    assert_refused(start(), new_site(named="127.0.3.9"))


@pytest.mark.parametrize("answer", [b"", b"<html>", INTERMEDIATE.pem + b"\n" * 2000], ids=range(3))
def test_an_unusable_or_oversized_download_leaves_the_certificate_bad(start, new_site, origin, answer):
    origin.serve("/issuer", answer)
    assert_refused(start(max_icon_bytes=2000), new_site())


def test_the_download_passes_the_guard(start, new_site, origin):
    origin.serve("/issuer", INTERMEDIATE.der)
    assert_refused(start(allow_networks="127.0.3.0/24"), new_site())
    assert origin.requests == []


@pytest.mark.parametrize("sends_intermediate", [False, True])
def test_a_chain_that_ends_in_a_retired_root_is_mended(
    start, new_origin, origin, tmp_path, sends_intermediate
):
    """The old root lives on in a certificate that the trusted one has signed."""
    retired = Issued("Retired")
    lower = Issued("Lower", retired, issuer_at=origin.url("/cross")) if sends_intermediate else retired
    leaf = Issued(
        "Site", lower, issuer_at=origin.url("/lower" if sends_intermediate else "/cross"), address="127.0.3.1"
    )
    origin.serve("/lower", lower.der)
    chain = leaf.save(tmp_path)
    chain.write_bytes(chain.read_bytes() + (lower.pem if sends_intermediate else b"") + retired.pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(chain)
    site = new_origin("127.0.3.1", tls=context)
    origin.serve("/cross", retired.der)
    assert_refused(start(), site)
    origin.serve("/cross", Issued("Retired", ROOT, key=retired.key).der)
    assert start().fetch(Request(site.url())).status == 404


@pytest.mark.filterwarnings("ignore:.*serial number")
def test_every_root_of_certifi_is_read():
    """`cryptography` means to reject those whose serial number is 0. No chain to them could be mended."""
    read = Issuers(TLS(None).roots(), store=None)._roots
    assert len(read) == certifi.contents().count("BEGIN CERTIFICATE") > 100
