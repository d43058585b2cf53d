"""Servers that are broken or fussy in ways that browsers put up with."""

import gzip
import socket
import ssl
import subprocess
import zlib

import brotli
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from crawler.fetch import body
from tests.support.certificates import Issued
from tests.support.documents import rss

SITEGROUND = (
    '<html><head><meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2Ffeed"></head></html>'
)
IMUNIFY = (
    '<html><title>One moment, please...</title><form id="wsidchk-form" action="/z0f76" method="get"></html>'
)


def silent_listener(stack, address, port):
    """Its queue is full, so further attempts to connect get no answer at all, as on a dead route."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    stack.enter_context(socket.create_server((address, port), family=family, backlog=0))
    stack.enter_context(socket.create_connection((address, port)))


@pytest.mark.parametrize("dead", [["::1"] * 4, ["127.0.4.1", "127.0.4.2"]], ids=["ipv6", "ipv4"])
def test_addresses_that_never_answer_are_not_waited_for(new_crawler, origin, stack, dead):
    for address in set(dead):
        silent_listener(stack, address, origin.port)
    # So the test itself times out if any of them is given its share of the time.
    crawler = new_crawler(fetch_timeout=3600)
    crawler.resolve({"feeds.example": [*dead, origin.host]})
    origin.serve("/feed", rss(1))
    crawler.add(f"http://feeds.example:{origin.port}/feed")
    crawler.poll()
    assert (len(crawler.entries()), len(origin.requests)) == (1, 1)


def test_a_host_with_only_dead_addresses_fails_at_the_deadline(new_crawler, origin, stack):
    silent_listener(stack, "127.0.4.1", origin.port)
    crawler = new_crawler(fetch_timeout=0.4)
    crawler.resolve({"feeds.example": ["127.0.4.1", "127.0.4.2"]})
    crawler.add(f"http://feeds.example:{origin.port}/feed")
    crawler.poll()
    assert crawler.record().health.cause == "connect"


def test_accept_names_every_type_of_feed_and_never_html(crawler, origin):
    origin.route(
        "/feed", lambda request: (200 if "text/xml" in request.headers["Accept"] else 406, {}, rss(1))
    )
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert len(crawler.entries()) == 1
    assert "html" not in origin.requests[0].headers["Accept"]


@pytest.mark.parametrize("label", ["gzip", "x-gzip", "deflate", "br"])
def test_a_plain_body_is_read_whatever_its_label(crawler, origin, label):
    origin.serve("/feed", rss(1, 2), headers={"Content-Encoding": label})
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert len(crawler.entries()) == 2


@pytest.mark.parametrize(
    ("label", "pack"),
    [
        ("br", brotli.compress),
        ("deflate", zlib.compress),
        ("gzip", lambda data: gzip.compress(gzip.compress(data))),
    ],
)
def test_a_compressed_body_is_read(crawler, origin, label, pack):
    origin.serve("/feed", pack(rss(1, 2).encode()), headers={"Content-Encoding": label})
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert len(crawler.entries()) == 2


@pytest.mark.parametrize(
    ("status", "headers", "page", "cause"),
    [
        (202, {"sg-captcha": "challenge"}, SITEGROUND, "challenge"),
        (202, {}, SITEGROUND, "challenge"),
        (200, {}, IMUNIFY, "challenge"),
        (403, {"x-vercel-mitigated": "challenge"}, "", "challenge"),
        (429, {"x-vercel-mitigated": "challenge"}, "", "throttled"),
    ],
)
def test_a_challenge_is_called_one(crawler, origin, status, headers, page, cause):
    origin.serve("/feed", page, status, headers)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    health = crawler.record().health
    assert (health.cause, len(origin.requests)) == (cause, 1)
    assert "challenge" in health.error


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("/feed?q=100%+wool&in=a%2Fb", "/feed?q=100%25+wool&in=a%2Fb"),
        ("/5%/a%2fb?c[]=%", "/5%25/a%2fb?c%5B%5D=%25"),
    ],
)
def test_a_bare_percent_sign_is_escaped_and_the_escapes_beside_it_are_not(crawler, origin, written, sent):
    crawler.add(origin.url(written))
    crawler.poll()
    assert [request.path for request in origin.requests] == [sent]


def test_a_redirect_after_a_malformed_header_is_followed(crawler, origin):
    origin.serve("/old", status=301, headers={"X Frame Options": "DENY", "Location": "/voil\xc3\xa0"})
    origin.serve("/voil%C3%A0", rss(1))
    crawler.add(origin.url("/old"))
    crawler.poll()
    assert len(crawler.entries()) == 1


@pytest.mark.parametrize(
    ("group", "ciphers", "entries"),
    [
        ("modp_1536", "DHE:ECDHE", 1),
        ("modp_1536", "DHE:RSA", 1),
        ("modp_1536", "DHE", 0),
        ("ffdhe2048", "DHE", 1),
    ],
)
def test_only_weak_diffie_hellman_is_avoided(
    new_crawler, new_origin, origin, tmp_path, group, ciphers, entries
):
    """The server also sends half a chain, as old ones do."""
    root = Issued("Root")
    intermediate = Issued("Intermediate", root)
    origin.serve("/ca.crt", intermediate.der)
    key = rsa.generate_private_key(65537, 2048)
    leaf = Issued("Site", intermediate, issuer_at=origin.url("/ca.crt"), address="127.0.3.1", key=key)
    context = leaf.server_context(tmp_path)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("ALL:@SECLEVEL=0")
    if not any(cipher["kea"] == "kx-dhe" for cipher in context.get_ciphers()):
        pytest.skip("this OpenSSL is built without finite-field Diffie-Hellman ciphers")
    context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    generate = ["openssl", "genpkey", "-genparam", "-algorithm", "DH", "-pkeyopt", f"group:{group}"]
    subprocess.run([*generate, "-out", tmp_path / "dh.pem"], check=True)
    context.load_dh_params(tmp_path / "dh.pem")
    site = new_origin("127.0.3.1", tls=context)
    site.serve("/feed", rss(1))
    crawler = new_crawler(ca_bundle=root.save(tmp_path))
    crawler.add(site.url("/feed"))
    crawler.poll()
    assert len(crawler.entries()) == entries


def test_an_unchanged_body_is_not_unpacked_unless_its_link_header_changed(crawler, origin, monkeypatch):
    unpacked, decoded = [], body._decoded
    monkeypatch.setattr(body, "_decoded", lambda *arguments: unpacked.append(1) or decoded(*arguments))
    crawler.add(origin.url("/feed"))
    with_hub = {"Link": f'<{origin.url("/hub")}>; rel="hub"'}
    for posts, headers, so_far in [([1], {}, 1), ([1], {}, 1), ([1], with_hub, 2), ([1, 2], with_hub, 3)]:
        document = rss(*posts).encode()
        origin.serve(
            "/feed", gzip.compress(document, mtime=0), headers={"Content-Encoding": "gzip"} | headers
        )
        crawler.check()
        assert (len(unpacked), crawler.checks()[0]["bytes"]) == (so_far, len(document))
        assert (len(crawler.entries()), bool(crawler.feed()["hub_url"])) == (len(posts), bool(headers))
