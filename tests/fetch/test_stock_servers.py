"""Feeds behind real Apache, nginx, Varnish and Squid."""

from email.utils import formatdate

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from crawler.publishers.validator import report_on
from tests.support.certificates import Issued
from tests.support.documents import rss
from tests.support.stock_servers import Apache, Nginx, Squid, Varnish


def statuses(crawler):
    return [check["status"] for check in reversed(crawler.checks())]


@pytest.mark.parametrize(
    ("kinds", "second_status"),
    [
        # Only Apache needs both forms of its ETag, and it takes a second download to find that out.
        ([Apache], 200),
        ([Nginx], 304),
        ([Apache, Nginx], 200),
        ([Apache, Varnish], 304),
        ([Nginx, Varnish], 304),
        ([Apache, Varnish, Nginx], 304),
    ],
    ids=lambda kinds: " behind ".join(kind.__name__ for kind in kinds) if isinstance(kinds, list) else "",
)
def test_an_unchanged_file_is_a_304_and_a_changed_one_is_read(crawler, stack, kinds, second_status):
    servers = [stack.enter_context(kinds[0]())]
    for proxy in kinds[1:]:
        servers.append(stack.enter_context(proxy(before=servers[-1])))
    file, server = servers[0].site / "feed.xml", servers[-1]
    file.write_text(rss(1, 2, 3))
    crawler.add(server.url("/feed.xml"))
    for _ in range(4):
        crawler.check()
    file.write_text(rss(1, 2, 3, 4))
    if Varnish in kinds:
        servers[1].forget()
    for _ in range(2):
        crawler.check()
    assert statuses(crawler) == [200, second_status, 304, 304, 200, 304]
    assert len(crawler.entries()) == 4
    report = report_on(crawler.services, server.url("/feed.xml"), public=False)
    assert not [problem for problem in report["problems"] if problem["code"].startswith("validators")]


def test_the_etag_goes_back_as_it_came_once_both_forms_fail(crawler, origin):
    """As when Varnish is put before Apache."""
    for recognised in ('"x-gzip", "x"', '"x-gzip"'):
        origin.route(
            "/feed",
            lambda request, recognised=recognised: (
                304 if request.headers["If-None-Match"] == recognised else 200,
                {"ETag": '"x-gzip"'},
                rss(1),
            ),
        )
        crawler.add(origin.url("/feed"))
        for _ in range(3):
            crawler.check()
    assert statuses(crawler) == [200, 200, 304, 200, 304, 304]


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
