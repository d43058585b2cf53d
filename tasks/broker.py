"""Celery's way to Redis, taken from FEEDWRIGHT_REDIS_URL."""

import os
from typing import Any
from urllib.parse import quote, urlsplit

from redis.connection import parse_url

from crawler.store.redis_client import SentinelURL

# Celery lets these override an app's own settings.
_OVERRIDES = (
    "CELERY_BROKER_URL",
    "CELERY_BROKER_READ_URL",
    "CELERY_BROKER_WRITE_URL",
    "CELERY_RESULT_BACKEND",
    "CELERY_CONFIG_MODULE",
    "CELERY_LOADER",
)
# Without a timeout, publishing to a Redis that has gone silent blocks for ever.
_TIMEOUTS = {"socket_timeout": 10, "socket_connect_timeout": 5}


def ignore_inherited_broker() -> None:
    """Another app's variables would send our tasks to its broker, while our heartbeats went to ours."""
    if os.environ.get("FEEDWRIGHT_REDIS_URL") or os.environ.get("FEEDWRIGHT_REDIS_URL_FILE"):
        for name in _OVERRIDES:
            os.environ.pop(name, None)


def broker_settings(redis_url: str | None) -> dict[str, Any]:
    """Celery's settings for the URL, with TLS as strict as that of our own Redis client.

    The URL's query holds options of redis-py, most of which Celery would die of. So the URL is built anew
    from the server, the database and the credentials.
    """
    if not redis_url:
        return {}
    if sentinel := SentinelURL.parse(redis_url):
        options, uses_tls = sentinel.options, "ssl" in sentinel.options
        scheme = "sentinel"
        servers = [
            f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in sentinel.sentinels
        ]
        transport = {"master_name": sentinel.group, "sentinel_kwargs": sentinel.sentinel_options}
    else:
        parts = urlsplit(redis_url)
        options, uses_tls = parse_url(redis_url), parts.scheme == "rediss"  # type: ignore[no-untyped-call]
        scheme = parts.scheme
        servers = [parts.netloc.rpartition("@")[2]]
        transport = {}
    user, password = (quote(options.get(name, ""), safe="") for name in ("username", "password"))
    credentials = f"{user}:{password}@" if user or password else ""
    urls = [f"{scheme}://{credentials}{server}/{options.get('db', 0)}" for server in servers]
    settings: dict[str, Any] = {
        "broker_url": ";".join(urls),
        "broker_transport_options": _TIMEOUTS | transport,
    }
    if uses_tls:
        # Given a bare `rediss://` URL, Celery verifies no certificate, and Flower reads only this setting.
        stated = {name: value for name, value in options.items() if name.startswith("ssl_")}
        settings["broker_use_ssl"] = {"ssl_cert_reqs": "required", "ssl_check_hostname": True} | stated
    return settings
