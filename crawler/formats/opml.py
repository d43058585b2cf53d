"""OPML, read tag by tag: most real exports are not well-formed XML."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from html import escape

from crawler.formats.text import attributes, one_line, scrub
from crawler.model import InvalidInput, Listed
from crawler.policy import urls

MAX_FOLDER_DEPTH = 100
# OPML allows further attributes only in a namespace.
NAMESPACE = "urn:feedwright:opml"
# An import loses nothing by these attributes: the first are read, and the feed itself gives the others.
_NO_LOSS = {"text", "title", "type", "xmlurl", "url", "category"}
_NO_LOSS |= {"htmlurl", "description", "language", "version"}
_FLAGS = {"private", "untitled", "iscomment"}

_COMMENT = re.compile(r"<!--(?:.*?-->|(.*))", re.DOTALL)
# Descriptions hold bare quotes and tags, so an outline is taken to run up to the next one.
_BOUNDARY = re.compile(r"<(/?outline|/body|/opml)(?=[\s/>])", re.IGNORECASE)


def read_opml(text: str) -> tuple[list[Listed], list[tuple[str, str]]]:
    feeds: list[Listed] = []
    skipped: list[tuple[str, str]] = []
    folders: list[tuple[str, ...]] = [()]  # For each open outline, the folder that its children are in.
    for tag in _outline_tags(text):
        if tag is None:
            if len(folders) > 1:
                folders.pop()
            continue
        outline = attributes(tag)
        title = one_line(outline.get("text", "")) or one_line(outline.get("title", ""))
        if _is_set(outline, "untitled"):
            title = None
        kind = outline.get("type", "").lower()
        url = outline.get("xmlurl") or (outline.get("url", "") if kind in ("rss", "atom") else "")
        url = scrub(url).strip()
        is_open = _is_open(tag)
        if ">" not in tag:
            skipped.append((title or "the last outline", "the file is cut short here"))
        elif url:
            folder = folders[-1] or _category(outline.get("category", ""))
            feeds.append(
                Listed(url, title, folder, _is_set(outline, "private"), ignored=_ignored(outline, tag))
            )
        elif kind in ("link", "include"):
            skipped.append((title or "an outline", "it links to a page or another list, not to a feed"))
        elif not is_open and (kind in ("rss", "atom") or "xmlurl" in outline or "htmlurl" in outline):
            skipped.append((title or "an outline", "it has no xmlUrl"))
        if is_open:
            folders.append((*folders[-1], title) if title and not url else folders[-1])
            if len(folders[-1]) > MAX_FOLDER_DEPTH:
                raise InvalidInput(f"the OPML file nests folders more than {MAX_FOLDER_DEPTH} deep")
    return _reconciled(feeds), skipped


def _outline_tags(text: str) -> Iterator[str | None]:
    """What follows each `<outline`, or None for an end tag. An `isComment` one is left out whole."""
    open_in_comment = 0
    parts = _BOUNDARY.split(_COMMENT.sub(lambda comment: comment[1] or "", text))
    for name, tag in zip(parts[1::2], parts[2::2], strict=True):
        is_end = name[0] == "/"
        is_comment = not is_end and "iscomment" in tag.lower() and _is_set(attributes(tag), "iscomment")
        if open_in_comment or is_comment:
            open_in_comment += -1 if is_end else _is_open(tag)
        else:
            yield None if is_end else tag


def _is_open(tag: str) -> bool:
    return not tag.rstrip().endswith("/>")


def _category(categories: str) -> tuple[str, ...]:
    """The first of `/Boats/Sail,/Travel`, as a folder."""
    paths = (tuple(filter(None, map(one_line, path.split("/")))) for path in categories.split(","))
    return next(filter(None, paths), ())[:MAX_FOLDER_DEPTH]


def _is_set(attributes: dict[str, str], flag_name: str) -> bool:
    """Under any prefix, since a program that rewrites the file may choose its own."""
    flags = (value for name, value in attributes.items() if name.rpartition(":")[2] == flag_name)
    return any(flag.strip().lower() in ("true", "1", "yes") for flag in flags)


def _ignored(attributes: dict[str, str], tag: str) -> tuple[str, ...]:
    """The attributes that have a value but no effect, spelt as they are in the tag."""
    names = [
        name
        for name, value in attributes.items()
        if value and name not in _NO_LOSS and name.rpartition(":")[2] not in _FLAGS
    ]
    if not names:
        return ()
    spellings = {word.lower(): word for word in re.findall(r"[\w:.-]+", tag)}
    return tuple(spellings.get(name, name) for name in names)


def _reconciled(feeds: list[Listed]) -> list[Listed]:
    """Some readers list each feed at the top, and again in its folder. All mentions get the first folder."""
    folders = {feed.url: feed.folder for feed in reversed(feeds) if feed.folder}
    private = {feed.url for feed in feeds if feed.private}
    return [
        replace(feed, folder=feed.folder or folders.get(feed.url, ()), private=feed.url in private)
        for feed in feeds
    ]


@dataclass(slots=True)
class _Folder:
    feeds: list[Listed] = field(default_factory=list)
    folders: dict[str, "_Folder"] = field(default_factory=dict)


def write_opml(feeds: Iterable[Listed]) -> bytes:
    top = _Folder()
    for feed in feeds:
        folder = top
        for name in feed.folder:
            folder = folder.folders.setdefault(name, _Folder())
        folder.feeds.append(feed)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<opml version="2.0" xmlns:feedwright="{NAMESPACE}">',
        "  <head><title>Feedwright subscriptions</title></head>",
        "  <body>",
        *_outlines(top, "    "),
        "  </body>",
        "</opml>\n",
    ]
    return "\n".join(lines).encode()


def _outlines(folder: _Folder, indent: str) -> Iterator[str]:
    for feed in folder.feeds:
        yield f'{indent}<outline type="rss" {" ".join(_attributes_of(feed))}/>'
    for name, inner in folder.folders.items():
        yield f"{indent}<outline {_named(name)}>"
        yield from _outlines(inner, indent + "  ")
        yield f"{indent}</outline>"


def _attributes_of(feed: Listed) -> Iterator[str]:
    # OPML requires a text, and readers show an empty one as a blank row.
    yield _named(feed.title or urls.hostname(feed.site_url or "") or urls.hostname(feed.url))
    yield f'xmlUrl="{_quoted(feed.url)}"'
    if feed.site_url:
        yield f'htmlUrl="{_quoted(feed.site_url)}"'
    if feed.private:
        yield 'feedwright:private="true"'
    if not feed.title:  # Or an import would keep the host's name, and hide the feed's later title.
        yield 'feedwright:untitled="true"'


def _named(title: str) -> str:
    quoted = _quoted(title)
    return f'text="{quoted}" title="{quoted}"'


def _quoted(value: str) -> str:
    return escape(scrub(value))
