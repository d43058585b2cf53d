"""An output's contents as Atom and as JSON Feed. The same contents always give the same bytes."""

from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template
from pydantic_core import to_json

from crawler.outputs.contents import Contents, Post
from crawler.store.views import rfc3339

_ATOM = Template(
    Path(__file__).with_name("atom.xml").read_text(),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_atom(contents: Contents) -> bytes:
    output, posts = contents.output, contents.posts
    updated_at = max((post.updated_at for post in posts), default=rfc3339(output.created_at))
    text: str = _ATOM.render(output=output, heading=contents.heading, posts=posts, updated_at=updated_at)
    # Stored text has no controls, but XML forbids these two as well. A parser would drop a bare return.
    return text.replace("\ufffe", "").replace("\uffff", "").replace("\r", "&#13;").encode()


def write_json_feed(contents: Contents) -> bytes:
    heading = contents.heading
    fields = _present(
        version="https://jsonfeed.org/version/1.1",
        title=heading.title,
        home_page_url=heading.site_url,
        description=heading.description,
        language=heading.language,
        icon=heading.image,
    )
    return to_json(fields | {"items": [_item(post) for post in contents.posts]})


def _item(post: Post) -> dict[str, Any]:
    entry = post.entry
    authors = [_present(name=each["name"] or each["email"], url=each["url"]) for each in entry["authors"]]
    attachments = [
        _present(
            url=file["url"],
            mime_type=file["type"] or "application/octet-stream",
            size_in_bytes=file["length"],
            duration_in_seconds=entry["podcast"] and entry["podcast"]["duration_seconds"],
        )
        for file in entry["enclosures"]
    ]
    fields = _present(
        id=post.id,
        url=post.url,
        title=entry["title"],
        image=entry["image"],
        date_published=post.published_at,
        date_modified=post.updated_at,
        authors=authors or [{"name": post.source_title}],
        tags=entry["categories"],
        attachments=attachments,
        _source={"title": post.source_title, "url": entry["source"]["url"]},
    )
    return fields | {"content_html": entry["content_html"] or ""}  # An item must have content.


def _present(**fields: Any) -> dict[str, Any]:
    """JSON Feed leaves a field out instead of making it null."""
    return {name: value for name, value in fields.items() if value}
