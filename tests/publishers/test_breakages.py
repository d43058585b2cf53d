"""Break one thing at a time in a clean feed. Whenever the reading gets worse, there is a warning."""

import copy
import json
import re
from dataclasses import asdict

import pytest
from lxml import etree

from crawler.formats.errors import NotAFeed
from crawler.formats.faults import Fault
from crawler.formats.inspection.reading import Inspection
from crawler.formats.notes import note
from crawler.publishers.content_problems import Content
from tests.formats.samples import NAMESPACES, URL, read

SITE, DATE = "https://site.example", "2024-03-05T14:30:00Z"
SHOW = f"""<rss version="2.0" {NAMESPACES}><channel>
<title>Show</title><link>{SITE}/</link><description>About</description><language>en</language><ttl>60</ttl>
<image><url>{SITE}/logo.png</url></image><atom:link rel="hub" href="{SITE}/hub"/>
<itunes:image href="{SITE}/art.png"/><itunes:category text="Arts"/><itunes:explicit>false</itunes:explicit>
<itunes:author>Ann</itunes:author><itunes:type>serial</itunes:type><podcast:locked>yes</podcast:locked>
<podcast:funding url="{SITE}/give">Give</podcast:funding>
<item><guid isPermaLink="false">1</guid><title>One</title><link>{SITE}/1</link>
<pubDate>Tue, 05 Mar 2024 14:30:00 +0000</pubDate><description>Teaser</description>
<content:encoded>&lt;p&gt;Text&lt;/p&gt;</content:encoded><dc:creator>Bo</dc:creator><category>Boats</category>
<enclosure url="{SITE}/1.mp3" type="audio/mpeg" length="34"/><itunes:duration>1:02:03</itunes:duration>
<itunes:episode>1</itunes:episode><itunes:season>2</itunes:season><itunes:episodeType>full</itunes:episodeType>
<itunes:explicit>true</itunes:explicit><itunes:image href="{SITE}/1.png"/>
<podcast:transcript url="{SITE}/1.vtt" type="text/vtt"/><podcast:soundbite startTime="1" duration="2"/>
<media:content url="{SITE}/1.jpg" type="image/jpeg" width="800" height="600" fileSize="9"/>
<media:thumbnail url="{SITE}/1s.jpg"/></item></channel></rss>"""
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom"><id>urn:f</id><title>Site</title>
<subtitle>About</subtitle>
<updated>{DATE}</updated><link href="{SITE}/"/><logo>{SITE}/logo.png</logo><icon>{SITE}/i.png</icon>
<entry><id>urn:1</id><title>One</title><link href="{SITE}/1"/><published>2024-03-04T00:00:00Z</published>
<updated>{DATE}</updated><author><name>Ann</name><uri>{SITE}/ann</uri><email>a@site.example</email></author>
<category term="Boats"/><summary>Teaser</summary><content type="html">&lt;p&gt;Text&lt;/p&gt;</content>
<link rel="enclosure" href="{SITE}/1.mp3" type="audio/mpeg" length="34"/></entry></feed>"""
JSON = {
    "version": "https://jsonfeed.org/version/1.1", "title": "Site", "home_page_url": SITE, "language": "en",
    "description": "About", "icon": f"{SITE}/i.png", "hubs": [{"type": "WebSub", "url": f"{SITE}/hub"}],
    "items": [{
        "id": "1", "url": f"{SITE}/1", "title": "One", "content_html": "<p>Text</p>", "summary": "Teaser",
        "image": f"{SITE}/1.png", "date_published": "2024-03-04T00:00:00Z", "date_modified": DATE,
        "authors": [{"name": "Ann", "url": f"{SITE}/ann"}], "tags": ["Boats"],
        "attachments": [{
            "url": f"{SITE}/1.mp3", "mime_type": "audio/mpeg", "size_in_bytes": 34, "duration_in_seconds": 60,
        }],
    }],
}  # fmt: skip
JUNK = ["about an hour", "javascript:void(0)", "-", "<script>run()</script>"]


def broken_xml(clean):
    for index in range(len(list(etree.fromstring(clean).iter()))):

        def variant(index=index):
            root = etree.fromstring(clean)
            return root, list(root.iter())[index]

        _, original = variant()
        for tag in (original.tag + "s", original.tag[:-1]):
            root, element = variant()
            element.tag = tag
            yield f"{original.tag} as {tag}", etree.tostring(root)
        for junk in ["", *JUNK] if (original.text or "").strip() else ():
            root, element = variant()
            element.text = junk
            yield f"{original.tag} holding {junk!r}", etree.tostring(root)
        for name in original.attrib:
            for junk in JUNK:
                root, element = variant()
                element.set(name, junk)
                yield f"{name} of {original.tag} holding {junk!r}", etree.tostring(root)
            root, element = variant()
            element.set(name + "s", element.attrib.pop(name))
            yield f"{name} of {original.tag} misspelt", etree.tostring(root)
    for position in (n for n in range(len(clean)) if clean.startswith("</", n)):
        end = clean.index(">", position) + 1
        yield f"no {clean[position:end]}", (clean[:position] + clean[end:]).encode()
    for namespace in NAMESPACES.split() if NAMESPACES in clean else ():
        yield f"no {namespace}", clean.replace(namespace, "").encode()
        yield f"wrong {namespace}", clean.replace(namespace, namespace.split("=")[0] + '="urn:x"').encode()


def broken_json(clean, path=()):
    def holder_in(document):
        for key in path:
            document = document[key]
        return document

    holder = holder_in(clean)
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        for junk in [*JUNK, "", True, {"a": 1}, [holder[key]]]:
            document = copy.deepcopy(clean)
            holder_in(document)[key] = junk
            yield f"{(*path, key)} holding {junk!r}", json.dumps(document).encode()
        if isinstance(key, str):
            document = copy.deepcopy(clean)
            holder_in(document)[key + "s"] = holder_in(document).pop(key)
            yield f"{(*path, key)} misspelt", json.dumps(document).encode()
        if isinstance(holder[key], dict | list):
            yield from broken_json(clean, (*path, key))


def filled(value, path=""):
    """Where a reading has a value."""
    if isinstance(value, dict):
        return {place for key in value if not key.startswith(("written_", "extensions"))
                for place in filled(value[key], f"{path}.{key}")}  # fmt: skip
    if isinstance(value, list | tuple):
        return {place for index, each in enumerate(value) for place in filled(each, f"{path}.{index}")}
    return {path} if value else set()


def what_is_read(body):
    reading = read(body)
    return filled({"feed": asdict(reading.info), "entries": list(map(asdict, reading.entries.values()))})


def problems(body):
    return list(Content(Inspection(body, URL, content_type=None)).problems(URL, now=2e9))


@pytest.mark.parametrize(
    ("clean", "breakages"),
    [(SHOW, broken_xml(SHOW)), (ATOM, broken_xml(ATOM)), (json.dumps(JSON), broken_json(JSON))],
    ids=["rss", "atom", "json"],
)
def test_a_worse_reading_always_brings_a_warning(clean, breakages):
    assert problems(clean.encode()) == []
    whole, worse, missed = what_is_read(clean), 0, {}
    for name, body in breakages:
        try:
            lost = whole - what_is_read(body)
        except NotAFeed:  # That is an error.
            continue
        found = problems(body)
        worse += bool(lost)
        # A field that is left empty is as if it were left out, which is the publisher's choice.
        if lost and not name.endswith("''") and not any(each.level == "warning" for each in found):
            missed[name] = lost
    assert missed == {}
    assert worse > 50


@pytest.mark.parametrize(
    ("element", "named"),
    [
        ("itunes:category", "<channel> on line 1 has no <itunes:category>"),
        ("itunes:image", "<channel> on line 1 has no <itunes:image>"),
        ("enclosure", "<item> on line 7 has no <enclosure>"),
    ],
)
def test_what_apple_requires_is_asked_of_a_show(element, named):
    [problem] = problems(re.sub(f"<{element} [^>]*>", "", SHOW, count=1).encode())
    assert (problem.code, problem.message[: len(named)]) == ("podcast_incomplete", named)


def test_a_misspelt_enclosure_is_not_also_a_missing_one():
    assert [each.code for each in problems(SHOW.replace("<enclosure", "<enclosur").encode())] == [
        "name_misspelt"
    ]


def test_a_note_that_the_validator_has_never_heard_of_is_reported(monkeypatch):
    def repair(text):
        note(Fault("new", "is newly repaired", "Mend it."), text)

    monkeypatch.setattr("crawler.formats.values.duration", lambda text: repair(text) if text else None)
    [problem] = problems(SHOW.encode())
    assert problem.message == "“1:02:03” in <itunes:duration> on line 10 is newly repaired."
