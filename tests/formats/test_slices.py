import random
from html import escape

import pytest

from crawler.formats.errors import NotAFeed
from tests.formats.samples import atom, cut, entries, json_feed, read, rss

THREE = [
    rss(*(f"<guid>{n}</guid><description><![CDATA[<p>a</item>b</p>]]></description>" for n in "123")),
    atom(*(f"<id>{n}</id><!-- </entry> -->" for n in "123")),
    json_feed(*({"id": n, "content_text": "a}]"} for n in "123")),
]


def guids(reading):
    return [entry.guid for entry in reading.entries.values()]


def outline(document):
    return cut(document).contents_hash


@pytest.mark.parametrize("document", THREE)
def test_only_unseen_slices_are_parsed(document):
    first = read(document)
    again = read(document, skip=set(first.slices[1:]), known_head=first.head_hash)
    assert (again.slices, guids(again), again.info) == (first.slices, ["1"], None)
    assert all(-(2**63) <= value < 2**63 for value in [*first.slices, first.head_hash, outline(document)])


@pytest.mark.parametrize("date", ["lastBuildDate", "pubDate", "dc:date", "atom:updated"])
def test_build_dates_and_comments_do_not_change_the_outline(date):
    def built(at):
        return f"<!-- {at} -->" + rss("<guid>1</guid>", head=f"<{date}>{at}</{date}><!-- {at} -->") + at

    assert outline(built("Monday")) == outline(built("Tuesday"))


def test_entries_their_order_the_head_and_a_cut_all_change_the_outline():
    one, two = "<guid>1</guid>", "<guid>2</guid>"
    documents = [rss(one), rss(one, two), rss(two, one), rss(one, head=""), rss(one)[:-16]]
    assert len(set(map(outline, documents))) == len(documents)


def test_the_head_hash_ignores_the_entries():
    assert read(rss("<guid>1</guid>")).head_hash == read(THREE[0]).head_hash


def test_a_repeated_item_is_one_slice():
    assert len(read(rss("<guid>1</guid>", "<guid>1</guid>")).slices) == 1


@pytest.mark.parametrize("document", THREE)
def test_a_cut_anywhere_gives_only_complete_entries(document):
    whole = list(read(document).entries.items())
    counts = []
    for length in range(len(document) - len("</rss>")):
        try:
            reading = read(document[:length])
        except NotAFeed:
            counts.append(0)
            continue
        assert not reading.complete and not reading.unreadable
        assert list(reading.entries.items()) == whole[: len(reading.slices)]
        counts.append(len(reading.slices))
    assert counts == sorted(counts) and {0, 1, 2} <= set(counts)


@pytest.mark.parametrize(
    "document",
    [
        rss("<guid>1</guid>", "<guid>2</guid>").replace("</item>", "", 1),
        rss("<guid>1</guid>", "<guid>2</guid>").replace("</item>", ""),
        rss("<guid>1</guid>", "<guid>2</guid>").replace("item>", "Item>"),
        rss("<guid>1</guid><tags><item>a</item></tags>", "<guid>2</guid>"),
        rss("<guid>1</guid><description><![CDATA[never closed</description>", "<guid>2</guid>"),
        rss("<guid>1</guid><!-- never closed", "<guid>2</guid>"),
        rss("<guid>1</guid>", "<guid>2</guid>", head="<!-- <item><guid>0</guid></item> -->"),
        rss("<guid>1</guid>") + "<item><guid>2</guid></item>",
        rss("<guid>1</guid>", "<guid>2</guid>").removesuffix("</rss>"),
        rss("<guid>1</guid>", "<guid>2</guid>", head="<image><title>never closed"),
        rss("<guid>1</guid>", "<guid>2</guid>", head="<image>").replace("</item>", ""),
        rss("<guid>1</guid><source><category><source/>a</category></source>", "<guid>2</guid>"),
        rss("<guid>1</guid><textinput><author>a</author></textinput>", "<guid>2</guid>"),
        rss("<guid>1</guid><item></channel><entry></entry></item>", "<guid>2</guid>"),
        rss("<guid>1</guid>", "<guid>2</guid>").replace('version="2.0" ', 'version="2.0\n'),
    ],
    ids=range(15),
)
def test_broken_structure_loses_no_entry(document):
    reading = read(document)
    assert (guids(reading), reading.complete) == (["1", "2"], True)
    assert guids(read(document, skip={reading.slices[0]})) == ["2"]


@pytest.mark.parametrize("build", [rss, atom])
@pytest.mark.parametrize("opener, closer", [("<![CDATA[", "]]>"), ("<!--", "-->")])
def test_a_section_that_lost_its_end_does_not_take_a_later_entrys(build, opener, closer):
    texts = [f"one{opener}", "two", f"three{opener}", f"four{opener}{closer}", f"five{opener}{closer}"]
    reading = read(build(*(f"<id>{n}</id><summary>{text}</summary>" for n, text in enumerate(texts))))
    assert [(entry.guid, entry.content_html) for entry in reading.entries.values()] == list(
        zip("01234", ["one", "two", "three", "four", "five"], strict=True)
    )


@pytest.mark.parametrize("escaped", ["]]&gt;", "]]]]><![CDATA[>"])
def test_a_post_that_quotes_a_feed_stays_one_entry(escaped):
    quoted = f"<item></item><item><guid>0</guid><![CDATA[x{escaped}</item>"
    document = rss(f"<guid>1</guid><description><![CDATA[{quoted}]]></description>", "<guid>2</guid>")
    assert guids(read(document)) == ["1", "2"]


def random_item(rng, number):
    def text():
        words = ["café", "a & b", "<b>x</b>", "</item>", "<item>", "<!--", "😀", '<a href="p">q</a>', "\n"]
        written = " ".join(rng.choices(words, k=rng.randint(0, 5)))
        return rng.choice([escape(written), f"<![CDATA[{written}]]>"])

    names = ["title", "description", "content:encoded", "summary", "category", "dc:creator", "media:title"]
    parts = [f"<{name}>{text()}</{name}>" for name in names] + [
        f"<link>p/{number}?a=1&amp;b</link>",
        f'<atom:link xml:base="/{number}/" rel="enclosure" href="a.mp3"/>',
        "<author><name>Ann</name></author>",
        "<source><title>Elsewhere</title></source>",
        "<image><url>i.png</url><title>Picture</title></image>",
        f"<pubDate>{number % 28 + 1} Feb 2020 10:00 CET</pubDate>",
        f"<itunes:episode>{number}</itunes:episode>",
        '<podcast:transcript url="t.vtt"/>',
        "<!-- </item></entry> -->",
    ]
    return f"<id>{number}</id>" + "".join(rng.choices(parts, k=rng.randint(0, 12)))


@pytest.mark.parametrize("seed", range(10))
def test_parsing_by_slices_gives_what_parsing_the_whole_gives(seed):
    rng = random.Random(seed)
    for _ in range(20):
        items = [random_item(rng, number) for number in range(rng.randint(1, 8))]
        document = rng.choice([rss(*items), atom(*items), atom(*items, root='xml:base="../x/"')])
        # With a root tag this long, a document is not sliced.
        whole = entries(document.replace(" xmlns:", f' padding="{"x" * 9000}" xmlns:', 1))
        assert len(whole) == len(items)
        assert entries(document) == whole
