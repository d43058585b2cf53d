"""Fields that publishers write in more than one way."""

import pytest

from crawler.formats.errors import NotAFeed
from crawler.model import Author, Enclosure, Media, Tombstone
from tests.formats.samples import atom, entries, json_feed, only, read, rss, utc

SITE = "https://site.example"
FEEDBURNER = 'xmlns:fb="http://rssnamespace.org/feedburner/ext/1.0"'
TOMBSTONES = 'xmlns:at="http://purl.org/atompub/tombstones/1.0"'
NOTICE = "<br />\n<b>Notice</b>: Undefined index {a} in <b>feed.php</b><br />\n"


def test_a_notice_before_a_json_feed_changes_nothing():
    document = json_feed({"id": "1", "content_html": "<rss><channel></channel></rss>"})
    assert read(NOTICE + document) == read(document)


def test_json_in_a_page_is_no_feed():
    with pytest.raises(NotAFeed, match="HTML page"):
        read(f"<html><pre>{json_feed({'id': '1'})}</pre></html>")


def test_every_picture_of_a_post_is_kept_with_its_description():
    pictures = "".join(
        f'<media:content url="/{n}.png" type="image/png" fileSize="{n}0" width="{n}" height="9">'
        f"<media:description>Boat {n}</media:description></media:content>"
        for n in (1, 2, 3)
    )
    entry = only(rss(f"<description>Boats</description>{pictures}"))
    assert entry.media == tuple(
        Media(f"{SITE}/{n}.png", "image", "image/png", 10 * n, n, 9, description=f"Boat {n}")
        for n in (1, 2, 3)
    )
    assert (entry.image, entry.enclosures) == (f"{SITE}/3.png", ())


def test_media_inherits_captions_and_keeps_its_thumbnail():
    entry = only(
        rss("""<media:thumbnail url="/t.jpg"/><media:group><media:title>Talk</media:title>
        <media:content url="/v" medium="video" duration="61"><media:thumbnail url="/v.jpg"/></media:content>
        <media:content url="/slides.pdf"/><media:content url="javascript:x"/></media:group>""")
    )
    assert entry.media == (
        Media(f"{SITE}/t.jpg", "image"),
        Media(f"{SITE}/v", "video", duration_seconds=61, title="Talk", thumbnail=f"{SITE}/v.jpg"),
    )


def test_a_long_caption_is_not_copied_to_thousands_of_files():
    files = "".join(f'<media:content url="/{n}.png"/>' for n in range(2000))
    entry = only(rss(f"<media:description>{'a' * 1000}</media:description>{files}"))
    assert [media.description for media in entry.media] == [None] * 2000


@pytest.mark.parametrize(("file", "medium"), [("a.MP3?x=a.png", "audio"), ("a.mp4", "video"), ("a", "image")])
def test_media_with_no_type_goes_by_its_suffix(file, medium):
    entry = only(rss(f'<guid>1</guid><media:content url="/{file}"/>'))
    assert [media.medium for media in entry.media] == [medium]
    assert bool(entry.image) == (medium == "image")


@pytest.mark.parametrize("element", ["podcast:liveItem", "at:deleted-entry"])
@pytest.mark.parametrize("own", ["", "<link>/own</link><itunes:author>Own</itunes:author>"])
def test_a_nested_elements_fields_are_not_the_feeds(element, own):
    nested = '<link>/other</link><itunes:image href="/other"/><author><name>other</name></author>'
    info = read(rss(head=f"<{element} {TOMBSTONES}>{nested}</{element}>{own}")).info
    expected = (f"{SITE}/own", (Author("Own"),)) if own else (None, ())
    assert (info.site_url, info.authors, info.image) == (*expected, None)


@pytest.mark.parametrize("element", ["author", "dc:creator", "itunes:author"])
def test_an_author_is_the_whole_text(element):
    item = f'<guid>1</guid><{element}>by <a href="/ann">Ann <b>Reed</b></a>, editor</{element}>'
    assert only(rss(item)).authors == (Author("by Ann Reed, editor"),)


def test_feedburner_gives_way_to_the_publisher():
    entry = only(
        rss(f"""<link>https://proxy.example/1</link><fb:origLink {FEEDBURNER}>{SITE}/1</fb:origLink>
        <enclosure url="https://proxy.example/1.mp3" length="5"/>
        <fb:origEnclosureLink {FEEDBURNER}>{SITE}/1.mp3</fb:origEnclosureLink>""")
    )
    assert (entry.url, entry.enclosures) == (f"{SITE}/1", (Enclosure(f"{SITE}/1.mp3", None, 5),))
    assert entry.written_link == "https://proxy.example/1"


def test_rss_10_may_only_point_to_its_image():
    document = """<rdf:RDF xmlns="http://purl.org/rss/1.0/" xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <channel><image rdf:resource="/logo.png"/></channel></rdf:RDF>"""
    assert read(document).info.image == f"{SITE}/logo.png"


def test_a_prefix_that_was_never_declared_means_what_it_usually_does():
    info = read("""<rss><channel><atom:link rel="self" href="/f"/><atom:link rel="hub" href="/h"/>
        <itunes:type>serial</itunes:type></channel></rss>""").info
    assert (info.self_url, info.hub_url, info.podcast.type) == (f"{SITE}/f", f"{SITE}/h", "serial")


@pytest.mark.parametrize("namespace", ["", 'xmlns:r="urn:own"', 'xmlns:r="http://backend.userland.com/rss2"'])
@pytest.mark.parametrize(("rss_tag", "channel"), [("rss", "channel"), ("r:rss", "r:channel")])
def test_rss_may_use_a_prefix(namespace, rss_tag, channel):
    items = "<r:item><r:title>One</r:title></r:item><r:item><r:title>Two</r:title></r:item>"
    reading = read(f"<{rss_tag} {namespace}><{channel}>{items}</{channel}></{rss_tag}>")
    assert [entry.title for entry in reading.entries.values()] == ["One", "Two"]


def test_a_feed_names_its_hubs_tombstones_and_older_page():
    head = """<link rel="hub" href="/b"/><link rel="hub" href="/a"/><link rel="next" href="?page=2"/>
        <at:deleted-entry ref="tag:1" when="2021-01-05T00:00:00Z"/><at:deleted-entry/>"""
    info = read(atom(head=head, root=TOMBSTONES)).info
    assert (info.hubs, info.older_page_url) == ((f"{SITE}/b", f"{SITE}/a"), f"{SITE}/blog/feed.xml?page=2")
    assert info.tombstones == (Tombstone("tag:1", utc(2021, 1, 5)),)
    assert read(json_feed(next_url="/2.json")).info.older_page_url == f"{SITE}/2.json"


def picture(path, width="", inside="", element="media:content"):
    return f'<{element} url="{path}" medium="image" width="{width}">{inside}</{element}>'


GRAVATAR = picture("https://1.gravatar.com/avatar/ab?s=96")


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        (GRAVATAR + picture("/boat.jpg"), "/boat.jpg"),
        (GRAVATAR, None),
        (picture("/me.jpg", inside="<media:title>Ann</media:title>") + picture("/boat.jpg"), "/boat.jpg"),
        (picture("/avatars/7.png", 500) + picture("/boat.jpg", 200), "/boat.jpg"),
        (picture("/a.jpg?width=140", 140) + picture("/a.jpg?width=700", 700), "/a.jpg?width=700"),
        (picture("/a-460.jpg", 460) + picture("/a-700.jpg", 700), "/a-700.jpg"),
        (picture("/a-medium.jpg", 460) + picture("/a-large.jpg", 700), "/a-large.jpg"),
        (picture("/a-150x150.jpg", element="media:thumbnail") + picture("/a.jpg"), "/a.jpg"),
        (f"<media:group>{picture('/a', 400)}{picture('/b', 900)}</media:group>", "/b"),
        (picture("/x.jpg", 140) + picture("/y.jpg", 700), "/y.jpg"),
        (picture("/x.jpg", "140px") + picture("/y.jpg", "700px"), "/y.jpg"),
        (picture("/x.jpg", 80) + picture("/y.jpg", 240), "/y.jpg"),
        (picture("/x_m.jpg", '500" height="333') + picture("/x_b.jpg", '1024" height="683'), "/x_b.jpg"),
        (picture("/x.jpg", '500" height="333') + picture("/y.jpg", '1024" height="768'), "/x.jpg"),
        (picture("https://avatars.site.example/u/7") + picture("/boat.jpg"), "/boat.jpg"),
        (picture("/first.jpg", 800) + picture("/second.jpg", 1200), "/first.jpg"),
        (picture("/i.php?id=1", 800) + picture("/i.php?id=2", 1200), "/i.php?id=1"),
        (picture("/a.jpg") + picture("/chosen.jpg", element="media:thumbnail"), "/chosen.jpg"),
    ],
)
def test_the_image_is_the_largest_version_of_the_first_fit_picture(offered, chosen):
    entry = only(rss(f"<guid>1</guid><dc:creator>Ann</dc:creator>{offered}"))
    assert entry.image == (chosen and SITE + chosen)


@pytest.mark.parametrize(
    ("element", "markup"),
    [
        ('<y:full-text xmlns:y="http://news.yandex.ru">One.\nTwo &amp; three.</y:full-text>', "One.<br>Two"),
        ("<turbo:content><![CDATA[<p>The whole article.</p>]]></turbo:content>", "<p>The whole"),
    ],
)
def test_an_article_for_a_search_engine_comes_before_a_teaser(element, markup):
    teaser = "<guid>1</guid><description>Teaser</description>"
    entry = only(rss(teaser + element))
    assert entry.content_html.startswith(markup) and entry.summary_html == "Teaser"
    assert entry.written_digest == only(rss(teaser)).written_digest


@pytest.mark.parametrize(
    ("date", "written"),
    [
        ('<pubDate><time datetime="2026-03-05T19:21:28Z">Thursday</time></pubDate>', ""),
        ("<pubDate><span>Thu, 05 Mar 2026 19:21:28 GMT</span></pubDate>", ""),
        ('<pubDate>&lt;time datetime="2026-03-05T19:21:28Z"></pubDate>', "<time datetime="),
        ('<pubDate>&lt;span content="2026-03-05T19:21:28Z">Thursday&lt;/span></pubDate>', '<span content="'),
        ("<pubDate>&lt;b>Thu, 05 Mar 2026 19:21:28 GMT&lt;/b></pubDate>", "<b>Thu, 05 Mar "),
        ('<pubDate>On <time datetime="2026-03-05T19:21:28Z">Thursday</time></pubDate>', "On"),
        ("<prism:publicationDate>2026-03-05T19:21:28Z</prism:publicationDate>", ""),
    ],
)
def test_a_date_is_found_in_markup_and_in_a_journals_element(date, written):
    entry = only(rss(f"<guid>1</guid>{date}"))
    assert (entry.published_at, entry.written_date[:15]) == (utc(2026, 3, 5, 19, 21, 28), written)


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("site.example/a/", "https://site.example/a/"),
        ("blog.example/posts/a/", "https://blog.example/posts/a/"),
        ("www.other.example/a", "https://www.other.example/a"),
        ("notes.html", "https://site.example/blog/notes.html"),
        ("v1.2/notes", "https://site.example/blog/v1.2/notes"),
    ],
)
@pytest.mark.parametrize("site", ["https://blog.example/", "blog.example"])
def test_an_address_that_starts_with_the_sites_host_has_only_lost_its_scheme(written, url, site):
    in_rss = rss(f'<link>{written}</link><enclosure url="{written}"/>', head=f"<link>{site}</link>")
    in_json = json_feed({"url": written, "attachments": [{"url": written}]}, home_page_url=site)
    for entry in (only(in_rss), only(in_json)):
        assert (entry.url, entry.enclosures[0].url, entry.written_link) == (url, url, written)
    in_html = rss(f'<description>&lt;a href="{written}"></description>', head=f"<link>{site}</link>")
    assert f'href="{url}"' in only(in_html).content_html


def test_two_mentions_of_a_file_or_a_person_make_one_whole_record():
    entry = only(
        rss("""<enclosure url="/a.mp3"/><media:content url="/a.mp3" type="audio/mpeg" fileSize="5"/>
        <dc:creator>Ann</dc:creator><author>ann@site.example (Ann)</author>""")
    )
    assert entry.enclosures == (Enclosure(f"{SITE}/a.mp3", "audio/mpeg", 5),)
    assert entry.authors == (Author("Ann", "ann@site.example"),)


def test_a_relation_may_be_written_as_its_uri_and_is_still_not_among_the_written_fields():
    registry = "http://www.iana.org/assignments/relation"
    links = f'<link rel="{registry}/alternate" href="/1"/><link rel="{registry}/enclosure" href="/a"/>'
    entry, bare = entries(atom(f"<id>1</id>{links}", "<id>2</id>"))
    assert (entry.url, entry.enclosures, entry.extensions) == (f"{SITE}/1", (Enclosure(f"{SITE}/a"),), ())
    assert (entry.written_link, entry.written_digest) == (None, bare.written_digest)


def test_an_external_url_beside_the_url_is_an_extension():
    beside, alone = entries(json_feed({"url": "/1", "external_url": "/x"}, {"external_url": "/y"}))
    assert [(each.name, each.text) for each in beside.extensions] == [("external_url", "/x")]
    assert (alone.url, alone.extensions) == (f"{SITE}/y", ())


def test_podcasting_2_artwork_is_the_square_picture():
    images = (
        '<podcast:image href="/wide" aspect-ratio="16/9"/><podcast:image href="/art" aspect-ratio="1/1"/>'
    )
    reading = read(rss(f"<guid>1</guid>{images}", head=images))
    [entry] = reading.entries.values()
    assert entry.podcast.artwork == entry.image == reading.info.image == f"{SITE}/art"
