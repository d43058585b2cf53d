"""What each format asks of a feed, as tables. Only what some reader or directory depends on is here.

Fields go by the names that `outline.py` gives them, and `@url` is an attribute.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from crawler.formats.dates import parse_date
from crawler.formats.faults import NOT_A_DATE, Fault
from crawler.formats.inspection.outline import Field
from crawler.formats.inspection.reading import Remark
from crawler.formats.xml.names import ATOM
from crawler.policy.words import listed


class Finding(NamedTuple):
    remark: Remark
    # The name of the field that is at fault, or that was meant, or that is missing.
    about: str
    is_absence: bool = False


def _names(prefix: str, written: str) -> dict[str, str]:
    return {f"{prefix}{name}".lower(): name for name in written.split()}


# What a field must have. A missing title, link or guid is judged by the reading, not here.
REQUIRED = {
    "rss": "@version channel", "channel": "description", "enclosure": "@url @type @length",
    "media:thumbnail": "@url", "itunes:image": "@href", "itunes:category": "@text",
    "podcast:transcript": "@url @type", "podcast:chapters": "@url @type", "podcast:funding": "@url",
    "podcast:soundbite": "@starttime @duration", "podcast:image": "@href",
    "atom:feed": "@xmlns atom:id atom:updated", "atom:entry": "atom:updated", "atom:author": "atom:name",
    "atom:link": "@href", "atom:category": "@term",
    "json:feed": "json:version json:items", "json:attachments[]": "json:url json:mime_type",
    "json:hubs[]": "json:type json:url",
}  # fmt: skip
APPLE_REQUIRES = {"channel": "itunes:image itunes:category itunes:explicit language", "item": "enclosure"}

# By how a format's name starts: what its entries are called, and the element that holds them.
ENTRY_PLACES = {"rss2": ("item", "channel"), "atom": ("entry", "feed")}

_EXTENSIONS = (
    _names("content:", "encoded")
    | _names("dc:", "creator date subject language title description")
    | _names("itunes:", "author block category complete duration episode episodeType explicit image keywords")
    | _names("itunes:", "new-feed-url owner season subtitle summary title type")
    | _names("media:", "content description group keywords thumbnail title")
    | _names(
        "podcast:", "chapters episode funding guid image images locked person season soundbite transcript"
    )
    | _names("atom:", "link updated")
)
_ATOM = "author category contributor id link rights title updated"
_JSON = "author authors language title"
# The names that may stand in a field, each with its right spelling. Only these fields are looked into.
KNOWN = {
    "channel": _EXTENSIONS
    | _names("", "category cloud copyright description docs generator image item language lastBuildDate link")
    | _names("", "managingEditor pubDate rating skipDays skipHours textInput title ttl webMaster"),
    "item": _EXTENSIONS
    | _names("", "author category comments description enclosure guid link pubDate source title"),
    "image": _names("", "description height link title url width"),
    "media:group": _EXTENSIONS, "media:content": _EXTENSIONS, "itunes:category": _EXTENSIONS,
    "atom:feed": _EXTENSIONS | _names("atom:", f"{_ATOM} entry generator icon logo subtitle"),
    "atom:entry": _EXTENSIONS | _names("atom:", f"{_ATOM} content published source summary"),
    "atom:author": _names("atom:", "email name uri"),
    "json:feed": _names("json:", f"{_JSON} description expired favicon feed_url home_page_url hubs icon")
    | _names("json:", "items next_url user_comment version"),
    "json:item": _names("json:", f"{_JSON} attachments banner_image content_html content_text date_modified")
    | _names("json:", "date_published external_url id image summary tags url"),
    "json:attachments[]": _names("json:", "duration_in_seconds mime_type size_in_bytes title url"),
    "json:authors[]": _names("json:", "avatar name url"),
    "json:hubs[]": _names("json:", "type url"),
}  # fmt: skip
_ATTRIBUTES = {
    "enclosure": _names("", "length type url"),
    "guid": _names("", "isPermaLink"),
    "media:content": _names("", "duration fileSize height medium type url width"),
    "atom:link": _names("", "href hreflang length rel title type"),
    "atom:content": _names("", "src type"),
}
# By difflib's measure. `enclosur` and `enclosure` are 0.94 alike, and `subtitle` and `title` 0.77.
_ALIKE = 0.8
_MOST_COMPARED = 200  # Of one field's children or attributes, since comparing is slow.
_CONTAINERS = {"rss", "rdf:rdf", "json:attachments", "json:authors", "json:hubs", "url", "news:news"}
_ENTRIES = ("item", "atom:entry")
# Readers take one of each, and not all take the same.
_SINGLE = {
    "title", "link", "description", "guid", "pubdate", "content:encoded", "itunes:duration",
    "atom:id", "atom:title", "atom:content", "atom:summary", "atom:published", "atom:updated",
}  # fmt: skip

_DAY, _ZONE = r"\d{4}-\d\d-\d\d", r"(Z|[+-]\d\d:\d\d)"
_ODD_DATE = "is not the kind of date that belongs there, so some readers will not understand it"
_ISO_DATE = Fault("date_format", _ODD_DATE, "Write it as 2024-03-05T14:30:00Z.")
_RFC_3339 = rf"{_DAY}T\d\d:\d\d:\d\d(\.\d+)?{_ZONE}", _ISO_DATE
_W3C = rf"\d{{4}}(-\d\d)?|{_DAY}(T\d\d:\d\d(:\d\d(\.\d+)?)?{_ZONE})?", _ISO_DATE
_RFC_822 = (
    r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun),\s*)?\d\d?\s+(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r"\s+\d\d(\d\d)?\s+\d\d:\d\d(:\d\d)?\s+([+-]\d{4}|UTC?|GMT|Z|[ECMP][SD]T)",
    Fault("date_format", _ODD_DATE, "Write it as Tue, 05 Mar 2024 14:30:00 +0000."),
)


def _form(pattern: str, kind: str, example: str) -> tuple[str, Fault]:
    return pattern, Fault("value_invalid", f"is not {kind}", f"Write it as {example}.")


_MEDIA_TYPE = _form(r"[\w.+-]+/[\w.+-]+(\s*;.*)?", "a media type", "audio/mpeg, or whatever the file is")
_LANGUAGE = _form(r"[a-z]{2,3}([-_][a-z0-9]{1,8})*", "a language code", "en or pt-BR")
# The form that a value must have, and what to say if it has another.
FORMS = {
    "pubdate": _RFC_822, "lastbuilddate": _RFC_822,
    "dc:date": _W3C, "dcterms:modified": _W3C, "lastmod": _W3C, "news:publication_date": _W3C,
    "atom:published": _RFC_3339, "atom:updated": _RFC_3339,
    "json:date_published": _RFC_3339, "json:date_modified": _RFC_3339,
    "enclosure@type": _MEDIA_TYPE, "json:mime_type": _MEDIA_TYPE, "media:content@type": _MEDIA_TYPE,
    "language": _LANGUAGE, "json:language": _LANGUAGE,
    "rss@version": _form(r"2\.0.*|0\.9\d", "a version of RSS", "2.0"),
    "atom:feed@xmlns": _form(f"(?-i:{re.escape(ATOM[0])})", "Atom 1.0's namespace", ATOM[0]),
    "json:version": _form(
        r"https?://jsonfeed\.org/version/1(\.\d)?/?", "a version", "https://jsonfeed.org/version/1.1"
    ),
    "itunes:episodetype": _form("full|trailer|bonus", "a type of episode", "full, trailer or bonus"),
    "atom:link@rel": _form(r"[a-z][\w.-]*(\s+[a-z][\w.-]*)?|(https?|urn):\S+", "a relation", "one word"),
    "atom:link@type": _MEDIA_TYPE,
    "itunes:type": _form("episodic|serial", "a type of show", "episodic or serial"),
}  # fmt: skip

_REPEATED = Fault("element_repeated", "is there twice, and readers take either one", "Give it once.")
_JUDGED_BY_READING = {"title", "atom:title", "json:title"}
_EMPTY = Fault("value_empty", "is empty", "Fill it in, or leave it out.", "note")
_NOT_A_PERMALINK = Fault(
    "guid_not_permalink", "is no URL, but readers may take it for the post's link", 'Add isPermaLink="false".'
)


def unmet(field: Field, *, is_show: bool) -> Iterator[Finding]:
    """Each requirement that the field or its parts do not meet."""
    yield from _of_values(field)
    children = [each for each in field.children if each.name not in _ENTRIES]
    present = {each.name for each in children if not _is_empty(each)}
    if field.name in KNOWN:
        yield from _of_names(field, children)
    yield from _of_required(field, present, is_show=is_show)
    if field.name in KNOWN or field.name in _CONTAINERS:
        filled = present | _JUDGED_BY_READING
        for child in children:
            yield from unmet(child, is_show=is_show)
            if child.name in KNOWN.get(field.name, ()) and child.name not in filled:
                yield Finding(Remark(_EMPTY, child), child.name, is_absence=True)


def _of_required(field: Field, present: set[str], *, is_show: bool) -> Iterator[Finding]:
    present = present | {f"@{name}" for name, value in field.attrs.items() if value.strip()}
    known = _ATTRIBUTES.get(field.name, {})
    for name in islice(field.attrs, _MOST_COMPARED if known else 0):
        for meant in () if name in known else get_close_matches(name[:80], known, 1, _ALIKE):
            if meant not in field.attrs:
                present.add(f"@{meant}")
                yield Finding(Remark(misspelt(known[meant]), field, name), field.name)
    wanted = [name for name in REQUIRED.get(field.name, "").split() if name not in present]
    if attributes := [name[1:] for name in wanted if name[0] == "@"]:
        yield Finding(Remark(missing(f"{listed(attributes)} attribute"), field), field.name)
    for name in wanted:
        # RSS asks for the element, and no reader minds if it is empty.
        if name[0] != "@" and not (name == "description" and field.child(name)):
            yield Finding(Remark(missing(_label(name)), field), name, is_absence=True)
    for name in APPLE_REQUIRES.get(field.name, "").split() if is_show else ():
        if name not in present:
            fix = "Give each episode its audio." if name == "enclosure" else f"Add the {_label(name)}."
            fault = Fault("podcast_incomplete", f"has no {_label(name)}, which Apple Podcasts requires", fix)
            yield Finding(Remark(fault, field), name, is_absence=True)


def missing(label: str) -> Fault:
    says = f"has no {label.replace(' and ', ' or ')}, which its format requires"
    return Fault("member_missing", says, f"Add the {label}.")


def _label(name: str) -> str:
    return (
        f'"{name.removeprefix("json:")}"' if name.startswith("json:") else f"<{name.removeprefix('atom:')}>"
    )


def misspelt(right: str) -> Fault:
    says = "is spelt otherwise than readers expect, so many will pass over it"
    return Fault("name_misspelt", says, f"Spell it “{right}”.")


def _is_empty(field: Field) -> bool:
    if field.name.startswith("json:"):
        return isinstance(field.source, str | None) and not field.text
    return not (field.text or field.attrs.keys() - {"type"} or field.children)


def _of_values(field: Field) -> Iterator[Finding]:
    for attribute, value in [("", field.text), *field.attrs.items()]:
        pattern, fault = FORMS.get(f"{field.name}@{attribute}" if attribute else field.name, ("", None))
        if fault and value.strip() and not re.fullmatch(pattern, value.strip(), re.IGNORECASE):
            yield Finding(Remark(fault, field, attribute, value), field.name)
        elif fault and fault.code == "date_format" and len(value) > len("2024-03") and not parse_date(value):
            yield Finding(Remark(NOT_A_DATE, field, attribute, value), field.name)
    is_permalink = field.name == "guid" and field.attrs.get("ispermalink", "true").lower() == "true"
    if is_permalink and field.text and not re.match(r"[A-Za-z][\w+.-]*:", field.text):
        yield Finding(Remark(_NOT_A_PERMALINK, field, "", field.text), "permalink")


def _of_names(parent: Field, children: list[Field]) -> Iterator[Finding]:
    """Find what is repeated, and what is unknown but looks meant for something that readers know."""
    known, names, seen = KNOWN[parent.name], {each.name for each in children}, set()
    for child in children[:_MOST_COMPARED]:
        if child.name in seen and child.name in _SINGLE:
            yield Finding(Remark(_REPEATED, child), child.name)
        seen.add(child.name)
        local = child.written_name.rpartition(":")[2]
        if child.name in known:
            meant = child.name if local != known[child.name] else None
        elif (entry := next((name for name in _ENTRIES if name in known), None)) and _is_like_a_post(child):
            meant = entry
        else:
            meant = _nearest(parent.name, child.name.lower()[:80])
            meant = None if meant in _ENTRIES or (meant in names and meant in _SINGLE) else meant
        if meant:
            yield Finding(Remark(misspelt(known[meant]), child), meant)


def _is_like_a_post(field: Field) -> bool:
    """An element of the format's own namespace, with a title inside."""
    own = field.name.removeprefix("atom:")
    return ":" not in own and any(each.name in ("title", "atom:title") for each in field.children)


@lru_cache(maxsize=1024)
def _nearest(parent: str, name: str) -> str | None:
    prefix, _, local = name.rpartition(":")
    in_namespace = {
        each.rpartition(":")[2]: each for each in KNOWN[parent] if each.rpartition(":")[0] == prefix
    }
    # `source_id` is another thing than `source`.
    alike = (
        each for each in get_close_matches(local, in_namespace, 1, _ALIKE) if len(local) <= len(each) + 2
    )
    return next((in_namespace[each] for each in alike), None)
