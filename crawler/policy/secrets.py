"""Telling a secret in a feed's address from an ordinary id, and finding it again in the feed's entries."""

import re
from collections.abc import Container, Iterable, Iterator
from html import unescape
from urllib.parse import parse_qsl, unquote, urlsplit

from crawler.policy import urls

HIDDEN = "/…"

# A parameter of such a name holds a secret, whatever its value looks like. `author` and `keyword` do not.
_NAMES_A_SECRET = re.compile(
    r".*(token|secret|password|passwd|passphrase|signature)"
    r"|(.+[_.-])?(auth|authorization|pass|pwd?|sig|hmac|jwt)"
    r"|((.+[_.-])?(api|access|auth|feed|rss|user|pass|private|secret|license|subscription)[_.-]?)?key"
    r"|(api|access|auth|feed|rss|user)(auth|pass|sig)|(access|auth|pass)[_.-]?code",
    re.IGNORECASE,
)
_NAMES_A_PAGE = re.compile(r"(next[_-]?)?(page|continuation)[_-]?token", re.IGNORECASE)
_SWITCHES = {"1", "true", "yes"}
_NO_SECRET = {"0", "false", "no", "none", "null"}
# Reddit's private feeds, as in `?feed=3f2a…&user=ann`. WordPress has `?feed=rss2`.
_REDDIT_TOKEN = re.compile(r"[0-9a-f]{40}", re.IGNORECASE)
# No word looks like this: at least 12 characters, with both letters and digits.
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{12,}")
# What might be a secret although it is short or has no digit, such as `s3cret`.
_UNLIKE_A_WORD = re.compile(r"(?=.*[\dA-Z]).{6,}|.{16,}")
_SHORTEST_IN_TEXT = 6
_ADDRESS = re.compile(r'(?P<origin>https?://[^/?#\s"<>]+)(?P<rest>[^\s"<>]*)', re.IGNORECASE)
_WORD = re.compile(r'[^\s"<>]+')
_ENDS_ADDRESS = r"(?![/.-]?\w)"


def surely_has_secret(url: str) -> bool:
    """True for a password and for `?token=…`. False for `?channel_id=UC…`, and for any secret in a path."""
    return urls.has_credentials(url) or any(_sure_secrets(url))


def gains_secret(old_url: str, new_url: str) -> bool:
    """True for a move from `/feed` to `/feed?token=a`, but not from `/feed?token=a` to `/feed?token=b`."""
    return new_url != old_url and surely_has_secret(new_url) and not surely_has_secret(old_url)


def has_plain_path(url: str) -> bool:
    """True for `/members/feed?token=…`: the secret is in the query, and the path is only words."""
    pieces = unquote(urlsplit(url).path).split("/")
    return any(_sure_secrets(url)) and not any(map(_UNLIKE_A_WORD.fullmatch, pieces))


def _sure_secrets(url: str, *, look_inside: bool = True) -> Iterator[str]:
    for name, value in _parameters(url):
        if _holds_secret(name, value) or (name == "feed" and urls.budget_host_of(url) == "reddit.com"):
            yield value
        elif look_inside and value.startswith(("http://", "https://")):
            # A proxy for feeds is given the whole address: `?url=https://site.example/feed?token=…`.
            yield from _sure_secrets(value, look_inside=False)


def _parameters(url: str) -> list[tuple[str, str]]:
    query = url.partition("#")[0].partition("?")[2]
    return parse_qsl(query.replace(";", "&")) if query else []


def _holds_secret(name: str, value: str) -> bool:
    if _NAMES_A_SECRET.fullmatch(name):
        # `auth=1` is a switch, but a token is a token however short.
        is_switch = value.lower() in _SWITCHES and not name.lower().endswith("token")
        return not is_switch and value.lower() not in _NO_SECRET and not _NAMES_A_PAGE.fullmatch(name)
    if name == "feed":
        return bool(_REDDIT_TOKEN.fullmatch(value))
    # `sort_key=date` and `spaceKey=DOCS` say what is wanted.
    return name.lower().endswith("key") and bool(_RANDOM.fullmatch(value))


class Secret:
    """Whatever may be the secret in the addresses that a private feed has been read from.

    For `https://site.example/members/s3cret/feed?token=abc123`, that is any address under `/members/`,
    where a relative enclosure leads, and any that quotes `s3cret` or `abc123`.
    The folders of the addresses in `with_open_folders` are not taken for secrets.
    `is_former` says that the feed is public now, so that its present address need not be hidden.
    """

    def __init__(
        self, addresses: Iterable[str], with_open_folders: Container[str] = (), *, is_former: bool = False
    ) -> None:
        self.is_former = is_former
        self._folders: set[tuple[str, str]] = set()
        self._without_schemes: set[str] = set()
        sure: set[str] = set()
        pieces: set[str] = set()
        for url in addresses:
            parts = urlsplit(url)
            *folders, file = _decoded(parts.path).removeprefix("/").split("/")
            if folders and url not in with_open_folders:
                self._folders.add((parts.hostname or "", f"/{folders[0]}/"))
            if parts.path.strip("/") or parts.query:
                self._without_schemes.add(_decoded(urls.without_credentials(url).partition("://")[2]))
            pieces.update(folders, [file.partition(".")[0]], (value for _, value in _parameters(url)))
            pieces.add(parts.query if "=" not in parts.query else "")
            sure.update(_sure_secrets(url), [parts.password or ""])
        sure, pieces = set(map(_decoded, sure)), set(map(_decoded, pieces))
        self._in_addresses = {*filter(None, sure), *filter(_UNLIKE_A_WORD.fullmatch, pieces)}
        # In prose, a piece that could be a word or a name is left alone.
        in_text = {
            *(each for each in sure if len(each) >= _SHORTEST_IN_TEXT),
            *filter(_RANDOM.fullmatch, pieces),
        }
        self._in_text = sorted(in_text, key=len, reverse=True)

    @classmethod
    def left_in_public_feed(cls, url: str, former: Iterable[str]) -> "Secret | None":
        """The sure secrets of a public feed's former addresses, which its older entries may still quote."""
        addresses = [each for each in former if surely_has_secret(each)]
        if not addresses or surely_has_secret(url):  # The app has said that this feed's token is no secret.
            return None
        return cls(addresses, with_open_folders=addresses, is_former=True)

    def cut_from(self, text: str) -> str:
        """Text or HTML in which each address that may hold the secret ends after its origin."""
        if "://" in text:
            text = _ADDRESS.sub(self._cut, text)
        for piece in self._in_text:
            text = text.replace(piece, "…")
        # What is left is escaped, or is the feed's address in another form, as in `itpc://site.example/s3cret`.
        if self._is_quoted_in(_decoded(text)):
            text = _WORD.sub(lambda word: "…" if self._is_quoted_in(_decoded(word[0])) else word[0], text)
        return text

    def _cut(self, address: re.Match[str]) -> str:
        if not self._is_in(unescape(address[0]), _decoded(address["rest"])):
            return address[0]
        return urls.without_credentials(address["origin"]) + HIDDEN

    def _is_in(self, url: str, after_origin: str) -> bool:
        # A download counter puts its own address first: `https://counter.example/site.example/members/1.mp3`.
        return (
            any(
                after_origin.startswith(folder) or host + folder in after_origin
                for host, folder in self._folders
            )
            or any(piece in after_origin for piece in self._in_addresses)
            or self._is_quoted_in(_decoded(url))
            or surely_has_secret(url)
        )

    def _is_quoted_in(self, decoded: str) -> bool:
        """`site.example/feed/1.mp3` only starts like `site.example/feed`, and is another address."""
        return any(piece in decoded for piece in self._in_text) or any(
            address in decoded and re.search(re.escape(address) + _ENDS_ADDRESS, decoded)
            for address in self._without_schemes
        )


def _decoded(text: str) -> str:
    """One spelling for `a+b=`, `a%2Bb%3D` and `a%252Bb%253D`. A query's `+` may have been read as a space."""
    return unquote(unquote(unescape(text))).replace(" ", "+")
