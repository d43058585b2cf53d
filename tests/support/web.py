"""The web app of an in-process crawler, on a real socket."""

import threading
from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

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


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([s.name.removeprefix("feedwright_"), *s.labels.values()]): s.value for s in samples}
