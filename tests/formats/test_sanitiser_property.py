"""Random mixtures of awkward markup: nothing that can run gets through, as a real browser parses it."""

import random
import re

import pytest

from crawler.formats.html import clean_html
from tests.support.chromium import chromium

TAGS = """a area img amp-img source picture video audio iframe embed object noscript script style svg math mi
    mtext mglyph annotation-xml semantics maction foreignObject table td select textarea title xmp template
    form button base meta link p div li pre font plaintext"""
ATTRIBUTES = """href src srcset data-src data-srcset data-lazy-src data-poster poster sizes id name style
    hidden onerror onload onclick xlink:href action formaction srcdoc title encoding mathbackground
    width class"""
VALUES = [
    "javascript:run()", " jav&#x09;ascript:run()", "&#1;java\nscript:run()", "JaVaScRiPt&colon;run()",
    "vbscript:x", "data:image/png;base64,AA",
    "data:text/html,<script>run()</script>", "data:image/svg+xml,<svg onload=run()>",
    "a.png 1x, javascript:run() 2x", "a.png,javascript:run()", "https://a.example/a.png 2x,data:text/html,x",
    "#note", "note", "#location", "location", "fw-0-1-note", "", "//a.example/x", "https:x", "display:none",
    '"><img src=x onerror=run()>', "</noscript><img src=x onerror=run()>", "--><img src=x onerror=run()>",
    "text/html", "run()", "1",
]  # fmt: skip
LOOSE = ["<!--", "-->", "<![CDATA[", "]]>", "<", ">", '"', "'", "=", "&lt;", "\x00", "text", "\n\n", "<a <b "]

FORBIDDEN = {
    "script", "style", "iframe", "embed", "object", "noscript", "svg", "form", "button", "base", "meta",
    "link", "template", "textarea", "xmp", "plaintext", "mglyph", "maction", "annotation-xml",
}  # fmt: skip
HARMLESS = {"controls", "rel", "title", "sizes", "width", "encoding"}
WEB = r"(?i:https?)://[^\s]*[^\s,]"
# Twice, since an app may parse the markup, write it out and parse it again.
ELEMENTS = """fragments => fragments.map(markup => [0, 1].flatMap(() => {
    const holder = document.createElement('div');
    holder.innerHTML = markup;
    markup = holder.innerHTML;
    return [...holder.querySelectorAll('*')]
        .map(each => [each.localName, [...each.attributes].map(a => [a.name, a.value])]);
}))"""


def random_markup(rng):
    def attribute():
        quote = rng.choice(['"', '"', '"', "'", ""])
        return f"{rng.choice(' /  ')}{rng.choice(ATTRIBUTES.split())}={quote}{rng.choice(VALUES)}{quote}"

    def piece():
        tag = rng.choice(rng.choice([TAGS.split(), ["a", "img", "li"]]))
        start = f"<{tag}{''.join(attribute() for _ in range(rng.randint(0, 4)))}>"
        return rng.choice([start, start, start.upper(), f"</{tag}>", rng.choice(LOOSE)])

    footnote = rng.choice(["", '<a href="#note">1</a><p id="note">'])
    return footnote + "".join(piece() for _ in range(rng.randint(1, 10)))


def is_safe(tag, name, value):
    if name == "id":
        return re.fullmatch(r"fw-[0-9a-f]{12}-[\w-]+", value)
    if name == "srcset":
        return all(re.fullmatch(rf"{WEB}( [\d.]+[wx])?", each) for each in value.split(", "))
    if name in ("href", "src", "poster"):
        inline = tag == "img" and value.lower().startswith("data:image/png;")
        return inline or re.match(r"(?i:https?)://", value) or (name == "href" and value.startswith("#fw-"))
    return name in HARMLESS


@pytest.mark.slow
def test_nothing_that_can_run_gets_through():
    rng = random.Random(15)
    written = [random_markup(rng) for _ in range(2500)]
    cleaned = [clean_html(markup, "https://site.example/post/") for markup in written]
    with chromium() as browser:
        parsed = browser.new_page(offline=True).evaluate(ELEMENTS, cleaned)
    kept = set()
    for markup, elements in zip(written, parsed, strict=True):
        for tag, attributes in elements:
            assert tag not in FORBIDDEN, markup
            for name, value in attributes:
                assert is_safe(tag, name, value), (name, value, markup)
                kept.add(name)
    assert {"id", "srcset", "href", "src", "poster"} <= kept
