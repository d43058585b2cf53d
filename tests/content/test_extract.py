import pytest

from crawler.content.extract import MOST_ELEMENTS, article_in, is_paywalled, read_page
from crawler.formats.errors import Unreadable
from tests.content.pages import TEXT, page


def extracted(body="", head=""):
    return article_in(read_page(page(body, head).encode(), "text/html"), "https://site.example/a/post").html


def test_the_article_is_kept_without_the_page_around_it():
    assert extracted() == f"<p>First. {TEXT * 3}</p><p>Last. {TEXT * 3}</p>"


@pytest.mark.parametrize(
    "markup",
    [
        "<h2>Heading</h2>",
        "<p>Call <code>f(x)</code> on <em>some <strong>H<sub>2</sub>O</strong></em> now<br>or never.</p>",
        "<ol><li>one</li><li>two<ul><li>deep</li></ul></li></ol>",
        "<pre>def f():\n    return 1 &lt; 2</pre>",
        "<pre>make all</pre>",
        "<blockquote><p>So it was said.</p></blockquote>",
        "<tr><th>Day</th><th>Level</th></tr><tr><td>Monday</td><td>High</td></tr>",
    ],
)
def test_structure_survives(markup):
    assert markup in extracted(f"<table>{markup}</table>" if "<tr>" in markup else markup)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<p>See <a href="next">the sequel</a> too.</p>', 'href="https://site.example/a/next"'),
        ('<img src="../i.jpg" alt="Dam">', '<img src="https://site.example/i.jpg" alt="Dam">'),
        ('<img src="//cdn.example/photo?id=3">', 'src="https://cdn.example/photo?id=3"'),
        ('<img src="blank.gif" data-src="real.jpg">', 'src="https://site.example/a/real.jpg"'),
        ('<img src="data:image/gif;base64,AA" srcset="s.jpg 1x">', 'src="https://site.example/a/s.jpg"'),
        ("<figure><img src=i.png><figcaption>The dam at dawn</figcaption></figure>", "The dam at dawn"),
        ('<base href="/b/"><p>See <a href="next">the sequel</a>.</p>', 'href="https://site.example/b/next"'),
        ("<pre><code><span>a</span><br><span>  b</span></code></pre>", "</span><br><span>  b"),
        ('<p>A\x01B&#1;C&#xfffe; <img src="i.png" alt="\x02"></p>', "ABC"),
    ],
)
def test_links_images_and_odd_markup_come_through(markup, expected):
    assert expected in extracted(markup)


def test_nothing_that_runs_is_kept():
    html = extracted(
        '<p onclick="run()">Read <a href="javascript:run()">this link</a>.<script>run()</script>'
        '<img src="i.png" onerror="run()"></p>'
    )
    assert "this link" in html
    assert "run()" not in html


def test_the_pages_own_encoding_is_used():
    body = page("<p>Наводнение в городе.</p>").encode("cp1251")
    assert (
        "Наводнение"
        in article_in(read_page(body, "text/html; charset=windows-1251"), "https://a.example/").html
    )


@pytest.mark.parametrize(
    "body", ["<script>app()</script>", "<div>" * 5000, "<p>a" * (MOST_ELEMENTS + 1)], ids=len
)
def test_empty_and_absurd_pages_are_refused(body):
    with pytest.raises(Unreadable):
        article_in(read_page(body.encode(), ""), "https://site.example/")


def json_ld(text):
    return f'<script type="application/ld+json">{text}</script>'


@pytest.mark.parametrize(
    "markup",
    [
        json_ld('{"isAccessibleForFree": false}'),
        json_ld('[{"@graph": [{"hasPart": {"isAccessibleForFree" : "False"}}]}]'),
        json_ld('{"isAccessibleForFree": "https:\\/\\/schema.org\\/False"}'),
        json_ld('{"schema:isAccessibleForFree": ["FALSE"]}'),
        json_ld('{"isAccessibleForFree": {"@type": "Boolean", "@value": false}}'),
        json_ld('{"isAccessibleForFree": {"@id": "http://schema.org/False"}}'),
        json_ld("{'headline': 'It's invalid', 'isAccessibleForFree': 'false',}"),
        json_ld("{&quot;isAccessibleForFree&quot;:false}"),
        r'<script>push("{\"@context\":\"https://schema.org\",\"isAccessibleForFree\":false}")</script>',
        '<meta itemprop="isAccessibleForFree" content="false">',
        '<link itemprop="isAccessibleForFree" href="https://schema.org/False">',
        '<span itemprop="isAccessibleForFree"> False </span>',
        '<meta property="schema:isAccessibleForFree" content="False">',
    ],
)
def test_a_paywall_mark_is_seen_in_each_of_its_forms(markup):
    assert is_paywalled(read_page(page(markup).encode(), ""))


@pytest.mark.parametrize(
    "markup",
    [
        json_ld('{"isAccessibleForFree": true, "isFamilyFriendly": false}'),
        '<meta itemprop="isAccessibleForFree" content="True">',
        '<pre>{"isAccessibleForFree": false}</pre>',
    ],
)
def test_a_free_page_is_not_taken_for_a_paywalled_one(markup):
    assert not is_paywalled(read_page(page(markup).encode(), ""))
