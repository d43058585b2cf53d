"""What an entry's link comes to: the article with its details, or the reason why it is none."""

import json
import re
from html import unescape

import pytest

from crawler.content.article_page import MOST_REFRESHES, read_article, shown
from crawler.fetch.body import Body
from crawler.fetch.messages import Response
from crawler.formats.guard import ParseLimiter
from crawler.model import FeedwrightError
from tests.content.pages import TEXT, page

SITE = "https://site.example"
COOKIES = "We and our partners use cookies to measure our audience and to show you advertisements. " * 3
BANNER = f'<div class="cookie-banner"><p>{COOKIES}</p><button>Accept all</button></div>'
FORM = "<form><input name=user><input type=password><button>Go</button></form>"


def opened(*pages, led_to=None):
    """The article at /story, if the requests get these pages in turn. They are redirected to `led_to`."""
    asked = []

    def get(url):
        asked.append(url)
        body = Body()
        body.write(pages[min(len(asked), len(pages)) - 1].encode())
        return Response(led_to or url, 200, {}, body)

    return shown(None, read_article(f"{SITE}/story", get, ParseLimiter().parsing)) | {"asked": asked}


def refresh(content, body="<p>Redirecting…</p>"):
    return f'<html><head><meta http-equiv="refresh" content="{content}"></head><body>{body}</body></html>'


@pytest.mark.parametrize(
    ("markup", "led_to", "reason"),
    [
        (page(), "https://consent.platform.example/m", "consent"),
        (page(), f"{SITE}/account/log-in.php", "login"),
        (page(), f"{SITE}/willkommen?return_to=https%3A%2F%2Fsite.example%2Fstory", "consent or login"),
        (page(), f"{SITE}/", "front page"),
        (f"<title>Before you continue to Site</title><p>{TEXT * 9}</p>", None, "consent"),
        (
            f"<title>Site</title><main><p>{COOKIES}</p><form><button>I agree</button></form></main>",
            None,
            "consent",
        ),
        (
            f"<div><p>{'Wir nutzen Cookies und Tracking. ' * 9}</p></div><button>Alle akzeptieren</button>",
            None,
            "consent",
        ),
        (f"<title>Sign in | Site</title><p>{TEXT * 9}</p><form><input type=email></form>", None, "login"),
        (f"<article><p>{TEXT * 5}</p><p>Log in to read on.</p>{FORM}</article>", None, "login"),
        (
            f'<div class="entry-content"><p>Tämä sisältö on suojattu salasanalla.</p>{FORM}</div>',
            None,
            "login",
        ),
        (
            f"<main><h2>Your choice</h2><p>{COOKIES}</p><form><button>Continue</button></form></main>",
            None,
            "consent",
        ),
        (
            "<div><p>Nous utilisons des cookies pour la publicité.</p><a href=/ok>Oui</a></div>",
            None,
            "consent",
        ),
        ("<article><p>You must be logged in to view this content.</p></article>", None, "login"),
        ("<main><p>We will send you a link to sign in to your account.</p></main>", None, "login"),
        (
            "<p>If you are not redirected, follow <a href=/n>this</a>.</p><script>go()</script>",
            None,
            "browser on",
        ),
        (f"<title>Page not found | Site</title><p>{TEXT}</p>", None, "not found"),
        ("<div><p>© 2026 Site. All rights reserved.</p></div>", None, "no article"),
        ("<p>Loading…</p><script>go()</script>", None, "from scripts"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_page_that_stands_in_for_the_article_fails(markup, led_to, reason):
    with pytest.raises(FeedwrightError, match=reason):
        opened(markup, led_to=led_to)


@pytest.mark.parametrize(
    ("markup", "led_to"),
    [
        (f"<article><p>The school baked cookies, and sold the cookies.</p></article>{BANNER}{FORM}", None),
        (f"<div><p>The school baked cookies, and sold the cookies. {TEXT * 4}</p></div>{BANNER}", None),
        (f"<div>{FORM}</div><div><p>The school lost its password. {TEXT * 4}</p></div>", None),
        (
            "<article><p>The school bus is being redirected. You must be logged in to comment.</p></article>",
            None,
        ),
        (f"<body><p>The school is closed today.</p><aside>{FORM}</aside>", None),
        (f"<article><h1>We value your privacy</h1><p>The school says: {COOKIES}</p></article>", None),
        (page(f"<p>The school: {COOKIES * 12}</p>{BANNER}"), None),
        (page("<p>The school</p>", "<meta name=date content=2026-03-05>"), f"{SITE}/2026/consent/"),
        (page("<p>The school</p>"), f"{SITE}/how-to-log-in?utm_source=/story"),
    ],
    ids=range(9),
)
def test_an_article_is_not_taken_for_a_gate(markup, led_to):
    assert "The school" in opened(markup, led_to=led_to)["text"]


@pytest.mark.parametrize("content", ["0; url=/new/", "5;URL='new/'"])
def test_a_refresh_is_followed(content):
    found = opened(refresh(content), page("<img src=i.png>"))
    assert found["asked"] == [f"{SITE}/story", f"{SITE}/new/"]
    assert f"{SITE}/new/i.png" in found["content_html"]


@pytest.mark.parametrize("content", ["600", "900; url=/", "10; url=/story?live=1"])
def test_a_page_that_is_meant_to_be_read_before_it_refreshes_is_the_article(content):
    assert opened(refresh(content, f"<p>{TEXT}</p>"))["asked"] == [f"{SITE}/story"]


@pytest.mark.parametrize("content", ["30; url=/new", "2; url=?id=5"])
def test_any_refresh_is_followed_from_a_page_that_only_announces_it(content):
    found = opened(refresh(content, "<p>This page has moved. Please wait a moment.</p>"), page())
    assert (len(found["asked"]), TEXT in found["text"]) == (2, True)


def test_refreshes_without_end_fail():
    with pytest.raises(FeedwrightError, match=f"more than {MOST_REFRESHES}"):
        opened(refresh("0; url=/story"))


@pytest.mark.parametrize("line", ["河水在夜里涨了起来，第{}天。", "The river rose, {}"])
@pytest.mark.parametrize("form", ["<p>{}</p>", "{}<br>", "<section><b>{}</b></section>", "<p>{0}<br>{0}</p>"])
def test_short_paragraphs_are_the_article(line, form):
    lines = [line.format(number) for number in range(24)]
    below = "<div><p>Copyright 2026 The River Courier, and all rights reserved.</p></div>"
    text = opened(f"<html><body><div>{''.join(map(form.format, lines))}</div>{below}</body></html>")["text"]
    assert list(dict.fromkeys(filter(None, text.splitlines()))) == lines


SMALL_PRINT = f"<div><p>{TEXT}</p><p>This work is licensed under a free licence.</p></div>"


@pytest.mark.parametrize(
    ("text", "kept"), [(SMALL_PRINT, ""), ("", ""), (f"<article><p>{TEXT}</p></article>", TEXT.strip())]
)
def test_a_comics_strip_is_the_article(text, kept):
    head = '<meta property="og:image" content="https://cdn.example/comics/tide_2x.png">'
    strip = '<div id="comic"><img src="//cdn.example/comics/tide.png" title="It turns"></div>'
    found = opened(f'<html><head>{head}</head><body><a href="/"><img src="/logo.png"></a>{strip}{text}')
    assert found["content_html"].count("<img") == 1
    assert ("https://cdn.example/comics/tide.png" in found["content_html"], found["text"]) == (True, kept)


@pytest.mark.parametrize(
    ("named", "shown_as"),
    [
        ("/c/high%20tide.png", ["/c/high tide.png"]),
        ("/c/tide.png", ["/resize?url=%2Fc%2Ftide.png&w=1080"]),
        ("/show.php?id=9", ["/show.php?id=9"]),
        ("/c/9a.png", ["/c/9a.png", "/c/9b.png"]),
    ],
)
def test_a_strip_is_known_however_its_address_is_written_and_has_all_its_panels(named, shown_as):
    panels = "".join(f'<img src="{source}">' for source in shown_as)
    head = f'<head><meta property="og:image" content="{named}"></head>'
    found = opened(f'{head}<div><img src="/show.php?id=1"></div><div>{panels}</div>{SMALL_PRINT}')
    sources = re.findall('src="([^"]*)"', found["content_html"])
    assert [unescape(source) for source in sources] == [
        SITE + source.replace(" ", "%20") for source in shown_as
    ]


def test_a_short_article_is_not_taken_for_small_print_by_its_pictures_credit():
    head = '<head><meta property="og:image" content="/dam.jpg"></head>'
    found = opened(f"{head}<div><img src=/dam.jpg></div><div><p>{TEXT * 6}</p><p>Photo © Ann Reed</p></div>")
    assert TEXT in found["text"]


def test_the_sites_own_picture_is_no_strip():
    head = '<meta property="og:image" content="/boat.png">'
    markup = f'<head>{head}</head><a href="/"><img src="/boat.png"></a><article><p>{TEXT}</p></article>'
    assert "<img" not in opened(markup)["content_html"]


LINKED_DATA = {
    "@graph": [
        {"@type": "Person", "@id": "#ann", "name": "Ann Reed"},
        {
            "@type": ["NewsArticle"],
            "headline": "Flood &amp; after",
            "author": [{"@id": "#ann"}, None],
            "datePublished": "2026-03-05T20:21:28+01:00",
            "inLanguage": "en-GB",
            "image": [{"url": "/dam.jpg"}],
        },
    ]
}
TAGS = """<meta property="og:title" content="Flood & after | Site">
    <meta property="og:site_name" content="Site">
    <meta property="article:author" content="https://social.example/ann">
    <meta name="Author" content="By Ann Reed">
    <meta property="article:published_time" content="2026-03-05T19:21:28Z">
    <meta property="og:locale" content="en_GB">
    <meta property="og:image" content="javascript:run()"><meta name="twitter:image" content="/dam.jpg">
    <script type="application/ld+json">{"cut short</script>"""


@pytest.mark.parametrize(
    "head",
    [f'<script type="application/ld+json">{json.dumps(LINKED_DATA)}</script>', TAGS],
    ids=["JSON-LD", "tags"],
)
def test_an_article_has_what_its_page_states(head):
    expected = {
        "title": "Flood & after",
        "authors": [{"name": "Ann Reed", "email": None, "url": None}],
        "published_at": "2026-03-05T19:21:28Z",
        "language": "en-GB",
        "image": f"{SITE}/dam.jpg",
        "canonical_url": f"{SITE}/flood",
    }
    found = opened(page(head=head + "<link rel=canonical href=/flood>"))
    assert {name: found[name] for name in expected} == expected


def test_what_a_page_does_not_state_is_null_and_its_text_is_plain():
    found = opened(page("<h2>1 &lt; 2</h2><p>a\n<b>b</b>c<br>d</p><pre>e\nf</pre><ul><li>g<li>h</ul>"))
    assert [found[name] for name in ("authors", "published_at", "language", "image")] == [
        [],
        None,
        None,
        None,
    ]
    assert found["text"].split("\n\n")[1:-1] == ["1 < 2", "a bc\nd", "e\nf", "g", "h"]
