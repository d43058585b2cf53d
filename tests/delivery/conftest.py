import json
import time

import pytest
from standardwebhooks import Webhook

from crawler.store.dialects import Event
from tests.support.web import serving


class Endpoint:
    """An app's webhook endpoint, registered through the API."""

    def __init__(self, api, origin, **options):
        self.api, self.origin = api, origin
        self.answer(200)
        made = (
            api.post("/v1/webhooks", json={"url": origin.url("/hook"), **options}).raise_for_status().json()
        )
        self.id, self.secret, self.path = made["id"], made["secret"], f"/v1/webhooks/{made['id']}"

    def answer(self, status, headers=None):
        self.origin.serve("/hook", status=status, headers=headers)

    def view(self):
        return self.api.get(self.path).json()

    def requests(self):
        return self.origin.hits("/hook")

    def batches(self):
        return [json.loads(request.body)["events"] for request in self.requests()]

    def sizes(self):
        return [len(batch) for batch in self.batches()]

    def message_ids(self):
        return [request.headers["webhook-id"] for request in self.requests()]

    def verified_events(self):
        verify = Webhook(self.secret).verify
        return [
            event for each in self.requests() for event in verify(each.body, dict(each.headers))["events"]
        ]


@pytest.fixture
def connect(stack, new_origin):
    """Registers a new endpoint with a crawler of this process, or with a running server's client."""

    def connect(crawler=None, api=None, **options):
        return Endpoint(api or stack.enter_context(serving(crawler)), new_origin(), **options)

    return connect


@pytest.fixture
def announce():
    def announce(crawler, count=1, **detail):
        if not crawler.feeds():
            crawler.add("https://example.com/feed")  # It is never checked.
        with crawler.db.write() as tx:
            tx.events += [Event("feed.gap", 1, time.time(), detail=detail or None)] * count

    return announce
