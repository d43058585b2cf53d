"""A container's health check: `python -m crawler.monitor.alive beat`, `worker NAME` or `port NUMBER PATH`.

It runs all day beside every process, so it loads neither the settings nor the database's driver.
"""

import os
import socket
import sys
import time
from http.client import HTTPConnection

from crawler.scheduling import fleet


def is_alive(kind: str, *details: str) -> bool:
    if kind == "port":
        connection = HTTPConnection("127.0.0.1", int(details[0]), timeout=5)
        connection.request("GET", details[1])
        return connection.getresponse().status == 200
    from redis import Redis

    redis, now = Redis.from_url(os.environ["FEEDWRIGHT_REDIS_URL"], socket_timeout=5), time.time()
    if kind == "beat":
        return bool(fleet.live_beats(redis, now))
    return f"{details[0]}@{socket.gethostname()}" in [each.worker for each in fleet.live_workers(redis, now)]


if __name__ == "__main__":
    sys.exit(0 if is_alive(*sys.argv[1:]) else "no recent sign of life")
