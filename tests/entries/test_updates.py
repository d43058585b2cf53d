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
        (
            [
                described(f"Fires as at {day}")
                for day in ("Thursday, 31 October", *["Friday, 1 November"] * 2)
            ],
            [0] * 3,
        ),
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
        ('<x:attr NS name="seeders" value="{}"/>', SAME),
        ('<x:attr NS name="size" value="{}"/>', EDIT),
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


def text(markup):
    return [item(1, description=markup)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("<p>It is late.</p>", "<div>\n  It is<br> <b>late</b>.</div>", SAME),
        ('<a href="https://a.example/b/">b</a>', '<a href="http://www.a.example/b">b</a>', SAME),
        (
            '<img src="/1.jpg?token-time=1&token-hash=a">',
            '<img src="/1.jpg?token-time=2&token-hash=b">',
            SAME,
        ),
        ('<img src="/1.jpg?h=0a1b2c3d4e5f6a7b8c9d0e">', '<img src="/1.jpg?h=9f8e7d6c5b4a3f2e1d0c9b">', SAME),
        ("Late again. 3 comments", "Late again. 14 comments", SAME),
        ("It leaves at 6.", "It leaves at 7.", EDIT),
        ("It leaves at six.", "It leaves at six?", EDIT),
        ("At six seven.", "At <s>six</s> seven.", EDIT),
        ('<a href="/a">here</a>', '<a href="/b">here</a>', EDIT),
        ('<a href="/?id=0a1b2c3d4e5f6a7b8c9d0e">a</a>', '<a href="/?id=9f8e7d6c5b4a3f2e1d0c9b">a</a>', EDIT),
        ('<img src="/1.jpg">', '<img src="/2.jpg">', EDIT),
    ],
)
def test_a_text_is_stored_and_announced_if_a_reader_would_notice(crawler, publish, old, new, expected):
    publish(text(old))
    before = crawler.entries()[0]["content_html"]
    assert publish(text(new)) == [expected]
    assert crawler.entries()[0]["content_html"] != before


def test_a_token_in_a_source_is_no_edit(crawler, publish):
    sources = (f'<source url="https://a.example/rss?k={n}a1b2c3d4e5f6a7b8c9d0e">A</source>' for n in (1, 2))
    assert publish(*map(extended, sources)) == [NEW, SAME]


def test_a_number_of_any_name_that_keeps_rising_is_a_counter(publish):
    assert publish(*(extended(f"<x:lu NS>{n}</x:lu>") for n in range(6))) == [NEW, EDIT, EDIT] + [SAME] * 3


def test_a_number_that_rises_in_many_entries_at_once_is_a_counter(publish):
    def read(times):
        return [item(n, extra=f'<x:lu xmlns:x="https://x.example/">{n + times}</x:lu>') for n in range(3)]

    assert publish(read(1), read(5)) == [(3, 0), SAME]


def test_a_text_that_grows_is_always_announced(crawler, publish):
    notes = [f"<p>We are looking at {part}.</p>" for part in "abcdefg"] + ["<p>Resolved</p>"]
    assert publish(*(text("".join(reversed(notes[:n]))) for n in range(1, 9))) == [NEW] + [EDIT] * 7


def test_edits_with_rests_between_them_are_all_announced(publish):
    assert sum(edits for _, edits in publish(*(text(f"Take {n // 2}") for n in range(18)))) == 8


def test_two_caches_with_two_texts_raise_a_few_events(publish):
    counts = publish(*[text("It is late."), text("It is late. It has now sunk as well.")] * 8)
    assert counts == [NEW] + [EDIT] * 5 + [SAME] * 10


def test_an_update_names_the_fields_that_changed(crawler, publish):
    publish([1], [item(1, title="New")], [item(1, title="New", description="New", link="https://a.example/")])
    assert [event["changed"] for event in crawler.events("entry.updated")] == [
        ["title"],
        ["content_html", "url"],
    ]


@pytest.mark.parametrize(
    ("markup", "old", "new", "expected"),
    [
        ('<a href="https://b.example/{}">this</a>', old, new, expected)
        for old, new, expected in [
            ("manual#install", "manual#upgrade", EDIT),
            ("?s=cats", "?s=dogs", EDIT),
            ("story?sid=12", "story?sid=13", EDIT),
            ("get?file=report_2025_final_v1.pdf", "get?file=report_2025_final_v2.pdf", EDIT),
            ("20250101/show.mp3", "20250102/show.mp3", EDIT),
            ("post#fn-1a", "post#fn-2b", SAME),
            ("a.png?se=2025-01-01&amp;sig=a", "a.png?se=2025-01-02&amp;sig=b", SAME),
        ]
    ]
    + [
        (
            '<video src="https://b.example/v.mp4" poster="https://b.example/{}"></video>',
            "a.png",
            "b.png",
            EDIT,
        )
    ],
)
def test_a_new_target_is_an_edit_unless_it_is_a_token(publish, markup, old, new, expected):
    assert publish(*([item(1, description=markup.format(each))] for each in (old, new))) == [NEW, expected]


@pytest.mark.parametrize("addition", ["More news. ", "2:1 ", '<img src="https://b.example/a.png">'])
def test_a_text_that_has_only_grown_is_not_restless(publish, addition):
    texts = [f"Open. {addition * n}" for n in range(8)] + [f"Resolved. {addition * 7}"]
    texts = [text + " ." * n for n, text in enumerate(texts)]
    assert publish(*([item(1, description=text)] for text in texts)) == [NEW] + [EDIT] * 8
