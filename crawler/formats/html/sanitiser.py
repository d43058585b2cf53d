"""The allow-list, and the nh3 cleaners that enforce it. Whatever is stored has passed one of them last."""

import re

import nh3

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

_TAGS = nh3.ALLOWED_TAGS | _MATH_TAGS | {"audio", "picture", "section", "source", "tfoot", "video"}
_DROPPED_WHOLE = {"annotation-xml", "iframe", "noembed", "noframes", "script", "style", "template", "title"}
_ATTRIBUTES = {
    # nh3 does not check the address in `cite`.
    **{tag: names - {"cite"} for tag, names in nh3.ALLOWED_ATTRIBUTES.items()},
    **{tag: _MATH_ATTRIBUTES.get(tag, set()) | _ON_ALL_MATH for tag in _MATH_TAGS},
    "*": {"dir", "lang", "title"},
    "audio": {"controls", "src"},
    "source": {"src", "type"},
    "time": {"datetime"},
    "video": {"controls", "height", "poster", "src", "width"},
}
# nh3 cannot vet these, so they are allowed only in markup whose tags `clean.py` has been through.
_VETTED_ATTRIBUTES = _ATTRIBUTES | {
    "*": _ATTRIBUTES["*"] | {"id"},
    "img": _ATTRIBUTES["img"] | {"sizes", "srcset"},
    "source": _ATTRIBUTES["source"] | {"media", "sizes", "srcset"},
}
_SCHEMES = {"http", "https", "ftp", "magnet", "mailto", "tel"}
# Not kept in the end, but they may stand for a picture or a player, or hide what is in them.
_TELLING_TAGS = {"address", "amp-img", "button", "embed", "fieldset", "font", "form", "label", "main"}
NOSCRIPT = "no-script"  # Under its own name, a parser takes that element's content for text.


def _only_inline_images(tag: str, name: str, value: str) -> str | None:
    is_data = name in ("href", "poster", "src") and "".join(value.split()).lower().startswith("data:")
    return None if is_data and not (tag == "img" and INLINE_IMAGE.match(value)) else value


# Cleaners are slow to build, and a callback makes threads wait for each other, so only a rare one has any.
STRICT = nh3.Cleaner(
    tags=_TAGS,
    clean_content_tags=_DROPPED_WHOLE,
    attributes=_ATTRIBUTES,
    url_schemes=_SCHEMES,
    url_relative="deny",
)
AFTER_VETTING = nh3.Cleaner(
    tags=_TAGS,
    clean_content_tags=_DROPPED_WHOLE,
    attributes=_VETTED_ATTRIBUTES,
    url_schemes=_SCHEMES,
    id_prefix=ID_PREFIX,
)
AFTER_VETTING_WITH_INLINE_IMAGES = nh3.Cleaner(
    tags=_TAGS,
    clean_content_tags=_DROPPED_WHOLE,
    attributes=_VETTED_ATTRIBUTES,
    attribute_filter=_only_inline_images,
    url_schemes=_SCHEMES | {"data"},
    id_prefix=ID_PREFIX,
)
# Not safe: it keeps every attribute. It closes every element, and writes every tag in one way.
NORMALISER = nh3.Cleaner(
    tags=_TAGS | _TELLING_TAGS | {NOSCRIPT},
    clean_content_tags=_DROPPED_WHOLE,
    generic_attribute_prefixes={""},
    link_rel=None,
    url_schemes=_SCHEMES | {"data"},
)
TEXT_ONLY = nh3.Cleaner(tags=set(), clean_content_tags=_DROPPED_WHOLE)


def run(cleaner: nh3.Cleaner, markup: str) -> str:
    """Clean a publisher's markup. Raises Unreadable if that would cost far more than its size."""
    refuse_if_costly(markup)
    # Scrubbed twice: nh3 takes no lone surrogate, and turns references into controls.
    return scrub(cleaner.clean(scrub(join_surrogates(markup))))
