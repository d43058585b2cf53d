"""`feed.updated`, and the changes to an entry's extensions and inherited fields that are edits."""

import json

import pytest

from tests.formats.samples import atom
from tests.support.documents import item, rss

NEW, SAME, EDIT = (1, 0), (0, 0), (0, 1)
ITUNES = 'xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"'


def described(text):
    return rss(1, head=f"<description>{text}</description>")


def with_artwork(name):
    return rss(1, head=f'<itunes:image {ITUNES} href="https://cdn.example/{name}"/>')


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([rss(1, title=title) for title in "abbb"], [0, 1, 0, 0]),
        ([with_artwork(name) for name in ("1.jpg", "2.jpg")], [0, 1]),
        ([rss(1), rss(1, head=f"<itunes:complete {ITUNES}>Yes</itunes:complete>")], [0, 1]),
        ([rss(1, head=f"<lastBuildDate>{n}</lastBuildDate><ttl>{n}</ttl>") for n in (1, 2)], [0, 0]),
        ([described(f"Built Mon, 0{n} Jan 2027 0{n}:00:00 GMT") for n in (1, 2, 3)], [0, 0, 0]),
        ([with_artwork(f"1.jpg?Expires={n}&amp;t={n}") for n in (1, 2, 3)], [0, 0, 0]),
        ([described(f"{n} members online") for n in (9, 12, 11, 11, 11)], [0, 0, 0, 1, 0]),
        ([with_artwork(f"1.jpg?v={token}") for token in ("a1", "2b", "c3")], [0, 0, 0]),
        # The first change of words cannot be told from a real one. The rest wait until the value rests.
        ([described(quote) for quote in "abcddd"], [0, 1, 0, 0, 1, 0]),
        ([rss(2, 1, head="<description>a</description>"), rss(2, 1)[:-60]], [0, 0]),
    ],
)
def test_when_a_feed_is_updated(crawler, publish, documents, expected):
    totals = []
    for document in documents:
        publish(document)
        totals.append(len(crawler.events("feed.updated")) - sum(totals))
    assert totals == expected


def extended(markup):
    return [item(1, extra=markup.replace(" NS", ' xmlns:x="https://x.example/"'))]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<x:point NS>45.2 -7{}</x:point>", EDIT),
        ('<x:value NS><x:valueRecipient split="{}"/></x:value>', EDIT),
        ("<x:severity NS>{}</x:severity>", EDIT),
        ("<x:discount NS>{}</x:discount>", EDIT),
        ("<x:comments NS>{}</x:comments>", SAME),
        ("<x:viewCount NS>{}</x:viewCount>", SAME),
        ('<x:community NS><x:starRating average="4.{0}"/><x:statistics views="{0}"/></x:community>', SAME),
    ],
)
def test_a_changed_extension_is_stored_and_is_an_edit_unless_it_counts(crawler, publish, markup, expected):
    assert publish(extended(markup.format(1)), extended(markup.format(77))) == [NEW, expected]
    assert "77" in json.dumps(crawler.entries()[0]["extensions"])


def test_a_corrected_base_or_author_reaches_stored_entries(crawler, publish):
    def document(site, author):
        head = f"<title>Site</title><author><name>{author}</name></author>"
        return atom('<id>1</id><link href="one"/>', head=head, root=f'xml:base="https://{site}.example/"')

    assert publish(document("a", "An"), document("b", "An"), document("b", "Ann")) == [NEW, EDIT, EDIT]
    [entry] = crawler.entries()
    assert (entry["url"], entry["authors"][0]["name"]) == ("https://b.example/one", "Ann")


def test_a_title_that_first_came_in_a_cut_document_is_stored_from_the_next_whole_one(crawler, publish):
    def titled(title):
        items = [{"id": str(n), "content_text": f"Post {n}"} for n in (2, 1)]
        return json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": title, "items": items})

    for document in (titled("Old"), titled("New")[:-10], titled("New")):
        publish(document)
    assert (crawler.feed()["title"], len(crawler.events("feed.updated"))) == ("New", 1)
