import gzip
import random
from dataclasses import astuple

import pytest

from crawler.formats.errors import NotAFeed, TooManyEntries
from tests.formats.samples import atom, entries, json_feed, only, read, rss

RUSSIAN, CHINESE = "Новости дня", "朱镕基的新闻"


def declared(label, title):
    return f'<?xml version="1.0" encoding="{label}"?>' + rss(f"<title>{title}</title>")


@pytest.mark.parametrize(
    ("body", "title"),
    [
        (b"\n" + declared("windows-1251", RUSSIAN).encode("cp1251"), RUSSIAN),
        (declared("cp-1251", RUSSIAN).encode("cp1251"), RUSSIAN),
        (declared("gb2312", CHINESE).encode("gbk"), CHINESE),
        (declared("utf-8", RUSSIAN).encode("utf-8-sig"), RUSSIAN),
        (declared("utf-16", RUSSIAN).encode("utf-16"), RUSSIAN),
        (declared("iso-8859-1", "café").encode("latin-1"), "café"),
        (declared("utf-8", "café @ thé").encode().replace(b"@", b"\xff"), "café \ufffd thé"),
        (json_feed({"title": "@"}).replace("@", RUSSIAN).encode("utf-8-sig"), RUSSIAN),
        (json_feed({"title": "@"}).replace("@", RUSSIAN).encode("utf-16"), RUSSIAN),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_document_itself_decides_its_encoding(body, title):
    assert only(body).title == title


def test_junk_around_the_root_changes_nothing():
    clean = rss("<guid>1</guid>", "<guid>2</guid>")
    notice = "<br /><b>Notice</b>: Undefined index<!-- <rss> --><?xml version='1.0'?>"
    assert read(f"{notice}{clean}<script>if (a < b) track('<item>')</script>") == read(clean)


def test_bare_ampersands_and_html_entities_cost_nothing():
    neighbour = "<guid>a&amp;b</guid><link>/?a=1&amp;b=2</link>"
    sloppy = "<title>R&D day at the caf&eacute;</title><link>https://a.example/?a=1&copy=2</link>"
    first, second = entries(rss(sloppy, neighbour))
    assert first.title == "R&D day at the café"
    assert first.url == first.written_link == "https://a.example/?a=1&copy=2"
    assert second == only(rss(neighbour))


def test_controls_are_dropped_and_surrogates_joined():
    text = "a\x00b\x08c&#0;&#8;&#55357;&#56832;&#xD83D;&#xDE00;&#xD800;&#99999999;"
    entry = only(rss(f"<guid>{text}</guid><title>{text}</title><description>{text}</description>"))
    assert entry.guid == entry.title == entry.content_html == "abc😀😀"


def test_references_inside_cdata_get_the_same_care():
    entry = only(rss("<description><![CDATA[a&#8;&#55357;&#56832; it&#146;s]]></description>"))
    assert entry.content_html == "a😀 it’s"


def test_json_strings_lose_their_controls_and_lone_surrogates():
    text = "a\x00\x1b\ud800b"
    entry = only(json_feed({"id": text, "title": text, "content_html": text, "tags": [text]}))
    assert entry.guid == entry.title == entry.content_html == entry.categories[0] == "ab"


def test_a_huge_link_and_an_inline_image_are_kept():
    link = "https://a.example/" + random.Random(1).randbytes(2500).hex()
    image = f'<img src="data:image/png;base64,{"A" * 2_000_000}">'
    found = entries(
        rss(f"<guid>{link}</guid><link>{link}</link>", f"<description><![CDATA[{image}]]></description>")
    )
    assert found[0].guid == found[0].url == link
    assert found[1].content_html == image


def test_a_json_id_is_the_same_as_number_or_string():
    assert only(json_feed({"id": 7})) == only(json_feed({"id": "7"}))


def test_a_raw_newline_in_a_json_string_is_read():
    assert only(json_feed({"id": "1", "content_text": "a@b"}).replace("@", "\n")).content_html == "a<br>b"


def test_links_follow_xml_base_but_guids_do_not():
    document = atom(
        '<id>one</id><link href="one"/>'
        '<content type="html" xml:base="img/">&lt;img src="a.png"&gt;</content>',
        root='xml:base="../posts/"',
    )
    entry = only(document)
    assert (entry.guid, entry.written_link, entry.url) == ("one", "one", "https://site.example/posts/one")
    assert entry.content_html == '<img src="https://site.example/posts/img/a.png">'


def test_what_identifies_an_entry_survives_a_move():
    document = rss(
        '<guid>1</guid><link>/1</link><description>&lt;a href="x"&gt;</description><enclosure url="a"/>'
    )
    here, there = only(document), only(document, "https://moved.example/feed")
    assert here.url != there.url
    assert (here.guid, here.written_link, here.written_digest) == ("1", "/1", there.written_digest)


def test_the_digest_follows_text_and_enclosures_but_not_dates_or_counts():
    def digest(extra, text="a"):
        return only(rss(f"<description>{text}</description>{extra}")).written_digest

    assert digest("") == digest("<pubDate>2020-01-01</pubDate><comments>4</comments>")
    assert len({digest(""), digest("", "b"), digest('<enclosure url="a"/>')}) == 3


def test_a_blank_guid_is_absent():
    assert only(rss("<guid> </guid><title>a</title>")).guid is None


def test_nothing_live_is_kept():
    entry = only(
        rss("""<title><![CDATA[Hi<script>alert(1)</script><img src=x onerror=alert(1)>]]></title>
        <link> java\nscript:alert(1)</link><enclosure url="javascript:alert(1)"/>
        <media:thumbnail url="javascript:alert(1)"/><podcast:transcript url="javascript:alert(1)"/>
        <description><![CDATA[<p onclick="alert(1)">a<script>alert(1)</script></p>]]></description>""")
    )
    assert (entry.title, entry.content_html) == ("Hi", "<p>a</p>")
    assert (entry.url, entry.image, entry.enclosures, entry.podcast) == (None, None, (), None)


def test_a_podcast_of_26_megabytes_is_read():
    notes = "<p>" + "Show notes. " * 2200 + "</p>"
    document = rss(*(f"<guid>{n}</guid><description><![CDATA[{notes}]]></description>" for n in range(1000)))
    assert len(document) > 26_000_000
    assert len(entries(document)) == 1000


def test_tag_soup_is_read():
    entry = only(
        rss("""<title>1 < 2</title><enclosure url=https://a.example/a.mp3 /><x:y>undeclared</x:y>
        <description><p>a<br>b &amp; c<p>d</b></description>
        <link>/?a=1&b=2</link><dc:creator>Ann</dc:creator>""")
    )
    assert (entry.title, entry.content_html) == ("1 < 2", "<p>a<br>b &amp; c</p><p>d</p><p></p>")
    assert (entry.url, entry.authors[0].name) == ("https://site.example/?a=1&b=2", "Ann")
    assert entry.enclosures[0].url == "https://a.example/a.mp3"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b" \r\n", "empty"),
        (b"<!DOCTYPE html><html><body>Back soon</body></html>", "an HTML page"),
        (b"<html><!-- <rdf:RDF></rdf:RDF> --><feed></feed></html>", "an HTML page"),
        (b"<error>No</error>", "not RSS"),
        (gzip.compress(b"x", mtime=0), "not RSS"),
        (b'{"error": "No"}', "not a JSON Feed"),
        (b"<rss><channel><title>Si", "cut short"),
        (b"<rss><channel><item><guid>1</guid>", "cut short"),
        (b'{"version": "https://jsonfeed.org/version/1", "items": [{"id"', "cut short"),
        (b'{"items": [' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_feed_is_refused_with_the_cause(body, cause):
    with pytest.raises(NotAFeed, match=cause):
        read(body)


@pytest.mark.parametrize("document", [rss(), atom(), json_feed()])
def test_a_feed_without_entries_is_a_feed(document):
    reading = read(document)
    assert (reading.slices, reading.complete, reading.info.title) == ([], True, "Site")


@pytest.mark.parametrize(
    "document",
    [
        rss("<guid>1</guid>", "<guid>2</guid>", "<guid>3</guid>"),
        rss("<guid>1</guid>", "<guid>2</guid>", "<guid>3</guid>").replace("item>", "ITEM>"),
        json_feed({"id": 1}, {"id": 2}, {"id": 3}),
    ],
)
def test_the_limit_on_entries_names_its_setting(document):
    assert len(read(document, max_entries=3).entries) == 3
    with pytest.raises(TooManyEntries, match="FEEDWRIGHT_MAX_ENTRIES"):
        read(document, max_entries=2)


def test_entities_that_expand_are_refused():
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(NotAFeed, match="entities"):
        read(f'<!DOCTYPE rss [<!ENTITY e0 "ha">{levels}]>' + rss("<title>&e9;</title>"))


def test_an_external_entity_is_not_read(tmp_path):
    (tmp_path / "note").write_text("private")
    doctype = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{(tmp_path / "note").as_uri()}">]>'
    assert only(doctype + rss("<title>&x;</title>")).title == "&x;"


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        ("", "no id"),
        ("<x>" * 5000 + "</x>" * 5000, "XML is nested too deeply"),
        (f"<description><![CDATA[{'<div>' * 5000}]]></description>", "HTML is nested too deeply"),
        ("<x/>" * 100_001, "more than 100,000 tags"),
    ],
    ids=lambda value: value[:12],
)
def test_an_unreadable_entry_costs_no_neighbour(item, reason):
    reading = read(rss("<guid>1</guid>", item, "<guid>3</guid>"))
    assert [entry.guid for entry in reading.entries.values()] == ["1", "3"]
    assert list(reading.unreadable) == [reading.slices[1]]
    assert reason in reading.unreadable[reading.slices[1]]


def test_json_members_of_the_wrong_type_are_ignored():
    keys = ["url", "title", "content_html", "date_published", "authors", "author", "tags", "attachments"]
    items = [{"id": n, **dict.fromkeys(keys, junk)} for n, junk in enumerate([None, True, [[]], {"a": {}}])]
    reading = read(json_feed(*items, None))
    assert [entry.guid for entry in reading.entries.values()] == ["0", "1", "2", "3"]
    assert all(not any(astuple(entry)[1:-1]) for entry in reading.entries.values())
    assert list(reading.unreadable.values()) == ["it is not a JSON object"]
