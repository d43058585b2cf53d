"""The web app of an in-process crawler, on a real socket."""

import threading
from contextlib import contextmanager

import httpx

from crawler.web.server import Server


@contextmanager
def serving(crawler):
    """Gives an HTTP client that has the token. Unless `listen` is set, the port is any free one."""
    server = Server(crawler.services)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    headers = {"Authorization": f"Bearer {crawler.services.api_token}"}
    try:
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as client:
            yield client
    finally:
        server.stop()
        thread.join()
