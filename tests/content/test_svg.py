import pytest

from crawler.content.svg import MOST_ELEMENTS, SVG, XLINK, harmless_svg
from tests.support.chromium import chromium

XHTML = "http://www.w3.org/1999/xhtml"


def svg(inside, before=""):
    return f'{before}<svg xmlns="{SVG}" xmlns:xlink="{XLINK}" width="40" height="40">{inside}</svg>'.encode()


DRAWING = svg(
    """<style><![CDATA[g > .sail { fill: url(#sky) }]]></style><title>Boat &amp; sail</title>
    <defs><linearGradient id="sky"><stop stop-color="red"/><stop offset="1" stop-color="&sea;"/>
    </linearGradient><circle id="sun" r="5" style="fill: orange"/></defs>
    <g><path class="sail" d="M0 0h30v30z"/></g>
    <a href="https://site.example/"><use xlink:href="#sun" x="9" y="30"/></a>
    <use href="#sun" x="30" y="35"/>""",
    before='<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY sea "blue">]><!-- By hand -->',
)
ACTIVE = [
    svg("<script>run()</script>"),
    svg(f'<h:script xmlns:h="{XHTML}">run()</h:script>'),
    svg('<g onclick="run()" ONLOAD="run()"/>'),
    svg('<a xlink:href="javascript:run()"><rect/></a><a href=" javascript:run()"/>'),
    svg('<a><set attributeName="href" to="javascript:run()"/><animate values="javascript:run()"/></a>'),
    svg(f'<foreignObject><iframe xmlns="{XHTML}" srcdoc="run()"/></foreignObject>'),
    svg('<use href="data:image/svg+xml,run()"/><image href="/run()"/><feImage xlink:href="//run()"/>'),
    svg('<style>@im<!-- -->port "/run()";</style><style>g { fill: u\\72l(/run()) }</style>'),
    svg('<g style="background: URL( \'/run()\')" fill="url(/run())" xml:base="/run()"/>'),
    svg('<g fill="url(\'&quot;#run()\')" stroke="url(\u00a0#run())" style="mask: src(\'/run()\')"/>'),
    svg('<title><style>run()</style></title><!--><img onerror="run()">-->'),
    svg("&code;", before='<!DOCTYPE svg [<!ENTITY code "<script>run()</script>">]>'),
    svg("", before='<?xml-stylesheet href="/run()"?><!DOCTYPE svg [<!ATTLIST svg onload CDATA "run()">]>'),
]


@pytest.mark.parametrize("active", ACTIVE)
def test_nothing_is_left_that_runs_or_loads(active):
    assert b"run()" not in harmless_svg(active)


def test_text_stays_text():
    assert b"<img" not in harmless_svg(svg('<desc><![CDATA[<img src="">]]></desc><g id="&lt;img"/>'))


def test_what_is_no_drawing_is_refused(tmp_path):
    (tmp_path / "secret").write_text("secret")
    from_file = svg("&file;", before=f'<!DOCTYPE svg [<!ENTITY file SYSTEM "{tmp_path}/secret">]>')
    doubling = "".join(f'<!ENTITY e{level + 1} "&e{level};&e{level};">' for level in range(40))
    growing = svg("&e40;", before=f'<!DOCTYPE svg [<!ENTITY e0 "ha">{doubling}]>')
    for refused in (b"<html><svg/></html>", DRAWING[:-9], svg("<g/>" * MOST_ELEMENTS), from_file, growing):
        assert harmless_svg(refused) is None


@pytest.mark.slow
def test_a_browser_draws_the_same_picture():
    pictures = []
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 40, "height": 40})
        for data in (DRAWING, harmless_svg(DRAWING), svg("")):
            page.route(
                "**/*", lambda route, _, data=data: route.fulfill(body=data, content_type="image/svg+xml")
            )
            page.goto("http://localhost/icon")
            pictures.append(page.screenshot())
    original, rewritten, blank = pictures
    assert original == rewritten != blank
