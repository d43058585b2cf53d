import pytest

from crawler.formats.discovery import feed_links, icon_links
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
        '<a href="/tag/rss">On feeds</a><a href="/feedback">Write</a><a href="//other.example/feed">Ann</a>',
        '<a href="https://one.example/feed">RSS</a><a href="https://two.example/feed">RSS</a>',
        '<link rel="alternate" hreflang="de" href="/de">',
        '<link rel="alternate" type="application/json" href="/wp-json/wp/v2/pages/2">',
        '<link rel="alternate" type="application/rss+xml" href="javascript:a()">',
        '<!-- <link rel="feed" href="/a"> --><script>"<link rel=feed href=/b>"</script>',
        rss(head='<link rel="alternate" type="application/rss+xml" href="/a"/>'),
    ],
    ids=range(8),
)
def test_nothing_is_guessed(page):
    assert feed_links(page.encode(), URL) == []


def test_the_icon_is_the_pages_favicon():
    page = b"""<link rel="apple-touch-icon" href="/t.png"><link rel="icon" href="/i.svg">
        <link rel="shortcut icon" href="/i.ico">"""
    assert icon_links(page, URL) == [f"https://site.example/{name}" for name in ("i.ico", "t.png", "i.svg")]


@pytest.mark.parametrize(
    "href",
    [
        "/feed",
        "/feed/",
        "/rss.xml",
        "/blog/atom.xml",
        "/index.xml",
        "/posts.rss",
        "/?feed=rss2",
        "/feeds/all.xml",
    ],
)
def test_a_plain_link_to_a_feed_counts_if_none_is_declared(href):
    plain = f'<a href="/about">About</a><a class="icon" href="{href}"><img src="i.png"></a>'.encode()
    assert feed_links(plain, URL) == [Listed("https://site.example" + href)]
    assert feed_links(plain + b"<link rel=feed href=/x>", URL) == [Listed("https://site.example/x")]


def test_the_one_link_called_rss_may_lead_to_another_site():
    page = b'<a href="https://host.example/show"> RSS feed </a>'
    assert feed_links(page, URL) == [Listed("https://host.example/show", "RSS feed")]


def test_a_youtube_handle_is_resolved_by_its_page():
    page = b'<link rel="canonical" href="https://www.youtube.com/channel/UCa1">'
    feed = Listed("https://www.youtube.com/feeds/videos.xml?channel_id=UCa1")
    assert feed_links(page, "https://www.youtube.com/@boats") == [feed]
    assert feed_links(page, URL) == []


def test_a_mastodon_server_is_known_by_its_page():
    page, url = b'<div class="app-holder" id="mastodon"></div>', "https://boats.example/tags/rope"
    assert feed_links(page, url) == [Listed(url + ".rss")]
    assert feed_links(b'<a id="mastodon" href="/me">Mastodon</a>', url) == []


@pytest.mark.parametrize(
    "link",
    [
        '<a href="/b"><span>RSS</span></a>',
        '<a href="/b" aria-label="RSS feed"><i class="icon"></i></a>',
        '<a href="/b"><img alt="RSS" src="icon.png"></a>',
    ],
)
def test_a_link_is_known_by_the_label_of_its_icon(link):
    assert [feed.url for feed in feed_links(link.encode(), URL)] == ["https://site.example/b"]


@pytest.mark.parametrize(
    ("path", "feeds", "best"),
    [
        ("/category/boats/", "/feed/ /comments/feed/ /category/boats/feed/", 2),
        ("/blog/tag/boats/page/2/", "/blog/feed/ /blog/tag/cars/feed/ /blog/tag/boats/feed/", 2),
        ("/?cat=3", "/?feed=rss2 /?feed=rss2&cat=3", 1),
        ("/sport", "/rss/all.xml /rss/sport.xml", 1),
        ("/search/label/Boats", "/feeds/posts/default /feeds/posts/default/-/Boats", 1),
        ("/sport/", "/out/rss/?output=xml /out/rss/category/sport/?output=xml", 1),
        ("/blog/", "/feed/ /blog/tag/cars/feed/", 0),
        ("/tag/boats/", "/feed/ /tag/cars/feed/", 0),
        ("/", "/posts.xml /feed/", 0),
    ],
)
def test_a_sections_page_gives_the_sections_feed(path, feeds, best):
    page = "".join(f'<link rel=feed href="{feed}">' for feed in feeds.split())
    assert (
        feed_links(page.encode(), f"https://a.example{path}")[0].url
        == f"https://a.example{feeds.split()[best]}"
    )


def test_a_post_gives_the_sites_feed_and_not_its_own_comments_in_any_language():
    page = b"<link rel=feed href=/feed/><link rel=feed href=/flood/feed/><link rel=shortlink href=/?p=7>"
    assert feed_links(page, "https://a.example/flood/")[0].url == "https://a.example/feed/"
