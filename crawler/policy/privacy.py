"""What may be shown of a private feed. Any part of its URL after the origin may be its secret."""

import re

from crawler.model import Feed
from crawler.policy import urls
from crawler.policy.headers import OriginHeaders

HIDDEN = "/…"
_PATH_AFTER_ORIGIN = re.compile(r"(https?://[^/\s]+)/[^\s\"]*[^\s\"':,;.)]", re.IGNORECASE)
_ORIGIN = re.compile(r"(?:\w+://)?[^/?#]*")


def origin_only(url: str) -> str:
    """`https://ann:pw@example.com/SECRET/feed` as `https://example.com/…`."""
    return origin_of(url) + HIDDEN


def origin_of(url: str) -> str:
    return _split(urls.without_credentials(url))[0]


def shown_url(url: str, *, private: bool) -> str:
    """A feed's URL on a screen that others may see."""
    return origin_only(url) if private else urls.redact(url)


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


def without_secrets(error: str, feed: Feed) -> str:
    """An error in fetching a feed, as it may be stored."""
    if feed.headers:
        error = OriginHeaders.parse(feed.headers).hidden_in(error)
    return conceal(error, feed.url) if feed.private else error


def _split(url: str) -> tuple[str, str]:
    origin = _ORIGIN.match(url)
    assert origin  # The pattern also matches nothing.
    return origin[0], url[origin.end() :]
