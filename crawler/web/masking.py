"""Answers for a token that may only read, with every URL that is a credential cut after its origin.

This works on the finished answer, so it also covers routes that know nothing of scopes.
"""

from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic_core import from_json, to_json

from crawler.policy import privacy

# Few answers hold a private feed, and the others need not be parsed.
_PRIVATE = b'"private":true'
_EVENT_DATA = b"data: "


def mask_credentials(response: Response, route_path: str) -> Response:
    if isinstance(response, StreamingResponse):
        response.body_iterator = _masked_events(response.body_iterator)
    elif response.media_type == "application/json":
        # Whoever knows a webhook's URL can often post to it.
        is_secret = route_path.startswith("/v1/webhooks")
        if is_secret or _PRIVATE in response.body:
            response.body = to_json(_masked(from_json(bytes(response.body)), is_secret))
            response.headers["Content-Length"] = str(len(response.body))
    return response


async def _masked_events(messages: AsyncIterable[Any]) -> AsyncIterator[bytes]:
    async for message in messages:
        yield b"\n".join(map(_masked_line, message.split(b"\n"))) if _PRIVATE in message else message


def _masked_line(line: bytes) -> bytes:
    if not line.startswith(_EVENT_DATA):
        return line
    return _EVENT_DATA + to_json(_masked(from_json(line.removeprefix(_EVENT_DATA)), is_secret=False))


def _masked(value: Any, is_secret: bool) -> Any:
    if isinstance(value, str):
        return privacy.without_paths(value) if is_secret else value
    if isinstance(value, list):
        return [_masked(item, is_secret) for item in value]
    if isinstance(value, dict):
        is_secret = is_secret or _is_about_a_private_feed(value)
        return {name: _masked(item, is_secret) for name, item in value.items()}
    return value


def _is_about_a_private_feed(record: dict[str, Any]) -> bool:
    """The feed itself, or such as the event of its move, which has the old URL beside it."""
    feed = record.get("feed")
    return record.get("private") is True or (isinstance(feed, dict) and feed.get("private") is True)
