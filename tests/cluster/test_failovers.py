"""The primary is killed and a replica takes over: PostgreSQL with a list of hosts, Redis with Sentinel."""

import json
import os
import re
import signal
import subprocess

import httpx
import psycopg
import pytest
from redis import Redis as RedisClient

from crawler.delivery.deliver import deliver_webhooks
from crawler.model import InvalidInput
from crawler.store.database import Database
from crawler.store.redis_client import SentinelURL, connect, require_supported
from ops.servers import Postgres, Redis, free_port
from tests.support.busy_web import Web
from tests.support.crawler import InlineJobs, wait_until
from tests.support.documents import rss
from tests.support.processes import Processes
from tests.support.web import serving


def copy_data(primary, standby):
    backup = [primary.programs / "pg_basebackup", "-d", primary.url, "-D", "data", "-c", "fast", "-R", "-N"]
    subprocess.run(backup, cwd=standby.folder, check=True, **standby.account)
    return standby


def ask(server, query):
    with psycopg.connect(server.url, autocommit=True) as connection:
        return connection.execute(query).fetchone()[0]


def test_postgresql_fails_over_to_another_host_of_the_url(stack, tmp_path, redis_server, new_origin):
    primary = stack.enter_context(Postgres())
    standby = stack.enter_context(copy_data(primary, Postgres()))
    url = f"postgresql://postgres@127.0.0.1:{standby.port},127.0.0.1:{primary.port}/postgres"
    cluster = stack.enter_context(Processes(tmp_path, database_url=url, redis_url=redis_server.url))
    web = Web(cluster, new_origin)
    processes = cluster.ready(*map(cluster.start, ("beat", "worker", "serve")))
    web.stall_mid_batch()

    written = ask(primary, "SELECT pg_current_wal_lsn()")
    wait_until(lambda: ask(standby, f"SELECT pg_last_wal_replay_lsn() >= '{written}'"))
    primary.stop_signal = signal.SIGQUIT  # As in a crash: no checkpoint, and no word to the standby.
    primary.stop()
    web.open.set()
    wait_until(lambda: httpx.get(f"{cluster.url}/readyz").status_code == 503)
    assert ask(standby, "SELECT pg_promote()")

    wait_until(lambda: httpx.get(f"{cluster.url}/readyz").status_code == 200)
    cluster.crawler.db.close()
    assert web.settles()
    web.publish()
    assert web.settles()
    assert [process.poll() for process in processes] == [None] * 3


def test_after_lost_commits_a_webhook_is_told_and_can_match_the_posts(
    stack, new_crawler, redis_server, new_origin, monkeypatch
):
    monkeypatch.setattr("crawler.store.dialects.Transaction.ids_a_second", 100_000)  # As in production.
    primary, site, app = stack.enter_context(Postgres()), new_origin(), new_origin()
    standby = Postgres()
    url = f"postgresql://postgres@127.0.0.1:{primary.port},127.0.0.1:{standby.port}/postgres"
    crawler = new_crawler(database_url=url, redis_url=redis_server.url)
    crawler.services.jobs = InlineJobs(crawler.services)

    def publish_and_deliver(*posts):
        """The events of the last request that the app got."""
        site.serve("/feed", rss(*posts))
        crawler.check()
        deliver_webhooks(crawler.services)
        crawler.services.jobs.dispatch()
        return json.loads(app.hits("/hook")[-1].body)["events"]

    app.serve("/hook")
    crawler.add(site.url("/feed"))
    with serving(crawler) as api:
        webhook = api.post("/v1/webhooks", json={"url": app.url("/hook")}).json()
    [kept] = publish_and_deliver(1)
    copy_data(primary, standby)  # It is not running, so it gets nothing after this.
    [lost] = publish_and_deliver(2, 1)
    primary.stop()
    assert ask(stack.enter_context(standby), "SELECT pg_promote()")
    crawler.db.close()

    app.serve("/hook", status=500)
    [refused] = publish_and_deliver(2, 1)
    app.serve("/hook")
    with serving(crawler) as api:
        api.patch(f"/v1/webhooks/{webhook['id']}", json={}).raise_for_status()  # Retry now.
    [again] = publish_and_deliver(2, 1)
    [later] = publish_and_deliver(3, 2, 1)
    events = [kept, lost, refused, again, later]
    assert [event.get("rewound") for event in events] == [None, None, True, True, None]
    assert again["entry"]["id"] != lost["entry"]["id"]
    assert again["entry"]["match_key"] == lost["entry"]["match_key"]
    assert len({event["entry"]["match_key"] for event in events}) == 3


@pytest.mark.parametrize(
    "hosts", ["{dead},{live}/postgres", "/postgres?host={dead}&host={live}", "[::1]:{unused},{live}/postgres"]
)
def test_each_way_to_list_hosts(postgres, hosts):
    unused = free_port()
    listed = hosts.format(unused=unused, dead=f"127.0.0.1:{unused}", live=f"127.0.0.1:{postgres.port}")
    db = Database(f"postgresql://postgres:hunter2@{listed}")
    assert db.revision() is None
    assert "127.0.0.1" in db.name
    assert "hunter2" not in db.name
    db.close()


class GuardedRedis(Redis):
    def __init__(self, *options):
        super().__init__()
        self.options = [*options, "--requirepass", "hunter2", "--masterauth", "hunter2"]

    def _command(self):
        return [*super()._command(), "--repl-diskless-sync-delay", "0", *self.options]


class Sentinel(Redis):
    def __init__(self, primary):
        super().__init__()
        (self.folder / "sentinel.conf").write_text(
            f"bind 127.0.0.1\nport {self.port}\nrequirepass swordfish\n"
            f"sentinel monitor feeds 127.0.0.1 {primary.port} 1\n"
            "sentinel auth-pass feeds hunter2\nsentinel down-after-milliseconds feeds 1500\n"
        )

    def _command(self):
        return [super()._command()[0], "sentinel.conf", "--sentinel"]


def test_redis_fails_over_behind_sentinel(stack, tmp_path, postgres_url, new_origin):
    primary = stack.enter_context(GuardedRedis())
    replica = stack.enter_context(GuardedRedis("--replicaof", "127.0.0.1", str(primary.port)))
    on_replica = RedisClient(port=replica.port, host="127.0.0.1", password="hunter2")
    wait_until(lambda: on_replica.info()["master_link_status"] == "up")
    sentinel = stack.enter_context(Sentinel(primary))
    with pytest.raises(InvalidInput, match="leads to a sentinel"):
        require_supported(connect(f"redis://:swordfish@127.0.0.1:{sentinel.port}"))

    # The first sentinel of the list is down.
    sentinels = f"127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}"
    url = f"redis+sentinel://:hunter2@{sentinels}/feeds/2?sentinel_password=swordfish"
    cluster = stack.enter_context(Processes(tmp_path, database_url=postgres_url, redis_url=url))
    web, listen = Web(cluster, new_origin), f"127.0.0.1:{free_port()}"
    processes = cluster.ready(
        cluster.start("beat"),
        cluster.start("worker", "--name", "one"),
        cluster.start("flower", "--listen", listen),
    )
    web.stall_mid_batch()
    os.kill(primary.pid, signal.SIGKILL)

    assert web.settles()
    web.publish()
    assert web.settles()
    assert on_replica.info()["role"] == "master"
    assert cluster.liveness("worker", "one").returncode == 0
    flower = stack.enter_context(httpx.Client(base_url=f"http://{listen}", auth=("feedwright", "test-token")))
    assert flower.get("/api/queues/length").json()["active_queues"]
    wait_until(lambda: "master_name" in flower.get("/api/workers?refresh=1", timeout=60).text)
    assert [process.poll() for process in processes] == [None] * 3
    shown = flower.get("/api/workers").text + flower.get("/broker").text
    shown += "".join(process.log.read_text() for process in processes)
    assert not re.search("hunter2|swordfish", shown)


def test_a_sentinel_url_is_taken_apart():
    parsed = SentinelURL.parse("rediss+sentinel://me:p%40ss@a.test,[::1]:7/feeds?ssl_ca_certs=ca.pem")
    assert (parsed.sentinels, parsed.group) == ([("a.test", 26379), ("::1", 7)], "feeds")
    assert parsed.options == {"username": "me", "password": "p@ss", "ssl": True, "ssl_ca_certs": "ca.pem"}
    assert (parsed.sentinel_options["ssl_ca_certs"], parsed.sentinel_options["password"]) == ("ca.pem", None)
    with pytest.raises(InvalidInput, match="GROUP"):
        connect("redis+sentinel://a.test:26379/0")
