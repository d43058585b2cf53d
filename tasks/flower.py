"""Flower, set up to be safe: behind the API token, read-only, and with a bounded memory."""

import logging
import signal
from typing import Any

from flower.app import Flower
from flower.options import options
from flower.urls import settings
from flower.views.monitor import Metrics
from pydantic import ValidationError
from tornado.ioloop import PeriodicCallback
from tornado.web import authenticated

from crawler.log import log
from crawler.model import HOUR, InvalidInput
from crawler.services import Services
from crawler.settings import Settings
from tasks.app import app

USER = "feedwright"
OPTIONS = {
    "read_only": True,
    "max_tasks": 10_000,
    "max_workers": 1000,
    "purge_offline_workers": HOUR,
    # Workers send events from their start, so there is no need to ask them all every five seconds.
    "enable_events": False,
    "tasks_columns": "name,state,result,received,runtime,worker",
    "natural_time": True,
}
LOOK_FOR_WORKERS_EVERY = 10


class _PrivateMetrics(Metrics):  # type: ignore[misc]
    """Flower's own leaves this page open to all."""

    @authenticated
    async def get(self) -> Any:
        return await super().get()


def run_flower(services: Services, listen: str) -> None:
    try:
        host, port = Settings(listen=listen).address
    except ValidationError as error:
        raise InvalidInput("--listen must be HOST:PORT") from error
    chosen = OPTIONS | {"address": host, "port": port, "basic_auth": [f"{USER}:{services.api_token}"]}
    for name, value in chosen.items():
        setattr(options, name, value)
    services.db.close()
    # These warn of every sign-in prompt, and of starting before the workers do.
    for noisy in ("tornado.access", "flower.inspector"):
        logging.getLogger(noisy).setLevel(logging.ERROR)

    flower = Flower(capp=app, options=options, **settings)
    flower.add_handlers(".*", [("/metrics", _PrivateMetrics)])
    try:
        flower.start_http_server()
    except OSError as error:
        raise InvalidInput(f"cannot listen on {listen} (--listen): {error.strerror}") from error
    for number in (signal.SIGINT, signal.SIGTERM):
        flower.io_loop.asyncio_loop.add_signal_handler(number, flower.stop)
    PeriodicCallback(lambda: _keep_up(flower), LOOK_FOR_WORKERS_EVERY * 1000).start()
    log.info("serving", url=f"http://{listen}", user=USER)
    flower.start()


def _keep_up(flower: Flower) -> None:
    """Left alone, Flower lists only the queues of the workers that it met at its start, and forgets none."""
    flower.purge_offline_worker_metrics()
    if any(w.alive and name not in flower.workers for name, w in flower.events.state.workers.items()):
        flower.update_workers()
