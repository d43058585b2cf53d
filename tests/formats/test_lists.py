import pytest

from crawler.formats.lists import read_list
from crawler.formats.opml import write_opml
from crawler.model import InvalidInput, Listed

A, B = "https://a.example/feed", "https://b.example/rss?ids=1,2;x&copy=3"


def test_careless_opml_gives_every_url_and_says_what_it_skipped():
    feeds, skipped = read_list(
        f"""<opml><body><outline text="R&D"><outline title='Inner'>
          <outline text="Say "hi"" description="<a href="/x">x</a> <br/>" XMLURL="{A}"></outline>
        </outline><outline text="caf&eacute;" xmlurl=" {B} " /></outline>
        <!-- <outline xmlUrl="https://old.example/"/> -->
        <outline type="rss" text="Lost"/><outline type="link" text="More" url="https://c.example/a.opml"/>
        <outline text="Empty folder"/><outline xmlUrl="c.example/feed"/><outline xmlUrl="https://cut""".encode()
    )
    assert feeds == [
        Listed(A, 'Say "hi"', ("R&D", "Inner")),
        Listed(B, "café", ("R&D",)),
        Listed("c.example/feed"),
    ]
    assert skipped == [
        ("Lost", "it has no xmlUrl"),
        ("More", "it links to a page or another list, not to a feed"),
        ("the last outline", "the file is cut short here"),
    ]


def test_an_export_round_trips():
    feeds = [
        Listed(A),
        Listed(B, "<\"It's\" &amp; xmlUrl='x'/>", ("Новости",)),
        Listed("https://c.example/", "C", ("Новости", "a/b")),
        Listed(B, "Again", ("Other",)),
        Listed("https://d.example/", "D", ("Other",), private=True),
    ]
    assert read_list(write_opml(feeds)) == (feeds, [])
    assert read_list(write_opml([])) == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"My feeds\r\n\r\n  {A}  \r\n# a note\r\n{B}\r\n",
        f"{A}\r{B}\r",
        f"{A};\n{B};\n",
        f'url\n"{A}"\n"{B}"\n',
        f'{A} "news" "~A"\n{B} # mine\n',
        f"- [A]({A})\n- B: <{B}>\n",
        f'Exported today\n\nSite,Feed URL\nhttps://a.example/,{A}\n,\nhttps://b.example/,"{B}"\n',
        f'sep=;\nName;Adresse\nA, Inc.;{A}\nB;"{B}"\n',
        f"a.example\thttps://a.example/\t{A}\nb.example\thttps://b.example/\t{B}\n",
        f'{A},"{B}"',
        f"{A} {B}",
        f"{A}{B}",
        f"{A}\ufeff{B}",
    ],
    ids=range(14),
)
def test_a_list_is_read_however_it_was_saved(text, encoding):
    feeds, skipped = read_list(text.encode(encoding))
    assert ([feed.url for feed in feeds], skipped) == ([A, B], [])


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        (f"My list\n{A};{A}2;{A}3\n", [A, f"{A}2", f"{A}3"]),
        (f"{A};{A}2\nand these\n{A}3;{A}4", [A, f"{A}2", f"{A}3", f"{A}4"]),
        (f"{A}?x=1,Alpha\n{A}2,Beta", [f"{A}?x=1", f"{A}2"]),
        (f"{A},Alpha News\n{A}2\n{A}3.xml;Gamma\n{A}4", [A, f"{A}2", f"{A}3.xml", f"{A}4"]),
        (f"{A}?s=AB,CD\n{A},1.xml", [f"{A}?s=AB,CD", f"{A},1.xml"]),
        (f'{A},"Alpha\n{A}2,Beta\n{A}3,"Gamma"', [A, f"{A}2", f"{A}3"]),
        (f'Name,URL\n"Alpha,{A}\nBeta,{A}2', [A, f"{A}2"]),
        (f"Name,URL\nA, the blog,{A}\nBeta,{A}2", [A, f"{A}2"]),
        (f"{A}\n{A}/World,Business\n{A}2", [A, f"{A}/World,Business", f"{A}2"]),
        (f"{A}?c=1,2\n{A}/x,y", [f"{A}?c=1,2", f"{A}/x,y"]),
        (f"{A},120\n{A}2,45", [A, f"{A}2"]),
        (f"{A}?x=1,a.example\n{A}?x=2,b.example", [f"{A}?x=1", f"{A}?x=2"]),
        (f'title,url\n"12" vinyl","{B}"\nB,{A}', [B, A]),
        (f"title,feed,site\nA,,https://a.example/,\nB,{A},https://b.example/,", [A]),
        (f"\u202a{A}\u200e", [A]),
    ],
    ids=range(15),
)
def test_titles_neither_hide_urls_nor_stick_to_them(text, urls):
    assert [feed.url for feed in read_list(text.encode())[0]] == urls


def test_urls_come_back_as_written_and_other_lines_are_reported():
    urls = ["example.com/feed", "feed://a.example/x", "bücher.example", A, A]
    feeds, skipped = read_list("\n".join([*urls, "not a url"]).encode())
    assert [feed.url for feed in feeds] == urls
    assert skipped == [("not a url", "line 6 holds no URL")]


@pytest.mark.parametrize(
    "url",
    [
        f"{A}/a,b/rss",
        f"{A};session=1",
        f"{A}?ids=1,2",
        f"{A}/my feed.xml",
        "ann:secret@a.example/feed",
        f"{A}(1)",
        f"{A}/{A}?url={A}&also%3D{A}",
    ],
)
def test_a_url_alone_is_not_taken_apart(url):
    assert read_list(url.encode()) == ([Listed(url)], [])


def test_csv_columns_give_titles_and_folders():
    feeds, skipped = read_list(f"Title;Category;URL\nCafé;News;{A}\nLost;News;\n".encode("cp1252"))
    assert feeds == [Listed(A, "Café", ("News",))]
    assert skipped == [("Lost;News;", "line 3 holds no URL")]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"Dear diary,\nnothing today.",
        f'<!doctype html><a href="{A}">a</a>'.encode(),
        f'<?xml version="1.0"?><rss><channel><link>{A}</link></channel></rss>'.encode(),
        f'{{"url": "{A}"}}'.encode(),
        b"PK\x03\x04" + bytes(30) + A.encode(),
        b"<opml>" + b'<outline text="a">' * 1000,
    ],
    ids=range(7),
)
def test_a_file_that_is_no_list_is_refused(data):
    with pytest.raises(InvalidInput):
        read_list(data)


def test_outlines_that_are_commented_out_are_passed_over():
    feeds, skipped = read_list(
        b"""<opml><body><outline text="Boats">
        <outline text="Old" isComment="true"><outline text="Older">
        <outline xmlUrl="http://a.example/"/></outline>
        <outline xmlUrl="http://b.example/" isComment="false"></outline></outline>
        <outline xmlUrl="http://c.example/" isComment="TRUE"/>
        <outline xmlUrl="http://d.example/" isComment="false"/></outline></body></opml>"""
    )
    assert (feeds, skipped) == ([Listed("http://d.example/", folder=("Boats",))], [])


def test_a_feed_without_a_title_is_exported_under_its_sites_name():
    opml = write_opml([Listed("http://ann:pw@feeds.example/1", site_url="https://boats.example/?a&b")])
    assert b'text="boats.example"' in opml
    assert b'htmlUrl="https://boats.example/?a&amp;b"' in opml
    assert read_list(opml)[0] == [Listed("http://ann:pw@feeds.example/1")]
