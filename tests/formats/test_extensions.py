import pytest

from crawler.formats.extensions import MAX_SIZE
from crawler.model import Extension
from tests.formats.samples import atom, json_feed, only, read, rss

CAP = "urn:oasis:names:tc:emergency:cap:1.2"
GEO = "http://www.georss.org/georss"


def leaf(name, text, namespace=None):
    return Extension(namespace, name, text, {}, ())


def names(extensions):
    return [extension.name for extension in extensions]


@pytest.mark.parametrize("slip", ["", "</b>"])
def test_unread_elements_come_in_order_with_all_that_is_in_them(slip):
    entry = only(
        rss(f"""<g:point xmlns:g="{GEO}">45.2 -71.9</g:point><title>Storm</title>{slip}
        <alert xmlns="{CAP}" xml:lang="en" id="7"><category>Met</category><areaDesc>Coast</areaDesc></alert>
        <comments>/c</comments>""")
    )
    attributes = {"{http://www.w3.org/XML/1998/namespace}lang": "en", "id": "7"}
    children = (leaf("category", "Met", CAP), leaf("areaDesc", "Coast", CAP))
    assert entry.extensions == (
        leaf("point", "45.2 -71.9", GEO),
        Extension(CAP, "alert", None, attributes, children),
        leaf("comments", "/c"),
    )
    assert entry.categories == ()


def test_links_and_media_groups_give_up_what_was_not_read():
    entry = only(
        atom("""<link href="/1"/><link rel="replies" href="/c"/><media:group><media:title>a</media:title>
        <media:community><media:statistics views="5"/></media:community></media:group>""")
    )
    assert names(entry.extensions) == ["link", "community"]


def test_a_feed_has_extensions_too():
    head = """<title>a</title><lastBuildDate>Monday</lastBuildDate><generator>Hugo</generator>
        <podcast:value type="lightning"><podcast:valueRecipient split="90"/></podcast:value>"""
    generator, value = read(rss("<guid>1</guid>", head=head)).info.extensions
    assert generator == leaf("generator", "Hugo")
    assert (value.namespace, value.name) == ("https://podcastindex.org/namespace/1.0", "value")
    assert value.children[0].attributes == {"split": "90"}


def test_json_keys_with_an_underscore_are_extensions():
    reading = read(json_feed({"id": "1", "_geo": {"at": [45.2, None], "exact": True}}, _about="a\x00"))
    [entry] = reading.entries.values()
    at = Extension(None, "at", None, {}, (leaf("item", "45.2"), leaf("item", None)))
    assert entry.extensions == (Extension(None, "_geo", None, {}, (at, leaf("exact", "true"))),)
    assert reading.info.extensions == (leaf("_about", "a"),)


def test_a_json_feeds_extension_is_part_of_its_head_but_a_build_date_is_not():
    def head_hash(owner, built):
        return read(json_feed(_site={"owner": owner, "built": built})).head_hash

    assert head_hash("Ann", "2021-01-01T10:00:00Z") == head_hash("Ann", "2021-01-01T11:00:00Z")
    assert head_hash("Ann", "") != head_hash("Bo", "")


@pytest.mark.parametrize("inside", ["a" * MAX_SIZE, "<x/>" * 2000, "<x>" * 30 + "</x>" * 30], ids=range(3))
def test_an_extension_past_the_limit_is_left_out_whole(inside):
    entry = only(rss(f"<guid>1</guid><before/><large>{inside}</large><after/>"))
    assert names(entry.extensions) == ["before", "after"]


def test_an_element_in_another_default_namespace_is_an_extension_whatever_its_name():
    entry = only(
        rss('<title xmlns="urn:shop">a</title><category xmlns="urn:shop">b</category><title>Own</title>')
    )
    assert (entry.title, entry.categories) == ("Own", ())
    assert [(each.namespace, each.text) for each in entry.extensions] == [
        ("urn:shop", "a"),
        ("urn:shop", "b"),
    ]
