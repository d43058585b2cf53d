"""A small document cannot stand for a huge one, and an honest large one loses nothing."""

import json
from html import escape

import pytest

from crawler.formats import growth
from crawler.formats.errors import NotAFeed, TooLarge
from tests.formats.samples import atom, entries, json_feed, read, rss

LONG = "https://site.example/" + "a" * 1970 + "/"
SRCSET = '<img srcset="' + ", ".join(f"{n} {n}w" for n in range(1, 41)) + '">'


@pytest.fixture(autouse=True)
def lower_limit(monkeypatch):
    """Reaching the real one takes seconds."""
    monkeypatch.setattr(growth, "FOR_A_DOCUMENT", growth.Limit(8, 2))


def described(markup):
    return f"<link>{LONG}</link><description><![CDATA[{markup}]]></description>"


SWELLING = {
    "srcset": described(SRCSET * 100),
    "links": described("<a href=a></a>" * 2000),
    "links within the page": described("<a href=#a></a>" * 2000),
    "escaped links": described("<a href=a></a>" * 400).replace("a" * 1970, '"' * 1970),
    "frames": described("<iframe src=a></iframe>" * 400),
    "enclosures": f'<x xml:base="{LONG}">' + '<enclosure url="a"/>' * 2000 + "</x>",
    "reopened link": described(f'<p><a href="{LONG * 6}">' + "<p>a" * 190),
    "keywords": "<itunes:keywords>" + "a," * 50_000 + "</itunes:keywords>",
}


@pytest.mark.parametrize("name", SWELLING)
def test_an_entry_that_swells_is_refused_and_a_feed_of_them_too(name):
    reading = read(rss("<guid>1</guid>", f"<guid>2</guid>{SWELLING[name]}", "<guid>3</guid>"))
    assert [entry.guid for entry in reading.entries.values()] == ["1", "3"]
    assert "would grow by more than 1 MB" in reading.unreadable[reading.slices[1]]
    with pytest.raises(TooLarge, match="would grow by more than 8 MB"):
        read(rss(*(f"<guid>{n}</guid>{SWELLING[name]}" for n in range(140))))


@pytest.mark.parametrize(
    ("count", "item", "head"),
    [
        (4000, "", f"<author><name>{'a' * 4000}</name></author>"),
        (300, f'<media:group xmlns:x="urn:{"x" * 400}">' + "<x:a/>" * 120 + "</media:group>", ""),
        (300, f"<media:title>{'a' * 1000}</media:title>" + '<media:content url="/a"/>' * 60, ""),
    ],
    ids=["authors", "extensions", "captions"],
)
def test_small_copies_add_up_to_a_refusal(count, item, head):
    with pytest.raises(TooLarge, match="would grow"):
        read(atom(*(f"<id>{n}</id>{item}" for n in range(count)), head=head))


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        (f'<a xmlns:x="{"u" * 501}" x:a=""/>', "namespace"),
        (f"<a xmlns:x={'u' * 501}><x:b/></a>", "namespace"),
        ("<a " + " ".join(f'a{n}=""' for n in range(20_000)) + "/>", "too many attributes"),
        (f"<title>{'a ' * 2_000_001}</title>", "words"),
    ],
    ids=range(4),
)
def test_an_entry_whose_parts_would_fill_memory_is_refused(item, reason):
    [refusal] = read(rss("<guid>1</guid>", f"<guid>2</guid>{item}")).unreadable.values()
    assert reason in refusal


@pytest.mark.parametrize("frame", ['"_x": [%s]', '"items": [{"id": "1", "_x": [%s]}]', '"items": [[%s]]'])
def test_json_of_countless_values_is_refused(frame):
    with pytest.raises(TooLarge, match="500,000 values"):
        read('{"version": "https://jsonfeed.org/version/1", %s}' % (frame % ("{}," * 300_000 + "{}")))


def test_json_items_may_have_any_number_of_values_between_them():
    items = [{"id": n, "title": 'a,"[{\\', "counts": [1] * 9000} for n in range(130)]
    document = json_feed(*items)
    assert [entry.guid for entry in entries(document)] == [str(n) for n in range(130)]
    broken = read(document.replace(json.dumps(items[100]), "{oops}"))
    assert (len(broken.entries), broken.complete) == (100, False)


def test_a_large_gallery_with_relative_addresses_and_a_long_link_is_whole():
    link = "https://site.example/" + "%D0%B0" * 30 + "/"
    pictures = "".join(f'<img src="{n}.jpg" srcset="{n}-s.jpg 400w, {n}-l.jpg 900w">' for n in range(300))
    posts = [f"<link>{link}{n}/</link><description>{escape(pictures)}</description>" for n in range(20)]
    assert [entry.content_html.count(link) for entry in entries(rss(*posts))] == [900] * 20


@pytest.mark.parametrize("unclosed", [1, 600])
def test_many_items_are_read_although_some_lack_their_end_tag(unclosed, monkeypatch):
    monkeypatch.setattr("crawler.formats.xml.tree.MAX_TAGS", 1000)
    items = (f"<guid>{n}</guid><title>a</title>" for n in range(600))
    found = entries(rss(*items).replace("</item>", "", unclosed))
    assert [entry.guid for entry in found] == [str(n) for n in range(600)]


def test_a_document_that_must_be_parsed_whole_has_a_limit_on_tags(monkeypatch):
    monkeypatch.setattr("crawler.formats.xml.tree.MAX_TAGS_AT_ONCE", 100)
    with pytest.raises(NotAFeed, match="cannot be told apart"):
        read(rss(*(f"<guid>{n}</guid>" for n in range(100))).replace("</item>", "", 1))


def test_what_every_entrys_source_repeats_is_bounded():
    info = read(rss("<guid>1</guid>", head=f"<title>{'a' * 10**5}</title><link>{LONG * 50}</link>")).info
    assert (len(info.title), info.site_url) == (2048, None)
