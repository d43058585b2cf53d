"""Small documents for the parser's tests."""

import json
from datetime import UTC, datetime

from crawler.formats.document import cut_document

URL = "https://site.example/blog/feed.xml"
NAMESPACES = (
    'xmlns:atom="http://www.w3.org/2005/Atom" xmlns:dc="http://purl.org/dc/elements/1.1/" '
    'xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:media="http://search.yahoo.com/mrss/" '
    'xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd" '
    'xmlns:podcast="https://podcastindex.org/namespace/1.0" '
    'xmlns:sy="http://purl.org/rss/1.0/modules/syndication/"'
)


def rss(*items, head="<title>Site</title>"):
    body = "\n".join(f"<item>{item}</item>" for item in items)
    return f'<rss version="2.0" {NAMESPACES}><channel>{head}\n{body}\n</channel></rss>'


def atom(*entries, head="<title>Site</title>", root=""):
    body = "\n".join(f"<entry>{entry}</entry>" for entry in entries)
    return f'<feed xmlns="http://www.w3.org/2005/Atom" {NAMESPACES} {root}>{head}\n{body}\n</feed>'


def json_feed(*items, **head):
    return json.dumps(
        {"version": "https://jsonfeed.org/version/1.1", "title": "Site", **head, "items": items}
    )


def cut(document, url=URL, **options):
    return cut_document(document.encode() if isinstance(document, str) else document, url, **options)


def read(document, url=URL, *, skip=(), known_head=None, known_inherited=None, most_parsed=None, **options):
    known = {"known_head": known_head, "known_inherited": known_inherited}
    return cut(document, url, **options).read(skip=skip, most_parsed=most_parsed, **known)


def entries(document, url=URL):
    reading = read(document, url)
    assert not reading.unreadable
    return list(reading.entries.values())


def only(document, url=URL):
    [entry] = entries(document, url)
    return entry


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()
