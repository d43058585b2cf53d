"""One delivery: a batch of events, signed as Standard Webhooks and posted."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json
from standardwebhooks import Webhook

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request
from crawler.model import Outcome
from crawler.policy.answers import retry_after
from crawler.services import Services
from crawler.store.shapes import Event

MOST_EVENTS = 100
# Half of what nginx accepts by default. An event that is larger by itself goes alone.
MOST_BYTES = 512 * 1024
TIMEOUT = 20


@dataclass(frozen=True, slots=True)
class Message:
    body: bytes
    size: int
    last_cursor: str


@dataclass(frozen=True, slots=True)
class Failure:
    error: str
    status: int | None = None
    retry_after: float = 0


def pack(events: list[Event]) -> Message:
    """As many of the events as fit."""
    parts: list[bytes] = []
    length = 0
    for part in map(to_json, events):
        length += len(part)
        if parts and length > MOST_BYTES:
            break
        parts.append(part)
    return Message(b'{"events":[%b]}' % b",".join(parts), len(parts), events[len(parts) - 1]["cursor"])


def send(services: Services, webhook: Any, message: Message) -> Failure | None:
    # A retry keeps its id. A replay gets a new one, or a receiver that drops repeated ids would ignore it.
    message_id = f"{webhook.id}_{webhook.replays}_{message.size}_{message.last_cursor}"
    now, timeout = datetime.now(UTC), min(TIMEOUT, services.settings.fetch_timeout)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(webhook.secret).sign(message_id, now, message.body.decode()),
    }
    request = Request(
        webhook.url, "POST", headers, message.body, limit=None, follow_redirects=False, timeout=timeout
    )
    try:
        response = services.webhook_client.fetch(request)
    except FetchError as error:
        return Failure(f"no answer in {timeout:g} s" if error.outcome is Outcome.TIMEOUT else str(error))
    response.body.take()
    if 200 <= response.status < 300:
        return None
    why = f"HTTP {response.status}" + (": redirects are not followed" if response.status // 100 == 3 else "")
    return Failure(why, response.status, retry_after(response.headers, time.time()) or 0)
