"""Why a due feed waits: the same on its page, in the API and on the command line."""

import time
from datetime import datetime

import pytest

from crawler.monitor.waiting import waiting_of
from crawler.policy.pauses import Scope
from crawler.scheduling import fleet, refreshes, standalone
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.store import hosts, pauses
from tests.support.documents import rss
from tests.support.web import serving


def waiting(crawler, feed_id=1):
    return waiting_of(crawler.services, [feed_id], time.time()).get(feed_id)


def pretend_to_run(crawler):
    with crawler.db.write() as tx:
        standalone.announce(tx, [fleet.Heartbeat("run", "default", at=time.time())])


def seconds_until(moment):
    return datetime.fromisoformat(moment).timestamp() - time.time()


def test_a_paused_host_is_explained_everywhere(processes, origin):
    crawler = processes.crawler
    origin.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert waiting(crawler) is None
    with crawler.db.write() as tx:
        hosts.Changes(throttled=[(origin.host, 7, 60), (origin.host, 8, 600)]).save(tx, time.time())
    refreshes.refresh(crawler.services.feeds, [1])
    pretend_to_run(crawler)
    with serving(crawler) as client:
        found, page = client.get("/v1/feeds/1").json()["waiting"], client.get("/operator/feeds/1").text
    assert found["cause"] == "host_paused"
    assert seconds_until(found["expected_at"]) == pytest.approx(600, abs=60)
    assert found["reason"].partition("`")[0] in page
    assert found["reason"] in processes.run("feed", 1).stdout
    assert 'badge good">active' not in page and "feedwright refresh" not in page


def test_a_budget_puts_each_feed_after_those_ahead_of_it(new_crawler, database_url):
    crawler = new_crawler(database_url=database_url, host_rate=0.1)
    ids = [crawler.add(f"https://slow.test/{number}") for number in range(4)]
    unattended = waiting(crawler, ids[-1])
    assert (unattended["expected_at"], "No process is checking" in unattended["reason"]) == (None, True)
    pretend_to_run(crawler)
    last = waiting(crawler, ids[-1])
    assert (last["cause"], "3 feeds ahead" in last["reason"]) == ("budget", True)
    assert seconds_until(last["expected_at"]) == pytest.approx(3 * 600, abs=60)
    elsewhere = crawler.add("https://other.test/feed")
    together = waiting_of(crawler.services, [*ids, elsewhere], time.time())
    assert [together[each]["cause"] for each in (ids[0], ids[2], elsewhere)] == ["queued", "budget", "queued"]
    assert "2 feeds ahead" in together[ids[2]]["reason"]


def test_a_server_without_budget_puts_its_hosts_off(crawler):
    crawler.add("https://shared.test/feed")
    now = time.time()
    [batch] = dispatch(crawler.db, crawler.services.settings, [Pool("default", capacity=1)], now)
    handed_back = hosts.Changes(
        released={"shared.test": (batch.lease, now)}, deferred={"shared.test": now + 600}
    )
    with crawler.db.write() as tx:
        handed_back.save(tx, now)
    pretend_to_run(crawler)
    assert "server's budget" in waiting(crawler)["reason"]
    assert seconds_until(waiting(crawler)["expected_at"]) == pytest.approx(600, abs=60)


def test_in_a_cluster_it_waits_for_a_worker_then_its_turn_then_the_operator(cluster, monkeypatch):
    monkeypatch.setattr(fleet, "DEAD_AFTER", 600)
    crawler, redis = cluster.crawler, cluster.crawler.services.redis
    crawler.add("https://example.test/feed")
    fleet.announce(redis, fleet.BeatHeartbeat("beat"))
    fleet.note_tick(redis)
    found = waiting(crawler)
    assert (found["cause"], found["expected_at"]) == ("no_worker", None)
    assert "No worker is running for egress default" in found["reason"]
    fleet.announce(redis, fleet.Heartbeat("one", "default"))
    assert waiting(crawler)["cause"] == "queued"
    for scope, name in [(Scope.EGRESS, "default"), (Scope.HOST, "example.test")]:
        with crawler.db.write() as tx, pauses.editing(tx) as paused:
            paused.in_force.clear()
            paused.add(scope, name, "a complaint", time.time())
        assert waiting(crawler)["cause"] == "paused"
        assert f"`feedwright resume --{scope} {name}`" in waiting(crawler)["reason"]
    assert "a complaint" in waiting(crawler)["reason"]
