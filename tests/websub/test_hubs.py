"""How hubs are asked: the way there, and each hub's share of the work."""

import ssl

import pytest
import trustme

from crawler.fetch import sockets
from crawler.jobs import turn
from crawler.jobs.kinds import KINDS
from crawler.model import MINUTE
from crawler.websub.review import review_hubs
from tests.support.documents import rss
from tests.websub.hubs import Hub, links


def add_feeds(site, hub_urls):
    for hub_url in hub_urls:
        path = f"/{len(site.crawler.feeds())}"
        site.origin.serve(path, rss(1, head=links(hub_url, site.origin.url(path))))
        site.crawler.add(site.origin.url(path))
    site.crawler.poll()


@pytest.fixture
def public_hub(new_site, new_origin, tmp_path, monkeypatch):
    """A site whose hub is http://hub.example, which is outside ALLOW_NETWORKS.

    The hub is on loopback all the same: the guard is told to let it by, and the two usual ports
    lead to its servers.
    """
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("hub.example").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = new_site(allow_networks="127.0.1.0/24", ca_bundle=tmp_path / "ca.pem")
    plain, secure = new_origin("127.0.2.1"), new_origin("127.0.2.1", tls=tls)
    site.hub = Hub(plain)
    site.hub.url = "http://hub.example/hub"
    site.crawler.resolve({"hub.example": "127.0.2.1"})
    site.services.clients["default"].route.guard.permits = lambda address: address.startswith("127.")
    connect, ports = sockets.connect, {80: plain.port, 443: secure.port}
    monkeypatch.setattr(
        sockets,
        "connect",
        lambda name, addresses, port, source: connect(name, addresses, ports.get(port, port), source),
    )
    return site, plain, secure


def test_a_hub_like_googles_is_asked_over_tls_though_the_feed_says_http(public_hub):
    site, plain, secure = public_hub
    secure.route("/hub", site.hub.handle)
    site.subscribe().hub.push(rss(2))
    assert site.crawler.titles() == ["Post 1", "Post 2"]
    assert plain.requests == []


def test_pushes_from_a_plain_http_hub_only_trigger_a_poll_until_it_has_tls(public_hub, clock):
    site, _, secure = public_hub
    site.subscribe().hub.push(rss(2))
    assert (site.crawler.titles(), site.is_due, site.is_stretched) == (["Post 1"], True, True)
    assert "only trigger a poll" in site.summary

    secure.route("/hub", site.hub.handle)
    clock(site.hub.lease * 0.9)
    site.review()
    site.hub.push(rss(3), form=site.hub.forms[0])
    site.hub.push(rss(4))
    assert site.crawler.titles() == ["Post 1", "Post 4"]


def test_a_redirect_repeats_the_post_and_one_to_plain_http_costs_the_hub_its_trust(public_hub):
    site, _, secure = public_hub
    secure.serve("/hub", status=307, headers={"Location": site.hub.url})
    site.hub.url = "https://hub.example/hub"
    site.subscribe().hub.push(rss(2))
    assert (site.crawler.titles(), site.is_stretched) == (["Post 1"], True)


def test_a_hub_at_a_refused_address_is_not_contacted(new_site):
    site = new_site(allow_networks="127.0.1.1/32").subscribe()
    assert site.hub.origin.requests == []
    assert "FEEDWRIGHT_ALLOW_NETWORKS" in site.summary


def test_retry_after_pauses_the_whole_hub_and_no_other(site, new_origin, clock):
    busy, other = site.hub, Hub(new_origin())
    busy.answer = 503, {"Retry-After": "600"}, b""
    add_feeds(site, [busy.url] * 3 + [other.url])
    site.review()
    clock(9 * MINUTE)
    site.review()
    assert (len(busy.forms), len(other.subscriptions)) == (1, 1)
    busy.answer = 202, {}, b""
    clock(2 * MINUTE)
    site.review()
    assert len(busy.subscriptions) == 3


def test_a_hub_that_keeps_failing_is_rested(site):
    site.hub.answer = 500, {}, b""
    add_feeds(site, [site.hub.url] * 8)
    site.review()
    site.review()
    assert len(site.hub.forms) == turn.MOST_FAILURES


def test_a_hubs_backlog_takes_one_task_and_all_hubs_together_a_few(site, monkeypatch):
    sent = []
    monkeypatch.setattr(site.services.jobs, "_send", sent.append)
    add_feeds(site, ["https://big.example/"] * 10 + [f"https://hub{n}.example/" for n in range(20)])
    review_hubs(site.services)
    for _ in range(2):
        site.services.jobs.dispatch()
    assert len({lane.name for lane in sent}) == len(sent) == KINDS["ask_hub"].most_running
    assert site.counts["hubs_waiting"] == 21


def test_a_renewal_goes_before_a_backlog(site, clock):
    site.subscribe()
    add_feeds(site, [site.hub.url] * 3)
    review_hubs(site.services)
    clock(site.hub.lease * 0.9)
    site.crawler.run_jobs("review_feed")
    site.crawler.poll()
    site.crawler.run_jobs("ask_hub")
    assert [form["hub.topic"] == site.url for form in site.hub.forms] == [True, True, False, False, False]


def test_a_feed_that_turns_private_while_its_request_waits_is_not_given_to_the_hub(site):
    add_feeds(site, [site.hub.url])
    review_hubs(site.services)
    assert site.counts["hubs_waiting"] == 1
    site.crawler.add(site.origin.url("/0"), "another", private=True)
    site.crawler.run_jobs()
    assert (site.hub.forms, site.counts["hubs_waiting"]) == ([], 0)


def test_requests_keep_to_the_hosts_budget_and_waiting_is_no_failure(new_site, clock):
    site = new_site()
    add_feeds(site, [site.hub.url] * 2)
    site.services.settings.host_rate = 0.1
    site.review()
    assert len(site.hub.forms) == 1
    clock(11 * MINUTE)
    site.review()
    assert site.counts["verified"] == len(site.hub.forms) == 2
