"""Flower, set up to be safe: behind the API token, read-only, and with a bounded memory."""

import logging

from pydantic import ValidationError

from crawler.log import log
from crawler.model import HOUR, InvalidInput
from crawler.services import Services
from crawler.settings import Settings
from tasks.app import app
from tasks.flower_adapter import FlowerServer

USER = "feedwright"
OPTIONS = {
    "read_only": True,
    "max_tasks": 10_000,
    "max_workers": 1000,
    "purge_offline_workers": HOUR,
    # Workers send events from their start, so there is no need to ask them all every five seconds.
    "enable_events": False,
    # `uuid` is the column that links to a task's page. For a batch of checks, it is the lease.
    "tasks_columns": "name,uuid,state,result,received,runtime,worker",
    "natural_time": True,
}


def run_flower(services: Services, listen: str) -> None:
    try:
        host, port = Settings(listen=listen).address
    except ValidationError as error:
        raise InvalidInput("--listen must be HOST:PORT") from error
    options = OPTIONS | {"address": host, "port": port, "basic_auth": [f"{USER}:{services.api_token}"]}
    services.db.close()
    # These warn of every sign-in prompt, and of starting before the workers do.
    for noisy in ("tornado.access", "flower.inspector"):
        logging.getLogger(noisy).setLevel(logging.ERROR)

    try:
        server = FlowerServer(app, services.redis, options)
    except OSError as error:
        raise InvalidInput(f"cannot listen on {listen} (--listen): {error.strerror}") from error
    log.info("serving", url=f"http://{listen}", user=USER)
    server.serve_until_signalled()
