"""Formulas that only a site's scripts would show."""

import re
from html import escape

# MathJax 2 keeps each formula's source in a script.
_TEX_SCRIPT = re.compile(
    r"""<script\s[^<>]{0,200}?type=["']?math/tex[^<>]*+>((?:[^<]++|<(?!/?script))*+)</script\s*>""", re.I
)
# kramdown puts these around a formula that has a `<` or `&` in it.
_CDATA_MARKS = re.compile(r"%\s*<!\[CDATA\[|%\]\]>")
# Word and journals write `<m:mi>` or `<mml:mi>`, which HTML does not know for MathML.
_MATHML_PREFIX = re.compile(r"(</?)(?:m|mml):")


def show_formulas(markup: str) -> str:
    """TeX becomes `<code>`, and MathML loses its prefix."""
    if "math" not in markup:
        return markup
    return _MATHML_PREFIX.sub(r"\1", _TEX_SCRIPT.sub(_as_code, markup))


def _as_code(script: re.Match[str]) -> str:
    return f"<code>{escape(_CDATA_MARKS.sub('', script[1]).strip(), quote=False)}</code>"
