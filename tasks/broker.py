"""Celery's way to Redis, taken from FEEDWRIGHT_REDIS_URL."""

import os
from typing import Any
from urllib.parse import quote, urlsplit

from redis.connection import parse_url

# Celery lets these override an app's own settings.
_OVERRIDES = (
    "CELERY_BROKER_URL",
    "CELERY_BROKER_READ_URL",
    "CELERY_BROKER_WRITE_URL",
    "CELERY_RESULT_BACKEND",
    "CELERY_CONFIG_MODULE",
    "CELERY_LOADER",
)


def ignore_inherited_broker() -> None:
    """Another app's variables would send our tasks to its broker, while our heartbeats went to ours."""
    if os.environ.get("FEEDWRIGHT_REDIS_URL"):
        for name in _OVERRIDES:
            os.environ.pop(name, None)


def broker_settings(redis_url: str | None) -> dict[str, Any]:
    """Celery's settings for the URL, with TLS as strict as that of our own Redis client.

    The URL's query holds options of redis-py, most of which Celery would die of. So the URL is built anew
    from the server, the database and the credentials.
    """
    if not redis_url:
        return {}
    parts = urlsplit(redis_url)
    options = parse_url(redis_url)  # type: ignore[no-untyped-call]
    user, password = (quote(options.get(name, ""), safe="") for name in ("username", "password"))
    credentials = f"{user}:{password}@" if user or password else ""
    server = parts.netloc.rpartition("@")[2]
    settings: dict[str, Any] = {
        "broker_url": f"{parts.scheme}://{credentials}{server}/{options.get('db', 0)}"
    }
    if parts.scheme == "rediss":
        # Given a bare `rediss://` URL, Celery verifies no certificate, and Flower reads only this setting.
        stated = {name: value for name, value in options.items() if name.startswith("ssl_")}
        settings["broker_use_ssl"] = {"ssl_cert_reqs": "required", "ssl_check_hostname": True} | stated
    return settings
