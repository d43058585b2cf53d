"""Mend a fragment so that it reads as published without its site's scripts and styles, then sanitise it."""

from crawler.formats.html.anchors import mend_links
from crawler.formats.html.formulas import show_formulas
from crawler.formats.html.hidden import without_hidden
from crawler.formats.html.pictures import mend_pictures
from crawler.formats.html.sanitiser import fit_to_parse, sanitise
from crawler.formats.links import Place


def clean_html(markup: str, place: Place | str) -> str:
    """A safe fragment with absolute links. Raises Unreadable if it is absurdly nested.

    `place` says where it was published. For a web page, that is its URL.
    """
    if isinstance(place, str):
        place = Place.of_page(place)
    markup = fit_to_parse(markup)
    if "<" not in markup:
        return sanitise(markup)
    markup = without_hidden(show_formulas(markup))
    markup = mend_pictures(markup, place)
    markup, ids = mend_links(markup, place)
    return sanitise(markup, ids)
