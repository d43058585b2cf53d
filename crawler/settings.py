"""Every setting, read from the environment as FEEDWRIGHT_<NAME>."""

import os
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from crawler import environment
from crawler.model import InvalidInput
from crawler.policy.rules import POLICIES, Policy, is_sensible

MIB = 1024 * 1024
Networks = tuple[IPv4Network | IPv6Network, ...]


@dataclass(frozen=True, slots=True)
class Egress:
    """A way out to the web: a source address, a proxy, or neither for the default route."""

    name: str
    source: str | None = None
    proxy: str | None = None


def _key_from_systemd() -> Path | None:
    """The copy that `LoadCredential=` makes, since the units' user cannot read the original."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    key = Path(folder or "", "feedwright.signing-key")
    return key if folder and key.is_file() else None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FEEDWRIGHT_", env_ignore_empty=True, allow_inf_nan=False)

    database_url: str = ""
    database_pool_size: Annotated[int, Field(ge=4)] = 12
    database_timeout: Annotated[float, Field(ge=1)] = 40
    redis_url: str | None = None
    listen: str = "127.0.0.1:8400"
    public_url: str | None = None
    flower_url: str = "http://127.0.0.1:5555"
    trusted_proxies: Annotated[Networks, NoDecode] = ()
    api_token: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    product: str = "Feedwright/1.0"
    contact: str | None = None
    signing_key: FilePath | None = Field(default_factory=_key_from_systemd)
    egresses: Annotated[dict[str, Egress], NoDecode] = {"default": Egress("default")}
    public_addresses: Annotated[dict[str, Networks], NoDecode] = {}
    allow_networks: Annotated[Networks, NoDecode] = ()
    public_form_networks: Annotated[Networks, NoDecode] = ()
    ca_bundle: FilePath | None = None
    chromium: FilePath | None = None
    chromium_allow_root: bool = False

    policy: Literal["service", "adaptive", "device"] = "service"
    policy_overrides: dict[str, Any] = {}
    host_rate: PositiveFloat = 60
    host_concurrency: PositiveInt = 2

    fetch_timeout: PositiveFloat = 60
    parse_timeout: PositiveFloat = 240
    lease_seconds: PositiveFloat = 300
    max_fetches: PositiveInt = 1000
    worker_rate: PositiveFloat = 200
    max_feed_bytes: PositiveInt = 64 * MIB
    max_article_bytes: PositiveInt = 10 * MIB
    max_push_bytes: PositiveInt = 10 * MIB
    max_icon_bytes: PositiveInt = MIB
    max_request_bytes: PositiveInt = 32 * MIB
    max_url_bytes: PositiveInt = 8192
    max_redirects: PositiveInt = 10
    max_archive_pages: PositiveInt = 500
    max_entries: PositiveInt = 50_000

    check_retention_days: PositiveFloat = 3
    event_retention_days: PositiveFloat = 30
    entry_retention_days: PositiveFloat | None = None

    @property
    def product_name(self) -> str:
        """`Feedwright` for `Feedwright/1.0`: what pages and robots.txt files call the crawler."""
        return self.product.partition("/")[0]

    @property
    def uses_websub(self) -> bool:
        return bool(self.redis_url and self.public_url)

    @property
    def lacks_shared_database(self) -> bool:
        """Redis suggests a cluster, yet the database is the default: a file that only this machine sees."""
        return bool(self.redis_url) and "database_url" not in self.model_fields_set

    @cached_property
    def rules(self) -> Policy:
        """The named policy, with the operator's overrides."""
        base = POLICIES[self.policy]
        if not self.policy_overrides:
            return base
        fields = asdict(base)
        for name in self.policy_overrides.keys() - fields:
            raise InvalidInput(f"FEEDWRIGHT_POLICY_OVERRIDES: a policy has no field {name!r}")
        try:
            rules = TypeAdapter(Policy).validate_python(fields | self.policy_overrides)
        except ValidationError as error:
            raise InvalidInput(f"FEEDWRIGHT_POLICY_OVERRIDES: {_explain(error, '')}") from error
        for name in self.policy_overrides:
            if not is_sensible(name, value := getattr(rules, name)):
                raise InvalidInput(f"FEEDWRIGHT_POLICY_OVERRIDES: {name} cannot be {value}")
        return rules

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @field_validator("database_url")
    @classmethod
    def _database(cls, url: str) -> str:
        if not url:
            from platformdirs import user_data_dir

            return f"sqlite:///{Path(user_data_dir('feedwright'), 'feedwright.db')}"
        url = re.sub(r"^postgres(ql\+psycopg)?://", "postgresql://", url)
        if not re.match(r"postgresql://|sqlite:///(?!:memory:).", url):
            raise ValueError("it must be postgresql://… or sqlite:///FILE")
        if url.startswith("postgresql:"):
            _require_plain_password(url)
        return url

    @field_validator("redis_url")
    @classmethod
    def _redis(cls, url: str | None) -> str | None:
        _require_plain_password(url or "")
        if not url or url.startswith(("redis+sentinel://", "rediss+sentinel://")):
            return url
        if urlsplit(url).scheme not in ("redis", "rediss") or urlsplit(url).port == 0:
            raise ValueError("it must be redis://…, rediss://… or redis+sentinel://…")
        return url

    @field_validator("listen")
    @classmethod
    def _listen(cls, listen: str) -> str:
        if not (match := re.fullmatch(r".+:(\d+)", listen)) or int(match[1]) > 65535:
            raise ValueError("it must be HOST:PORT")
        return listen

    @field_validator("public_url", "flower_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^\s?#@]+", url, re.ASCII):
            raise ValueError("it must be an http:// or https:// address without a query")
        return url and url.rstrip("/")

    @field_validator("product", "contact", "public_url", "api_token")
    @classmethod
    def _fits_a_header(cls, text: str | None) -> str | None:
        if text and not (text.isascii() and text.isprintable()):
            raise ValueError("it goes into an HTTP header, so it must be printable ASCII")
        return text

    @field_validator("allow_networks", "public_form_networks", "trusted_proxies", mode="before")
    @classmethod
    def _networks(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return tuple(ip_network(cidr, strict=False) for cidr in value.replace(",", " ").split())

    @field_validator("public_addresses", mode="before")
    @classmethod
    def _public_addresses(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return {name: cls._networks(cidrs) for name, cidrs in _pairs(value).items()}

    @field_validator("egresses", mode="before")
    @classmethod
    def _egresses(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return {name: _egress(name, way) for name, way in _pairs(value).items()}


def load_settings() -> Settings:
    secrets: dict[str, Any] = {
        name.lower(): value for name in environment.SECRETS if (value := environment.secret(name))
    }
    try:
        settings = Settings(**secrets)
    except ValidationError as error:
        raise InvalidInput(_explain(error, "FEEDWRIGHT_")) from error
    except SettingsError as error:
        raise InvalidInput("FEEDWRIGHT_POLICY_OVERRIDES must be a JSON object") from error
    _ = settings.rules  # A wrong override should fail now, not at the first check.
    return settings


def unknown_settings() -> dict[str, str]:
    """Each variable that looks like a setting and is none, with what to do about it."""
    return {
        variable: f"rename it, if you meant {meant}" if meant else "remove it, or see docs/settings.md"
        for variable, meant in environment.unknown_variables(Settings.model_fields).items()
    }


def _explain(error: ValidationError, prefix: str) -> str:
    first = error.errors()[0]
    name = str(first["loc"][0])
    return f"{prefix}{name.upper() if prefix else name}: {first['msg'].removeprefix('Value error, ')}"


def _pairs(text: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in filter(str.strip, text.split(",")):
        name, _, value = (part.strip() for part in item.partition("="))
        if not re.fullmatch(r"[\w-]{1,40}", name, re.ASCII) or name in pairs:
            raise ValueError("it must be NAME=VALUE,… with distinct names of letters, digits, - and _")
        pairs[name] = value
    if not pairs:
        raise ValueError("it must be NAME=VALUE,…")
    return pairs


def _egress(name: str, way: str) -> Egress:
    if "://" not in way:
        return Egress(name, source=str(ip_address(way.strip("[]"))) if way else None)
    _require_plain_password(way)
    parts = urlsplit(way)
    if parts.scheme != "http" or not parts.hostname or parts.port == 0:
        raise ValueError(f"the proxy of {name} must be an http:// URL")
    return Egress(name, proxy=way)


def _require_plain_password(url: str) -> None:
    """Otherwise part of it would be taken for the host or port, and quoted in errors."""
    if re.search(r"[/?#@\[\]]", url.partition("://")[2].rpartition("@")[0]):
        raise ValueError("percent-encode any / ? # @ [ or ] in the user and password, such as %40 for @")
