"""Requests and their answers: JSON, pages, files and streams."""

import json
import logging
import math
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from http.client import HTTPException, HTTPResponse
from typing import Any, Generic, TypeVar
from urllib import request as urllib
from urllib.parse import quote, urlencode, urlsplit

from feedwright_client.errors import ApiError, Unavailable

log = logging.getLogger("feedwright_client")

Item = TypeVar("Item")
Values = Mapping[str, Any]

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 5
# What a proxy answers while the server behind it is away or busy.
_PROXY_OUTAGES = {408, 429}
_HARMLESS_POSTS = {"/v1/subscriptions", "/v1/subscriptions/bulk", "/v1/opml", "/v1/articles"}


class Omitted(Enum):
    """The default of a field that is not sent. None is sent, and often clears a value."""

    OMITTED = "omitted"


OMITTED = Omitted.OMITTED


@dataclass(frozen=True)
class File:
    """An answer that is not JSON, such as an icon. The names of its headers are in lower case."""

    content: bytes
    headers: dict[str, str]


class Listing(Generic[Item]):
    """The items of a list. Its first page is read at once, and each other when the iteration gets there."""

    def __init__(self, name: str, first_page: Values, read_page: Callable[[int | str], Values]) -> None:
        self._name = name
        self._first_page = first_page
        self._read_page = read_page
        # For entries: follow the log after this cursor to get all that the listing lacks.
        self.cursor: str | None = first_page.get("cursor")

    def __iter__(self) -> Iterator[Item]:
        page = self._first_page
        yield from page[self._name]
        while page.get("next") is not None:
            page = self._read_page(page["next"])
            yield from page[self._name]


class Transport:
    def __init__(self, url: str, token: str, *, timeout: float = 90, retry_for: float = 0) -> None:
        """`url` is where Feedwright is served, such as `http://127.0.0.1:8400`.

        A request that meets an outage is repeated for `retry_for` seconds, if that can do no harm.
        """
        if urlsplit(url.strip()).scheme not in ("http", "https"):
            raise ValueError("the URL must start with http:// or https://")
        token = token.strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be one line of ASCII")
        self._url = url.strip().rstrip("/").removesuffix("/v1")
        self._token = token
        self._timeout = timeout
        self._retry_for = retry_for
        # Unlike the default opener it follows no redirect, which would take the token elsewhere.
        self._opener = urllib.OpenerDirector()
        for handler in (urllib.ProxyHandler(), urllib.HTTPHandler(), urllib.HTTPSHandler()):
            self._opener.add_handler(handler)

    def _json(self, method: str, path: str, query: Values, body: Any = None, *, patient: bool = False) -> Any:
        """A `patient` request is repeated for as long as an outage lasts."""
        content = self._file(method, path, query, body, patient=patient).content
        try:
            return json.loads(content) if content else None
        except ValueError:
            raise ApiError("unexpected_answer", f"the answer to {path} is not JSON: check the URL") from None

    def _listing(
        self, name: str, place: str, path: str, query: Values, *, patient: bool = False
    ) -> Listing[Any]:
        """Each page holds its items under `name`, and its `next` is sent as the parameter `place`."""

        def read_page(start: int | str | None) -> Any:
            return self._json("GET", path, {**query, place: start}, patient=patient)

        return Listing(name, read_page(query.get(place)), read_page)

    def _file(
        self, method: str, path: str, query: Values, body: Any = None, *, patient: bool = False
    ) -> File:
        give_up_at = time.monotonic() + (math.inf if patient else self._retry_for)
        pause = FIRST_PAUSE
        while True:
            try:
                with self._open(method, path, query, body) as answer:
                    return File(answer.read(), {name.lower(): value for name, value in answer.getheaders()})
            except Unavailable as error:
                if time.monotonic() + pause > give_up_at or not _is_safe_to_repeat(method, path, error):
                    raise
                if pause == FIRST_PAUSE:
                    log.warning("Waiting for Feedwright: %s", error.message)
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _stream(self, method: str, path: str, query: Values) -> Iterator[Any]:
        """The data of each server-sent event, until the connection ends."""
        with self._open(method, path, query, None) as answer:
            for line in answer:
                if line.startswith(b"data:") and line.endswith(b"\n"):
                    message = json.loads(line.removeprefix(b"data:"))
                    if "error" in message and "type" not in message:
                        raise ApiError(message["error"]["code"], message["error"]["message"])
                    yield message

    @contextmanager
    def _open(self, method: str, path: str, query: Values, body: Any) -> Iterator[HTTPResponse]:
        """`body` is a file's bytes, or the fields of a JSON object."""
        headers = {"Authorization": f"Bearer {self._token}", "User-Agent": "feedwright-client"}
        wait = query.get("wait")
        if isinstance(body, Mapping):
            fields = {name: value for name, value in body.items() if value is not OMITTED}
            wait = fields.get("wait")
            body = json.dumps(fields, default=_rfc3339).encode()
            headers["Content-Type"] = "application/json"
        elif body is not None:
            headers["Content-Type"] = "application/octet-stream"
        request = urllib.Request(self._url + path + _query_string(query), body, headers, method=method)
        try:
            with self._opener.open(request, timeout=self._timeout + (wait or 0)) as answer:
                if answer.status >= 300:
                    raise _error_in(answer)
                yield answer
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", None)
            cause = cause if isinstance(cause, OSError) else error
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise ApiError("unexpected_answer", str(cause)) from cause
            raise Unavailable("unavailable", f"no answer from {self._url}: {cause}") from cause


def segment(value: object) -> str:
    """A value as one part of a path."""
    return quote(str(value), safe="")


def _query_string(query: Values) -> str:
    given = {name: _in_query(value) for name, value in query.items() if value is not None}
    return "?" + urlencode(given, doseq=True) if given else ""


def _in_query(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    return _rfc3339(value) if isinstance(value, datetime) else value


def _rfc3339(value: object) -> str:
    """As everywhere in Python, a datetime with no zone is local time."""
    if not isinstance(value, datetime):
        raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")
    return (value if value.tzinfo else value.astimezone()).isoformat()


def _error_in(answer: HTTPResponse) -> ApiError:
    try:
        error = json.loads(answer.read())["error"]
        code, message = error["code"], error["message"]
    except (ValueError, LookupError, TypeError):
        is_outage = answer.status >= 500 or answer.status in _PROXY_OUTAGES
        code = "unavailable" if is_outage else "unexpected_answer"
        message = f"HTTP {answer.status} {answer.reason}, from something other than Feedwright's API"
    # Feedwright's own 429 says that its queue is full.
    kind = Unavailable if code in ("unavailable", "internal_error") or answer.status == 429 else ApiError
    return kind(code, message, answer.status)


def _is_safe_to_repeat(method: str, path: str, error: Unavailable) -> bool:
    """A request whose answer was lost may have been carried out. Again, it might make a second webhook."""
    was_not_done = error.status in (429, 503) or isinstance(error.__cause__, ConnectionRefusedError)
    return was_not_done or method in ("GET", "PUT", "PATCH") or (method == "POST" and path in _HARMLESS_POSTS)
