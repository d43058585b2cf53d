import pytest

from crawler.model import Attachment, Author, Enclosure, FeedInfo, Podcast, Show
from tests.formats.samples import atom, entries, json_feed, only, read, rss, utc


def test_an_rss_item_gives_every_field():
    entry = only(
        rss("""<title>One</title><link>/one</link><guid isPermaLink="false"> id-1 </guid>
        <description>Short</description><content:encoded><![CDATA[<p>Long</p>]]></content:encoded>
        <pubDate>Mon, 04 Jan 2021 10:00:00 +0100</pubDate><atom:updated>2021-01-05T00:00:00Z</atom:updated>
        <author>ann@mail.online (Ann Lee)</author><dc:creator>Bo</dc:creator>
        <category>a</category><category>b</category><category>a</category>
        <media:thumbnail url="t.png"/><enclosure url="/a.mp3" type="audio/mpeg" length="12"/>""")
    )
    assert (entry.guid, entry.title, entry.written_link) == ("id-1", "One", "/one")
    assert entry.url == "https://site.example/one"
    assert (entry.content_html, entry.summary_html) == ("<p>Long</p>", "Short")
    assert (entry.published_at, entry.updated_at) == (utc(2021, 1, 4, 9), utc(2021, 1, 5))
    assert entry.authors == (Author("Ann Lee", "ann@mail.online"), Author("Bo"))
    assert entry.categories == ("a", "b")
    assert entry.image == "https://site.example/blog/t.png"
    assert entry.enclosures == (Enclosure("https://site.example/a.mp3", "audio/mpeg", 12),)
    assert entry.podcast is None


def test_an_rss_channel_describes_itself():
    head = """<image><title>Logo</title><url>/logo.png</url><link>/elsewhere</link></image>
        <title>Site</title><link>/</link><description>About &lt;b&gt;us&lt;/b&gt;</description>
        <language>en-GB</language><ttl>90</ttl><itunes:author>Ann</itunes:author>
        <atom:link rel="self" href="feed.xml"/><atom:link rel="hub" href="https://hub.example/"/>"""
    assert read(rss(head=head)).info == FeedInfo(
        format="rss20",
        title="Site",
        site_url="https://site.example/",
        description="About us",
        language="en-GB",
        image="https://site.example/logo.png",
        self_url="https://site.example/blog/feed.xml",
        hubs=("https://hub.example/",),
        authors=(Author("Ann"),),
        suggested_interval=5400,
        podcast=Show(author="Ann"),
    )


def test_the_syndication_module_suggests_an_interval():
    head = "<sy:updatePeriod> daily </sy:updatePeriod><sy:updateFrequency>4</sy:updateFrequency>"
    assert read(rss(head=head)).info.suggested_interval == 6 * 3600


def test_rss_091_is_read_past_its_doctype():
    reading = read("""<!DOCTYPE rss PUBLIC "-//Netscape Communications//DTD RSS 0.91//EN" "rss-0.91.dtd">
        <rss version="0.91"><channel><item><title>caf&eacute;</title></item></channel></rss>""")
    assert reading.info.format == "rss091u"
    assert [entry.title for entry in reading.entries.values()] == ["café"]


def test_rss_10_takes_its_guid_from_rdf_about():
    reading = read("""<rdf:RDF xmlns:a="http://www.w3.org/2005/Atom" xmlns="http://purl.org/rss/1.0/"
        xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:d="http://purl.org/dc/elements/1.1/">
        <channel rdf:about="c"><title>Site</title><items><rdf:Seq/></items></channel>
        <item rdf:about="one"><title>One</title><d:date>2020-02-03</d:date><d:subject>s</d:subject></item>
        </rdf:RDF>""")
    [entry] = reading.entries.values()
    assert (reading.info.format, reading.info.title) == ("rss10", "Site")
    assert (entry.guid, entry.published_at, entry.categories) == ("one", utc(2020, 2, 3), ("s",))


def test_an_atom_entry_gives_every_field():
    entry = only(
        atom("""<source><id>other</id><title>Other</title><link href="/other"/></source>
        <id>tag:1</id><title type="html">A &lt;em&gt;b&lt;/em&gt; &amp;amp; c</title>
        <link rel="replies" href="/c"/><link href="/one"/><link rel="enclosure" href="/a.ogg" length="0"/>
        <updated>2021-01-05T00:00:00+02:00</updated><category term="t"/><summary>1 &lt; 2</summary>
        <author><name>Ann</name><email>a@b.example</email><uri>/ann</uri></author>
        <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">a<br/>&lt;b&gt;<details
        ><summary>s</summary>t</details></div></content>""")
    )
    assert (entry.guid, entry.title, entry.url) == ("tag:1", "A b & c", "https://site.example/one")
    assert entry.content_html == "<div>a<br>&lt;b&gt;<details><summary>s</summary>t</details></div>"
    assert entry.summary_html == "1 &lt; 2"
    assert entry.published_at == entry.updated_at == utc(2021, 1, 4, 22)
    assert entry.authors == (Author("Ann", "a@b.example", "https://site.example/ann"),)
    assert entry.categories == ("t",)
    assert entry.enclosures == (Enclosure("https://site.example/a.ogg"),)


def test_an_atom_feed_describes_itself():
    head = '<title>Site</title><subtitle>Sub</subtitle><icon>/i.ico</icon><logo>/l.png</logo><link href="/"/>'
    info = read(atom(head=head, root='xml:lang="de"')).info
    assert (info.format, info.description, info.language) == ("atom10", "Sub", "de")
    assert (info.icon_url, info.image) == ("https://site.example/i.ico", "https://site.example/l.png")


def test_atom_may_use_a_prefix():
    document = '<a:feed xmlns:a="http://www.w3.org/2005/Atom"><a:entry><a:id>1</a:id></a:entry></a:feed>'
    assert only(document).guid == "1"


def test_atom_03_content_may_be_base64():
    entry = '<entry><content type="text/html" mode="base64">PGI+aGk8L2I+</content></entry>'
    document = f'<feed version="0.3" xmlns="http://purl.org/atom/ns#">{entry}</feed>'
    assert (read(document).info.format, only(document).content_html) == ("atom03", "<b>hi</b>")


@pytest.mark.parametrize(
    "document",
    [
        atom(
            "<id>1</id>",
            "<id>2</id><author><name>Bo</name></author>",
            head="<author><name>Ann</name></author>",
        ),
        json_feed({"id": "1"}, {"id": "2", "author": {"name": "Bo"}}, authors=[{"name": "Ann"}]),
    ],
)
def test_entries_inherit_authors_even_when_the_head_is_known(document):
    reading = read(document, known_head=read(document).head_hash)
    assert reading.info is None
    assert [entry.authors for entry in reading.entries.values()] == [(Author("Ann"),), (Author("Bo"),)]


def test_a_json_item_gives_every_field():
    item = {
        "id": "1", "url": "/one", "title": "One", "content_html": '<img src="a.png">', "summary": "a < b",
        "date_published": "2021-01-04T10:00:00-05:00", "tags": ["x", None], "image": "/i.png",
        "attachments": [{"url": "/a.mp3", "mime_type": "audio/mpeg", "size_in_bytes": 5,
                         "duration_in_seconds": 61.5}],
    }  # fmt: skip
    entry = only(json_feed(item))
    assert (entry.url, entry.title, entry.categories) == ("https://site.example/one", "One", ("x",))
    assert entry.content_html == '<img src="https://site.example/a.png">'
    assert (entry.summary_html, entry.image) == ("a &lt; b", "https://site.example/i.png")
    assert entry.published_at == utc(2021, 1, 4, 15)
    assert entry.enclosures == (Enclosure("https://site.example/a.mp3", "audio/mpeg", 5),)
    assert entry.podcast == Podcast(duration_seconds=61)


def test_a_json_feed_describes_itself():
    hubs = [{"type": "rssCloud", "url": "/cloud"}, {"type": "WebSub", "url": "/hub"}]
    info = read(json_feed(feed_url="/f.json", favicon="/f.ico", hubs=hubs)).info
    assert (info.format, info.title, info.hub_url) == ("json11", "Site", "https://site.example/hub")
    assert (info.self_url, info.icon_url) == ("https://site.example/f.json", "https://site.example/f.ico")


def test_a_podcast_episode_gives_every_field():
    entry = only(
        rss("""<guid>1</guid><itunes:duration>1:02:03</itunes:duration><itunes:episode>7</itunes:episode>
        <itunes:season>2</itunes:season><itunes:image href="/art.jpg"/><itunes:explicit>true</itunes:explicit>
        <podcast:transcript url="/en.vtt" type="text/vtt" language="en"/><podcast:transcript url="/de.srt"/>
        <podcast:chapters url="/c.json" type="application/json+chapters"/>
        <itunes:keywords>a, b</itunes:keywords>""")
    )
    site = "https://site.example"
    assert entry.podcast == Podcast(
        duration_seconds=3723,
        episode=7,
        season=2,
        artwork=f"{site}/art.jpg",
        explicit=True,
        transcripts=(Attachment(f"{site}/en.vtt", "text/vtt", "en"), Attachment(f"{site}/de.srt")),
        chapters=Attachment(f"{site}/c.json", "application/json+chapters"),
    )
    assert (entry.image, entry.categories) == (f"{site}/art.jpg", ("a", "b"))


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("90", 90), ("62:03", 3723), ("1:00:00.5", 3600), ("an hour", None), ("-5", None), ("9" * 30, None)],
)
def test_durations(written, seconds):
    item = f"<guid>1</guid><itunes:duration>{written}</itunes:duration><itunes:explicit>no</itunes:explicit>"
    assert only(rss(item)).podcast == Podcast(duration_seconds=seconds, explicit=False)


def test_a_youtube_video_has_its_description_and_thumbnail():
    entry = only(
        atom("""<id>yt:video:1</id><title>Video</title><media:group><media:title>Other</media:title>
        <media:content url="/v/1" type="application/x-shockwave-flash"/><media:thumbnail url="/1.jpg"/>
        <media:description>One\nTwo &amp; three</media:description></media:group>""")
    )
    assert (entry.title, entry.content_html) == ("Video", "One<br>Two &amp; three")
    assert (entry.image, entry.enclosures) == ("https://site.example/1.jpg", ())


@pytest.mark.parametrize(
    "caption",
    [
        '<media:content url="/a.jpg"><media:description>Caption</media:description></media:content>',
        "<content:encoded>Caption</content:encoded>",
    ],
)
def test_a_caption_does_not_replace_the_article(caption):
    article = "word " * 100
    entry = only(rss(f"{caption}<description>{article}</description>"))
    assert (entry.content_html, entry.summary_html) == (article.strip(), None)


def test_a_summary_that_repeats_the_content_is_left_out():
    entry = only(rss("<description>Same</description><content:encoded>Same</content:encoded>"))
    assert (entry.content_html, entry.summary_html) == ("Same", None)


def test_a_guid_stands_in_for_a_link_only_if_it_is_a_web_address():
    guids = [
        "<guid>https://a.example/1</guid>",
        '<guid isPermaLink="false">https://a.example/2</guid>',
        "<guid>3</guid>",
    ]
    assert [entry.url for entry in entries(rss(*guids))] == ["https://a.example/1", None, None]


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("Vec&lt;T&gt; and you", "Vec<T> and you"),
        ("<![CDATA[It&#8217;s <b>on</b>]]>", "It’s on"),
        ("An <i>inline</i>\n tag", "An inline tag"),
        (" ", None),
    ],
)
def test_titles_are_plain_text(written, title):
    assert only(rss(f"<guid>1</guid><title>{written}</title>")).title == title
