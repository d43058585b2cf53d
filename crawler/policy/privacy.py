"""What may be shown of a private feed. Any part of its URL after the origin may be its secret."""

import html
import re

from crawler.model import Feed
from crawler.policy import urls
from crawler.policy.headers import OriginHeaders
from crawler.policy.secrets import HIDDEN, surely_has_secret

_PATH_AFTER_ORIGIN = re.compile(r"(https?://[^/\s]+)/[^\s\"]*[^\s\"':,;.)]", re.IGNORECASE)
_ORIGIN = re.compile(r"(?:\w+://)?[^/?#]*")
# Query parameters that say which feed is wanted. Any other may be a secret, unless its value is very short.
_SELECTS_CONTENT = re.compile(
    r"(channel|playlist|list|cat|category|tag|label|author|user|forum|board|topic|section|series|show|podcast"
    r"|blog|page|feed|format|type|lang|language|sort|q|query|search)s?[_-]?(id|name|type)?",
    re.IGNORECASE,
)
# Not a URL, which could have secrets of its own.
_PLAIN_VALUE = re.compile(r"(?:[\w.,+-]|%20){0,64}")
# Hiding a value from a screen costs nothing, so this also matches `author` and `keyword`.
_MAY_NAME_A_SECRET = re.compile(r"token|key|auth|secret|pass|pw|sig|access|pin|code|session", re.IGNORECASE)
_SHORTEST_SECRET = 5


def origin_only(url: str) -> str:
    """`https://ann:pw@example.com/SECRET/feed` as `https://example.com/…`."""
    return origin_of(url) + HIDDEN


def origin_of(url: str) -> str:
    return _split(urls.without_credentials(url))[0]


def without_sure_secret(url: str) -> str:
    return origin_only(url) if surely_has_secret(url) else url


def shown_url(url: str, *, private: bool) -> str:
    """A feed's URL on a screen that others may see. Nobody may have said that it holds a secret."""
    if private:
        return origin_only(url)
    address, question_mark, query = urls.masked(url).partition("?")
    shown = "&".join(map(_shown_parameter, query.split("&")))
    # Enough to tell two feeds apart, and too little to guess a secret from.
    fingerprint = "" if shown == query else f" (#{urls.url_key(url)[:4]})"
    return address + question_mark + shown + fingerprint


def _shown_parameter(parameter: str) -> str:
    name, equals, value = parameter.partition("=")
    if not equals:
        return parameter if len(parameter) < _SHORTEST_SECRET else "…"
    is_plain = _SELECTS_CONTENT.fullmatch(name) and _PLAIN_VALUE.fullmatch(value)
    is_too_short = len(value) < _SHORTEST_SECRET and not _MAY_NAME_A_SECRET.search(name)
    return parameter if is_plain or is_too_short else f"{name}=…"


def without_paths(text: str) -> str:
    """Text in which each URL is cut after its origin, for where nobody knows whose URL it is."""
    return _PATH_AFTER_ORIGIN.sub(rf"\1{HIDDEN}", urls.redact(text))


def conceal(text: str, url: str) -> str:
    """Text about the private feed at `url`. Its path is hidden also where a server quotes that alone."""
    text = without_paths(text)
    path = _split(url)[1].partition("?")[0]
    if segments := [re.escape(segment) for segment in path.split("/") if segment]:
        text = re.sub(rf"(?<!/)/(?:{'|'.join(segments)})(?![\w.-]*\w)[^\s'\"]*", HIDDEN, text)
    return text


def without_feed_address(text: str, url: str) -> str:
    """A field of an entry, in which each link to the private feed at `url` leads to its origin instead.

    A publisher may give that address as the feed's site, and an entry read before its feed became private
    has it for `#x`. An address that only starts the same way, such as an enclosure's, is another.
    """
    origin, path = _split(urls.without_credentials(url))
    if path.partition("&")[0] not in text:
        return text
    # With its query, the path is the feed's on any host, such as the one that it has moved from.
    host = r'://[^/\s"<]+' if "?" in path else re.escape(origin.partition("://")[2])
    spellings = "|".join(map(re.escape, (path, html.escape(path))))
    return re.sub(rf'({host})(?:{spellings})(?=[#"<\\\s]|$)', r"\1/", text)


def without_secrets(error: str, feed: Feed) -> str:
    """An error in fetching a feed, as it may be stored."""
    if feed.headers:
        error = OriginHeaders.parse(feed.headers).hidden_in(error)
    return conceal(error, feed.url) if feed.private else error


def _split(url: str) -> tuple[str, str]:
    origin = _ORIGIN.match(url)
    assert origin  # The pattern also matches nothing.
    return origin[0], url[origin.end() :]
