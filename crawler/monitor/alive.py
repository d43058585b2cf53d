"""A container's health check: `python -m crawler.monitor.alive beat`, `worker NAME` or `port NUMBER PATH`.

With `--running` first, it asks only whether a restart would help, as a liveness probe must.
It runs all day beside every process, so it loads neither the settings nor the database's driver.
"""

import socket
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection

from redis import Redis, RedisError

from crawler import environment
from crawler.scheduling import fleet
from crawler.store.redis_client import connect


def what_is_wrong(kind: str, *details: str) -> str | None:
    if kind == "--running":
        return _why_restart(*details)
    if kind == "port":
        connection = HTTPConnection("127.0.0.1", int(details[0]), timeout=5)
        connection.request("GET", details[1])
        status = connection.getresponse().status
        return None if status == 200 else f"it answers with HTTP {status}"
    try:
        troubles = _reports_from_this_host(_redis(), kind, *details)
    except RedisError as error:
        return f"cannot reach Redis: {error}"
    if not troubles:
        return "no recent sign of life"
    working = [trouble for trouble in troubles if trouble is None]
    return None if working else f"the {kind} {troubles[0] and troubles[0].detail}"


def _why_restart(kind: str, *details: str) -> str | None:
    """A process that reports trouble with its database is alive. Without Redis, nothing can be known."""
    with suppress(RedisError):
        redis = _redis()
        fleet.require_writable(redis)
        if not _reports_from_this_host(redis, kind, *details):
            return "no recent sign of life"
    return None


def _redis() -> Redis:
    return connect(environment.secret("REDIS_URL") or "")


def _reports_from_this_host(redis: Redis, kind: str, name: str = "") -> list[fleet.Trouble | None]:
    here = f"@{socket.gethostname()}"
    if kind == "beat":
        return [each.trouble for each in fleet.live_beats(redis, time.time()) if each.beat.endswith(here)]
    return [each.trouble for each in fleet.live_workers(redis, time.time()) if each.worker == name + here]


if __name__ == "__main__":
    sys.exit(what_is_wrong(*sys.argv[1:]))
