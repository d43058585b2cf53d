"""Celery's way to Redis, taken from FEEDWRIGHT_REDIS_URL."""

from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from redis.connection import parse_url


def broker_settings(redis_url: str | None) -> dict[str, Any]:
    """Celery's settings for the URL, with TLS as strict as that of our own Redis client.

    Given a bare `rediss://` URL, Celery verifies no certificate, and Flower reads only `broker_use_ssl`.
    """
    if not redis_url or urlsplit(redis_url).scheme != "rediss":
        return {"broker_url": redis_url}
    options = parse_url(redis_url)  # type: ignore[no-untyped-call]
    stated = {name: value for name, value in options.items() if name.startswith("ssl_")}
    tls = {"ssl_cert_reqs": "required", "ssl_check_hostname": True} | stated
    # Options left in the URL would replace `broker_use_ssl` whole.
    parts = urlsplit(redis_url)
    others = [(name, value) for name, value in parse_qsl(parts.query) if name not in stated]
    return {"broker_url": parts._replace(query=urlencode(others)).geturl(), "broker_use_ssl": tls}
