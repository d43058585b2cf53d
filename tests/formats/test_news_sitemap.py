import gzip

import pytest

from crawler.formats.errors import NotAFeed, TooLarge
from tests.formats.samples import only, read, utc

SITEMAP = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
NEWS = (
    'xmlns:n="http://www.google.com/schemas/sitemap-news/0.9" '
    'xmlns:i="http://www.google.com/schemas/sitemap-image/1.1"'
)
PAGE = "<url><loc>https://site.example/about</loc></url>"


def story(number):
    return f"""<url><loc>https://site.example/{number}</loc><n:news>
        <n:publication><n:name>The Post</n:name><n:language>en</n:language></n:publication>
        <n:publication_date>2021-01-05T02:00:00+02:00</n:publication_date><n:title>Story {number}</n:title>
        <n:keywords>boats, weirs</n:keywords><n:stock_tickers>X:A</n:stock_tickers></n:news>
        <i:image><i:loc>https://site.example/{number}.jpg</i:loc></i:image></url>"""


def sitemap(*urls, namespaces=NEWS):
    return f'<?xml version="1.0"?><urlset {SITEMAP} {namespaces}>{"".join(urls)}</urlset>'.encode()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_story_gives_every_field_and_other_pages_are_passed_over(pack):
    body = pack(sitemap(PAGE, story(1)))
    entry, info = only(body), read(body).info
    assert (entry.guid, entry.url) == ("https://site.example/1", "https://site.example/1")
    assert (entry.title, entry.published_at) == ("Story 1", utc(2021, 1, 5))
    assert (entry.image, entry.categories) == ("https://site.example/1.jpg", ("boats", "weirs"))
    assert [extension.name for extension in entry.extensions] == ["stock_tickers"]
    assert (info.format, info.title, info.language) == ("news_sitemap", "The Post", "en")


def test_an_empty_news_sitemap_is_a_feed():
    assert read(sitemap()).slices == []


@pytest.mark.parametrize("body", [sitemap(PAGE), sitemap(namespaces="")])
def test_a_sitemap_with_no_news_is_refused(body):
    with pytest.raises(NotAFeed, match="a sitemap with no news; it names no news sitemap"):
        read(body)


def test_an_index_is_refused_with_the_names_of_its_news_sitemaps():
    files = ("pages.xml", "sitemap-news.xml?a=1&amp;b=2", "newsletters.xml")
    listed = "".join(f"<sitemap><loc>https://news.example/{file}</loc></sitemap>" for file in files)
    with pytest.raises(NotAFeed, match=r"sitemap index.*: https://news\.example/sitemap-news\.xml\?a=1&b=2$"):
        read(f"<sitemapindex {SITEMAP}>{listed}</sitemapindex>")


def test_a_packed_file_is_held_to_the_size_limit():
    with pytest.raises(TooLarge, match="FEEDWRIGHT_MAX_FEED_BYTES"):
        read(gzip.compress(sitemap(story(1), " " * 10**6)), max_bytes=10**6)


def test_a_packed_file_that_was_cut_short_gives_its_complete_stories():
    reading = read(gzip.compress(sitemap(*map(story, range(500))))[:-200])
    assert 0 < len(reading.entries) < 500 and not reading.complete


def test_a_polled_sitemap_announces_each_story_once_and_keeps_its_title_on_a_quiet_day(crawler, origin):
    crawler.add(origin.url("/news.xml.gz"))
    for numbers in ([1], [2, 1], []):
        origin.serve("/news.xml.gz", gzip.compress(sitemap(*map(story, numbers))))
        crawler.check()
    assert crawler.titles() == ["Story 1", "Story 2"]
    assert crawler.event_types() == ["entry.created", "entry.created"]
    assert crawler.feed()["title"] == "The Post"
