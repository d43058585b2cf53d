"""Whether a change to a stored entry is one that a reader would notice. It is stored either way."""

import re
from collections import Counter
from collections.abc import Mapping
from html import unescape
from typing import Any

from crawler.model import Entry
from crawler.policy.counts import without_counted_words, without_counters
from crawler.policy.links import file_address, target_of
from crawler.policy.posts import plausible

# An entry's stored fields by name, as JSON would give them.
Values = Mapping[str, Any]

# A text that grows may lose this many words, as when "Investigating" becomes "Resolved".
FEW_WORDS = 5

# Feeds make these afresh at each build.
_RESTAMPED = frozenset({"guid", "published_at", "updated_at"})
# These are what `keys.fingerprint` covers.
_WRITTEN = frozenset({"url", "title", "content_html", "summary_html", "enclosures"})

_LINK = re.compile(r"""https?://[^\s"'<>]+""")
# Stored markup is sanitised, so its attributes are in double quotes.
_TARGET = re.compile(r' (?:href|src|poster)="([^"#][^"]*)')
# Sites number footnotes afresh at each build, and put tracking into fragments, as in #xtor=RSS-1.
_PASSING_FRAGMENT = re.compile(r"fn|note|ref|=|[\da-f]{6}", re.IGNORECASE)
_TAG = re.compile(r"<[^>]*>")
# Striking words out changes what a text says.
_STRUCK = re.compile(r"</?(s|del|strike)>")
_LETTERS = re.compile(r"[\u2e80-\u9fff]|[^\W\d\u2e80-\u9fff]+")
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[a-z0-9]+", re.IGNORECASE)


def noticed(old: Values, new: Values, *, rewritten: bool, now: float) -> set[str]:
    """The fields in which a reader would notice a change, between two readings by one parser.

    `rewritten` says that the link, title, text or files changed as the publisher wrote them. If not, they
    are left out: a relative link reads differently after the feed has moved, and that is no edit.
    """
    names = new.keys() - _RESTAMPED - (frozenset() if rewritten else _WRITTEN)
    changed = {name for name in names if _differs(name, old, new)}
    if plausible(old["published_at"], now) is None and plausible(new["published_at"], now) is not None:
        changed.add("published_at")
    return changed


def noticed_across_parsers(old: Values, new: Values) -> set[str]:
    """The same for an entry whose written link, text or enclosures changed since an older parser read it."""
    changed = {name for name in ("url", "enclosures") if _differs(name, old, new)}
    if _wording(old["content_html"]) != _wording(new["content_html"]):
        changed.add("content_html")
    return changed


def is_retitled(old_title: str | None, entry: Entry) -> bool:
    """Did the publisher change the title? An older parser may have stored `<b> tags` as `tags`."""
    written = entry.written_title
    if "<" in written or "&" in written:
        return not set(_WORD.findall(old_title or "")) <= set(_WORD.findall(written + unescape(written)))
    return _wording(old_title) != _wording(entry.title)


def has_grown(old: Values, new: Values) -> bool:
    """Were words, numbers or pictures added to the text, rather than swapped for others?"""
    before, after = (_parts(each["content_html"] or "") for each in (old, new))
    lost, gained = (before - after).total(), (after - before).total()
    return lost <= FEW_WORDS and gained > 2 * lost


def _parts(markup: str) -> Counter[str]:
    """All numbers count as one word, since the times in a growing text may all change. So do pictures."""
    text = _text(markup)
    return Counter(_LETTERS.findall(text)) + Counter(
        {"0": len(_NUMBER.findall(text)), "<img": markup.count("<img")}
    )


def _target(link: str) -> str:
    page, _, fragment = unescape(link).partition("#")
    return target_of(page) + ("" if _PASSING_FRAGMENT.search(fragment) else fragment)


def _differs(name: str, old: Values, new: Values) -> bool:
    return bool(old[name] != new[name] and _essence(name, old[name]) != _essence(name, new[name]))


def _essence(name: str, value: Any) -> Any:
    """What a reader sees of a field."""
    match name:
        case "title":
            return "".join((value or "").split())
        case "content_html" | "summary_html":
            words = without_counted_words(without_visits(_text(_STRUCK.sub("~", value or ""))))
            targets = dict.fromkeys(map(_target, _TARGET.findall(value or "")))
            return "".join(words.split()), list(targets)
        case "categories":
            return sorted(value)
        case "enclosures":  # A length changes with every advertisement that is put into the file.
            return [file_address(enclosure["url"]) for enclosure in value]
        case "media":
            return [(file_address(each["url"]), each["title"], each["description"]) for each in value]
        case "extensions":
            return without_visits(without_counters(value))
    return without_visits(value)


def without_visits(value: Any) -> Any:
    """A value of JSON, with no session, token or signature in the links anywhere in it."""
    if isinstance(value, str):
        return _LINK.sub(lambda found: target_of(found[0].replace("&amp;", "&")), value)
    if isinstance(value, dict):
        return {name: without_visits(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_visits(each) for each in value]
    return value


def _text(markup: str | None) -> str:
    return unescape(_TAG.sub(" ", markup or ""))


def _wording(markup: str | None) -> str:
    """Latin text is compared without its other characters, which a parser may have decoded otherwise."""
    text = "".join(_TAG.sub("", markup or "").split())
    in_ascii = text.encode("ascii", "ignore").decode()
    other_letters = sum(character.isalpha() for character in text if not character.isascii())
    return text if other_letters > len(in_ascii) else in_ascii
