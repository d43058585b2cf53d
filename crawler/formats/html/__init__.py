"""The one path by which publishers' HTML, in entries and in articles, is made safe to store and to show."""

from crawler.formats.html.clean import clean_body, clean_html
from crawler.formats.html.formulas import show_formulas
from crawler.formats.html.plain import (
    is_plainly_html,
    looks_like_html,
    plain_text,
    text_as_html,
    untyped_as_text,
)

__all__ = [
    "clean_body",
    "clean_html",
    "is_plainly_html",
    "looks_like_html",
    "plain_text",
    "show_formulas",
    "text_as_html",
    "untyped_as_text",
]
