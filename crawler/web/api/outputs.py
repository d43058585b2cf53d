"""Outputs: making, listing and revoking them, and the secret addresses at which they are served."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field
from typing_extensions import TypedDict

from crawler.model import NotFound, Unavailable
from crawler.outputs import manage
from crawler.outputs.serving import serve
from crawler.outputs.writing import write_atom, write_json_feed
from crawler.store.shapes import about
from crawler.subscriptions.filters import parse_folder
from crawler.web.api.wire import Body, FeedName, Folder, Limit, Name, OfFeed, OfReader, ReaderId, answer, page
from crawler.web.deps import ServicesDep, api_router

router = api_router("Outputs")
# These need no token: the secret in the address is the credential.
public_router = APIRouter(prefix=manage.PATH, include_in_schema=False)

_FORMATS = {
    "feed.atom": (write_atom, "application/atom+xml; charset=utf-8"),
    "feed.json": (write_json_feed, "application/feed+json; charset=utf-8"),
}
_HEADERS = {
    # A shared cache would go on serving an output that has been revoked.
    "Cache-Control": "private, no-cache",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
After = Annotated[str | None, Query(pattern=r"^\w*$", description="The `next` of the page before.")]


class OutputWanted(Body):
    feed: FeedName | None = Field(None, description="This feed's entries: its id or URL.")
    reader: ReaderId | None = Field(None, description="Or the entries of all this reader's feeds.")
    folder: Folder | Name | None = Field(None, description="Only those in this folder of the reader's.")


class OutputPage(TypedDict):
    outputs: list[manage.ListedOutput]
    next: Annotated[str | None, about("Where the next page starts; null on the last.")]


@router.post("/outputs", response_model=manage.NewOutput)
def create_output(services: ServicesDep, request: Request, wanted: OutputWanted) -> Response:
    """Publish a feed, or a reader's feeds, as Atom and JSON Feed at addresses that need no token."""
    folder = parse_folder(wanted.folder, wanted.reader)
    served_at = str(request.base_url)
    return answer(manage.create(services, served_at, feed=wanted.feed, reader=wanted.reader, folder=folder))


@router.get("/outputs", response_model=OutputPage)
def list_outputs(
    services: ServicesDep,
    feed: OfFeed = None,
    reader: OfReader = None,
    after: After = None,
    limit: Limit = 100,
) -> Response:
    """Their addresses are not kept, so they cannot be shown again."""
    with services.db.read() as tx:
        rows = manage.page(tx, after=after or "", limit=limit + 1, feed=feed, reader=reader)
    return answer(page("outputs", rows, limit))


@router.delete("/outputs/{output_id}", status_code=204)
def delete_output(services: ServicesDep, output_id: str) -> None:
    """Make both of an output's addresses stop working."""
    manage.revoke(services, output_id)


@public_router.api_route("/{secret}/{file}", methods=["GET", "HEAD"])
def serve_output(
    services: ServicesDep, secret: str, file: str, if_none_match: Annotated[list[str] | None, Header()] = None
) -> Response:
    if file not in _FORMATS:
        raise NotFound(f"an output's address ends in {' or '.join(_FORMATS)}")
    write, media_type = _FORMATS[file]
    try:
        etag, body = serve(services.feeds, secret, write, ",".join(if_none_match or ()))
    except Unavailable as error:
        # The cause names the database, and this may be a stranger.
        raise Unavailable("the database does not answer just now") from error
    headers = _HEADERS | {"ETag": etag}
    return Response(None, 304, headers) if body is None else Response(body, 200, headers, media_type)
