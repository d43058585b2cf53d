"""Connecting to Redis, directly or by way of Sentinel."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from redis import ConnectionError, Redis, Sentinel
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import ReadOnlyError, ResponseError
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from crawler.model import InvalidInput

TIMEOUT = 5.0
# Celery and `GETDEL` need it.
OLDEST_VERSION = (6, 2)
SENTINEL_PORT = 26379
# A sentinel that is silent delays every new connection by this much, until another has answered.
SENTINEL_TIMEOUT = 1.0


@dataclass(frozen=True)
class SentinelURL:
    """`redis+sentinel://:PASSWORD@HOST:PORT,HOST:PORT/GROUP/DB`, taken apart. `rediss+sentinel` adds TLS."""

    sentinels: list[tuple[str, int]]
    group: str
    # The arguments of redis-py's client, for Redis itself and for the sentinels.
    options: dict[str, Any]
    sentinel_options: dict[str, Any]

    @classmethod
    def parse(cls, url: str) -> "SentinelURL | None":
        """None for the URL of a single server."""
        scheme, _, rest = url.partition("://")
        if not scheme.endswith("+sentinel"):
            return None
        rest, _, query = rest.partition("?")
        authority, _, path = rest.partition("/")
        credentials, _, hosts = authority.rpartition("@")
        group, _, db = path.partition("/")
        addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
        if not group or group.isdigit() or not all(address.hostname for address in addresses):
            raise ValueError("it must be redis+sentinel://HOST:PORT,HOST:PORT/GROUP/DB")
        options = parse_url(f"redis://{credentials}@/{db}?{query}")  # type: ignore[no-untyped-call]
        if scheme.startswith("rediss"):
            options |= {"ssl": True}
        sentinel_options = {name: value for name, value in options.items() if name.startswith("ssl")} | {
            "username": options.pop("sentinel_username", None),
            "password": options.pop("sentinel_password", None),
            "socket_timeout": SENTINEL_TIMEOUT,
            "socket_connect_timeout": SENTINEL_TIMEOUT,
            # Go straight on to the next. Some versions of redis-py would try a dead one for seconds.
            "retry": Retry(NoBackoff(), 0),
        }
        sentinels = [(address.hostname or "", address.port or SENTINEL_PORT) for address in addresses]
        return cls(sentinels, unquote(group), options, sentinel_options)


def connect(url: str) -> Redis:
    """Nothing is sent until the first command."""
    try:
        redis = _client(url, socket_connect_timeout=TIMEOUT, max_connections=512)
        pool = redis.connection_pool
        # A URL that was written for another app must not change our replies, or cut a blocking read short.
        timeout = max(pool.connection_kwargs.get("socket_timeout") or 0, TIMEOUT)
        pool.connection_kwargs.update(decode_responses=False, socket_timeout=timeout)
        # An unknown option would otherwise show only when the first connection is made.
        pool.connection_class(**pool.connection_kwargs)
    except (ValueError, TypeError) as error:
        raise InvalidInput(f"FEEDWRIGHT_REDIS_URL is not usable: {error}") from error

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


def require_supported(redis: Redis) -> None:
    """Raises `InvalidInput` if the server is of a kind that Feedwright cannot work with."""
    try:
        server: Any = redis.info("server")
    except ResponseError:
        redis.ping()  # A provider may forbid INFO. The server then has the benefit of the doubt.
        return
    version = str(server["redis_version"])
    if tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise InvalidInput(f"Redis {version} is too old: use Redis {oldest} or newer")
    match server.get("redis_mode", server.get("server_mode")):
        case "cluster":
            raise InvalidInput("Redis runs in cluster mode, which Celery cannot use: use a single primary")
        case "sentinel":
            raise InvalidInput("FEEDWRIGHT_REDIS_URL leads to a sentinel: begin it with redis+sentinel://")


class _BriefSentinel(Sentinel):
    def discover_master(self, service_name: str) -> Any:
        """redis-py's message has a thousand characters of options before each sentinel's own error."""
        try:
            return super().discover_master(service_name)
        except MasterNotFoundError as error:
            raise MasterNotFoundError(re.sub(r"<redis\.client.*? - ", "", str(error))) from None


def _client(url: str, **defaults: Any) -> Redis:
    if not (parsed := SentinelURL.parse(url)):
        return Redis.from_url(url, **defaults)
    sentinel = _BriefSentinel(parsed.sentinels, sentinel_kwargs=parsed.sentinel_options)
    primary: Redis = sentinel.master_for(parsed.group, **defaults | parsed.options)
    return primary
