"""Comparing links without the parts that differ from one fetch to the next."""

import re
from urllib.parse import unquote

# Stored keys depend on this list and the next three, so they must never change. Add to `_TOKEN` instead.
_TRACKING = re.compile(
    r"(utm_\w*|mtm_\w*|pk_(campaign|kwd|source|medium)|at_(medium|campaign)|ns_(campaign|mchannel|source)"
    r"|fbclid|gclid|dclid|gbraid|wbraid|msclkid|yclid|igshid|mc_cid|mc_eid|_hsenc|_hsmi|mkt_tok)(=|$)",
    re.IGNORECASE,
)
_SESSION_NAMES = r"s|sid|\w*sess(ion)?_?id|session|oscsid|zenid"
# A short `sid` is a story's number on some sites, so only a long one is left out of a post's address.
_SESSION = re.compile(rf"({_SESSION_NAMES})=[\w-]{{16,}}$|cf(id|token)=", re.IGNORECASE)
_PER_VISIT = re.compile(
    rf"({_SESSION_NAMES}|cfid|\w*token\w*|sig|signature|hmac|expires?|exp|policy|key-pair-id"
    r"|x-(amz|goog)-[\w-]+)=",
    re.IGNORECASE,
)
# A token by its name or, unless it is called an id, by its shape: a time in seconds, or a long random string.
_TOKEN = re.compile(
    r"([\w-]*token[\w-]*|_|cb|nocache|rand|random|oe)=|s[et]=\d{4}-"
    r"|(?![^=]*id=|[pv]=)[^=]*=(1\d{9}(\d{3})?|(?=(\D*\d){3})(?!.*([-_+][a-z]+){3})[\w%=~.-]{20,})$",
    re.IGNORECASE,
)
# These look like tokens but say what to show: a search, a story's number, a playlist, a file or an address.
_SUBJECT = re.compile(
    r"(s|sid|policy)=([a-z+]{1,15}|\d{1,9})$|(q|list|commit|isbn)="
    r"|[^=]*=(?!.*%3F)(http.*|.*\.(jpe?g|png|gif|webp|svg|pdf|zip|html?))$",
    re.IGNORECASE,
)
_SCRIPT_WITH_ONE_PARAMETER = re.compile(r"\.(php|aspx?|cgi|jsp)\?[^&]*$", re.IGNORECASE)
# As Java and PHP write it after a semicolon, and ASP.NET as a folder.
_SESSION_IN_PATH = re.compile(r";\w*sess(ion)?id=[\w.-]*|/\(S\(\w+\)\)", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:(?:https?:)?//([^/?#]*))?(.*)", re.IGNORECASE | re.DOTALL)
_HOST_NAME = re.compile(r"([\w-]+\.)+([a-z]{2,}|\d+\.\d+\.\d+)(:\d+)?", re.IGNORECASE)
# An extension that is no script's, or none and a number, as in `/play/123`.
_FILE_NAME = re.compile(r"\.(?!php|aspx?|cgi|jsp)\w{2,4}$|^[^.\d]*\d[^.]*$", re.IGNORECASE)
_ADDRESS_IN_QUERY = re.compile(r"[?&]\w+=(https?(:|%3A)[^&]*)", re.IGNORECASE)
_RECORDING = re.compile(r"\.(mp[34]|m4[abv]|aac|og[agv]|opus|webm)(\?|$)", re.IGNORECASE)
_SIGNED_FOLDER = re.compile(r"=|(?!^20\d{6}$)[0-9a-f]{8}|[\w-]{24}", re.IGNORECASE)


def comparable(link: str | None) -> str:
    """A guid or link without its scheme and tracking parameters."""
    if not link:
        return ""
    if link[:8].lower().startswith(("http://", "https://")):
        link = link[link.index(":") + 1 :]
    return _without_parameters(link, _TRACKING)


def _without_visit(link: str, but: re.Pattern[str] | None = None) -> str:
    """Like `comparable`, but also without sessions and signatures."""
    return _without_parameters(_SESSION_IN_PATH.sub("", comparable(link)), _PER_VISIT, but)


def target_of(link: str) -> str:
    """Where a link leads, however it is spelt. If this changes, a reader should hear of it."""
    if _RECORDING.search(link):
        return file_address(link)
    link = _without_visit(link, but=_SUBJECT)
    if not _SCRIPT_WITH_ONE_PARAMETER.search(link):  # That parameter says what to show.
        link = _without_parameters(link, _TOKEN, but=_SUBJECT)
    site, path = site_and_path(link)
    return f"//{site}/{unquote(path).replace('/?', '?')}"


def without_session(link: str) -> str:
    return _without_parameters(_SESSION_IN_PATH.sub("", link), _SESSION)


def site_and_path(link: str | None) -> tuple[str, str]:
    """A link's host, and what names the post on that host. Either may be empty."""
    parts = _ADDRESS.match(without_session(comparable(link)))
    assert parts  # Every part of the pattern is optional.
    return (parts[1] or "").lower().removeprefix("www."), parts[2].strip("/")


def file_address(link: str) -> str:
    """Where an enclosure is kept, without the trackers in front of it or the signature on it.

    `https://track.example/7/cdn.example/show/1.mp3?expires=9` gives `cdn.example/show/1.mp3`.
    """
    if not _FILE_NAME.search(_without_query(link).rpartition("/")[2]):
        # A script, whose query names the file.
        passed_on = _ADDRESS_IN_QUERY.search(link)
        return _without_prefixes(unquote(passed_on[1])) if passed_on else _without_visit(link)
    return _without_prefixes(link)


def _without_prefixes(link: str) -> str:
    address = _without_query(link)
    *folders, name = address.split("/")
    hosts = [position for position, folder in enumerate(folders) if _HOST_NAME.fullmatch(folder)]
    if not hosts:
        return address
    host, *folders = folders[hosts[-1] :]
    return "/".join([host, *(folder for folder in folders if not _SIGNED_FOLDER.search(folder)), name])


def _without_query(link: str) -> str:
    """A tracker may carry the file's address percent-encoded, with a query of its own."""
    return unquote(comparable(link).partition("?")[0]).partition("?")[0]


def file_name(link: str) -> str:
    return file_address(link).rpartition("/")[2]


def _without_parameters(link: str, unwanted: re.Pattern[str], but: re.Pattern[str] | None = None) -> str:
    if "=" not in link:
        return link

    def is_kept(part: str) -> bool:
        return bool(part and (not unwanted.match(part) or (but and but.match(part))))

    address, _, fragment = link.partition("#")
    address, _, query = address.partition("?")
    query, fragment = ("&".join(filter(is_kept, text.split("&"))) for text in (query, fragment))
    return address + (query and "?" + query) + (fragment and "#" + fragment)
