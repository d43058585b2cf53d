"""Faults that raise no error where they happen. Each shows with its cause, and heals by itself."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from redis import Redis as RedisClient

from crawler.jobs.kinds import KINDS
from ops.servers import Redis
from tests.support.busy_web import FEEDS, Web
from tests.support.crawler import wait_until
from tests.support.relay import Relay, by_way_of

TOKEN = {"Authorization": "Bearer test-token"}


def test_redis_is_demoted_to_a_replica_while_its_connections_survive(
    cluster, redis_server, new_origin, stack
):
    relay = stack.enter_context(Relay(redis_server.port))
    cluster.settings["redis_url"] = f"redis://127.0.0.1:{relay.port}/0"
    web = Web(cluster, new_origin)
    processes = cluster.ready(*map(cluster.start, ("beat", "worker", "serve")))

    def discover():
        page = {"url": web.origins[0].url("/feed?0")}
        return httpx.get(f"{cluster.url}/v1/discover", params=page, headers=TOKEN, timeout=60).status_code

    web.open.set()
    assert discover() == 200
    web.stall_mid_batch()
    primary = stack.enter_context(Redis())
    RedisClient.from_url(redis_server.url).replicaof("127.0.0.1", primary.port)
    assert "redis" in cluster.causes()
    assert web.settles()

    relay.target_port = primary.port
    web.publish()
    assert web.settles()
    wait_until(lambda: discover() == 200 and not cluster.causes())
    assert [process.poll() for process in processes] == [None] * 3


def test_a_worker_connects_again_when_it_waits_for_tasks_on_a_silent_connection(
    cluster, redis_server, new_origin, stack
):
    cluster.constants["crawler.worker.cluster.RECONNECT_AFTER"] = 1
    web, relay = Web(cluster, new_origin), stack.enter_context(Relay(redis_server.port))
    relay.silence_after(b"BRPOP")
    worker = cluster.start("worker", redis_url=f"redis://127.0.0.1:{relay.port}/0")
    wait_until(lambda: relay.silenced)
    cluster.ready(cluster.start("beat"))
    web.publish()
    assert web.settles()
    assert worker.poll() is None


def test_sigterm_ends_a_worker_whose_database_is_silent_and_a_new_beat_frees_its_hosts(
    cluster, postgres, new_origin, stack
):
    cluster.constants |= {"tasks.worker.GRACE": 0.2, "tasks.worker.EXIT_WITHIN": 1}
    web, relay = Web(cluster, new_origin), stack.enter_context(Relay(postgres.port))
    through_relay = by_way_of(cluster.settings["database_url"], postgres, relay.port)
    beat, worker = cluster.ready(cluster.start("beat"), cluster.start("worker", database_url=through_relay))
    web.stall_mid_batch()
    wait_until(lambda: len(cluster.crawler.entries()) == FEEDS // 2)
    beat.kill()
    relay.silence_after(b"BEGIN")
    worker.terminate()
    assert (worker.wait(30), relay.silenced) == (0, 1)

    cluster.constants["crawler.scheduling.cluster.GONE_AFTER"] = 1
    cluster.ready(cluster.start("beat"), cluster.start("worker"))
    web.open.set()
    wait_until(lambda: not cluster.crawler.status()["due"], 30)
    assert web.settles()


def test_a_flood_of_slow_jobs_holds_up_neither_checks_nor_sigterm(cluster, new_origin, stack):
    web, answer = Web(cluster, new_origin), threading.Event()
    web.open.set()
    cluster.constants["tasks.worker.GRACE"] = 0.5
    sites = [new_origin() for _ in range(40)]
    for site in sites:
        site.route("/", lambda _: (answer.wait(120), (404, {}, ""))[1])
    _, worker, server = cluster.ready(*map(cluster.start, ("beat", "worker", "serve")))
    callers = stack.enter_context(ThreadPoolExecutor(150))
    stack.callback(server.kill)
    stack.callback(answer.set)
    client = httpx.Client(base_url=cluster.url, headers=TOKEN, timeout=120, limits=httpx.Limits())
    pages = [sites[number % 40].url(f"/?{number}") for number in range(150)]
    calls = [callers.submit(client.get, "/v1/discover", params={"url": page}) for page in pages]
    wait_until(lambda: sum(len(site.requests) for site in sites) >= 16)

    for _ in range(2):
        web.publish()
        assert web.settles()
    assert sum(len(site.requests) for site in sites) <= KINDS["find_feeds"].most_running
    worker.terminate()
    assert worker.wait(30) == 0
    assert calls[0].result(30).status_code == 503
