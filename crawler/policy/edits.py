"""Whether a change to a stored entry is worth an `entry.updated`. The new values are stored either way."""

import re
from collections.abc import Mapping
from html import unescape
from typing import Any

from crawler.model import Entry
from crawler.policy.counts import without_counters
from crawler.policy.links import file_address, without_visit
from crawler.policy.posts import plausible

# An entry's stored fields by name, as JSON would give them.
Values = Mapping[str, Any]

# Feeds make these afresh at each build.
_RESTAMPED = frozenset({"guid", "published_at", "updated_at"})
# These are what `keys.fingerprint` covers.
_WRITTEN = frozenset({"url", "title", "content_html", "summary_html", "enclosures"})

_LINK = re.compile(r"""https?://[^\s"'<>]+""")
_RECORDING = re.compile(r"\.(mp[34]|m4[abv]|aac|og[agv]|opus|webm)(\?|$)", re.IGNORECASE)
# A footnote's id is made from the entry's guid and link.
_FOOTNOTE = re.compile(r' (?:id="|href="#)[^"]*"')
_TAG_OR_SPACE = re.compile(r"<[^>]*>|\s+")
_WORD = re.compile(r"[a-z0-9]+", re.IGNORECASE)


def is_edit(old: Values, new: Values, *, rewritten: bool, now: float) -> bool:
    """Compare two readings by one parser.

    Unless the publisher has `rewritten` them, a link or text differs only by the address it was read from.
    """
    if plausible(old["published_at"], now) is None and plausible(new["published_at"], now) is not None:
        return True
    names = new.keys() - _RESTAMPED - (frozenset() if rewritten else _WRITTEN)
    return any(_differs(name, old, new) for name in names)


def is_edit_across_parsers(old: Values, new: Values) -> bool:
    """Of an entry whose written link, title, text or enclosures changed: would a reader notice?

    Two parsers' markup cannot be compared, so this goes by the words.
    """
    if _differs("url", old, new) or _differs("enclosures", old, new):
        return True
    return _wording(old["content_html"]) != _wording(new["content_html"])


def is_retitled(old_title: str | None, entry: Entry) -> bool:
    """Is the title that an older parser stored no reading of the one that is written now?"""
    written = entry.written_title
    if "<" in written or "&" in written:
        return not set(_WORD.findall(old_title or "")) <= set(_WORD.findall(written + unescape(written)))
    return _wording(old_title) != _wording(entry.title)


def _differs(name: str, old: Values, new: Values) -> bool:
    return bool(old[name] != new[name] and _essence(name, old[name]) != _essence(name, new[name]))


def _essence(name: str, value: Any) -> Any:
    if name == "categories":
        return sorted(value)
    if name == "enclosures":  # A length changes with every advertisement that is put into the file.
        return [file_address(enclosure["url"]) for enclosure in value]
    if name == "media":
        return [(file_address(each["url"]), each["title"], each["description"]) for each in value]
    return without_visits(without_counters(value) if name == "extensions" else value)


def without_visits(value: Any) -> Any:
    """A value of JSON, with no session or signature in the links anywhere in it."""
    if isinstance(value, str):
        return _LINK.sub(_lasting_link, _FOOTNOTE.sub("", value))
    if isinstance(value, dict):
        return {name: without_visits(each) for name, each in value.items()}
    if isinstance(value, list):
        return [without_visits(each) for each in value]
    return value


def _lasting_link(found: re.Match[str]) -> str:
    link = found[0].replace("&amp;", "&")
    return file_address(link) if _RECORDING.search(link) else without_visit(link)


def _wording(markup: str | None) -> str:
    """Latin text is compared without its other characters, which a parser may have decoded otherwise."""
    text = _TAG_OR_SPACE.sub("", markup or "")
    in_ascii = text.encode("ascii", "ignore").decode()
    other_letters = sum(character.isalpha() for character in text if not character.isascii())
    return text if other_letters > len(in_ascii) else in_ascii
