"""Small RSS documents. Text fields are escaped; `extra` and `head` go in as XML."""

from email.utils import formatdate
from xml.sax.saxutils import escape

TAGS = {"guid": "guid", "link": "link", "title": "title", "date": "pubDate", "description": "description"}


def item(n=None, *, extra=None, **fields):
    """An <item> from guid, link, title, date (epoch seconds or text) and description.

    `n` fills in all but the date. A field given as None is left out.
    """
    if n is not None:
        defaults = {
            "guid": f"urn:example:{n}",
            "link": f"https://example.com/posts/{n}",
            "title": f"Post {n}",
            "description": f"<p>Text of post {n}.</p>",
        }
        fields = defaults | fields
    if isinstance(fields.get("date"), int | float):
        fields["date"] = formatdate(fields["date"], usegmt=True)
    elements = [_element(TAGS[name], value) for name, value in fields.items() if value is not None]
    return f"<item>{''.join(elements)}{extra or ''}</item>"


def rss(*items, title="Example", head=""):
    """An RSS 2.0 document as text. A number among `items` stands for `item(n)`."""
    body = "\n".join(item(each) if isinstance(each, int) else each for each in items)
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<rss version="2.0"><channel>'
        f"{_element('title', title)}<link>https://example.com/</link>{head}\n{body}\n</channel></rss>"
    )


def _element(tag, text):
    return f"<{tag}>{escape(str(text))}</{tag}>"
