"""The Celery app. The database holds the schedule and the leases, so a task may be lost or repeated."""

from functools import cache
from typing import Any

from celery import Celery
from click import Option

from beat_schedule import BEAT_SCHEDULE
from crawler.jobs.kinds import JOB_THREADS
from crawler.scheduling.fleet import JOBS_QUEUE
from crawler.settings import load_settings
from tasks.broker import broker_settings, ignore_inherited_broker

TASK_PREFIX = "feedwright."
# Threads that jobs can never take. A check's task only hands its batch over, so these are plenty.
CHECK_THREADS = 64

ignore_inherited_broker()
app = Celery("feedwright", include=["tasks.checks", "tasks.jobs"])
app.steps["worker"].add("tasks.worker:CrawlerStep")
app.user_options["worker"].add(Option(["--egress"], default="default", help="One of FEEDWRIGHT_EGRESSES."))
app.user_options["worker"].add(Option(["--browser"], is_flag=True, help="Try challenge pages in Chromium."))


@cache
def _config() -> dict[str, Any]:
    return {
        **broker_settings(load_settings().redis_url),
        "beat_schedule": BEAT_SCHEDULE,
        "beat_scheduler": "tasks.beat:DispatchingScheduler",
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        # With no result backend, this only keeps beat from scheduling a clean-up of results.
        "result_expires": None,
        "task_publish_retry_policy": {"max_retries": 1},
        "task_default_queue": JOBS_QUEUE,
        "task_ignore_result": True,
        "worker_pool": "tasks.pool:SupervisedPool",
        "worker_concurrency": CHECK_THREADS + JOB_THREADS,
        "worker_prefetch_multiplier": 1,
        "worker_send_task_events": True,
        "worker_hijack_root_logger": False,
        "worker_redirect_stdouts": False,
        "worker_cancel_long_running_tasks_on_connection_loss": True,
    }


app.add_defaults(_config)
