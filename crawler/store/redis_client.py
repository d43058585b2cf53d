"""Connecting to Redis."""

from typing import Any

from redis import ConnectionError, Redis
from redis.exceptions import ReadOnlyError

from crawler.model import InvalidInput

TIMEOUT = 5.0


def connect(url: str) -> Redis:
    """Nothing is sent until the first command."""
    try:
        redis = Redis.from_url(url, socket_connect_timeout=TIMEOUT, max_connections=512)
        pool = redis.connection_pool
        # A URL that was written for another app must not change our replies, or cut a blocking read short.
        timeout = max(pool.connection_kwargs.get("socket_timeout") or 0, TIMEOUT)
        pool.connection_kwargs.update(decode_responses=False, socket_timeout=timeout)
        # An unknown option would otherwise show only when the first connection is made.
        pool.connection_class(**pool.connection_kwargs)
    except (ValueError, TypeError) as error:
        raise InvalidInput(f"FEEDWRIGHT_REDIS_URL has an option that is not usable: {error}") from error

    class FollowingConnection(pool.connection_class):  # type: ignore[name-defined, misc]
        """After a failover, open connections still lead to the old primary, and new ones to the new."""

        def read_response(self, *arguments: Any, **options: Any) -> Any:
            try:
                return super().read_response(*arguments, **options)
            except ReadOnlyError as error:
                self.disconnect()
                pool.disconnect(inuse_connections=False)
                raise ConnectionError("Redis has become a read-only replica") from error

    pool.connection_class = FollowingConnection
    return redis
