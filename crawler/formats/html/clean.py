"""Mend a fragment so that it reads as published without its site's scripts and styles, then sanitise it."""

from crawler.formats import faults, growth
from crawler.formats.html.anchors import leads_within, mend_links
from crawler.formats.html.formulas import show_formulas
from crawler.formats.html.pictures import mend_pictures, unescape_noscript
from crawler.formats.html.plain import escaped_once, keep_line_breaks
from crawler.formats.html.sanitiser import fit_to_parse, sanitise
from crawler.formats.html.styles import apply_styles
from crawler.formats.html.tags import HOLDERS, join, scan
from crawler.formats.limits import refuse_if_costly
from crawler.formats.links import Place
from crawler.formats.notes import note


def clean_body(written: str, place: Place, *, declared_html: bool) -> str:
    """Like `clean_html`, for a feed's field, in which HTML may be escaped twice or be only text."""
    cleaned = clean_html(keep_line_breaks(escaped_once(written), declared_html=declared_html), place)
    if not cleaned and written.strip():
        note(faults.NOTHING_TO_SHOW, written)
    return cleaned


def clean_html(markup: str, place: Place | str) -> str:
    """A safe fragment with absolute links. Raises Unreadable if it is absurdly nested, or would swell.

    `place` says where it was published. For a web page, that is its URL.
    """
    if isinstance(place, str):
        with growth.bounded(len(markup)) as allowance:
            allowance.start_part(len(markup))
            return clean_html(markup, Place.of_page(place))
    if _is_only_words(markup):
        return markup.strip()
    return _mended_and_sanitised(show_formulas(fit_to_parse(markup)), place)


def _is_only_words(markup: str) -> bool:
    """Many summaries have no tag, reference or control, so the sanitiser would return them as they are."""
    return "<" not in markup and "&" not in markup and ">" not in markup and markup.isprintable()


def _mended_and_sanitised(markup: str, place: Place) -> str:
    """Most fragments are scanned once. Only hidden text, a footnote or the like takes a second scan."""
    tags = scan(markup)
    if len(tags) == 1:
        return sanitise(markup)
    if (restyled := apply_styles(markup, tags)) is not None:
        markup, tags = restyled, scan(restyled)
    for tag in tags:
        if tag.name in HOLDERS or ("href" in tag.attributes and leads_within(tag, place)):
            tags = scan(unescape_noscript(markup), with_neighbours=True)
            break
    allowed = growth.left_for_part()
    mend_pictures(tags, place)
    ids = mend_links(tags, place)
    mended = join(tags)
    # Each address was counted as it was made, but escaping turns `&` into `&amp;`, and some are used twice.
    counted = allowed - growth.left_for_part()
    growth.spend(len(mended) - len(markup) - counted)
    if len(mended) > 2 * len(markup):
        refuse_if_costly(mended)
    return sanitise(mended, ids)
