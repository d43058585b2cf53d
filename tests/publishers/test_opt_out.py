"""Self-service choices and their proofs, and what an opt-out stops."""

import re
import threading
import time

import pytest

from crawler.content.icons import icon
from crawler.model import DAY, NotFound
from crawler.policy.pauses import Scope
from crawler.politeness import optouts
from crawler.politeness.choices import record_choice, withdraw_choice
from crawler.publishers import proof
from crawler.store import pauses
from crawler.store.copies import STALE_AFTER
from tests.support.crawler import wait_until
from tests.support.documents import rss

PAGE = "/publishers/opt-out"


class Publisher:
    """Uses the form, for domains that all lead to one server."""

    def __init__(self, crawler, client, origin, name_server):
        self.crawler, self.client, self.origin, self.records = crawler, client, origin, name_server.records
        crawler.resolve(dict.fromkeys(("example.com", "blog.example.com", "notexample.com"), origin.host))

    def line(self, domain, wish):
        page = self.client.get(PAGE, params={"domain": domain, "wish": wish})
        return re.search(r'id="proof">([^<]+)', page.text)[1]

    def publish(self, domain, wish):
        self.records.setdefault(f"_feedwright.{domain}", []).append(self.line(domain, wish))

    def check(self, domain, wish, method="dns"):
        return self.client.post(PAGE, params={"domain": domain, "wish": wish, "method": method})

    def ask(self, domain, wish):
        self.publish(domain, wish)
        page = self.check(domain, wish)
        assert 'role="status"' in page.text
        return page

    def follow(self, host):
        return self.crawler.add(f"http://{host}:{self.origin.port}/feed")

    def choices(self):
        with self.crawler.db.read() as tx:
            return {row.domain: row.min_interval for row in optouts.listed(tx)}


@pytest.fixture
def new_publisher(visit, origin, name_server, monkeypatch):
    # Tests cannot count on being allowed to listen on ports 443 and 80.
    monkeypatch.setattr(proof, "ORIGINS", [f"{each}:{origin.port}" for each in proof.ORIGINS[1:]])
    origin.serve("/feed", rss(1))
    return lambda crawler: Publisher(crawler, visit(crawler), origin, name_server)


@pytest.fixture
def publisher(new_publisher, crawler):
    return new_publisher(crawler)


def test_a_dns_record_stops_a_domain_slows_it_and_lets_it_back(new_publisher, each_crawler):
    publisher, crawler = new_publisher(each_crawler), each_crawler
    for host in ("example.com", "blog.example.com", "notexample.com"):
        publisher.follow(host)
    crawler.poll()
    assert "has no TXT record yet" in publisher.check("example.com", "stop").text

    publisher.ask("example.com", "stop")
    assert [feed["state"] for feed in crawler.feeds()] == ["opted_out", "opted_out", "active"]
    assert [event["feed_id"] for event in crawler.events("feed.opted_out")] == [1, 2]
    publisher.ask("example.com", "1d")
    assert crawler.feed(2)["reason"] == "every day: the publisher asked for this minimum"
    publisher.ask("example.com", "undo")
    assert (publisher.choices(), crawler.feed(2)["interval_seconds"] < DAY) == ({}, True)


def test_a_proof_that_stays_published_cannot_be_used_again(publisher):
    for wish in ("stop", "undo"):
        publisher.ask("example.com", wish)
    assert (publisher.check("example.com", "stop").status_code, publisher.choices()) == (422, {})
    for wish in ("1h", "stop"):
        publisher.ask("example.com", wish)
    for wish in ("undo", "1h"):
        assert publisher.check("example.com", wish).status_code == 422
    assert publisher.choices() == {"example.com": None}
    withdraw_choice(publisher.crawler.services.feeds, "example.com")
    assert (publisher.check("example.com", "stop").status_code, publisher.choices()) == (422, {})


def test_a_proof_is_for_one_wish_one_domain_and_one_installation(publisher, new_crawler, tmp_path):
    elsewhere = new_crawler(database_url=f"sqlite:///{tmp_path}/other.db")
    publisher.records["_feedwright.example.com"] = [
        publisher.line("example.com", "1h"),
        publisher.line("blog.example.com", "stop"),
        proof.claim_for(elsewhere.services, "example.com", "stop").proof,
    ]
    publisher.records["_feedwright.blog.example.com"] = [publisher.line("example.com", "stop")]
    assert "no TXT record of _feedwright.example.com holds" in publisher.check("example.com", "stop").text
    assert publisher.choices() == {}


def test_the_operators_opt_out_yields_only_to_a_fresh_proof_for_that_domain(publisher):
    services, domain = publisher.crawler.services, "blog.example.com"
    record_choice(services.feeds, domain, min_interval=DAY)
    publisher.publish(domain, "undo")
    record_choice(services.feeds, domain, requested_by="ann@example.com", why="a private reason")
    assert publisher.check(domain, "undo").status_code == 422
    for other in ("example.com", "www." + domain):
        publisher.ask(other, "1h")
        page = publisher.ask(other, "undo").text
    assert f"Only a proof for {domain} can change that" in page
    assert "ann@" not in page and "private reason" not in page
    assert publisher.choices() == {domain: None}
    publisher.ask(domain, "undo")
    assert publisher.choices() == {}


def test_the_form_says_what_holds_now_and_what_a_proof_would_change(publisher):
    def words(page):
        return " ".join(re.sub(r"<[^>]*>", "", page.text).split())

    def form(domain, wish):
        return words(publisher.client.get(PAGE, params={"domain": domain, "wish": wish}))

    publisher.ask("example.com", "stop")
    assert "Now: example.com is opted out. After the proof: the opt-out is lifted" in form(
        "example.com", "6h"
    )
    assert "example.com is opted out, and that stricter choice will hold" in form("blog.example.com", "6h")
    for wish in ("6h", "undo", "6h"):
        result = words(publisher.ask("blog.example.com", wish))
        assert "In effect" not in result and "but example.com is opted out" in result

    assert "of its own. This replaces the opt-out" in words(publisher.ask("example.com", "1d"))
    assert "overruled: blog.example.com has a minimum interval of 6 hours" in form("blog.example.com", "6h")
    assert "In effect" in words(publisher.ask("blog.example.com", "7d"))


def test_a_file_proves_an_opt_out_while_the_host_is_paused(publisher, origin, clock):
    origin.serve("/feed", status=429, headers={"Retry-After": "3600"})
    for number in (1, 2):
        clock(120)  # One feed pauses its host for a minute, and the second for the hour.
        publisher.crawler.add(origin.url(f"/feed?{number}"))
        publisher.crawler.poll()
    origin.serve(proof.FILE_PATH, publisher.line(origin.host, "stop"))
    assert "In effect" in publisher.check(origin.host, "stop", "file").text
    assert {feed["state"] for feed in publisher.crawler.feeds()} == {"opted_out"}


def test_a_proof_counts_as_a_windows_shell_saves_it(publisher, origin):
    for choice, saved in [("1h", lambda line: f"{line}\r\n".encode("utf-16")), ("3h", '"{}" \r\n'.format)]:
        origin.serve(proof.FILE_PATH, saved(publisher.line("example.com", choice)))
        assert "In effect" in publisher.check("example.com", choice, "file").text


def test_a_proof_that_our_limits_hold_up_is_pointed_to_dns(publisher, origin):
    with publisher.crawler.db.write() as tx, pauses.editing(tx) as paused:
        paused.add(Scope.HOST, "example.com", "", time.time())
    assert "use the DNS record" in publisher.check("example.com", "stop", "file").text
    assert not origin.requests


def test_public_suffixes_and_nonsense_are_refused(publisher):
    for domain in ("com", "co.uk", "github.io", "*.blogspot.com", "localhost", "a b", "\0", "a." * 5000):
        assert publisher.check(domain, "stop").status_code == 422
    assert "is a public suffix" in publisher.client.get(PAGE, params={"domain": "co.uk"}).text
    assert publisher.check("example.com", "0").status_code == 422
    assert publisher.check("a." * 122 + "com", "stop").status_code == 422
    assert publisher.choices() == {}


def test_a_failing_name_server_is_reported_without_its_address(publisher, name_server):
    name_server.broken = True
    page = publisher.check("example.com", "stop").text
    assert "the lookup of _feedwright.example.com failed" in page and "127.0.0.1" not in page


@pytest.mark.parametrize("by_address", [False, True])
def test_a_file_proves_an_opt_out_and_its_undoing(publisher, origin, by_address):
    domain = origin.host if by_address else "example.com"
    assert "answered 404" in publisher.check(domain, "stop", "file").text
    for wish, expected in (("stop", {domain: None}), ("undo", {})):
        origin.serve(proof.FILE_PATH, f"<p>You searched for {publisher.line(domain, wish)}</p>")
        assert "does not hold the line" in publisher.check(domain, wish, "file").text
        origin.serve(proof.FILE_PATH, f"\ufeff{publisher.line(domain, wish)} \r\nanother line\r\n")
        assert "In effect" in publisher.check(domain, wish, "file").text
        assert publisher.choices() == expected
        time.sleep(STALE_AFTER * (wish == "stop"))


def test_the_file_is_not_sought_behind_a_redirect(publisher, origin, new_origin):
    other = new_origin()
    other.serve("/proof", publisher.line("example.com", "stop"))
    origin.serve(proof.FILE_PATH, status=302, headers={"Location": other.url("/proof")})
    assert "we follow no redirect" in publisher.check("example.com", "stop", "file").text
    assert (other.requests, publisher.choices()) == ([], {})


def test_the_file_is_not_sought_past_the_guard(new_publisher, new_crawler, origin):
    publisher = new_publisher(new_crawler(public_form_networks=""))
    assert "private or special address" in publisher.check("example.com", "stop", "file").text
    assert not origin.requests


def test_a_redirect_into_an_opted_out_domain_is_not_followed(crawler, origin, new_origin):
    stopped = new_origin()
    origin.serve("/feed", status=301, headers={"Location": stopped.url("/feed")})
    record_choice(crawler.services.feeds, stopped.host)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert (stopped.requests, crawler.feed()["state"]) == ([], "opted_out")


def test_no_icon_is_fetched_from_an_opted_out_domain(crawler, origin):
    crawler.add(origin.url("/feed"))
    record_choice(crawler.services.feeds, origin.host)
    with pytest.raises(NotFound, match="opted out"):
        icon(crawler.services, 1)
    assert not origin.requests


def test_the_operators_command_stops_work_that_a_worker_already_holds(cluster, origin):
    go_on = threading.Event()

    def held(request):
        go_on.wait(60)
        return 200, {}, rss(1)

    origin.route("/feed", held)
    crawler = cluster.crawler
    for n in range(12):
        crawler.add(origin.url(f"/feed?{n}"))
    cluster.ready(cluster.start("beat"), cluster.start("worker", "--egress", "default"))
    wait_until(lambda: len(origin.requests) == 2)
    cluster.run("optout", "add", origin.host, "--by", "ann@example.com", "--why", "asked by mail")
    time.sleep(STALE_AFTER)
    go_on.set()
    wait_until(lambda: len(crawler.entries()) == 2 and not crawler.status()["due"])

    assert len(origin.requests) == 2
    assert {feed["state"] for feed in crawler.feeds()} == {"opted_out"}
    assert sorted(event["feed_id"] for event in crawler.events("feed.opted_out")) == list(range(1, 13))
