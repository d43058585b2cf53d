"""A private feed's address is a secret, and entries are shown, shared and sent to webhooks."""

from html import escape

import pytest

from tests.formats.samples import atom, json_feed, read, rss

URL = "https://ann:SECRET@site.example/SECRET/feed-SECRET.xml?token=SECRET"
RELATIVE = [
    "#x",
    "#",
    "",
    " ",
    "?",
    "?x",
    "x",
    "./",
    ".",
    "x/../y",
    "https:",
    ";x",
    "/x",
    "//other.example/x",
]


def documents(link):
    markup = f'<a href="{link}">a</a><map><area href="{link}"></map><iframe src="{link}"></iframe>'
    author = f"<author><name>Ann</name><uri>{link}</uri></author>"
    links = "".join(f'<link rel="{rel}" href="{link}"/>' for rel in ("alternate", "self", "hub"))
    entry = f'<id>1</id>{links}{author}<content type="html">{escape(markup)}</content>'
    person = {"name": "Ann", "url": link}
    yield rss(f"<link>{link}</link><description>{escape(markup)}</description>", head=f"<link>{link}</link>")
    yield atom(entry, "<id>2</id>", head=links + author)
    yield atom(entry, head=links + author).replace("</entry>", "")
    yield atom(entry, head=links + author, root=f'xml:base="{link}"')
    yield atom(entry, head=links + author, root=f'xml:base="{URL}"')
    yield json_feed(
        {"id": "1", "url": link, "content_html": markup, "author": person},
        home_page_url=link,
        feed_url=link,
        authors=[person],
    )


@pytest.mark.parametrize("link", RELATIVE)
def test_no_link_takes_in_the_secret(link):
    for document in documents(link):
        reading = read(document, URL, private=True)
        assert reading.entries
        assert "SECRET" not in repr(reading)


@pytest.mark.parametrize("link", ["#x", "", "?", "https:"])
def test_the_feed_itself_is_no_picture_or_enclosure(link):
    item = f"""<guid>1</guid><enclosure url="{link}"/><media:thumbnail url="{link}"/>
        <description><![CDATA[<img src="{link}" srcset="{link}"><video poster="{link}">]]></description>"""
    reading = read(rss(item, head=f"<image><url>{link}</url></image>"), URL, private=True)
    assert reading.entries
    assert "SECRET" not in repr(reading)


def test_pictures_and_enclosures_keep_the_path_that_they_need():
    item = '<enclosure url="1.mp3"/><description>&lt;img src="a.png"&gt;&lt;a href="/b"&gt;</description>'
    [entry] = read(rss(item), URL, private=True).entries.values()
    assert entry.enclosures[0].url == "https://site.example/SECRET/1.mp3"
    assert '<img src="https://site.example/SECRET/a.png">' in entry.content_html
    assert 'href="https://site.example/b"' in entry.content_html


@pytest.mark.parametrize(
    ("path", "link"), [("/members/feed", "/members/posts/1"), ("/members/Xq81zk/feed", "/posts/1")]
)
def test_a_token_in_the_query_costs_a_link_its_folder_only_if_that_may_be_secret_too(path, link):
    reading = read(rss("<link>posts/1</link>"), f"https://site.example{path}?token=SECRET", private=True)
    assert [entry.url for entry in reading.entries.values()] == [f"https://site.example{link}"]
