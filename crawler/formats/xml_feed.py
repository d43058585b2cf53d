"""From the elements of RSS and Atom to the shared records."""

import base64
import binascii
from collections.abc import Iterator

from crawler.formats import values
from crawler.formats.dates import parse_date
from crawler.formats.handlers import Field, Fields, Node, Parsed
from crawler.formats.html import (
    clean_html,
    looks_like_html,
    plain_text,
    text_as_html,
    untyped_as_text,
)
from crawler.formats.links import Base, absolute_url
from crawler.formats.text import one_line
from crawler.model import DAY, HOUR, MINUTE, Attachment, Author, Entry, FeedInfo, Podcast
from crawler.policy.hashing import digest

_CONTENT = ("content:encoded", "content", "fullitem", "xhtml:body", "body")
_SUMMARY = ("description", "summary", "dc:description")
_HTML_BY_DEFAULT = {"content:encoded", "fullitem", "xhtml:body", "body", "description"}
_PUBLISHED = ("pubdate", "published", "issued", "dcterms:issued", "dc:date", "created", "dcterms:created")
_UPDATED = ("updated", "modified", "dcterms:modified")
_EXPLICIT = {"yes": True, "true": True, "explicit": True, "no": False, "false": False, "clean": False}
_PERIODS = {"hourly": HOUR, "daily": DAY, "weekly": 7 * DAY, "monthly": 30 * DAY, "yearly": 365 * DAY}
_NO_PODCAST = Podcast()


def read_entry(node: Node) -> Entry:
    fields = node.fields
    guid = _first(fields, "guid", "id")
    title = _first(fields, "title", "dc:title", "itunes:title", "media:title")
    link, url = _alternate(fields)
    if not link and guid and guid.attrs.get("ispermalink", "true").lower() == "true":
        url = absolute_url(guid.text, "")
    content, summary = _bodies(fields)
    content_html, summary_html = _html(content), _html(summary)
    files = list(_files(fields))
    updated_at = _date(fields, _UPDATED)
    published_at = _date(fields, _PUBLISHED)
    podcast = _podcast(fields)
    source = dict.get(node.stock, "source", {})
    entry = Entry(
        guid=values.as_written(guid.text if guid else dict.get(node.stock, "id", "")),
        url=url,
        title=_plain(title),
        content_html=content_html or summary_html,
        summary_html=summary_html if content_html and summary_html != content_html else None,
        published_at=updated_at if published_at is None else published_at,
        updated_at=updated_at,
        authors=_authors(node.stock, node.base) or _authors(source, node.base),
        categories=values.distinct_categories(tag["term"] or "" for tag in dict.get(node.stock, "tags", ())),
        image=_image(fields) or (podcast.artwork if podcast else None),
        enclosures=values.distinct_enclosures(values.enclosure(*file) for file in files),
        podcast=podcast,
        written_link=values.as_written(link),
        written_title=title.text if title else "",
        written_date=_text(fields, *_PUBLISHED, *_UPDATED),
        written_digest=digest(
            content.text if content else "", summary.text if summary else "", *(file[0] for file in files)
        ),
    )
    return values.not_empty(entry)


def read_info(parsed: Parsed, family: str) -> FeedInfo:
    fields, stock, base = parsed.feed.fields, parsed.feed.stock, parsed.feed.base
    image = base.file(dict.get(stock, "image", {}).get("href") or "")
    return FeedInfo(
        format=_format(parsed.version, family),
        title=_plain(_first(fields, "title", "dc:title", "itunes:title")),
        site_url=_alternate(fields)[1],
        description=_plain(_first(fields, *_SUMMARY, "subtitle", "tagline", "itunes:summary")),
        language=one_line(dict.get(stock, "language", "")),
        image=_address(fields, "itunes:image", "logo") or image,
        icon_url=_address(fields, "icon"),
        self_url=_related(fields, "self"),
        hub_url=_related(fields, "hub"),
        authors=_authors(stock, base),
        suggested_interval=_suggested_interval(fields),
    )


def _format(version: str, family: str) -> str:
    if family == "rss" and version == "atom10":  # RSS 1.0 that declares Atom's namespace before its own.
        return "rss10"
    return version if version.startswith(family) else family


def _first(fields: Fields, *names: str) -> Field | None:
    """The first of these elements that has text. An extension's nested namesake comes last."""
    for name in names:
        if name in fields and (filled := [field for field in fields[name] if field.text]):
            return filled[0] if len(filled) == 1 else min(filled, key=lambda field: field.depth)
    return None


def _text(fields: Fields, *names: str) -> str:
    field = _first(fields, *names)
    return field.text if field else ""


def _date(fields: Fields, names: tuple[str, ...]) -> float | None:
    for name in names:
        if name in fields and (date := parse_date(_text(fields, name))) is not None:
            return date
    return None


def _decoded(field: Field) -> str:
    if field.attrs.get("mode") != "base64":
        return field.text
    try:
        return base64.b64decode(field.text.encode()).decode("utf-8", "replace")
    except binascii.Error:
        return field.text


def _plain(field: Field | None) -> str | None:
    if field is None:
        return None
    if "html" in field.type:
        return plain_text(_decoded(field)) or None
    return one_line(_decoded(field)) if field.type else untyped_as_text(field.text)


def _html(field: Field | None) -> str | None:
    if field is None:
        return None
    text = _decoded(field)
    if "html" in field.type or "xml" in field.type or (not field.type and looks_like_html(text)):
        return clean_html(text, field.base) or None
    return text_as_html(text) or None


def _bodies(fields: Fields) -> tuple[Field | None, Field | None]:
    """The fullest body, and the summary if that is another element."""
    bodies = []
    for name in (*_CONTENT, *_SUMMARY, "itunes:summary"):
        if name in fields and (field := _first(fields, name)) and _is_text(field):
            field.type = field.type or ("html" if name in _HTML_BY_DEFAULT else "")
            bodies.append(field)
    if not bodies:  # Beside any other text these are captions; alone, as at YouTube, they are the body.
        return _first(fields, "media:description", "itunes:subtitle"), None
    content, longest = bodies[0], max(bodies, key=lambda field: len(field.text))
    if len(longest.text) > 2 * len(content.text) + 200:  # Some put a caption where the article belongs.
        content = longest
    summary = _first(fields, *_SUMMARY)
    return content, summary if summary and summary.text != content.text else None


def _is_text(field: Field) -> bool:
    return "/" not in field.type or field.type.startswith("text/") or "xml" in field.type


def _links(fields: Fields, relation: str) -> list[Field]:
    links = fields.get("link", ())
    return [link for link in links if relation in (link.attrs.get("rel") or "alternate").lower().split()]


def _target(field: Field) -> str:
    return field.attrs.get("href") or field.attrs.get("url") or field.text


def _alternate(fields: Fields) -> tuple[str, str | None]:
    """The link to the web page as written, and resolved. RSS's own link comes before an Atom one."""
    links = [link for link in _links(fields, "alternate") if _target(link)]
    if len(links) > 1:
        links.sort(key=lambda link: (link.depth, not link.text, "html" not in (link.type or "html")))
    return (_target(links[0]), links[0].base.link(_target(links[0]))) if links else ("", None)


def _related(fields: Fields, relation: str) -> str | None:
    return next(filter(None, (link.base.link(_target(link)) for link in _links(fields, relation))), None)


def _address(fields: Fields, *names: str) -> str | None:
    return _first_url([field for name in names for field in fields.get(name, ())])


def _first_url(found: list[Field]) -> str | None:
    for field in found:
        if url := field.base.file(_target(field)):
            return url
    return None


def _is_image(field: Field) -> bool:
    return field.type.startswith("image") or field.attrs.get("medium") == "image"


def _is_playable(field: Field) -> bool:
    return field.type.startswith(("audio", "video")) or field.attrs.get("medium") in ("audio", "video")


def _files(fields: Fields) -> Iterator[tuple[str, str, str, Base]]:
    """The link as written, type, length and base of each enclosure."""
    media = filter(_is_playable, fields.get("media:content", ()))
    for field in (*fields.get("enclosure", ()), *_links(fields, "enclosure"), *media):
        yield (
            _target(field),
            field.type,
            field.attrs.get("length") or field.attrs.get("filesize", ""),
            field.base,
        )


def _image(fields: Fields) -> str | None:
    media = [
        field
        for field in fields.get("media:content", ())
        if _is_image(field) or not (field.type or "medium" in field.attrs)
    ]
    attached = filter(_is_image, (*fields.get("enclosure", ()), *_links(fields, "enclosure")))
    return _first_url([*fields.get("media:thumbnail", ()), *media, *attached])


def _authors(stock: dict[str, object], base: Base) -> tuple[Author, ...]:
    people = dict.get(stock, "authors")
    if not isinstance(people, list):
        return ()
    return values.distinct_authors(
        values.author(
            one.get("name") or one.get("text") or "", one.get("email") or "", one.get("href") or "", base
        )
        for one in map(dict, people)
    )


def _podcast(fields: Fields) -> Podcast | None:
    if not any(name.startswith(("itunes:", "podcast:")) for name in fields):
        return None
    podcast = Podcast(
        duration_seconds=values.duration(_text(fields, "itunes:duration")),
        episode=values.whole_number(_text(fields, "itunes:episode", "podcast:episode")),
        season=values.whole_number(_text(fields, "itunes:season", "podcast:season")),
        artwork=_address(fields, "itunes:image"),
        explicit=_EXPLICIT.get(_text(fields, "itunes:explicit").lower()),
        transcripts=tuple(_attachments(fields, "podcast:transcript")),
        chapters=next(_attachments(fields, "podcast:chapters"), None),
    )
    return None if podcast == _NO_PODCAST else podcast


def _attachments(fields: Fields, name: str) -> Iterator[Attachment]:
    for field in fields.get(name, ()):
        if url := field.base.file(_target(field)):
            yield Attachment(url, one_line(field.type), one_line(field.attrs.get("language", "")))


def _suggested_interval(fields: Fields) -> int | None:
    if minutes := values.whole_number(_text(fields, "ttl")):
        return min(minutes * MINUTE, _PERIODS["yearly"])
    period = _PERIODS.get(_text(fields, "sy:updateperiod").lower(), 0)
    return period // (values.whole_number(_text(fields, "sy:updatefrequency")) or 1) or None
