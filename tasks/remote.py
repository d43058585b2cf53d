"""Running a job on a worker. Payloads and results travel beside the task, where Flower cannot show them."""

import json
import secrets
import time
from typing import Any

from redis import Redis, RedisError

from crawler.jobs import LocalJobs
from crawler.model import FeedwrightError, InvalidInput, NotFound, Unavailable
from crawler.policy import privacy, urls
from crawler.policy.hosts import egress_for
from crawler.politeness.budgets import PATIENCE
from crawler.scheduling import fleet
from crawler.services import Services, needing_redis

# A job that no worker has taken by then is dropped. Each has a fallback, or a caller who gave up.
KEEP_SECONDS = 300
# The errors that a caller tells apart, by name. The last stands for any other.
_ERRORS = {kind.__name__: kind for kind in (InvalidInput, NotFound, Unavailable, FeedwrightError)}

# The keys of the jobs in this process whose callers are waiting.
_awaited: set[str] = set()


class ClusterJobs:
    def __init__(self, services: Services) -> None:
        self._services = services

    def submit(self, name: str, *, near: str | None = None, **payload: Any) -> None:
        self._send(name, near, {"payload": payload, "reply": False})

    def call(self, name: str, *, near: str | None = None, **payload: Any) -> Any:
        key = self._send(name, near, {"payload": payload, "reply": True})
        give_up_at = time.monotonic() + 2 * (self._services.settings.fetch_timeout + PATIENCE)
        while time.monotonic() < give_up_at:
            with needing_redis():
                popped: Any = self._services.redis.blpop([key + ":reply"], timeout=2)
            if popped:
                reply = json.loads(popped[1])
                if "error" in reply:
                    raise _ERRORS.get(reply["kind"], FeedwrightError)(reply["error"])
                return reply["result"]
        # So that a job which has not started by now never does.
        with needing_redis():
            self._services.redis.delete(key)
        raise Unavailable("no worker answered in time")

    def _send(self, name: str, near: str | None, job: dict[str, Any]) -> str:
        from kombu.exceptions import OperationalError

        from tasks.app import TASK_PREFIX, app

        redis, key = self._services.redis, f"feedwright:job:{secrets.token_hex(12)}"
        try:
            workers = [worker for worker in fleet.live_workers(redis, time.time()) if not worker.browser]
            egresses = {worker.egress for worker in workers if not (near and worker.resting)}
            if workers and not egresses:
                raise Unavailable("no worker can make requests just now: `feedwright doctor` says why")
            if not egresses:
                raise Unavailable("no worker is running: start one with `feedwright worker`")
            queue = fleet.JOBS_QUEUE
            if near:
                paused = self._services.budgets.pauses.current()
                # If all are paused, the job itself finds that out and answers in its own way.
                usable = {egress for egress in egresses if not paused.stopping(egress=egress)} or egresses
                queue = fleet.queue_for(egress_for(urls.budget_host_of(near), usable))
            redis.set(key, json.dumps(job), ex=KEEP_SECONDS)
            app.send_task(TASK_PREFIX + name, (key,), queue=queue)
        except (RedisError, OperationalError) as error:
            raise Unavailable(f"cannot reach Redis: {error}") from error
        return key


def work_on(redis: Redis, jobs: LocalJobs, name: str, key: str) -> Any:
    """The worker's side. Returns what Flower may show: a job that is not waited for gives a summary."""
    stored: Any = redis.getdel(key)
    if stored is None:
        return "expired, or taken by another worker"
    job = json.loads(stored)
    reply: dict[str, Any] = {"kind": "Unavailable", "error": "the job crashed on its worker"}
    if job["reply"]:
        _awaited.add(key)
    try:
        reply = {"result": jobs.run(name, job["payload"])}
    except FeedwrightError as error:
        kind = next(known for known, cls in _ERRORS.items() if isinstance(error, cls))
        reply = {"kind": kind, "error": str(error)}
    finally:
        if job["reply"]:
            _reply(redis, key, reply)
    if "error" in reply:
        return (
            f"failed: {reply['kind']}" if job["reply"] else f"failed: {privacy.without_paths(reply['error'])}"
        )
    return "answered" if job["reply"] else reply["result"]


def give_up_awaited_jobs(redis: Redis) -> None:
    """As the worker stops: their callers would otherwise wait minutes for an answer that cannot come."""
    for key in list(_awaited):
        _reply(redis, key, {"kind": "Unavailable", "error": "its worker was stopped; try again"})


def _reply(redis: Redis, key: str, reply: dict[str, Any]) -> None:
    _awaited.discard(key)
    pipeline = redis.pipeline()
    pipeline.rpush(f"{key}:reply", json.dumps(reply))
    pipeline.expire(f"{key}:reply", KEEP_SECONDS)
    pipeline.execute()
