"""Feeds behind real Apache, nginx and Squid."""

from email.utils import formatdate

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from crawler.publishers.validator import report_on
from tests.support.certificates import Issued
from tests.support.documents import rss
from tests.support.stock_servers import Apache, Nginx, Squid


def statuses(crawler):
    return [check["status"] for check in reversed(crawler.checks())]


@pytest.mark.parametrize("kind", [Apache, Nginx])
def test_an_unchanged_file_is_a_304_and_a_changed_one_is_read(crawler, stack, kind):
    server = stack.enter_context(kind())
    (server.site / "feed.xml").write_text(rss(1, 2, 3))
    crawler.add(server.url("/feed.xml"))
    for _ in range(3):
        crawler.check()
    (server.site / "feed.xml").write_text(rss(1, 2, 3, 4))
    for _ in range(2):
        crawler.check()
    assert statuses(crawler) == [200, 304, 304, 200, 304]
    assert len(crawler.entries()) == 4
    report = report_on(crawler.services, server.url("/feed.xml"), public=False)
    assert not [problem for problem in report["problems"] if problem["code"].startswith("validators")]


def test_squid_asks_the_publisher_at_every_check(new_crawler, origin, stack):
    squid = stack.enter_context(Squid())
    crawler = new_crawler(egresses=f"squid={squid.url()}")
    # With so old a date, Squid would take its copy to be fresh for days.
    origin.serve(
        "/feed", rss(1), headers={"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT", "Date": http_now()}
    )
    crawler.add(origin.url("/feed"))
    crawler.check()
    crawler.check()
    origin.serve("/feed", rss(1, 2), headers={"Last-Modified": http_now(), "Date": http_now()})
    crawler.check()
    assert statuses(crawler) == [200, 304, 200]
    assert [bool(request.headers["Via"]) for request in origin.requests] == [True] * 3
    assert len(crawler.entries()) == 2


def http_now():
    return formatdate(usegmt=True)


@pytest.mark.parametrize("cipher", ["AES128-GCM-SHA256", "AES256-SHA", "ECDHE-RSA-AES128-SHA"])
def test_nginx_with_one_old_cipher_and_half_a_chain_is_read(new_crawler, origin, stack, tmp_path, cipher):
    root = Issued("Root")
    intermediate = Issued("Intermediate", root)
    origin.serve("/ca.crt", intermediate.der)
    key = rsa.generate_private_key(65537, 2048)
    leaf = Issued("Site", intermediate, issuer_at=origin.url("/ca.crt"), address="127.0.0.1", key=key)
    file = leaf.save(tmp_path)
    tls = f"ssl_certificate {file}; ssl_certificate_key {file}; ssl_protocols TLSv1.2; ssl_ciphers {cipher};"
    nginx = stack.enter_context(Nginx(tls))
    (nginx.site / "feed.xml").write_text(rss(1))
    crawler = new_crawler(ca_bundle=root.save(tmp_path))
    crawler.add(nginx.url("/feed.xml").replace("http:", "https:"))
    crawler.poll()
    assert statuses(crawler) == [200]
