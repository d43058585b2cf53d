"""An entry reads as it was published, without its site's scripts and styles."""

import re
from html import escape

import pytest

from crawler.formats.errors import Unreadable
from crawler.formats.html import clean_html
from tests.formats.samples import URL, atom, entries, json_feed, only, read, rss

POST = "https://site.example/posts/one/"
BOAT = "https://blog.example/boat.jpg"
BLANK = "data:image/gif;base64,R0lGOD"
FOOTNOTE = '<p>a<a href="#fn:1" id="back">1</a></p><ol><li id="fn:1">b<a href="#back">^</a></li></ol>'


def in_rss(markup, link=POST, head=""):
    return rss(f"<link>{link}</link><description>{escape(markup)}</description>", head=head)


def in_atom(markup, link=POST):
    return atom(f'<link href="{link}"/><content type="html">{escape(markup)}</content>')


def in_xhtml(markup, link=POST):
    div = f'<div xmlns="http://www.w3.org/1999/xhtml">{markup}</div>'
    return atom(f'<link href="{link}"/><content type="xhtml">{div}</content>')


def in_json(markup, link=POST):
    return json_feed({"id": "1", "url": link, "content_html": markup})


@pytest.fixture(params=[in_rss, in_atom, in_xhtml, in_json])
def shown(request):
    """The same markup, by way of each format."""

    def content(markup, link=POST):
        cleaned = only(request.param(markup, link)).content_html.replace(' rel="noopener noreferrer"', "")
        return cleaned[len("<div>") : -len("</div>")] if request.param is in_xhtml else cleaned

    return content


def clean(markup):
    return clean_html(markup, POST).replace(' rel="noopener noreferrer"', "")


def ids(markup):
    return set(re.findall(r' id="([^"]+)"', markup))


@pytest.mark.parametrize("prefix", ["", POST])
def test_footnotes_lead_there_and_back(shown, prefix):
    markup = shown(FOOTNOTE.replace('"#', f'"{prefix}#') + '<h2 id="unused">c</h2>')
    assert set(re.findall(r'href="#([^"]+)"', markup)) == ids(markup)
    assert len(ids(markup)) == 2 and all(each.startswith("fw-") for each in ids(markup))


def test_a_named_anchor_and_an_encoded_fragment_are_targets():
    markup = clean('<a href="#caf%C3%A9">1</a><A NAME="café">b</A>')
    assert re.fullmatch(r'<a href="#(fw-[\w-]+)">1</a><a id="\1">b</a>', markup)


def test_no_two_entries_share_an_id_nor_a_summary_and_its_content():
    text = escape(FOOTNOTE)
    item = f"<content:encoded>{text}more</content:encoded><description>{text}</description>"
    found = entries(rss(f"<guid>1</guid>{item}", f"<guid>2</guid>{item}"))
    fragments = [markup for entry in found for markup in (entry.content_html, entry.summary_html)]
    assert len(set().union(*map(ids, fragments))) == 8


def test_a_link_to_a_missing_part_leads_to_the_post_and_never_to_the_feed(shown):
    assert shown('<a href="#comments">a</a>') == f'<a href="{POST}#comments">a</a>'
    assert shown('<a href="#x">a</a><a href="">b</a>', "https://other.example/") == "<a>a</a><a>b</a>"


def test_relative_addresses_start_from_the_post(shown):
    assert shown('<img src="weir.png"/><a href="../two/">a</a>') == (
        f'<img src="{POST}weir.png"><a href="https://site.example/posts/two/">a</a>'
    )


@pytest.mark.parametrize(
    ("link", "picture"),
    [
        ("https://www.blog.example/posts/one/", "https://www.blog.example/posts/one/weir.png"),
        ("https://other.example/story/", "https://site.example/blog/weir.png"),
    ],
)
def test_a_post_is_a_base_only_on_the_feeds_own_site(link, picture):
    document = in_rss('<img src="weir.png">', link, head="<link>https://blog.example/</link>")
    assert only(document).content_html == f'<img src="{picture}">'


def test_xml_base_comes_before_the_post():
    document = in_atom('<img src="weir.png">').replace("<entry>", '<entry xml:base="/files/">')
    assert only(document).content_html == '<img src="https://site.example/files/weir.png">'


def test_a_change_of_site_has_entries_read_again():
    before = read(in_rss("a", head="<link>https://a.example/</link>"))
    after = read(
        in_rss("a", head="<link>https://b.example/</link>"),
        skip=before.slices,
        known_inherited=before.inherited_hash,
    )
    assert list(after.entries) == before.slices


@pytest.mark.parametrize(
    "attribute",
    ["data-src", "data-lazy-src", "data-original", "data-lazy", "data-echo", "nitro-lazy-src", "data-url"],
)
@pytest.mark.parametrize("placeholder", ["", f'src="{BLANK}"', 'src="/theme/blank.gif"'])
def test_a_lazy_picture_gets_its_address(attribute, placeholder):
    assert clean(f'<img {placeholder} {attribute}="{BOAT}" loading="lazy">') == f'<img src="{BOAT}">'


@pytest.mark.parametrize(
    "attribute", ['data-hover-src="/b.jpg"', 'data-lazy="true"', 'data-src="/{width}.jpg"']
)
def test_a_real_picture_is_not_replaced(attribute):
    assert clean(f'<img src="{BOAT}" {attribute}>') == f'<img src="{BOAT}">'


@pytest.mark.parametrize(
    "frame",
    [
        '<iframe src="about:blank" data-src="//video.example/1">No frames</iframe>',
        "<IFRAME SRC='https://video.example/1'></IFRAME>",
        '<iframe src="https://video.example/1"/>',
        '<iframe data-src="//video.example/1"></iframe>'
        '<noscript><iframe src="//video.example/1"></iframe></noscript>',
    ],
)
def test_a_frame_becomes_one_link(frame):
    assert clean(f"{frame}after") == '<a href="https://video.example/1">https://video.example/1</a>after'


def test_a_lazy_video_gets_its_addresses():
    assert clean('<video data-poster="p.jpg"><source data-src="v.mp4"></video>') == (
        f'<video poster="{POST}p.jpg" controls="controls"><source src="{POST}v.mp4"></video>'
    )


@pytest.mark.parametrize(
    "markup",
    [
        f'<img src="{BLANK}" width="1" height="1" data-src="{BOAT}">',
        f'<img src="small.jpg" data-original-src="{BOAT}">',
        f'<img src="none.gif" file="{BOAT}">',
        f'<noscript>&lt;img src="{BOAT}"&gt;</noscript>',
    ],
)
def test_a_picture_is_found_behind_rarer_placeholders(markup):
    assert clean(markup) == f'<img src="{BOAT}">'


@pytest.mark.parametrize(
    "markup",
    [
        f'<img src="{BLANK}" width="1" height="1" data-src="https://counter.example/hit.gif">',
        '<div title="a > b" style="display:none">Preview</div>',
        '<div style="display:none"><!--[if mso]></div><![endif]-->Preview</div>',
    ],
)
def test_what_is_hidden_is_not_shown_by_odd_markup(markup):
    assert clean(markup + "Text") == "Text"


def test_a_footnote_works_although_its_target_is_a_tag_that_is_not_kept():
    cleaned = clean('<a title="a > b" href = "#n">1</a><font id="n">Note</font>')
    [target] = re.findall(r'href="#([^"]+)"', cleaned)
    assert cleaned.endswith(f'<span id="{target}"></span>Note')


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ('<script type="math/tex; mode=display">% <![CDATA[\na < b %]]></script>', "<code>a &lt; b</code>"),
        ("<m:math><m:mi>x</m:mi></m:math>", "<math><mi>x</mi></math>"),
    ],
)
def test_a_formula_that_needs_a_script_is_shown(markup, shown):
    assert clean(markup) == shown


def test_an_xml_base_inside_xhtml_covers_only_its_own_element():
    markup = '<p xml:base="/deep/"><a href="a"><img src="b"/></a></p><img src="c"/>'
    addresses = re.findall(r'(?:href|src)="([^"]+)"', only(in_xhtml(markup)).content_html)
    assert addresses == ["https://site.example/deep/a", "https://site.example/deep/b", POST + "c"]


def test_a_tag_that_is_only_mentioned_is_text():
    text = "Use <input type=date> or <br> with care"
    assert only(rss("<title>Use &lt;input type=date&gt; here</title>")).title == "Use <input type=date> here"
    assert only(atom(f"<content>{escape(text)}</content>")).content_html == escape(text)
    assert only(json_feed({"id": "1", "authors": [{"name": text}]})).authors[0].name == text


@pytest.mark.parametrize("attribute", ["srcset", "data-srcset", f'srcset="{BLANK}" data-lazy-srcset'])
def test_a_srcset_is_vetted_and_gives_a_src(shown, attribute):
    markup = shown(f'<img {attribute}="s.jpg 400w,javascript:alert(1) 900w, w_8,h_6/l.jpg 800w, x.jpg big"/>')
    assert markup == f'<img srcset="{POST}s.jpg 400w, {POST}w_8,h_6/l.jpg 800w" src="{POST}w_8,h_6/l.jpg">'


def test_a_picture_element_lends_its_image_a_src():
    assert clean('<picture><source srcset="a.webp" media="(width>9px)"><img alt="a"></picture>') == (
        f'<picture><source srcset="{POST}a.webp" media="(width&gt;9px)">'
        f'<img alt="a" src="{POST}a.webp"></picture>'
    )


@pytest.mark.parametrize(
    "lazy",
    [
        "",
        f'<img src="{BOAT}"/>',
        f'<img src="{BLANK}"/>',
        f'<img src="{BLANK}" data-src="{BOAT}"/>',
        f'<img data-src="{BOAT}?w=300"/>',
        f'<img data-cfsrc="{BOAT}" style="display:none"/>',
    ],
)
def test_a_picture_in_noscript_shows_once(shown, lazy):
    copy = f'<noscript><img src="{BOAT}"/></noscript>'
    assert shown(lazy + copy) == shown(copy + lazy) == f'<img src="{BOAT}">'


def test_a_noscript_picture_does_not_cost_its_neighbour():
    assert clean(f'<p><img data-src="a.png"></p><noscript><img src="{BOAT}"></noscript>').count("<img") == 2


def test_mathml_is_kept(shown):
    formula = '<math display="block"><mfrac><mn>1</mn><mi mathvariant="bold">x</mi></mfrac></math>'
    assert shown(f"Half is {formula} of it.") == f"Half is {formula} of it."


def test_a_katex_formula_shows_once():
    twice = '<math><mi>x</mi></math><span class="katex-html" aria-hidden="true"><span>x</span></span>'
    assert clean(twice) == "<math><mi>x</mi></math>"


@pytest.mark.parametrize(
    "hidden",
    [
        '<div style="display:none">Preview<div>text</div>more</div>',
        '<font style="color:red; DISPLAY : None !important">Preview</font>',
        '<span style="visibility:hidden">Preview</span>',
        '<div style="max-height:0;overflow:hidden">Preview</div>',
        '<p hidden="">Preview</p>',
        '<img src="https://t.example/p" width="1" height="1"/>',
        '<img src="https://t.example/p" style="width:0;height:0px"/>',
        '<iframe src="https://t.example/p" width="0" height="0"></iframe>',
    ],
)
def test_what_was_hidden_is_dropped(shown, hidden):
    assert shown(f"<b>a</b>{hidden}b") == "<b>a</b>b"


def test_a_hidden_element_ends_where_a_browser_ends_it():
    assert clean("<ul><li hidden>a<li>b</ul><p hidden>c<p>d") == "<ul><li>b</li></ul><p>d</p>"


@pytest.mark.parametrize(
    "attribute",
    [
        'style="overflow:hidden"',
        'style="display:none;display:block"',
        'hidden="until-found"',
        'aria-hidden="true"',
    ],
)
def test_what_only_seems_hidden_stays(attribute):
    assert clean(f"<p {attribute}>display:none is hidden</p>") == "<p>display:none is hidden</p>"


def test_a_tag_in_an_attribute_or_in_code_is_left_alone():
    markup = """<a title="<img src='a.png'>">b</a><code>&lt;img srcset="a.png" hidden&gt;</code>"""
    assert clean(markup) == markup.replace("<img src='a.png'>", "&lt;img src='a.png'&gt;")


NOTES = "Notes.\n\n00:00 Welcome\n04:10 Ropes"


@pytest.mark.parametrize(
    "document",
    [
        *(rss(f"<{tag}>{NOTES}</{tag}>") for tag in ("description", "content:encoded", "itunes:summary")),
        atom(f"<summary>{NOTES}</summary>"),
        in_atom(NOTES),
        in_json(NOTES),
        json_feed({"id": "1", "content_text": NOTES}),
    ],
    ids=range(7),
)
def test_plain_text_keeps_its_lines(document):
    assert only(document).content_html == "Notes.<br><br>00:00 Welcome<br>04:10 Ropes"


@pytest.mark.parametrize(
    ("written", "markup"),
    [
        ("One\r\nVec<T> &amp; <ann@a.example>", "One<br>Vec&lt;T&gt; &amp; &lt;ann@a.example&gt;"),
        ("<b>Notes</b>\n\n04:10 Ropes", "<b>Notes</b><br><br>04:10 Ropes"),
        ("<p>One\n\ntwo</p>", "<p>One\n\ntwo</p>"),
        ("A <b>wrapped</b>\nline", "A <b>wrapped</b>\nline"),
        ("One<br>\n\ntwo", "One<br>\n\ntwo"),
    ],
)
def test_a_line_break_is_a_space_only_in_real_html(written, markup):
    assert only(in_rss(written)).content_html == markup


@pytest.mark.parametrize("text", ["Use <script src=x> carefully", "Write &amp; for <b>and</b> here"])
def test_text_that_a_format_calls_plain_stays_as_written(text):
    in_json_feed = read(json_feed({"id": "1", "title": text}, title=text), URL)
    in_atom_feed = only(atom(f"<title>{escape(text)}</title><summary>{escape(text)}</summary>"))
    assert [entry.title for entry in in_json_feed.entries.values()] == [in_json_feed.info.title] == [text]
    assert (in_atom_feed.title, in_atom_feed.content_html) == (text, escape(text, quote=False))


def test_whole_paragraphs_in_untyped_atom_are_html_all_the_same():
    assert only(atom("<content>&lt;p&gt;One&lt;/p&gt;</content>")).content_html == "<p>One</p>"


def test_a_sentence_that_was_wrapped_to_indent_the_feed_stays_one_line():
    assert (
        only(in_rss("Mark it on your\n        calendar.\nNext")).content_html
        == "Mark it on your calendar.<br>Next"
    )


@pytest.mark.parametrize(
    ("picture", "text"),
    [
        ('src="https://s.example/72x72/26f5.png" alt="⛵" class="wp-smiley" style="height: 1em"', "⛵"),
        ('src="https://s.example/svg/1f44d-1f3fd.svg" alt="&#x1F44D;&#x1F3FD;"', "👍🏽"),
        ('alt="❤️" height="16" src="https://s.example/heart.png"', "❤️"),
        ('class="emoji" alt=":sailboat:" src="https://s.example/unicode/26f5.png?v=8"', "⛵"),
        (f'src="{BOAT}" alt="⛵"', f'<img src="{BOAT}" alt="⛵">'),
        (f'src="{BOAT}" class="emoji" style="height:1em"', f'<img src="{BOAT}" height="16">'),
    ],
)
def test_an_emoji_is_a_character_and_a_photograph_stays(shown, picture, text):
    assert shown(f"<p>a<img {picture}/>b</p>") == f"<p>a{text}b</p>"


@pytest.mark.parametrize("document", [in_rss, in_atom, in_json])
@pytest.mark.parametrize(
    "markup",
    [
        "<p>The ferry is late.</p><p>Fish &amp; chips, &lt;b&gt;.</p>",
        f'<img src="{BOAT}">The ferry is late.',
        "The ferry is late.<br>It leaves at six.",
    ],
)
def test_a_post_that_was_escaped_twice_is_read_as_html(document, markup):
    assert only(document(escape(markup))).content_html == markup


@pytest.mark.parametrize(
    ("written", "markup"),
    [
        ("<!-- wp:paragraph -->\n<p>One.</p>\n<!-- /wp:paragraph -->", "<p>One.</p>"),
        ("<P>One.</P><P>Two.</P>", "<p>One.</p><p>Two.</p>"),
        ("<p>The ferry is late, and the […]", "<p>The ferry is late, and the […]</p>"),
        ("The ferry is late. <p>It is foggy.</p>", "The ferry is late. <p>It is foggy.</p>"),
    ],
)
def test_a_post_that_was_escaped_twice_may_start_or_end_untidily(written, markup):
    assert only(in_rss(escape(written))).content_html == markup


def test_an_invisible_frame_leaves_no_words_behind(shown):
    assert shown('<p>a</p><iframe src="/count" width="0" height="0">No frames?</iframe>') == "<p>a</p>"


def test_markup_that_was_escaped_in_noscript_is_held_to_the_limits():
    with pytest.raises(Unreadable, match="nested"):
        clean_html(f"<noscript>{escape('<img src=a>' + '<div>' * 1000)}</noscript>", POST)


@pytest.mark.parametrize(
    "text",
    [
        "Write <p>one</p><p>two</p> for paragraphs.",
        "<p> opens a paragraph, which ends at </p>",
        "<b>bold</b> makes text bold.",
        "<div>a</div> is a block.",
        "A line ends with <br>. Try it.",
        "<script>run()</script>",
    ],
)
def test_a_post_that_quotes_markup_stays_as_it_is(text):
    assert only(in_rss(escape(text))).content_html == escape(text)


@pytest.mark.parametrize(
    ("markup", "marked"),
    [
        ('<span style="text-decoration: line-through">six</span> 7', "<span><s>six</s></span> 7"),
        ("<b STYLE='Text-Decoration-Line:underline'>a<b>b</b>c</b>d", "<b><u>a<b>b</b>c</u></b>d"),
        ('<i style="text-decoration:underline line-through red">a</i>', "<i><s><u>a</u></s></i>"),
        ('<p style="text-decoration:line-through">a<p>b', "<p><s>a</s></p><p>b</p>"),
        ('<del style="text-decoration:line-through">a</del>', "<del>a</del>"),
        ('<p style="text-decoration:underline;text-decoration:none">a</p>', "<p>a</p>"),
        ('<p style="text-decoration:underline">a<i hidden>b</i></p>', "<p><u>a</u></p>"),
        (
            '<table><tr style="text-decoration:line-through"><td>a</td></tr><tr><td>b</td></tr></table>',
            "<table><tbody><tr><td><s>a</s></td></tr><tr><td>b</td></tr></tbody></table>",
        ),
    ],
)
def test_a_line_that_a_style_draws_becomes_a_tag(markup, marked):
    assert clean(markup) == marked
