from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.formats.html import clean_html, plain_text
from crawler.formats.html.sanitiser import sanitise
from crawler.formats.links import absolute_url
from crawler.model import InvalidInput
from tests.formats.samples import URL, read, rss


@pytest.mark.parametrize("inline_image", ["", '<img src="data:image/png;base64,AA">'])
@pytest.mark.parametrize(
    "markup",
    [
        "<script>alert(1)</script>",
        '<a href=" jav&#x09;ascript:alert(1)">a</a>',
        '<img src="javascript:alert(1)" srcset="javascript:alert(1)" onerror="alert(1)">',
        '<blockquote cite="javascript:alert(1)">a</blockquote>',
        '<video poster="javascript:alert(1)"><source src="javascript:alert(1)"></video>',
        '<a href="&#1;da&#9;ta:text/html,alert(1)">a</a>',
        '<img src="data:image/svg+xml,alert(1)">',
        '<iframe title="a" src="javascript:alert(1)"></iframe>',
        '<svg onload="alert(1)"><p style="alert(1)">a',
    ],
)
def test_nothing_that_runs_survives(markup, inline_image):
    cleaned = clean_html(inline_image + markup, URL)
    assert "alert" not in cleaned and cleaned.startswith(inline_image)


def test_links_and_media_become_absolute():
    assert clean_html('<a href="../a">a</a><video poster="p.jpg" src="//cdn.example/v"></video>', URL) == (
        '<a href="https://site.example/a" rel="noopener noreferrer">a</a>'
        '<video poster="https://site.example/blog/p.jpg" src="https://cdn.example/v" controls="controls">'
        "</video>"
    )


@pytest.mark.parametrize("base", ["", "https://[broken"])
def test_without_a_base_relative_links_are_dropped(base):
    assert clean_html('<img src="a.png" alt="a">', base) == '<img alt="a">'


def test_an_embedded_player_becomes_a_link():
    assert clean_html('<iframe title="Talk" src="https://video.example/1?a&b"></iframe>', URL) == (
        '<a href="https://video.example/1?a&amp;b" rel="noopener noreferrer">Talk</a>'
    )


def test_text_that_goes_round_the_sanitiser_is_what_it_would_return():
    text = "".join(each for each in map(chr, range(0x20000)) if each.isprintable() and each not in "<>&")
    assert clean_html(text, URL) == sanitise(text)


def test_plain_text_keeps_words_apart():
    assert plain_text("<p>a&nbsp;&amp; b</p><p>c<br>d<b>e</b></p><style>p {}</style>") == "a & b c de"


@pytest.mark.parametrize(
    ("link", "url"),
    [
        (" a?b=1 ", "https://site.example/blog/a?b=1"),
        ("//other.example/", "https://other.example/"),
        ("HTTP://Other.example/a\n/b", "HTTP://Other.example/a/b"),
        ("", None),
        ("mailto:a@b.example", None),
        ("\x01javascript:alert(1)", None),
        ("http://", None),
        ("//[broken", None),
    ],
)
def test_only_web_addresses_are_links(link, url):
    assert absolute_url(link, URL) == url


@pytest.mark.parametrize(
    "markup",
    [
        "<div>" * 100_000,
        '<div title="></div>">' * 1000,
        "<p " + " ".join(f"a{n}" for n in range(50_000)) + ">",
        "".join(f"<html a{n}></html>" for n in range(5000)),
        "<p>" + "".join(f"<b a={n}>" for n in range(400)) + "<p>x" * 10_000,
        "&" * 1_000_000,
        "\xa0" * 1_000_000,
    ],
    ids=range(7),
)
def test_html_that_would_take_quadratic_time_is_refused(markup):
    with pytest.raises(InvalidInput):
        clean_html(markup, URL)


def test_a_long_and_sloppy_article_is_not_refused():
    assert clean_html("<font>" * 10 + "<p>a &amp; <b>b</b><br><li>c" * 3000, URL).count("<b>") == 3000


def test_threads_get_what_one_thread_gets():
    item = "<description>&lt;a href='{0}'&gt;R&D</description><pubDate>{0} Mai 2019</pubDate>"
    documents = [rss(item.format(day)) for day in range(1, 29)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, documents)) == list(map(read, documents))
