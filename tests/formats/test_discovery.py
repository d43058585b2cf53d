import pytest

from crawler.formats.discovery import feed_links, icon_link
from crawler.model import Listed
from tests.formats.samples import URL, rss


def test_a_page_names_its_feeds_with_comments_last():
    page = b"""<html><head><base href="/b/">
        <link rel="alternate" type="application/rss+xml" title="Comments" href="c">
        <LINK REL=Alternate TYPE="application/atom+xml" title="Home > Caf&eacute;" HREF='a?x=1&copy=2'/>
        <link rel="feed" href="feed://other.example/f"><link rel="feed" href="/b/a?x=1&amp;copy=2">
        <link rel="alternate" type="application/json" href="/feed.json">"""
    assert feed_links(page, URL) == [
        Listed("https://site.example/b/a?x=1&copy=2", "Home > Café"),
        Listed("https://other.example/f"),
        Listed("https://site.example/feed.json"),
        Listed("https://site.example/b/c", "Comments"),
    ]


@pytest.mark.parametrize(
    "page",
    [
        "",
        '<a href="/feed.xml">RSS</a>',
        '<link rel="alternate" hreflang="de" href="/de">',
        '<link rel="alternate" type="application/json" href="/wp-json/wp/v2/pages/2">',
        '<link rel="alternate" type="application/rss+xml" href="javascript:a()">',
        '<!-- <link rel="feed" href="/a"> --><script>"<link rel=feed href=/b>"</script>',
        rss(head='<link rel="alternate" type="application/rss+xml" href="/a"/>'),
    ],
    ids=range(7),
)
def test_nothing_is_guessed(page):
    assert feed_links(page.encode(), URL) == []


def test_the_icon_is_the_pages_favicon():
    page = b"""<link rel="apple-touch-icon" href="/t.png"><link rel="icon" href="/i.svg">
        <link rel="shortcut icon" href="/i.ico">"""
    assert icon_link(page, URL) == "https://site.example/i.ico"
    assert icon_link(b'<link rel="icon" href="data:,">', URL) is None
