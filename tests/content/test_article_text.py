"""Which part of a page is taken for its article."""

import json
from pathlib import Path

import pytest

from crawler.content.extract import article_in, read_page
from crawler.formats.errors import Unreadable
from crawler.formats.html import plain_text
from ops.benchmark import articles as benchmark
from tests.content.pages import TEXT, page

CORPUS = Path(__file__).parents[3] / "shared" / "corpus" / "articles"
SENTENCE = "We are closed on Monday."
MENU = "".join(f'<li><a href="/{n}">Another page of this site, number {n}</a></li>' for n in range(12))
ADVERT = '<div class="ad-slot"><p>Buy our boats today, at a price that will not come again.</p></div>'


def extracted(markup):
    return article_in(read_page(markup.encode(), "text/html"), "https://site.example/a/post").html


def themed(post):
    return f"""<html><body class="has-sidebar"><header><a href="/">Boats</a><ul>{MENU}</ul></header>{post}
        <div id="comments"><p>A reader says that this was most helpful, and asks about Tuesday.</p></div>
        <div id="sidebar"><p>{TEXT * 4}</p></div><footer><p>Proudly powered by a theme.</p></footer>"""


@pytest.mark.parametrize(
    "markup",
    [
        "<script>" + "for(var x=0;x<vendors.length;x++){load(x)}" * 2000 + "</script>",
        "<svg>" + '<path d="M0 0"/>' * 100_000 + "</svg>",
        "<select>" + "<option>a" * 600 + "</select>",
        "<dl>" + "<dt>Term<dd>Meaning" * 600 + "</dl>",
        "<p>" + '<a name="here"/>Word ' * 600 + "</p>",
    ],
    ids=lambda markup: markup[:8],
)
def test_an_ordinary_page_is_not_too_costly(markup):
    assert "Last." in extracted(page(markup))


@pytest.mark.parametrize(
    "markup",
    [
        "<b>" * 100_000,
        "<br>" * 300_000,
        "</b>" * 500_000,
        "<p " + " ".join(f"a{n}" for n in range(5000)) + ">",
    ],
    ids=lambda markup: markup[:4],
)
def test_a_pathological_page_is_refused(markup):
    with pytest.raises(Unreadable):
        extracted(page(markup))


@pytest.mark.parametrize(
    "part",
    [
        '<div class="article-body">{}</div>',
        '<div class="row"><div class="story-text">{}</div></div>',
        '<section itemprop="articleBody">{}</section>',
        '<div class="css-1x9">{}</div>',
    ],
)
@pytest.mark.parametrize("sizes", [(3, 3, 3), (40, 1, 1), (1, 40, 1)])
def test_an_article_in_several_parts_is_whole(part, sizes):
    paragraphs = [f"Part {number}. {TEXT * size}".strip() for number, size in enumerate(sizes)]
    parts = ADVERT.join(part.format(f"<p>{paragraph}</p>") for paragraph in paragraphs)
    assert plain_text(extracted(themed(f"<main><h1>Flood</h1>{parts}</main>"))) == " ".join(paragraphs)


@pytest.mark.parametrize(
    "post",
    [
        '<article><h1>Hours</h1><div class="entry-content">{}</div><footer>Posted in News</footer></article>',
        '<main><h1>Hours</h1><div class="entry-content wp-block-post-content">{}</div><p>Next</p></main>',
        '<div class="post"><h2>Hours</h2><div class="entry">{}<p class="postmeta">Filed</p></div></div>',
        "<article><h1>Hours</h1>{}</article>",
        "<main><h1>Hours</h1>{}</main>",
    ],
)
def test_a_post_of_one_sentence_comes_without_its_theme(post):
    assert extracted(themed(post.format(f"<p>{SENTENCE}</p>"))) == f"<p>{SENTENCE}</p>"


def test_a_post_of_one_picture_is_an_article():
    html = extracted(themed('<div class="entry-content"><img src="comic.png"></div>'))
    assert 'src="https://site.example/a/comic.png"' in html
    assert not plain_text(html)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<p>So <img class="latex" src="/latex.php?latex=x" alt="x^2"> grows.</p>', 'alt="x^2"'),
        ('<div class="equation"><img src="/render/svg/ab12" alt="x^2"> (1)</div>', 'alt="x^2"'),
        ('<p>So <script type="math/tex">x < 2</script> holds.</p>', "<code>x &lt; 2</code>"),
        ('<div class="math display">\\[x^2\\]</div>', "\\[x^2\\]"),
        ('<div class="highlight"><pre><span class="comment"># why</span></pre></div>', "# why"),
        ('<div class="wrapper"><h2 id="related-work">Related work</h2></div>', "Related work"),
        ('<aside class="footnotes"><p>As the harbour master told us.</p></aside>', "harbour master"),
        ('<iframe src="https://video.example/1"></iframe>', 'href="https://video.example/1"'),
    ],
)
def test_what_the_author_put_in_is_kept(markup, expected):
    assert expected in extracted(page(markup))


@pytest.mark.parametrize(
    "markup",
    [
        ADVERT,
        '<div class="shareBar"><a href="https://social.example/">Share this story</a></div>',
        '<p>Related: <a href="/other">Another story about the river and its boats</a></p>',
        '<h3>More news</h3><ul><li><a href="/other">Another story about the river</a></li></ul>',
        '<div class="x7">Advertisement</div>',
        "<noscript>Please turn on JavaScript to see the comments.</noscript>",
    ],
)
def test_what_the_site_put_in_is_dropped(markup):
    assert extracted(page(markup)) == extracted(page())


def test_a_slide_show_keeps_its_pictures_and_each_caption_once():
    slide = '<li><img src="dam.jpg"><b>1 of 9</b><p class="caption">Dam</p><p class="caption">Dam</p></li>'
    html = extracted(page(f'<div class="gallery"><ul>{slide}</ul></div>'))
    assert "dam.jpg" in html
    assert html.count("Dam") == 1
    assert "1 of 9" not in html


def test_a_text_that_is_only_in_the_pages_data_is_found():
    data = json.dumps({"@type": "NewsArticle", "articleBody": TEXT * 5})
    markup = f'<html><body><div id="app"></div><script type="application/ld+json">{data}</script>'
    assert plain_text(extracted(markup)) == (TEXT * 5).strip()


def test_the_benchmark_scores_runs_of_four_words():
    assert benchmark.score("a b c d e", "a b c d") == benchmark.Score(precision=0.5, recall=1)


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus of real articles beside the repository")
def test_real_articles_match_the_marked_text():
    pages = benchmark.free_pages(CORPUS)
    scores = [benchmark.score(benchmark.with_feedwright(each), each.marked_text) for each in pages]
    assert benchmark.average(scores).f1 >= 0.97


def test_short_parts_are_joined_without_the_theme():
    texts = [f"One. {TEXT * 3}", f"Two. {TEXT * 3}", f"Three. {TEXT * 3}", "End."]
    parts = (f'<div class="article-body part-{n}"><p>{text}</p></div>' for n, text in enumerate(texts))
    assert plain_text(extracted(themed(ADVERT.join(parts)))) == plain_text(" ".join(texts))


def test_a_short_post_is_told_from_the_other_posts_that_its_theme_lists():
    other = f'<li><h3><a href="/b">Other</a></h3><div class="entry-content"><p>{TEXT * 8}</p></div></li>'
    post = f'<main><div class="entry-content"><p>{SENTENCE}</p></div><ul>{other}</ul></main>'
    assert plain_text(extracted(themed(post))) == SENTENCE


def test_a_short_post_is_found_in_a_theme_that_names_only_its_column():
    assert plain_text(extracted(themed(f'<div id="content"><p>{SENTENCE}</p></div>'))) == SENTENCE


def test_footnotes_that_follow_the_text_come_with_it():
    text = f'<div class="entry-content"><p>{TEXT * 9}<a href="#n1">1</a></p></div>'
    article = extracted(themed(f'{text}<section class="footnotes"><p id="n1">The note.</p></section>'))
    assert 'href="#fw-' in article
    assert plain_text(article).endswith("The note.")
