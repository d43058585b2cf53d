"""The validator names a problem's real cause, its place and its fix."""

import gzip
import itertools
import re
import time

import pytest

from crawler.model import HOUR
from tests.publishers.test_validator import ATOM, DATE, HEADERS, PAGE, link, report, sound
from tests.support.documents import item

JSON_FEED = """{"version": "https://jsonfeed.org/version/1.1", "title": "T", "feed_url": "/feed",
 "home_page_url": "https://example.com/", "items": [%s
  %s
]}"""
JSON_ITEM = (
    '{"id": "1", "title": "A", "url": "https://example.com/1", "content_text": "B",'
    ' "date_published": "2024-03-05T14:30:00Z"}'
)
SECOND_ITEM = JSON_ITEM.replace('"1"', '"2"')
SOUND_ATOM = ATOM % "2024-03-05T14:30:00Z"
DUBLIN_CORE = '<dc:date xmlns:dc="http://purl.org/dc/elements/1.1/">%s</dc:date>'


def one(**fields):
    """A feed whose only item is on line 3."""
    return sound(item(1, **{"date": DATE} | fields))


def show(media_type, *files):
    head = f"""{link("self", "/feed")}<language>en</language><itunes:image href="https://example.com/a.jpg"/>
        <itunes:category text="Arts"/><itunes:explicit>false</itunes:explicit>"""
    enclosure = '<enclosure url="https://example.com/{}" type="{}" length="9"/>'
    episodes = [item(n, date=DATE, extra=enclosure.format(file, media_type)) for n, file in enumerate(files)]
    return sound(*episodes, head=head).replace(
        "<rss", '<rss xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"'
    )


FAULTS = {
    "comma after a member": (
        JSON_FEED % ("", JSON_ITEM.replace("}", ",}")),
        "line 3, column 122: ",
        "Remove",
    ),
    "comma after an item": (JSON_FEED % ("", JSON_ITEM + ","), "line 3, column 123: ", "Remove that comma"),
    "quote": (JSON_FEED % ("", JSON_ITEM.replace("A", 'A "b"')), "line 3, column 28: Expecting ','", '\\"'),
    "later quote": (JSON_FEED % (JSON_ITEM + ",", SECOND_ITEM.replace("A", 'A "b"')), "line 3, col", '\\"'),
    "json cut": ((JSON_FEED % (JSON_ITEM + ",", SECOND_ITEM))[:-30], "before its end, at line 3", "limit"),
    "json cut early": ((JSON_FEED % ("", JSON_ITEM))[:-30], "it stops at line 3", "limit"),
    "other json": ('{"posts": []}', "not a JSON Feed", '"version"'),
    "json link": (
        JSON_FEED % ("", JSON_ITEM.replace("https://", "see ")),
        "url on line 3 is not a URL",
        "https",
    ),
    "json date": (
        JSON_FEED % ("", JSON_ITEM.replace(', "date_p', ',\n"date_modified": "soon", "date_p')),
        "line 4",
        "T14",
    ),
    "attachment": (
        JSON_FEED % ("", JSON_ITEM.replace("{", '{"attachments": [\n{"mime_type": "audio/mpeg"}],')),
        'on line 4 has no "url"',
        "Add",
    ),
    "json text": (
        JSON_FEED % ("", JSON_ITEM.replace("content_text", "x")),
        "No text in 1 of 1 entry (entry 1, line 3)",
        "summary",
    ),
    "json notice": (
        "Notice: x\n" + JSON_FEED % ("", JSON_ITEM),
        "not valid JSON at line 1",
        "nothing before",
    ),
    "items as an object": (
        (JSON_FEED % ("", "")).replace("[", "{").replace("]", "}"),
        "not an array",
        '"items"',
    ),
    "ampersand": (one().replace("Post 1", "Ré & D"), "line 3, column 83: a bare &", "&amp;"),
    "ampersand in a link": (one().replace("posts/1", "?a=1&b=2"), "a bare &", "&amp;"),
    "entity": (one().replace("Post 1", "A&nbsp;B"), "undefined entity", "character itself"),
    "control": (one().replace("Post 1", "A\x08"), "U+0008", "Leave it out"),
    "open tag": (one().replace("Post 1", "A<br>B"), "<br> is never closed", "Close every element"),
    "open title": (one().replace("Post 1</title>", "Post 1"), "line 3, column 73: <title> is never", "Close"),
    "open feed title": (one().replace("</title>", "", 1), "line 2, column 29: <title> is never", "Close"),
    "open item": (
        sound(*(item(n, date=DATE) for n in (1, 2))).replace("</item>", "", 1),
        "line 3, column 1: <item> is never closed",
        "Close",
    ),
    "stray end tag": (one().replace("Post 1", "A</b>"), "</b> closes nothing", "Close"),
    "length": (
        one(extra='<enclosure url="https://example.com/a" type="audio/mpeg" length="34 MB"/>'),
        "“34 MB” in the length of <enclosure> on line 3 is not a number",
        "digits",
    ),
    "misspelt": (
        one(extra='<enclosur url="https://example.com/a"/>'),
        "<enclosur> on line 3",
        "“enclosure”",
    ),
    "items": (one().replace("item>", "items>"), "<items> on line 3", "“item”"),
    "listed twice": (
        sound(*[item(1, date=DATE)] * 2),
        "listed again in 1 of 2 entries (entry 2, line 4)",
        "once",
    ),
    "no channel": (one().replace("<channel>", "").replace("</channel>", ""), "has no <channel>", "Add"),
    "no version": (one().replace(' version="2.0"', ""), "<rss> on line 2 has no version", "Add"),
    "no namespace": (SOUND_ATOM.replace(' xmlns="http://www.w3.org/2005/Atom"', "", 1), "no xmlns", "Add"),
    "no author": (re.sub("<author>.*</author>", "", SOUND_ATOM), "<entry> on line 1 has no <author>", "Add"),
    "localhost": (
        one().replace("https://example.com", "http://localhost:1313"),
        "localhost:1313",
        "base URL",
    ),
    "guid": (one(guid="post-1"), "“post-1” in <guid> on line 3", 'isPermaLink="false"'),
    "markup": (one(description="HERE").replace("HERE", "<p>A</p>"), "<description> on line 3 holds", "CDATA"),
    "tags": (
        JSON_FEED % ("", JSON_ITEM.replace("{", '{"tags": "a, b",')),
        "tags on line 3 is not an array",
        "[",
    ),
    "unset date": (one(date="Thu, 01 Jan 1970 01:00:00 +0000"), "when they have none", "real time"),
    "blank line": ("\n" + one(), "line 2, column 1", "nothing before"),
    "notice": ("Warning: x\n" + one(), "line 1", "nothing before"),
    "prefix": (one(extra="<media:rating>a</media:rating>"), "unbound prefix", "xmlns"),
    "byte": (one().encode().replace(b"Post", b"P\xf6st"), "0xF6 at line 3", "UTF-8"),
    "mislabelled": (one(title="é").replace("utf-8", "iso-8859-1"), "but is utf-8", "UTF-8"),
    "no title": (sound(title=""), "has no title", "title"),
    "no site": (one().replace("<link>https://example.com/</link>", ""), "no link to its site", "<link>"),
    "bare item": (one(title=None, link=None, description=None), "No title, link or text", "title"),
    "link": (one(link="not a url"), "“not a url” in <link> on line 3 is not a URL", "https://"),
    "no link": (one(link=None), "No link in", "its page"),
    "mistyped scheme": (one(link="htp://example.com/1"), "not an http:// or https:// URL", "https://"),
    "link before a comment": (one(link="a b") + "<!-- </x> -->", "is not a URL", "https://"),
    "atom title": (SOUND_ATOM.replace("<title>A</title>", ""), "No title in", "a title"),
    "atom link as text": (SOUND_ATOM.replace("<id>1", "<link>/2</link><id>1"), "has no href", "Add"),
    "updated ahead": (
        ATOM.replace("<updated>", "<published>2024-03-05T14:30:00Z</published><updated>")
        % "2099-01-01T00:00:00Z",
        "2099-01-01 00:00 UTC",
        "clock",
    ),
    "relative link": (one(link="/posts/1"), "not a full URL", "https://"),
    "enclosure": (
        one(extra='<enclosure type="audio/mpeg" length="1"/>'),
        "<enclosure> on line 3 has no url",
        "Add",
    ),
    "dc:date": (
        one(extra=DUBLIN_CORE % "soon"),
        "<dc:date> on line 3 is not the kind of date",
        "2024-03-05T",
    ),
    "capital": (one().replace("item>", "Item>"), "<Item> on line 3 is spelt", "“item”"),
    "Atom's name": (one().replace("item>", "entry>"), "<entry> on line 3 is spelt", "“item”"),
    "wrapped": (
        one().replace("<item>", "<items><item>").replace("</item>", "</item></items>"),
        "line 3 is inside <items>",
        "<channel>",
    ),
    "after the channel": (
        one().replace("</channel>", "").replace("<item>", "</channel><item>"),
        "line 3 is inside <rss>",
        "<channel>",
    ),
    "repeated under a new guid": (
        sound(item(1, date=DATE), item(1, date=DATE, guid="urn:example:other")),
        "listed again in 1 of 2 entries (entry 2, line 4)",
        "once",
    ),
    "picture on localhost": (
        one(description='<img src="http://localhost:2368/a.png">'),
        "localhost",
        "base URL",
    ),
    "developer's domain": (one(link="http://blog.test/1"), "blog.test", "base URL"),
    "bare enclosure": (one(extra="<enclosure/>"), "no url, type or length", "url, type and length"),
    "show without sound": (show("image/jpeg", "1.jpg"), "No audio or video in 1 of 1", "audio/mpeg"),
    "one file for two episodes": (show("audio/mpeg", "1.mp3", "1.mp3"), "the same file", "its own"),
    "no such day": (one(extra=DUBLIN_CORE % "2024-02-31"), "cannot be read", "2024-03-05T"),
}


def faults(crawler, origin):
    return [each for each in report(crawler, origin.url("/feed"))["problems"] if each["level"] != "note"]


def test_each_fault_gives_one_problem_with_its_cause_place_and_fix(crawler, origin):
    wrong = {}
    for name, (body, cause, fix) in FAULTS.items():
        origin.serve("/feed", body, headers=HEADERS)
        found = faults(crawler, origin)
        if [cause in each["message"] and fix in each["fix"] for each in found] != [True]:
            wrong[name] = found
    assert not wrong


def test_what_is_valid_gets_no_warning(crawler, origin):
    quoted = "<![CDATA[Write <pubDate>like so</pubDate> & <link>no url</link>]]>"
    undeclared = one(title="Новости").partition("\n")[2]
    for body, content_type in [
        (one(description="HERE").replace("HERE", quoted), "text/xml"),
        (one(extra="<!-- <pubDate>old</pubDate> -->"), "text/xml"),
        (one(extra='<x:link xmlns:x="urn:x">any text</x:link>'), "text/xml"),
        (one(title="A real \ufffd"), "text/xml; charset=utf-8"),
        (undeclared.encode("cp1251"), "text/xml; charset=windows-1251"),
        (one(date=None, extra=DUBLIN_CORE % "2024-03-05"), "text/xml"),
        (one(extra=DUBLIN_CORE % "2024-03"), "text/xml"),
        (one(title=None), "text/xml"),
        (one(description='<p>Open <a href="http://localhost:8000/">your server</a>.</p>'), "text/xml"),
        (show("video/mp4", "1.mp4", "2.mp4"), "text/xml"),
        (one(date="Thu, 05 Mar 1992 14:30:00 +0000"), "text/xml"),
        (re.sub('<link [^>]*href="/1"/>', "", SOUND_ATOM).replace("summary", "content"), "text/xml"),
        (one(description=None), "text/xml"),
        (
            one(title="é", description="HERE")
            .replace(' encoding="utf-8"', "")
            .replace("HERE", "<![CDATA[<meta charset='koi8-r'>A]]>"),
            "text/xml; charset=utf-8",
        ),
        (one(date=time.time() + 60), "text/xml"),
        (JSON_FEED % ("", JSON_ITEM.replace("B", "<meta charset='koi8-r'> é")), "application/json"),
    ]:
        origin.serve("/feed", body, headers=HEADERS | {"Content-Type": content_type})
        assert faults(crawler, origin) == [], body


def test_a_syntax_error_is_found_far_into_a_document_and_in_each_entry(crawler, origin):
    long = [item(n, date=DATE, description="word " * 20_000) for n in range(25)]
    slips = [
        item(n, date=DATE).replace("Post", text) for n, text in ((30, "R&D"), (31, "&nbsp;"), (32, "Q&A"))
    ]
    origin.serve("/feed", gzip.compress(sound(*long, *slips).encode()), headers=HEADERS)
    ampersand, entity = (each["message"] for each in faults(crawler, origin))
    assert "line 28, column" in ampersand and "The same goes for 1 more" in ampersand
    assert "line 29, column" in entity and "can hide other faults" in entity


def test_a_post_dated_by_the_wrong_time_zone_is_found(crawler, origin):
    origin.serve("/feed", one(date=time.time() + 9 * HOUR + 20), headers=HEADERS)
    [problem] = faults(crawler, origin)
    assert "9 hours in the future in 1 of 1 entry (entry 1, line 3)" in problem["message"]


@pytest.mark.parametrize(
    ("status", "name"), [(200, "200 with an empty body"), (204, "204 No Content"), (304, "304 Not Modified")]
)
def test_an_answer_without_a_document_is_named(crawler, origin, status, name):
    origin.serve("/feed", status=status)
    [problem] = faults(crawler, origin)
    assert name in problem["message"]
    assert "address of the feed" not in problem["fix"]


@pytest.mark.parametrize("answers_304", [True, False])
def test_guids_that_change_are_found_but_a_new_post_is_not_taken_for_that(crawler, origin, answers_304):
    def serve(document):
        numbers = itertools.count(1)

        def answer(request):
            is_unchanged = answers_304 and request.headers["If-None-Match"]
            return 304 if is_unchanged else 200, HEADERS, document(next(numbers))

        origin.route("/feed", answer)
        return "guids_unstable" in [problem["code"] for problem in faults(crawler, origin)]

    assert serve(lambda number: one(guid=f"post?session={number}"))
    assert serve(lambda number: one(guid=number, title=None, description=f"Seen {number} times"))
    assert not serve(lambda number: sound(item(number, date=DATE)))


def test_a_public_page_names_no_setting_and_no_exception(new_crawler, origin, visit):
    crawler = new_crawler(
        max_feed_bytes=2000, max_entries=2, fetch_timeout=1, public_form_networks=origin.host
    )
    origin.serve("/large", "x" * 3000)
    origin.serve("/many", sound(1, 2, 3))
    origin.serve("/loop", status=302, headers={"Location": "/loop"})
    origin.serve("/gzip", "not gzip", headers={"Content-Encoding": "gzip"})
    origin.route("/garbage", lambda request: request.wfile.write(b"garbage\r\n\r\n") and None)
    origin.route("/hangs-up", lambda request: None)
    origin.route("/slow", lambda request: time.sleep(1.5))
    paths = ["/large", "/many", "/loop", "/gzip", "/garbage", "/hangs-up", "/slow", "/" + "x" * 9000]
    crawler.resolve({"private.example": "127.0.9.9"})
    client = visit(crawler)
    others = ["http://private.example/", "http://unknown.example/", origin.url().replace("http", "https")]
    for url in [*map(origin.url, paths), *others]:
        page = client.get(PAGE, params={"url": url}).text.partition("<body>")[2]
        assert "notice bad" in page
        assert not re.search(r"FEEDWRIGHT_|[a-z]Error|Errno|BadStatusLine|_ssl", page)
