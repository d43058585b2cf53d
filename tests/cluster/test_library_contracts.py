"""What we use of Celery, kombu and redis-py beyond their documentation. Run it to raise their caps."""

import threading
from unittest.mock import Mock

import pytest
from celery import Celery
from celery.worker.consumer import Consumer
from redis import ConnectionError, Redis

from crawler.scheduling import fleet
from crawler.store.redis_client import connect
from ops.servers import free_port
from tasks.beat import LocalScheduler
from tasks.pool import SupervisedPool


@pytest.fixture
def app(redis_server):
    with Celery("contract", broker=redis_server.url, set_as_current=False) as app:
        yield app


def test_a_queue_is_a_redis_list_of_its_name_and_a_task_can_hide_its_arguments(app, redis_server):
    app.send_task("any", kwargs={"lease": 1}, kwargsrepr="shown", queue="egress.a")
    redis = connect(redis_server.url)
    assert fleet.queue_depths(redis, ["egress.a", "jobs"]) == {"egress.a": 1, "jobs": 0}
    assert b'"kwargsrepr": "shown"' in redis.lindex("egress.a", 0)


def test_a_worker_can_be_narrowed_to_some_queues(app):
    app.amqp.queues.select(["egress.a", "jobs"])
    assert set(app.amqp.queues.consume_from) == {"egress.a", "jobs"}


def test_a_call_can_be_left_for_the_consumers_own_loop():
    consumer, call = Mock(), Mock()
    Consumer.call_soon(consumer, call)
    [scheduled], _ = consumer.hub.call_soon.call_args
    scheduled()
    call.assert_called_once_with()


def test_a_scheduler_runs_each_entry_at_once_and_opens_no_connection():
    app = Celery("contract", broker=f"redis://127.0.0.1:{free_port()}", set_as_current=False)
    app.conf.beat_schedule = {name: {"task": f"feedwright.{name}", "schedule": 3600} for name in "ab"}
    scheduler = LocalScheduler(app)
    scheduler.jobs = Mock()
    for _ in range(4):
        scheduler.tick()
    assert sorted(call.args[0] for call in scheduler.jobs.start_chore.call_args_list) == ["a", "b"]


def test_celery_runs_its_tasks_on_our_threads(app):
    pool, names = SupervisedPool(2, app=app), []
    pool.start()
    pool.apply_async(threading.current_thread, callback=lambda thread: names.append(thread.name)).wait(60)
    assert (names, pool.info["threads"]) == (["task"], 1)
    pool.stop()


def test_a_primary_that_has_become_a_replica_counts_as_a_lost_connection(redis_server):
    redis = connect(redis_server.url)
    redis.set("key", 1)
    Redis.from_url(redis_server.url).replicaof("127.0.0.1", free_port())
    with pytest.raises(ConnectionError, match="read-only replica"):
        redis.set("key", 2)
