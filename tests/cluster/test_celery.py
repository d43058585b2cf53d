"""What someone who knows Celery expects, and replacing every process while the crawl runs."""

import json
import subprocess
import sys

import httpx
import pytest
from redis import Redis

from beat_schedule import BEAT_SCHEDULE
from crawler.jobs.kinds import CHORES, KINDS
from crawler.model import InvalidInput
from crawler.scheduling import fleet
from crawler.store.redis_client import connect
from ops.servers import free_port
from tasks.broker import broker_settings
from tests.support.busy_web import Web
from tests.support.crawler import wait_until


def test_every_entry_of_the_schedule_names_a_chore_and_expires():
    for entry in BEAT_SCHEDULE.values():
        assert entry["task"].removeprefix("feedwright.") in CHORES
        assert entry["options"]["expires"] > 0


@pytest.mark.parametrize(
    ("url", "broker"),
    [
        ("redis://redis.test:1/2?health_check_interval=30&client_name=x", "redis://redis.test:1/2"),
        ("redis://:p%40ss@[::1]", "redis://:p%40ss@[::1]/0"),
        ("redis://redis.test?db=3&username=me&password=a/b", "redis://me:a%2Fb@redis.test/3"),
    ],
)
def test_celery_gets_the_same_redis_without_the_options_that_it_cannot_take(url, broker):
    assert broker_settings(url)["broker_url"] == broker


def test_an_unknown_option_in_the_redis_url_is_refused_by_name():
    with pytest.raises(InvalidInput, match="colour"):
        connect("redis://127.0.0.1/0?colour=red")


def test_options_meant_for_another_app_change_no_reply(redis_server):
    redis = connect(f"{redis_server.url}?decode_responses=True&socket_timeout=0.01")
    assert (redis.echo("text"), redis.blpop(["nothing"], timeout=0.05)) == (b"text", None)


def test_a_jobs_error_reaches_its_caller_as_it_would_in_one_process(cluster, origin):
    cluster.run("migrate")
    cluster.ready(cluster.start("worker"), cluster.start("serve"))

    def discover():
        page, token = {"url": origin.url("/missing")}, {"Authorization": "Bearer test-token"}
        answer = httpx.get(f"{cluster.url}/v1/discover", params=page, headers=token, timeout=60)
        return answer.status_code, answer.json()["error"]["message"]

    assert discover() == (502, "the site answered HTTP 404")
    cluster.run("pause")
    wait_until(lambda: discover() == (503, "the operator has paused requests to 127.0.1.1; try again later"))


def test_celerys_own_commands_run_a_cluster_whatever_broker_they_inherit(cluster, new_origin, stack):
    cluster.settings["redis_url"] += "?health_check_interval=30"
    environment = cluster.environment() | {"CELERY_BROKER_URL": f"redis://127.0.0.1:{free_port()}/0"}
    celery = [sys.executable, "-m", "celery", "-A", "tasks.app"]
    web = Web(cluster, new_origin)
    for command in (["worker", "--egress", "default", "--without-mingle", "--hostname", "w@here"], ["beat"]):
        process = stack.enter_context(
            subprocess.Popen([*celery, *command], env=environment, cwd=cluster.folder)
        )
        stack.callback(process.kill)
    web.publish()
    assert web.settles()
    asked = [*celery, "inspect", "registered", "--json", "--timeout", "60", "--destination", "w@here"]
    [registered] = json.loads(subprocess.check_output(asked, env=environment)).values()
    assert set(registered) == {f"feedwright.{name}" for name in (*KINDS, *CHORES, "check_feeds")}


def test_a_rolling_upgrade_leaves_no_gap_and_repeats_nothing(cluster, new_origin):
    web, redis = Web(cluster, new_origin), Redis.from_url(cluster.settings["redis_url"])
    old_beat, old_worker = cluster.ready(cluster.start("beat"), cluster.start("worker", "--name", "old"))
    web.stall_mid_batch()
    cluster.run("migrate")
    cluster.ready(cluster.start("worker", "--name", "new"))

    # What a newer version's worker would send.
    record = json.loads(redis.hvals(fleet.WORKERS)[0]) | {"worker": "next", "capacity": 0, "region": "north"}
    redis.hset(fleet.WORKERS, "next", json.dumps(record))
    tick = float(redis.get(fleet.LAST_TICK))
    wait_until(lambda: float(redis.get(fleet.LAST_TICK)) > tick + 1)

    old_worker.terminate()
    assert web.settles()
    assert old_worker.wait(30) == 0
    cluster.ready(cluster.start("beat"))
    web.publish()
    old_beat.terminate()
    assert old_beat.wait(30) == 0
    assert web.settles()
    wait_until(lambda: cluster.crawler.status()["health"] == {"verdict": "keeping up", "problems": []})
