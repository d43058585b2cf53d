"""Faults on real processes. Each ends with every entry stored once, no feed stuck and none blamed."""

import signal
import time
from pathlib import Path

import httpx
import pytest
from redis import Redis as RedisClient

from crawler.model import Listed
from crawler.scheduling import fleet
from crawler.scheduling.refreshes import refresh_all
from crawler.subscriptions.subscribing import subscribe
from ops.servers import Postgres
from tests.support.busy_web import FEEDS, FEEDS_A_HOST, Web
from tests.support.crawler import wait_until
from tests.support.documents import rss

DEAD_SOON = {"crawler.scheduling.fleet.DEAD_AFTER": 2}


@pytest.fixture
def web(cluster, new_origin):
    cluster.settings |= {"lease_seconds": 3, "egresses": "a=127.0.2.1,b=127.0.2.2"}
    web = Web(cluster, new_origin)
    yield web
    web.open.set()


def worker(cluster, egress="a", **settings):
    return cluster.start("worker", "--egress", egress, **settings)


def test_a_worker_killed_mid_batch_and_a_404_that_it_had_recorded(cluster, web, new_origin):
    cluster.constants |= DEAD_SOON
    missing = new_origin()
    _, first = cluster.ready(cluster.start("beat"), worker(cluster))
    web.stall_mid_batch()
    first.kill()
    [second] = cluster.ready(worker(cluster))
    assert web.settles()

    missing.route("/slow", lambda _: (web.open.wait(120), (410, {}, ""))[1])
    web.open.clear()
    subscribe(cluster.crawler.services, "local", [Listed(missing.url("/404")), Listed(missing.url("/slow"))])
    wait_until(lambda: cluster.crawler.feed(missing.url("/404"))["failures"])
    second.kill()
    web.open.set()
    cluster.ready(worker(cluster, "b"))
    wait_until(lambda: cluster.crawler.status()["due"] == 0)
    assert [request.source for request in missing.hits("/404")] == ["127.0.2.1"]


def test_a_worker_frozen_past_its_lease_writes_nothing_when_resumed(cluster, web):
    _, frozen = cluster.ready(cluster.start("beat"), worker(cluster))
    web.stall_mid_batch()
    frozen.send_signal(signal.SIGSTOP)
    [other] = cluster.ready(worker(cluster))
    assert web.settles()
    other.kill()
    frozen.send_signal(signal.SIGCONT)
    web.publish()
    assert web.settles()
    assert {len(web.crawler.checks(feed["id"])) for feed in web.crawler.feeds()} == {2}


def test_sigterm_hands_back_what_is_in_flight_and_a_long_absence_builds_no_queue(cluster, web):
    cluster.settings["lease_seconds"] = 300
    cluster.constants |= DEAD_SOON | {"tasks.worker.GRACE": 1}
    redis = RedisClient.from_url(cluster.settings["redis_url"])
    beat, first = cluster.ready(cluster.start("beat"), worker(cluster))
    web.stall_mid_batch()
    first.terminate()
    assert first.wait(30) == 0

    # With every worker down, nothing piles up, and afterwards each host is asked at its usual pace.
    wait_until(lambda: not fleet.live_workers(redis, time.time()))
    queues = [fleet.JOBS_QUEUE, fleet.queue_for("a")]
    depths, tick = fleet.queue_depths(redis, queues), float(redis.get(fleet.LAST_TICK))
    wait_until(lambda: float(redis.get(fleet.LAST_TICK)) > tick + 2.5)
    assert fleet.queue_depths(redis, queues) == depths and depths[queues[1]] == 0
    beat.terminate()
    assert beat.wait(30) == 0
    web.publish()
    web.open.set()
    started = time.time()
    cluster.ready(cluster.start("beat", host_rate=120), worker(cluster))
    assert web.settles()
    for origin in web.origins:
        times = [request.at for request in origin.requests if request.at > started]
        assert len(times) == FEEDS_A_HOST and times[-1] - times[0] > 1


def test_redis_wiped_and_restarted(cluster, web, redis_server):
    cluster.ready(cluster.start("beat"), worker(cluster))
    for fault in (RedisClient.from_url(redis_server.url).flushall, redis_server.restart):
        web.stall_mid_batch()
        fault()
        assert web.settles()
        web.publish()
        fault()
        assert web.settles()


def test_postgres_restarted(cluster, new_origin, stack):
    postgres = stack.enter_context(Postgres())
    cluster.settings |= {"database_url": postgres.url, "lease_seconds": 3}
    web = Web(cluster, new_origin)
    cluster.ready(cluster.start("beat"), worker(cluster, "default"))
    web.stall_mid_batch()
    postgres.stop()
    web.open.set()
    time.sleep(1)
    postgres.start()
    cluster.crawler.db.close()
    assert web.settles()
    web.publish()
    assert web.settles()


def test_two_beats_and_a_task_delivered_twice_fetch_nothing_twice(cluster, web):
    cluster.settings["lease_seconds"] = 60
    redis, queue = RedisClient.from_url(cluster.settings["redis_url"]), fleet.queue_for("a")
    web.open.set()
    cluster.ready(cluster.start("beat"), cluster.start("beat"), worker(cluster), worker(cluster))
    with redis.monitor() as monitor:
        web.publish()
        push = next(seen for seen in monitor.listen() if seen["command"].startswith(f"LPUSH {queue} "))
    redis.lpush(queue, push["command"].removeprefix(f"LPUSH {queue} "))
    for _ in range(3):
        assert web.settles()
        web.publish()
    assert web.settles()
    assert (len(web.requests), redis.llen(queue)) == (4 * FEEDS, 0)


def test_hosts_keep_their_egress_and_only_a_dead_pools_hosts_move(cluster, web):
    web.open.set()
    _, dying = cluster.ready(worker(cluster, "a"), worker(cluster, "b"))
    [beat] = cluster.ready(cluster.start("beat"))
    for _ in range(2):
        web.publish()
        assert web.settles()
    sources = [{request.source for request in origin.requests} for origin in web.origins]
    assert all(len(used) == 1 for used in sources) and len(set().union(*sources)) == 2
    # Only now, because until here a late heartbeat must not move a host.
    cluster.constants |= DEAD_SOON
    beat.kill()
    cluster.ready(cluster.start("beat"))
    dying.kill()
    web.publish()
    assert web.settles()
    assert {origin.requests[-1].source for origin in web.origins} == {"127.0.2.1"}


@pytest.mark.parametrize("poison", ["KILL", "HANG"])
def test_a_feed_that_kills_or_hangs_its_worker_is_isolated_and_backs_off(
    cluster, new_origin, monkeypatch, poison
):
    monkeypatch.setenv("PYTHONSTARTUP_FOR_TESTS", str(Path(__file__).with_name("poison.py")))
    cluster.settings |= {"lease_seconds": 2, "egresses": "a=", "parse_timeout": 2, "fetch_timeout": 2}
    origin, crawler = new_origin(), cluster.crawler
    origin.serve("/feed", rss(title=poison))
    cluster.ready(cluster.start("beat"))
    feed = crawler.add(origin.url("/feed"))
    for _ in range(2):
        assert worker(cluster).wait(90) != 0
    [survivor] = cluster.ready(worker(cluster))
    wait_until(lambda: crawler.feed(feed)["failures"], 90)
    assert (crawler.feed(feed)["cause"], crawler.feed(feed)["interval_seconds"]) == ("crashed", 900)

    origin.serve("/feed", rss(1))
    refresh_all(crawler.services.feeds)
    wait_until(lambda: crawler.feed(feed)["state"] == "active")
    assert (survivor.poll(), crawler.titles(), crawler.record(feed).health.lost_leases) == (
        None,
        ["Post 1"],
        0,
    )


@pytest.mark.parametrize("command", ["serve", "run"])
def test_a_job_whose_parse_hangs_ends_a_process_that_is_checking_no_feed(
    processes, origin, monkeypatch, command
):
    monkeypatch.setenv("PYTHONSTARTUP_FOR_TESTS", str(Path(__file__).with_name("poison.py")))
    origin.serve("/page", "<p>HANG</p>")
    [process] = processes.ready(processes.start(command, parse_timeout=0.5))
    with pytest.raises(httpx.RemoteProtocolError):
        httpx.get(
            f"{processes.url}/v1/discover",
            params={"url": origin.url("/page")},
            headers={"Authorization": "Bearer test-token"},
            timeout=20,
        )
    assert process.wait(20) == 1
    assert "poisoned_page" in process.log.read_text()
