"""Real proxies that refuse this crawler, and sites that refuse it through a working one."""

import shutil
import signal

import pytest

from crawler.fetch.errors import FetchError, OwnFault
from crawler.fetch.messages import Request
from ops.servers import Server
from tests.support.crawler import wait_until
from tests.support.documents import rss
from tests.support.stock_servers import Squid


class SquidWith(Squid):
    def __init__(self, rules):
        """`rules` replace the packaged line that allows local clients."""
        super().__init__()
        self._rules = rules

    def _rewrite(self, source, changes):
        # With no name server, Squid would take half a minute to find that a name does not exist.
        own = {"^http_access allow localhost$": f"dns_timeout 100 milliseconds\n{self._rules}"}
        return super()._rewrite(source, changes | own)


class Tinyproxy(Server):
    stop_signal = signal.SIGKILL

    def __init__(self, rules):
        if not shutil.which("tinyproxy"):
            pytest.skip("tinyproxy is not installed")
        super().__init__()
        self._rules = rules

    def _command(self):
        config = self.folder / "tinyproxy.conf"
        # Requests for the name that cannot exist go to a closed port, so that no name server is asked.
        own = f'Port {self.port}\nListen 127.0.0.1\nTimeout 10\nUpstream http 127.0.0.1:1 ".invalid"'
        config.write_text(f"{own}\n{self._rules}\n")
        return ["tinyproxy", "-d", "-c", str(config)]


@pytest.fixture
def behind(new_crawler, stack):
    def crawler_behind(proxy, credentials=""):
        stack.enter_context(proxy)
        return new_crawler(egresses=f"out=http://{credentials}127.0.0.1:{proxy.port}")

    return crawler_behind


@pytest.mark.parametrize(
    ("proxy", "rules", "status"),
    [(SquidWith, "", 403), (Tinyproxy, "BasicAuth ann right", 401), (Tinyproxy, "Allow 127.0.0.9", 403)],
)
def test_a_proxy_that_refuses_the_crawler_is_named_and_no_feed_is_blamed(
    behind, origin, monkeypatch, proxy, rules, status
):
    monkeypatch.setattr("crawler.scheduling.standalone.HEARTBEAT_EVERY", 0.1)
    crawler = behind(proxy(rules), "ann:wrong@")
    with pytest.raises(OwnFault):
        crawler.services.fetch(Request(f"https://{origin.host}/"))
    crawler.add(origin.url("/feed"))
    with crawler.running():
        [problem] = wait_until(lambda: [each for each in problems(crawler) if each["cause"] == "proxy"])
    assert (problem["effect"], f"HTTP {status} to every" in problem["found"]) == ("stalled", True)
    assert (crawler.feed()["failures"], origin.requests) == (0, [])


def problems(crawler):
    return crawler.status()["health"]["problems"]


@pytest.mark.parametrize(
    ("proxy", "rules"),
    [
        (SquidWith, "http_access allow localhost"),
        (SquidWith, "acl listed dstdomain -n 127.0.1.1\nhttp_access allow listed"),
        (Tinyproxy, "BasicAuth ann right"),
    ],
)
def test_a_sites_own_refusal_is_the_sites(behind, origin, proxy, rules):
    crawler = behind(proxy(rules), "ann:right@")
    for status in (401, 403):
        origin.serve(f"/{status}", status=status)
        crawler.add(origin.url(f"/{status}"))
    crawler.poll()
    assert [feed["error"] for feed in crawler.feeds()] == ["HTTP 401 Unauthorized", "HTTP 403 Forbidden"]


def test_a_proxy_with_a_list_of_sites_is_not_blamed_once_it_has_let_one_through(behind, origin):
    crawler = behind(SquidWith(f"acl listed dstdomain -n {origin.host}\nhttp_access allow listed"))
    origin.serve("/feed", rss(1))
    unlisted = Request("https://127.0.1.99/")
    with pytest.raises(OwnFault):
        crawler.services.fetch(unlisted)
    assert crawler.services.fetch(Request(origin.url("/feed"))).status == 200
    with pytest.raises(FetchError):
        crawler.services.fetch(unlisted)
