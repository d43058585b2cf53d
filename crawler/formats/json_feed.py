"""JSON Feed 1 and 1.1: cut into items, and read into the shared records."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from crawler.formats import extensions, faults, values
from crawler.formats.errors import NotAFeed, TooLarge, TooManyEntries, Unreadable
from crawler.formats.html import clean_body, text_as_html
from crawler.formats.links import Base, Place, Post, absolute_url, with_scheme
from crawler.formats.notes import note, note_tree
from crawler.formats.protocol import Document, LazyInfo, Source
from crawler.formats.text import one_line
from crawler.model import Author, Enclosure, Entry, FeedInfo, Podcast
from crawler.policy.hashing import digest, hash_bytes

# Numbers stay as written, so the id 7 is the id "7". Not being strict admits raw newlines in strings.
_decode = json.JSONDecoder(strict=False, parse_int=str, parse_float=str).raw_decode
_NEXT_TOKEN = re.compile(r"[^\s,:]|\Z")
_OPENING = re.compile(r"\s*\{")
# Servers print PHP's notices ahead of the feed.
_OPENING_AFTER_NOTICES = re.compile(
    r'\{\s*"(?:version|title|user_comment|home_page_url|feed_url|description|icon|language|authors?|items)"\s*:'
)
_OTHER_DOCUMENT = re.compile(r"<(?:\?xml|rss|feed|rdf|html|script)\b", re.IGNORECASE)
_LONGEST_NOTICES = 64 * 1024
_DATE_OR_STAMP = re.compile(r"'(?:[^']{0,30}\d\d:\d\d:\d\d[^']{0,30}|1\d{9}(?:\d{3}|\.\d+)?)'")

# Decoded, `{},` takes twenty times its size. These bound what is in memory at once.
MAX_VALUES = 500_000
MAX_HEAD = 4 * 2**20
# A comma or an opening bracket, outside a string, comes before each value.
_MOST_VALUES = re.compile(
    rf"""(?:(?:[^",{{\[]++|"(?:[^"\\]++|\\.)*+")*+[,{{\[]){{{MAX_VALUES}}}+""", re.DOTALL
)

Object = dict[str, Any]


@dataclass(slots=True)
class JsonFeed:
    head: Object = field(default_factory=dict)
    # Each item's hash and text. Decoded, they could take thirty times the memory.
    items: list[tuple[int, bytes]] = field(default_factory=list)
    lists_items: bool = False
    complete: bool = False


def cut(source: Source) -> Document | None:
    start = _start(source.text)
    if start is None:
        return None
    feed = _slice(source.text[start:], source.max_entries)
    return Document(
        "json1",
        _head_hash(feed.head),
        feed.items,
        feed.complete,
        (lambda item, info: _read_entry(_decode(item.decode())[0], source.base, info),),
        lambda: _read_info(feed, source.base),
    )


def _start(text: str) -> int | None:
    if _OPENING.match(text):
        return 0
    other = _OTHER_DOCUMENT.search(text, 0, _LONGEST_NOTICES)
    opening = _OPENING_AFTER_NOTICES.search(text, 0, other.start() if other else _LONGEST_NOTICES)
    return opening.start() if opening and "jsonfeed.org" in text else None


def _slice(text: str, max_entries: int) -> JsonFeed:
    feed = JsonFeed()
    try:
        _walk(text, feed, max_entries)
    except RecursionError:
        raise NotAFeed("the JSON is nested too deeply") from None
    except ValueError:
        if not feed.items:
            raise NotAFeed("the JSON is broken or cut short before its first complete item") from None
    if "jsonfeed.org" not in _text(feed.head, "version") and not (feed.items and "title" in feed.head):
        raise NotAFeed("the body is JSON, but not a JSON Feed")
    return feed


def _walk(text: str, feed: JsonFeed, max_entries: int) -> None:
    """Decode one member or item at a time, so that those before a cut are kept."""

    def skip(position: int) -> int:
        found = _NEXT_TOKEN.search(text, position)
        return found.start() if found else position

    decode = _BoundedDecoder(text).decode
    position, head_size = skip(text.index("{") + 1), 0
    while not text.startswith("}", position):
        start = position
        key, position = decode(position)
        position = skip(position)
        if key == "items" and text.startswith("[", position):
            position = skip(position + 1)
            while not text.startswith("]", position):
                _, end = decode(position)
                item = text[position:end].encode()
                feed.items.append((hash_bytes(item), item))
                position = skip(end)
                if len(feed.items) > max_entries:
                    raise TooManyEntries(max_entries)
            position += 1
            feed.lists_items = True
            head_size += len('"items":[]')
        else:
            feed.head[str(key)], position = decode(position)
            head_size += position - start
        if head_size > MAX_HEAD:
            raise TooLarge(f"the JSON has more than {MAX_HEAD:,} characters outside its items")
        position = skip(position)
    feed.complete = True


class _BoundedDecoder:
    """Shows Python's decoder only a window of the text, which holds at most MAX_VALUES values."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._move_window(0)

    def decode(self, position: int) -> tuple[Any, int]:
        """The value that starts here, and where it ends."""
        try:
            value, end = _decode(self._window, position - self._start)
        except json.JSONDecodeError as error:
            if error.pos < len(self._window) or self._start + len(self._window) == len(self._text):
                raise
            if position == self._start:
                raise TooLarge(f"an item or member of the JSON has over {MAX_VALUES:,} values") from None
            self._move_window(position)
            return self.decode(position)
        return value, self._start + end

    def _move_window(self, start: int) -> None:
        full = len(self._text) - start > MAX_VALUES and _MOST_VALUES.match(self._text, start)
        self._start, self._window = start, self._text[start : full.end() if full else None]


def _head_hash(head: Object) -> int:
    # Extensions are where build dates go.
    members = (
        _DATE_OR_STAMP.sub("", repr(value)) if key.startswith("_") else value for key, value in head.items()
    )
    return digest(*head, *members)


def _read_info(feed: JsonFeed, base: Base) -> FeedInfo:
    head = feed.head
    note_tree(head | {"items": []} if feed.lists_items or feed.items else head)
    if "items" in head:
        note(faults.ITEMS_NOT_AN_ARRAY, head["items"])
    hubs = [hub for hub in _objects(head, "hubs") if _text(hub, "type").lower() != "rsscloud"]
    return FeedInfo(
        format="json11" if "/1.1" in _text(head, "version") else "json1",
        title=one_line(_text(head, "title")),
        site_url=base.home_page(_text(head, "home_page_url")),
        description=one_line(_text(head, "description")),
        language=one_line(_text(head, "language")),
        image=base.file(_text(head, "icon")),
        icon_url=base.file(_text(head, "favicon", "icon")),
        self_url=base.link(_text(head, "feed_url")),
        hubs=tuple(dict.fromkeys(filter(None, (base.link(_text(hub, "url")) for hub in hubs)))),
        authors=_authors(head, base),
        extensions=extensions.from_json(head, unread=("expired",)),
        older_page_url=base.page_of_feed(_text(head, "next_url")),
    )


def _read_entry(item: Any, base: Base, info: LazyInfo) -> Entry:
    if not isinstance(item, dict):
        raise Unreadable("it is not a JSON object")
    note_tree(item)
    link = _text(item, "url", "external_url")
    markup, text, summary = _text(item, "content_html"), _text(item, "content_text"), _text(item, "summary")
    summary_html = text_as_html(summary)

    def site_url() -> str | None:
        return info().site_url

    url = base.link(with_scheme(link, site_url)) if link else absolute_url(_text(item, "id"), "")
    post = Post(base, url, link, site_url, names=(_text(item, "id"), _text(item, "title")))
    content_html = clean_body(markup, Place(post, base), declared_html=True)
    content_html = content_html or text_as_html(text) or summary_html
    published_at = values.date(_text(item, "date_published"))
    updated_at = values.date(_text(item, "date_modified"))
    # Each of these is read only if the member beside it is missing.
    stand_ins = {"external_url": "url", "banner_image": "image"}
    unread = ["language", *(name for name, instead_of in stand_ins.items() if _text(item, instead_of))]
    files = _objects(item, "attachments")
    seconds = next(
        filter(None, (values.duration(_text(file, "duration_in_seconds")) for file in files)), None
    )
    entry = Entry(
        guid=values.as_written(_text(item, "id")),
        url=url,
        title=one_line(_text(item, "title")),
        content_html=content_html or None,
        summary_html=summary_html if summary_html and summary_html != content_html else None,
        published_at=updated_at if published_at is None else published_at,
        updated_at=updated_at,
        authors=_authors(item, base),
        categories=values.distinct_categories(_strings(item, "tags"), one_line),
        image=base.file(_text(item, "image", "banner_image")),
        enclosures=values.distinct_enclosures(_attachment(file, post) for file in files),
        podcast=Podcast(duration_seconds=seconds) if seconds else None,
        extensions=extensions.from_json(item, unread),
        written_link=values.as_written(link),
        written_title=_text(item, "title"),
        written_date=_text(item, "date_published", "date_modified"),
        written_digest=digest(markup or text, summary, *(_text(file, "url") for file in files)),
    )
    return values.not_empty(entry)


def _attachment(file: Object, post: Post) -> Enclosure | None:
    link = with_scheme(_text(file, "url"), post.site_url)
    return values.enclosure(link, _text(file, "mime_type"), _text(file, "size_in_bytes"), post.feed)


def _text(source: Object, *keys: str) -> str:
    """The first of these members that is a string or number, and not blank."""
    for key in keys:
        value = source.get(key)
        if isinstance(value, str):
            if value.strip():
                return value
        elif value is not None:
            note(faults.NOT_A_STRING, value)
    return ""


def _list(source: Object, key: str) -> list[Any]:
    value = source.get(key)
    if value in (None, "") or isinstance(value, list):
        return value or []
    note(faults.NOT_AN_ARRAY, value)
    return [value]


def _strings(source: Object, key: str) -> list[str]:
    members = _list(source, key)
    strings = [each for each in members if isinstance(each, str)]
    if len(strings) < len(members):
        note(faults.NOT_STRINGS, source[key])
    return strings


def _objects(source: Object, key: str) -> list[Object]:
    members = _list(source, key)
    objects = [each for each in members if isinstance(each, dict)]
    if len(objects) < len(members):
        note(faults.NOT_AN_OBJECT, source[key])
    return objects


def _authors(source: Object, base: Base) -> tuple[Author, ...]:
    people, author = _objects(source, "authors"), source.get("author")
    if not people and isinstance(author, list):
        people = _objects(source, "author")
    elif not people:  # Version 1 has a single author.
        people = [author if isinstance(author, dict) else {"name": _text(source, "author")}]
    return values.distinct_authors(_author(person, base) for person in people)


def _author(person: Object, base: Base) -> Author | None:
    author = values.author(_text(person, "name"), "", _text(person, "url"), base, as_text=one_line)
    if author is None and any(person.values()):
        note(faults.NAMELESS_AUTHOR, person)
    return author
