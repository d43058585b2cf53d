"""Noticing that a failover or a restore has undone events that a webhook was sent.

The database cannot know, since the webhook's cursor went back with the log. So Redis keeps the cursor that
was last sent. If the log no longer has that cursor, it has gone back.
"""

from contextlib import suppress
from typing import Any

from redis import RedisError

from crawler.model import DAY
from crawler.services import Services
from crawler.store import events
from crawler.store.dialects import Transaction


def last_sent(services: Services, webhook_id: str) -> str | None:
    """None also if Redis is away, for that must not hold up deliveries."""
    if services.settings.redis_url:
        with suppress(RedisError):
            cursor: Any = services.redis.get(_key(webhook_id))
            return cursor.decode() if cursor else None
    return None


def note_sent(services: Services, webhook_id: str, cursor: str) -> None:
    if services.settings.redis_url:
        with suppress(RedisError):
            kept_for = int(services.settings.event_retention_days * DAY) + 1
            services.redis.set(_key(webhook_id), cursor, ex=kept_for)


def is_undone(tx: Transaction, cursor: str | None) -> bool:
    if cursor is None:
        return False
    try:
        events.read(tx, cursor, 0)
    except events.CursorUnknown:
        return True
    except events.CursorExpired:
        pass
    return False


def _key(webhook_id: str) -> str:
    return f"feedwright:webhook:{webhook_id}:last_sent"
