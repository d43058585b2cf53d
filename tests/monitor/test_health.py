"""Lag, and the judgement that is made of it."""

import time

import pytest

from crawler.model import MINUTE, Listed
from crawler.model.jobs import Job
from crawler.monitor.overview import overview
from crawler.policy.hosts import egress_for
from crawler.politeness import pausing
from crawler.scheduling import standalone
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.scheduling.fleet import Heartbeat, Trouble
from crawler.store import hosts, jobs
from crawler.subscriptions.subscribing import subscribe
from tests.support.crawler import wait_until


def look(crawler, at, **heartbeat):
    """The overview, as if `run` had just sent this heartbeat for each egress."""
    with crawler.db.write() as tx:
        standalone.announce(tx, [Heartbeat("run", e, at=at, **heartbeat) for e in crawler.services.egresses])
    return overview(crawler.services, at).as_json()


def causes(view):
    return [
        (problem["effect"], problem["cause"], problem["egress"]) for problem in view["health"]["problems"]
    ]


def test_hosts_that_a_worker_holds_and_does_not_check_count_for_its_egress(new_crawler, database_url):
    crawler = new_crawler(database_url=database_url, egresses="a=,b=")
    # They are b's own, but a took them while b was away.
    names = [name for n in range(20) if egress_for(name := f"site-{n}.example", "ab") == "b"]
    subscribe(crawler.services, "local", [Listed(f"https://{name}/") for name in names])
    dispatch(crawler.db, crawler.services.settings, [Pool("a", 100)], time.time())
    view = look(crawler, time.time() + 421)
    assert [egress["lag_seconds"] for egress in view["egresses"]] == [pytest.approx(421, abs=30), 0]
    assert view["lag_seconds"] == view["egresses"][0]["lag_seconds"]
    assert (view["health"]["verdict"], causes(view)) == ("stalled", [("stalled", "no_progress", "a")])


@pytest.mark.parametrize(("last_request_ago", "lag"), [(-1, 0), (3, 3), (40, 10 * MINUTE)])
def test_a_backlog_is_lag_unless_its_host_is_going_as_fast_as_it_may(crawler, last_request_ago, lag):
    crawler.add("https://example.com/feed")
    later = time.time() + 10 * MINUTE
    with crawler.db.write() as tx:
        hosts.borrow(tx, "example.com", time.time(), until=later - last_request_ago)
    assert look(crawler, later)["lag_seconds"] == pytest.approx(lag, rel=0.05)


def test_a_process_that_reports_trouble_is_a_stall_with_that_cause(crawler):
    view = look(crawler, time.time(), held=3, trouble=Trouble("stuck", "finishes no check"))
    assert (view["health"]["verdict"], causes(view)) == ("stalled", [("stalled", "stuck", "default")])
    assert "finishes no check" in view["health"]["problems"][0]["found"]


def test_a_web_process_with_no_crawler_is_stalled_and_with_one_is_not(crawler):
    def verdict():
        return overview(crawler.services, time.time(), serving=True).as_json()["health"]["verdict"]

    assert verdict() == "stalled"
    with crawler.running():
        wait_until(lambda: verdict() == "keeping up")
    assert verdict() == "stalled"


@pytest.mark.parametrize("is_leased", [False, True], ids=["never sent", "sent and lost"])
def test_jobs_that_no_worker_starts_are_a_warning_unless_everything_is_paused(each_crawler, is_leased):
    crawler, now = each_crawler, time.time()
    later = now + 6 * MINUTE
    with crawler.db.write() as tx:
        jobs.add(tx, [Job("ask_hub", "1", later + 1), Job("walk_archive", "1", now, "example.com")], now)
        if is_leased:
            jobs.lease_due(tx, "walk_archive", later - 1, 1)
    assert causes(look(crawler, now + MINUTE)) == []
    view = look(crawler, later)
    assert (view["health"]["verdict"], causes(view)) == ("keeping up", [("warning", "jobs", "")])
    assert "walk_archive has waited 6 minutes" in view["health"]["problems"][0]["found"]
    pausing.pause(crawler.db, crawler.services.egresses, None, None, "")
    assert causes(look(crawler, later)) == []


def test_jobs_that_wait_for_their_host_or_are_being_served_are_no_problem(crawler):
    now = time.time()
    later = now + 6 * MINUTE
    with crawler.db.write() as tx:
        jobs.add(tx, [Job("walk_archive", host, now, host) for host in ("a.example", "b.example")], now)
        resting, served = jobs.lease_due(tx, "walk_archive", now, 2)
        jobs.release(tx, resting, now, rest_until=later + 1)
        jobs.start(tx, served, jobs.due(tx, served, now, 1), later - 1)
    assert causes(look(crawler, later)) == []
