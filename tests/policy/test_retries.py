import pytest

from crawler.model import HOUR, MINUTE, Host, Outcome, SecondTry
from crawler.policy.answers import outcome_of, retry_after
from crawler.policy.check_requests import second_try_for
from crawler.policy.hosts import egress_for, pause
from crawler.policy.rules import POLICIES
from tests.support.feeds import make_feed

CHALLENGE = b"<html><title>Just a moment...</title><script>solve()</script></html>"


def retried(outcome, policy="service", retry=None, running=True):
    feed = make_feed(second_try=retry)
    return second_try_for(feed, outcome, POLICIES[policy], egress="a", other_egress=running, browser=running)


@pytest.mark.parametrize(
    ("status", "headers", "body", "where"),
    [
        *((status, {}, b"", None) for status in (200, 400, 401, 404, 410, 429, 451)),
        (503, {"retry-after": "5"}, b"", None),
        *((status, {}, b"", SecondTry(avoid_egress="a")) for status in (403, 500, 502, 503)),
        *((status, {}, CHALLENGE, SecondTry(in_browser=True)) for status in (200, 403, 503)),
        *((status, {"cf-mitigated": "challenge"}, CHALLENGE, None) for status in (404, 410, 429)),
    ],
)
def test_where_an_answer_is_tried_again(status, headers, body, where):
    assert retried(outcome_of(status, headers, body)) == where


def test_of_the_failures_without_an_answer_only_those_of_the_connection_are_tried_again():
    others = {Outcome.CERTIFICATE, Outcome.TOO_LARGE, Outcome.REFUSED_ADDRESS, Outcome.BAD_REDIRECT}
    connection = {Outcome.DNS, Outcome.CONNECT, Outcome.TLS, Outcome.TIMEOUT}
    assert {outcome for outcome in others | connection if retried(outcome)} == connection


@pytest.mark.parametrize("outcome", Outcome)
def test_there_is_no_third_try_and_none_on_a_device_or_with_nowhere_to_go(outcome):
    assert (
        retried(outcome, retry=SecondTry(avoid_egress="b"))
        is retried(outcome, "device")
        is retried(outcome, running=False)
        is None
    )


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("120", 120), ("Thu, 01 Jan 1970 01:00:00 GMT", HOUR - 10), ("soon", None), ("-5", None), ("²", None)],
)
def test_retry_after_is_seconds_or_a_date(value, seconds):
    assert retry_after({"retry-after": value}, 10) == seconds


def test_a_host_pauses_for_a_minute_and_for_longer_once_a_second_feed_agrees():
    host, pauses = Host("example.com"), []
    for feed_id, wait in [(1, 900), (1, 900), (2, 900), (3, 9 * HOUR)]:
        pause(host, feed_id, wait, 0)
        pauses.append(host.paused_until)
    assert pauses == [MINUTE, MINUTE, 900, HOUR]


def test_only_a_dead_egress_loses_its_hosts():
    before = {f"host{n}.com": egress_for(f"host{n}.com", "abc") for n in range(600)}
    assert all(list(before.values()).count(egress) > 140 for egress in "abc")
    assert all(egress_for(host, "ab") == egress for host, egress in before.items() if egress != "c")
