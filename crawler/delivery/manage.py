"""What an app does with its webhooks."""

import secrets
import time
from base64 import b64encode
from typing import Any

from crawler.delivery import queries
from crawler.fetch.errors import FetchError
from crawler.model import InvalidInput, Outcome
from crawler.policy import urls
from crawler.services import Services
from crawler.store import events
from crawler.store.dialects import Transaction
from crawler.store.event_filters import EVERY_EVENT, EventFilter
from crawler.store.shapes import NewWebhook, Webhook

# Each webhook may hold a thread while it delivers: see `crawler.jobs.kinds`.
MOST_WEBHOOKS = 100
LOOKUP_SECONDS = 5


def register(
    services: Services, url: str, after: str | None, wanted: EventFilter = EVERY_EVENT
) -> NewWebhook:
    """A new webhook, with its secret. It starts after the given cursor, or else after the newest event."""
    url, webhook_id = _vetted(services, url), "wh_" + secrets.token_hex(8)
    secret = "whsec_" + b64encode(secrets.token_bytes(32)).decode()
    with services.db.write() as tx:
        if len(queries.every(tx)) >= MOST_WEBHOOKS:
            raise InvalidInput(f"there can be at most {MOST_WEBHOOKS} webhooks: delete one first")
        place = _place(tx, events.head(tx) if after is None else after)
        queries.add(tx, wanted, id=webhook_id, url=url, secret=secret, created_at=time.time(), **place)
        return {**queries.get(tx, webhook_id), "secret": secret}


def change(services: Services, webhook_id: str, *, url: str | None, enabled: bool | None) -> Webhook:
    values: dict[str, Any] = {} if url is None else {"url": _vetted(services, url)}
    if enabled is not None:
        values["enabled"] = enabled
    with services.db.write() as tx:
        queries.change(tx, webhook_id, **values)
        return queries.get(tx, webhook_id)


def replay(services: Services, webhook_id: str, after: str | None) -> Webhook:
    """Go on from the given cursor, or else from the oldest event."""
    with services.db.write() as tx:
        queries.change(tx, webhook_id, replay=True, enabled=True, batch=None, **_place(tx, after))
        return queries.get(tx, webhook_id)


def _place(tx: Transaction, after: str | None) -> dict[str, Any]:
    _, checked = events.read(tx, after, 0)
    return events.Cursor.parse(checked)._asdict()


def _vetted(services: Services, typed: str) -> str:
    """Refuse now what the guard would refuse at every delivery. A name need not resolve yet."""
    urls.check_length(typed, services.settings.max_url_bytes)
    urls.refuse_masked(typed.strip())
    url = urls.normalise(typed.strip())
    try:
        services.webhook_client.route.guard.addresses(urls.hostname(url), LOOKUP_SECONDS)
    except FetchError as error:
        if error.outcome is Outcome.REFUSED_ADDRESS:
            raise InvalidInput(str(error)) from error
    return url
