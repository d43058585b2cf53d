"""The Celery app. The database holds the schedule and the leases, so a task may be lost or repeated."""

from functools import cache
from typing import Any

from celery import Celery

from crawler.scheduling.fleet import JOBS_QUEUE
from crawler.settings import load_settings
from tasks.broker import broker_settings

CHECK_FEEDS = "feedwright.check_feeds"

app = Celery("feedwright")


@cache
def _config() -> dict[str, Any]:
    return {
        **broker_settings(load_settings().redis_url),
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        # Without a timeout, publishing to a Redis that has gone silent blocks for ever.
        "broker_transport_options": {"socket_timeout": 10, "socket_connect_timeout": 5},
        "task_publish_retry_policy": {"max_retries": 1},
        "task_default_queue": JOBS_QUEUE,
        "task_ignore_result": True,
        "worker_prefetch_multiplier": 1,
        "worker_hijack_root_logger": False,
        "worker_redirect_stdouts": False,
        "worker_cancel_long_running_tasks_on_connection_loss": True,
    }


app.add_defaults(_config)


def job_task(name: str) -> str:
    return f"feedwright.{name}"
