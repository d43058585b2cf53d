"""Headers that a subscription sends with its feed's requests, such as an API key. Their values are secret."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from crawler.model import InvalidInput
from crawler.policy import urls

MOST_HEADERS = 20
# Many servers refuse more than this.
MOST_BYTES = 8192
# A shorter value is no secret, and hiding it would garble an error.
_SHORTEST_HIDDEN = 6

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.ASCII)
_VALUE = re.compile(r"[\t\x20-\x7e]+")
# What says who we are, what makes a request conditional, and what belongs to the connection.
_RESERVED = re.compile(
    r"user-agent|signature(-input|-agent)?|accept(-encoding)?|cache-control|a-im|range|if-.*"
    r"|host|connection|keep-alive|content-length|transfer-encoding|te|trailer|upgrade|expect|proxy-.*",
    re.IGNORECASE,
)

Headers = tuple[tuple[str, str], ...]


def checked(headers: Iterable[tuple[str, str]]) -> Headers:
    """The headers in one order, if they may be sent. No error quotes a value."""
    found: dict[str, tuple[str, str]] = {}
    for name, value in headers:
        if not _NAME.fullmatch(name):
            raise InvalidInput("a header's name must be letters, digits and hyphens, as in X-Api-Key")
        if _RESERVED.fullmatch(name):
            raise InvalidInput(f"Feedwright sets the header {name} itself")
        if not _VALUE.fullmatch(value) or not value.strip():
            raise InvalidInput(f"the header {name} needs a value of printable ASCII, with no line break")
        if name.lower() in found:
            raise InvalidInput(f"the header {name} is given twice")
        found[name.lower()] = name, value.strip()
        if len(found) > MOST_HEADERS:
            raise InvalidInput(f"a feed can have at most {MOST_HEADERS} headers")
    if sum(len(name) + len(value) for name, value in found.values()) > MOST_BYTES:
        raise InvalidInput(f"a feed's headers can hold at most {MOST_BYTES:,} bytes")
    return tuple(found[name] for name in sorted(found))


def feed_name(url: str, headers: Headers) -> str:
    """What a feed with headers is looked up by, in place of its URL. No URL holds a line break."""
    return "\n".join([url, *(f"{name.lower()}: {value}" for name, value in headers)])


@dataclass(frozen=True, slots=True)
class OriginHeaders:
    """Headers, with the origin that they were given for. Wherever the feed goes later, they stay there."""

    origin: str
    headers: Headers = field(repr=False)

    @classmethod
    def parse(cls, stored: str) -> "OriginHeaders":
        origin, headers = json.loads(stored)
        return cls(origin, tuple(headers.items()))

    def stored(self) -> str:
        return json.dumps([self.origin, dict(self.headers)])

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.headers]

    def go_to(self, url: str) -> bool:
        return urls.stays_in_origin(self.origin, url)

    def hidden_in(self, text: str) -> str:
        """The text without the values, or their parts such as one cookie's, which a server may quote."""
        parts = {part for _, value in self.headers for part in (value, *re.split(r"[\s;,=]+", value))}
        for part in sorted(parts, key=len, reverse=True):
            if len(part) >= _SHORTEST_HIDDEN:
                text = text.replace(part, "***")
        return text
