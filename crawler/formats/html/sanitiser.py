"""The allow-list, and the nh3 cleaners that enforce it. Whatever is stored has passed one of them last."""

import re

import nh3

from crawler.formats import growth
from crawler.formats.limits import refuse_if_costly
from crawler.formats.text import join_surrogates, scrub

ID_PREFIX = "fw-"
INLINE_IMAGE = re.compile(r"data:image/(?:png|jpe?g|gif|webp|avif)[;,]", re.IGNORECASE)

# Presentation MathML, without the elements that hold HTML, load a picture or react to a click.
_MATH_TAGS = {
    "math", "annotation", "menclose", "merror", "mfenced", "mfrac", "mi", "mlabeledtr", "mmultiscripts",
    "mn", "mo", "mover", "mpadded", "mphantom", "mprescripts", "mroot", "mrow", "ms", "mspace", "msqrt",
    "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover", "none",
    "semantics",
}  # fmt: skip
# None of these takes an address or a colour, or can lay a formula over the app's own page.
_MATH_ATTRIBUTES = {
    "math": {"alttext", "display"},
    "annotation": {"encoding"},
    "menclose": {"notation"},
    "mfenced": {"close", "open", "separators"},
    "mfrac": {"linethickness"},
    "mo": {"accent", "fence", "form", "largeop", "movablelimits", "separator", "stretchy", "symmetric"},
    "mover": {"accent"},
    "mspace": {"width"},
    "mtable": {"columnalign", "rowalign"},
    "mtd": {"columnalign", "columnspan", "rowalign", "rowspan"},
    "munder": {"accentunder"},
    "munderover": {"accent", "accentunder"},
}
_ON_ALL_MATH = {"displaystyle", "mathvariant", "scriptlevel"}

KEPT_TAGS = nh3.ALLOWED_TAGS | _MATH_TAGS
KEPT_TAGS |= {"address", "audio", "picture", "section", "source", "tfoot", "video"}
_DROPPED_WHOLE = {"annotation-xml", "iframe", "noembed", "noframes", "script", "style", "template", "title"}
_ATTRIBUTES = {
    # nh3 does not check the address in `cite`.
    **{tag: names - {"cite"} for tag, names in nh3.ALLOWED_ATTRIBUTES.items()},
    **{tag: _MATH_ATTRIBUTES.get(tag, set()) | _ON_ALL_MATH for tag in _MATH_TAGS},
    "*": {"dir", "lang", "title"},
    "audio": {"controls", "src"},
    "details": {"open"},
    "li": {"value"},
    "ol": {"reversed", "start", "type"},
    "source": {"media", "src", "type"},
    "time": {"datetime"},
    "video": {"controls", "height", "poster", "src", "width"},
}
_WITH_SRCSET = _ATTRIBUTES | {tag: _ATTRIBUTES[tag] | {"sizes", "srcset"} for tag in ("img", "source")}
_SCHEMES = {"http", "https", "ftp", "magnet", "mailto", "tel"}
# Not kept in the end, but they may stand for a picture or a player, or hide what is in them.
_TELLING_TAGS = {
    "amp-img", "button", "embed", "fieldset", "font", "form", "iframe", "label", "main", "noscript",
}  # fmt: skip

_CANDIDATE = r"""(?i:https?)://[^\s"<>]*[^\s"<>,](?: [0-9.]+[wx])?"""
_SAFE_SRCSET = re.compile(rf"{_CANDIDATE}(?:, {_CANDIDATE})*+")
# As nh3 writes it. In text a `<` is escaped, so a post that quotes such a tag is not mistaken for it.
_TAG_WITH_SRCSET = re.compile(r'''<(?:img|source)(?: (?!srcset=)[a-z]+="[^"]*")*+ srcset="([^"]*)"''')
_ABSOLUTE = re.compile(r"https?://|(?:ftp|magnet|mailto|tel):", re.IGNORECASE)
# Any numbered reference but the usual ones, which surely stand for a printable character.
_MAY_BE_A_CONTROL = re.compile(
    r"&#(?!0*+(?:3[2-9]|[4-9]\d|1[6-9]\d|[2-9]\d\d|\d{4})|[xX]0*+[2-6][0-9a-f])", re.ASCII
)

# A cleaner is slow to build, and one that calls back into Python makes threads wait for each other.
_USUAL = nh3.Cleaner(
    tags=KEPT_TAGS,
    clean_content_tags=_DROPPED_WHOLE,
    attributes=_WITH_SRCSET,
    url_schemes=_SCHEMES,
    url_relative="deny",
)
_CLOSING = nh3.Cleaner(
    tags=KEPT_TAGS | _TELLING_TAGS,
    clean_content_tags=_DROPPED_WHOLE - _TELLING_TAGS,
    generic_attribute_prefixes={""},
    link_rel=None,
    url_schemes=_SCHEMES | {"data"},
)
_TEXT_ONLY = nh3.Cleaner(tags=set(), clean_content_tags=_DROPPED_WHOLE)


def fit_to_parse(markup: str) -> str:
    """What the other functions take. Raises Unreadable if parsing would cost far more than its size."""
    refuse_if_costly(markup)
    return scrub(join_surrogates(markup))  # nh3 takes no lone surrogate.


def sanitise(markup: str, ids: frozenset[str] = frozenset()) -> str:
    """Keep only what the allow-list has, with absolute addresses, and of all ids only these."""
    if not ids and 'src="data:' not in markup:
        cleaned = _run(_USUAL, markup)
        # nh3 does not look into a `srcset`. Unless one was hidden from `srcset.mend`, all are safe already.
        if "srcset=" not in cleaned or all(map(_SAFE_SRCSET.fullmatch, _TAG_WITH_SRCSET.findall(cleaned))):
            return cleaned
    return _run(_vetting_each_attribute(ids), markup)


def close_elements(markup: str) -> str:
    """The same markup with an end tag for each element that takes one. It is not safe."""
    return _run(_CLOSING, markup)


def strip_tags(markup: str) -> str:
    return _run(_TEXT_ONLY, markup)


def _vetting_each_attribute(ids: frozenset[str]) -> nh3.Cleaner:
    def vet(tag: str, name: str, value: str) -> str | None:
        return value if _is_safe(tag, name, value, ids) else None

    return nh3.Cleaner(
        tags=KEPT_TAGS,
        clean_content_tags=_DROPPED_WHOLE,
        attributes=_WITH_SRCSET | {"*": _ATTRIBUTES["*"] | {"id"}},
        attribute_filter=vet,
        url_schemes=_SCHEMES | {"data"},
    )


def _is_safe(tag: str, name: str, value: str, ids: frozenset[str]) -> bool:
    if name == "id":
        return value in ids
    if name == "srcset":
        return bool(_SAFE_SRCSET.fullmatch(value))
    if name == "href" and value.startswith("#"):
        return value[1:] in ids
    if name in ("href", "poster", "src"):
        return bool(_ABSOLUTE.match(value) or (tag == "img" and INLINE_IMAGE.match(value)))
    return True


def _run(cleaner: nh3.Cleaner, markup: str) -> str:
    cleaned = cleaner.clean(markup).strip()
    growth.spend(len(cleaned) - len(markup))  # A tag that was left open is copied into each later paragraph.
    return scrub(cleaned) if _MAY_BE_A_CONTROL.search(markup) else cleaned
