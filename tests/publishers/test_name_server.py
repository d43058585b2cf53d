"""The DNS proof against dnsmasq on loopback."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import dns.exception
import dns.resolver
import pytest

from crawler.model import NotFound
from crawler.publishers import proof
from ops.servers import free_port
from tests.support.crawler import wait_until

NAME = "_feedwright.example.com"


@pytest.fixture
def serve_zone(monkeypatch):
    """Runs a name server with these options, as the only one that is asked. It forwards nothing."""
    program = shutil.which("dnsmasq", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("dnsmasq is not installed")
    resolver = dns.resolver.Resolver(configure=False)
    resolver.port, resolver.nameservers = free_port(), ["127.0.0.1"]
    monkeypatch.setattr(dns.resolver, "default_resolver", resolver)

    def answers():
        try:
            return resolver.resolve("ready.example.com.", "TXT", lifetime=0.1)
        except dns.exception.DNSException:
            return None

    @contextmanager
    def serve(*options):
        command = [program, "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]
        command += ["--listen-address=127.0.0.1", "--bind-interfaces", f"--port={resolver.port}"]
        command += ["--local=/example.com/", "--txt-record=ready.example.com,yes", *options]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                wait_until(answers)
                yield
            finally:
                server.terminate()

    return serve


def plain(line):
    return [f"--txt-record={NAME},{line}"]


def in_two_strings(line):
    return [f"--txt-record={NAME},{line[:20]},{line[20:]}"]


def behind_an_alias(line):
    return [f"--cname={NAME},proofs.example.com", f"--txt-record=proofs.example.com,{line}"]


def among_more_than_a_datagram_holds(line):
    return [*plain(line), *(f"--txt-record={NAME},{number}{'x' * 200}" for number in range(10))]


@pytest.mark.parametrize(
    "publish", [plain, in_two_strings, behind_an_alias, among_more_than_a_datagram_holds]
)
def test_a_published_record_opts_the_domain_out(crawler, visit, serve_zone, publish):
    crawler.add("https://blog.example.com/feed")
    line = proof.claim_for(crawler.services, "example.com", "stop").proof
    form = {"domain": "example.com", "wish": "stop", "method": "dns"}
    with serve_zone(*publish(line)):
        assert "In effect" in visit(crawler).post("/publishers/opt-out", params=form).text
    assert crawler.feed()["state"] == "opted_out"


def test_a_missing_record_a_wrong_one_a_refusal_and_silence_are_told_apart(crawler, serve_zone, monkeypatch):
    def fails(domain, reason):
        with pytest.raises(NotFound, match=reason):
            proof.check_proof(crawler.services, domain, "stop", by_dns=True)

    with serve_zone(*plain("something else")):
        fails("blog.example.com", "has no TXT record yet")
        fails("example.com", "no TXT record of _feedwright.example.com holds the line")
        fails("example.org", "its name servers gave an error$")
    monkeypatch.setattr(proof, "TIMEOUT", 0.2)
    fails("example.com", "its name servers did not answer in time$")
