"""One spelling for each URL, and what may be shown of it."""

import re
import sys
from functools import cache, lru_cache
from hashlib import blake2b
from ipaddress import IPv6Address
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from crawler.model import InvalidInput

_URL = re.compile(
    r"(?P<scheme>https?)://(?:(?P<user>[^/?#]*)@)?+(?P<host>\[[^\]/]*\]|[^:/?#]*)(?::(?P<port>\d{0,5}))?"
    r"(?P<rest>[/?][^#]*)?(?:#.*)?",
    re.IGNORECASE | re.DOTALL,
)
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_FEED_SCHEME = re.compile(r"(?:feed|itpc|pcast|podcast):(?://)?", re.IGNORECASE)
_ANY_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d+(?:[/?]|$))(?![^/@]*+@[^/]*+/)", re.IGNORECASE)
_CREDENTIALS = re.compile(r"([^/?#]*://)[^/?#]*@")
_LOGIN = re.compile(r"(?<=://)[^/?#\s]*@")
_WORD = re.compile(r"\S+")
# Stars for a login or its password; an ellipsis for a path, a query or a parameter's value.
_MASKED = re.compile(r"^(?:[\w:]*//)?(?:[^/?#@:]*:)?\*\*\*@|[/?=&]…(?:$|&| \(#)")
_PORTS = {"http": 80, "https": 443}
_UNESCAPED = "!$%&'()*+,/:;=?@[]~"
# For `spellings`, when a URL is only looked up: it may have been stored under a higher limit.
ANY_LENGTH = sys.maxsize


def check_length(url: str, max_length: int) -> None:
    if len(url.encode(errors="replace")) > max_length:
        raise InvalidInput(f"the URL is longer than {max_length} bytes (FEEDWRIGHT_MAX_URL_BYTES)")


def refuse_masked(typed: str) -> None:
    """A URL that was copied from one of our answers would be fetched with the mask for its secret."""
    if _MASKED.search(unquote(typed)):
        raise InvalidInput(
            f"{quoted(typed)} is masked: give the URL with its real credentials, or a feed's id"
        )


def spellings(typed: str, max_length: int) -> list[str]:
    """The URLs that someone may mean by what they typed, likeliest first."""
    text = typed.strip().strip("\ufeff\u200b")
    check_length(text, max_length)
    refuse_masked(text)
    schemes = ["https", "http"]
    if prefix := _FEED_SCHEME.match(text):
        text, schemes = text[prefix.end() :], ["http", "https"]
    if _ANY_SCHEME.match(text):
        return [normalise(text)]
    text = text.removeprefix("//")
    parts = urlsplit(normalise("https://" + text, shown=typed))
    name = parts.hostname or ""
    if name.isdigit() or ("." not in name and ":" not in name and name != "localhost"):
        raise InvalidInput(f"{quoted(typed)} is not a URL")
    if parts.port or is_address(name) or name == "localhost":
        schemes = ["http", "https"]
    return [normalise(f"{scheme}://{text}") for scheme in schemes]


def normalise(url: str, shown: str | None = None) -> str:
    """An http(s) URL in ASCII, with a lower-case host and no fragment or default port."""
    match = _URL.fullmatch(url)
    try:
        if not match:
            raise ValueError("it must start with http:// or https://, and any port must be a number")
        scheme, port = match["scheme"].lower(), int(match["port"] or 0)
        if port > 65535:
            raise ValueError("its port is out of range")
        host = host_name(match["host"]) + (f":{port}" if port not in (0, _PORTS[scheme]) else "")
        user = quote(match["user"], safe="!$%&'()*+,:;=~") + "@" if match["user"] else ""
        rest = quote(match["rest"] or "", safe=_UNESCAPED)
    except ValueError as error:
        raise InvalidInput(f"{quoted(shown or url)} is not a usable URL: {error}") from error
    return f"{scheme}://{user}{host}{'' if rest.startswith('/') else '/'}{rest}"


def host_name(name: str) -> str:
    if name.startswith("[") and "%" not in name:
        return f"[{IPv6Address(name[1:-1])}]"
    if not name.isascii():
        import idna

        name = idna.encode(name, uts46=True).decode()
    name = name.lower().removesuffix(".")
    if len(name) > 253 or not _HOST.fullmatch(name):
        raise ValueError("its host name is not valid")
    return name


def follow(url: str, location: str) -> str:
    """Where a link or redirect leads. Credentials go along only within their own origin."""
    try:
        target = normalise(urljoin(without_credentials(url), location.strip()))
    except ValueError as error:
        raise InvalidInput(f"{quoted(location)} is not a usable URL") from error
    if not has_credentials(url) or has_credentials(target):
        return target
    if stays_in_origin(url, target):
        return target.replace("://", f"://{urlsplit(url).netloc.rpartition('@')[0]}@", 1)
    return target


def stays_in_origin(url: str, target: str) -> bool:
    """May a secret that is meant for one normalised URL go to the other? A step up to HTTPS is no change."""
    old, new = urlsplit(url), urlsplit(target)
    upgraded = (old.scheme, new.scheme, old.port) == ("http", "https", None)
    return (old.hostname, old.port) == (new.hostname, new.port) and (old.scheme == new.scheme or upgraded)


def with_either_scheme(url: str) -> tuple[str, str]:
    rest = url.partition(":")[2]
    return "http:" + rest, "https:" + rest


def has_credentials(url: str) -> bool:
    return "@" in url and _CREDENTIALS.match(url) is not None


def without_credentials(url: str, stand_in: str = "") -> str:
    match = _CREDENTIALS.match(url)
    return match[1] + stand_in + url[match.end() :] if match else url


def masked(url: str) -> str:
    """A feed's URL as the app and the operator see it."""
    return without_credentials(url, "***@")


def redact(text: str) -> str:
    """Text for logs and errors: any URL in it loses its credentials and query."""
    return _WORD.sub(_without_query, _LOGIN.sub("***@", text))


def _without_query(word: re.Match[str]) -> str:
    """A question mark in prose, as in "What?!", starts no query."""
    before, _, after = word[0].partition("?")
    is_address = "://" in before or before.lstrip("'\"(<").startswith("/") or "=" in after
    return before + "?…" if after and is_address else word[0]


def quoted(typed: str) -> str:
    """What failed to be a URL, for an error. There is no telling where its password ends."""
    _, at, rest = typed.rpartition("@")
    address, question_mark, _ = ("***@" + rest if at else typed).partition("?")
    return repr((address + "?…" if question_mark else address)[:200])


def url_key(url: str) -> str:
    """What a URL is indexed by: URLs can be longer than an index entry."""
    return blake2b(url.encode(), digest_size=16).hexdigest()


def hostname(url: str) -> str:
    match = _URL.match(url)
    return match["host"].strip("[]").lower() if match else ""


def is_address(name: str) -> bool:
    return ":" in name or name.rpartition(".")[2].isdigit()


@lru_cache(maxsize=4096)
def budget_host(name: str) -> str:
    """The registrable domain, or the IP address, that shares one budget."""
    return name if is_address(name) else _suffixes().privatesuffix(name) or name


def budget_host_of(url: str) -> str:
    return budget_host(hostname(url))


def is_public_suffix(name: str) -> bool:
    return not is_address(name) and _suffixes().privatesuffix(name) is None


def covering_domains(name: str) -> list[str]:
    """The host name and each of its parents."""
    labels = [name] if is_address(name) else name.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
