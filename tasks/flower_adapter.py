"""Every use of Flower's internals. `tests/cluster/test_flower.py` holds a new version of Flower to them."""

import asyncio
import signal
from collections.abc import Iterable, Mapping
from typing import Any

from celery import Celery
from flower.app import Flower
from flower.options import options as flower_options
from flower.urls import settings
from flower.views import BaseHandler
from flower.views.monitor import Metrics
from redis import Redis
from tornado.ioloop import PeriodicCallback
from tornado.web import authenticated

from crawler.scheduling import fleet

# Seconds.
LOOK_FOR_WORKERS_EVERY = 10


class _PrivateMetrics(Metrics):  # type: ignore[misc]
    """Flower's own leaves this page open to all."""

    @authenticated
    async def get(self) -> Any:
        return await super().get()


class _Broker:
    """Queues' lengths by way of our own client. Flower's would ask only the first of the sentinels."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def queues(self, names: Iterable[str]) -> list[dict[str, Any]]:
        depths = await asyncio.to_thread(fleet.queue_depths, self._redis, list(names))
        return [{"name": name, "messages": depth} for name, depth in depths.items()]


class FlowerServer:
    def __init__(self, app: Celery, redis: Redis, options: Mapping[str, Any]) -> None:
        """Starts listening, or raises OSError. `options` are those of Flower's command line."""
        for name, value in options.items():
            setattr(flower_options, name, value)
        BaseHandler.get_broker = lambda _handler: _Broker(redis)
        self._flower = Flower(capp=app, options=flower_options, **settings)
        self._flower.add_handlers(".*", [("/metrics", _PrivateMetrics)])
        self._flower.start_http_server()

    def serve_until_signalled(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            self._flower.io_loop.asyncio_loop.add_signal_handler(number, self._flower.stop)
        PeriodicCallback(self._update_workers, LOOK_FOR_WORKERS_EVERY * 1000).start()
        self._flower.start()

    def _update_workers(self) -> None:
        """Left alone, Flower lists only the queues of the workers it met at its start, and forgets none."""
        self._flower.purge_offline_worker_metrics()
        alive = {name for name, worker in self._flower.events.state.workers.items() if worker.alive}
        if alive - self._flower.workers.keys():
            self._flower.update_workers()
