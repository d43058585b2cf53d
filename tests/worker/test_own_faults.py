"""Faults of this machine and its proxy. Each is named, no feed is blamed, and all are read afterwards."""

import resource
import socketserver
import ssl
import subprocess
import sys
import threading
import time

import pytest
import trustme

from crawler.model import Listed
from crawler.monitor.overview import overview
from crawler.subscriptions.subscribing import subscribe
from crawler.worker import runner
from tests.support.crawler import wait_until
from tests.support.documents import item, rss


def causes(crawler):
    return {
        problem["cause"]
        for problem in overview(crawler.services, time.time()).as_json()["health"]["problems"]
    }


def blamed(crawler):
    return [feed["error"] for feed in crawler.feeds() if feed["failures"]]


@pytest.fixture
def proxy(stack):
    """Answers a request for a site with `to_sites`, and any other with `to_probes`. None hangs up."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            request = self.rfile.readline()
            while self.rfile.readline().strip():
                pass
            status = server.to_sites if b"127.0.1." in request else server.to_probes
            if status:
                self.wfile.write(f"HTTP/1.0 {status} Status\r\n\r\n{rss(1)}".encode())

    server = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    stack.callback(server.shutdown)
    server.egress = f"out=http://127.0.0.1:{server.server_address[1]}"
    return server


@pytest.mark.parametrize("status", [503, 407, None])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_broken_proxy_blames_no_feed(new_crawler, proxy, status, scheme):
    proxy.to_sites = proxy.to_probes = status
    crawler = new_crawler(egresses=proxy.egress)
    crawler.add(f"{scheme}://127.0.1.1/feed")
    crawler.poll()
    assert (blamed(crawler), crawler.status()["due"]) == ([], 1)


def test_a_broken_proxy_is_named_until_it_is_mended(new_crawler, proxy, monkeypatch):
    monkeypatch.setattr(runner, "PROXY_REST", 0.2)
    monkeypatch.setattr("crawler.scheduling.standalone.HEARTBEAT_EVERY", 0.1)
    proxy.to_sites = proxy.to_probes = 503
    crawler = new_crawler(egresses=proxy.egress)
    crawler.add("http://127.0.1.1/feed")
    with crawler.running():
        wait_until(lambda: "proxy" in causes(crawler))
        proxy.to_sites = 200
        wait_until(lambda: crawler.titles() == ["Post 1"] and not causes(crawler))
    assert crawler.event_types() == ["entry.created"]


@pytest.mark.parametrize("status", [503, 407, None])
def test_a_site_that_fails_behind_a_working_proxy_is_to_blame(new_crawler, proxy, status):
    proxy.to_sites, proxy.to_probes = status, 400
    crawler = new_crawler(egresses=proxy.egress)
    crawler.add("http://127.0.1.1/feed")
    crawler.poll()
    assert len(blamed(crawler)) == 1


@pytest.mark.parametrize("status", [502, 503, None])
def test_a_proxy_that_has_lost_its_uplink_blames_no_plain_feed(new_crawler, proxy, status):
    proxy.to_sites, proxy.to_probes = 200, 400
    crawler = new_crawler(egresses=proxy.egress)
    for number in range(1, 4):
        crawler.add(f"http://127.0.1.{number}/feed")
    crawler.poll()
    proxy.to_sites = status
    crawler.check()
    assert (blamed(crawler), crawler.status()["due"]) == ([], 3)


def test_certificates_that_no_bundle_would_mend_are_the_sites_fault(new_crawler, new_origin, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(tmp_path / "roots.pem")
    authority.issue_cert("elsewhere.example").configure_cert(tls)
    crawler = new_crawler(ca_bundle=tmp_path / "roots.pem")
    for _ in range(3):
        crawler.add(new_origin(tls=tls).url("/feed"))
    crawler.poll()
    assert len(blamed(crawler)) == 3


def test_a_wrong_ca_bundle_blames_no_feed_while_plain_ones_succeed(
    new_crawler, new_origin, tmp_path, monkeypatch
):
    monkeypatch.setattr("crawler.scheduling.standalone.HEARTBEAT_EVERY", 0.1)
    right, wrong = trustme.CA(), trustme.CA()
    right.cert_pem.write_to_path(tmp_path / "right.pem")
    wrong.cert_pem.write_to_path(tmp_path / "wrong.pem")
    crawler = new_crawler(ca_bundle=tmp_path / "wrong.pem")
    for n in range(1, 5):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        right.issue_cert(f"127.0.1.{n}").configure_cert(tls)
        origin = new_origin(tls=tls if n < 4 else None)
        origin.serve("/feed", rss(n))
        crawler.add(origin.url("/feed"))
    with crawler.running():
        wait_until(lambda: "certificates" in causes(crawler))
    assert blamed(crawler) == []

    mended = new_crawler(ca_bundle=tmp_path / "right.pem")
    mended.poll()
    assert len(mended.titles()) == 4


def test_a_full_temporary_folder_is_named(crawler, origin, tmp_path, monkeypatch):
    monkeypatch.setattr("crawler.scheduling.standalone.HEARTBEAT_EVERY", 0.1)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    origin.serve("/large", rss(item(1, description="word " * 100_000)))
    origin.serve("/small", rss(2))
    crawler.add(origin.url("/large"))
    crawler.add(origin.url("/small"))
    with crawler.running():
        wait_until(lambda: "disk" in causes(crawler) and crawler.titles() == ["Post 2"])
    assert blamed(crawler) == []
    assert crawler.record(1).schedule.next_check_at < time.time() + 60


@pytest.mark.slow
def test_poll_with_few_descriptors_reads_every_slow_feed(processes, new_origin):
    origins = [new_origin() for _ in range(4)]
    for origin in origins:
        origin.route("/feed", lambda _: (time.sleep(0.3), (200, {}, rss(1)))[1])
    urls = [Listed(origin.url(f"/feed?{n}")) for origin in origins for n in range(75)]
    subscribe(processes.crawler.services, "local", urls)
    done = subprocess.run(
        [sys.executable, "-m", "tasks", "poll"],
        env=processes.environment(host_concurrency=100),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (160, 160)),
        capture_output=True,
        text=True,
    )
    assert "open files" in done.stderr
    assert (blamed(processes.crawler), len(processes.crawler.entries())) == ([], 300)
