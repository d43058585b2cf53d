"""Reading an answer from a connection: http.client's own reader, with a quicker and more forgiving start.

http.client reads headers as if they were an e-mail's. That takes longer than the rest of an exchange, and
drops every header after a malformed one. It has no public way to read them otherwise, so `RawResponse.begin`
replaces its method, and sets the attributes by which it then reads the body. No other module may rely on
those. Python has no upper bound, so test_transport_contract.py checks each on whichever Python runs it.
"""

import re
from collections.abc import Iterator, Mapping
from http.client import BadStatusLine, HTTPException, HTTPResponse, IncompleteRead, RemoteDisconnected
from typing import Any

# Bytes of status lines and headers in one answer, interim ones included. Browsers allow about as much.
LONGEST_HEAD = 256 * 1024
# Each line may cost more than its bytes: a cookie is parsed, and a continuation copies the lines above it.
MOST_HEAD_LINES = 1000

_STATUS_LINE = re.compile(r"HTTP/(1\.\d|0\.9)\s+([1-9]\d\d)(?:\s+(.*?))?\s*", re.ASCII | re.DOTALL)
_LENGTH = re.compile(r"[0-9]{1,18}")
# Less than `str.strip` would take: in UTF-8 that is read as Latin-1, "à" ends in a no-break space.
_BLANKS = " \t"
# These are never lists, but a server and its proxy may each send one.
_ONE_VALUE = {"etag", "last-modified", "location"}


class Headers(Mapping[str, str]):
    """An answer's headers, by name in any case. A repeated header reads as its values with commas between."""

    def __init__(self, values: dict[str, list[str]]) -> None:
        """The names in `values` are in lower case."""
        self._values = values

    def __getitem__(self, name: str) -> str:
        return ", ".join(self._values[name.lower()])

    def get(self, name: str, default: Any = None) -> Any:
        # Most that are asked for are absent, and the inherited method would raise and catch for each.
        values = self._values.get(name.lower())
        return default if values is None else ", ".join(values)

    def get_all(self, name: str, default: Any = None) -> Any:
        """Each value by itself, as a cookie jar wants them."""
        return self._values.get(name.lower(), default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class RawResponse(HTTPResponse):
    headers: Headers  # type: ignore[assignment]
    _head_left = LONGEST_HEAD
    _lines_left = MOST_HEAD_LINES
    _last_chunk_has_come = False

    def begin(self) -> None:
        self.status = 100
        # Interim answers, such as 103 Early Hints, precede the real one. After 101, HTTP has ended.
        while self.status < 200 and self.status != 101:
            version = self._read_status_line()
            self.headers = self._read_headers()
        codings = self.headers.get("transfer-encoding", "")
        has_body = self.status >= 200 and self.status not in (204, 304) and self._method != "HEAD"  # type: ignore[attr-defined]
        self.chunked = has_body and "chunked" in codings.lower()
        self.chunk_left = None
        self.length = (None if self.chunked else self._stated_length()) if has_body else 0

        connection = self.headers.get("connection", "").lower()
        stays_open = "keep-alive" in connection if version in ("1.0", "0.9") else "close" not in connection
        ends_by_closing = self.length is None and not self.chunked
        self.will_close = ends_by_closing or not stays_open or self.status == 101

    def read1(self, n: int = -1) -> bytes:
        """Unlike the inherited method, it raises if the body ends before its `Content-Length`."""
        was_open = not self.isclosed()
        data = super().read1(n)
        if not data and self.length:
            raise IncompleteRead(b"", self.length)
        if not data and was_open:
            self._last_chunk_has_come = self.chunked
        return data

    @property
    def frees_connection(self) -> bool:
        """Has all of it been read, so that another request can follow?"""
        return not self.will_close and (self.length == 0 or self._last_chunk_has_come)

    def _read_status_line(self) -> str:
        """Returns the version of HTTP."""
        line = self._read_line()
        if not line:
            raise RemoteDisconnected("the server hung up without an answer")
        parts = _STATUS_LINE.fullmatch(line[:1000].lstrip())
        if parts is None:
            raise BadStatusLine(f"the answer is not HTTP, and starts {line[:40]!r}")
        self.status, self.reason = int(parts[2]), parts[3] or ""
        return parts[1]

    def _read_headers(self) -> Headers:
        """A line that is no header is passed over."""
        by_name: dict[str, list[str]] = {}
        last: list[str] = []  # The values of the header above.
        while line := self._read_line().rstrip("\r\n"):
            if not line.isprintable():
                line = line.replace("\r", " ").replace("\0", " ")
            if line[0] in " \t":  # A long header may go on over indented lines.
                if last:
                    last[-1] = f"{last[-1]} {line.strip(_BLANKS)}".strip(_BLANKS)
                continue
            name, colon, value = line.partition(":")
            last = by_name.setdefault(name.rstrip().lower(), []) if colon else []
            last.append(value.strip(_BLANKS))
        for name in _ONE_VALUE & by_name.keys():
            del by_name[name][1:]
        return Headers(by_name)

    def _read_line(self) -> str:
        line = self.fp.readline(self._head_left + 1)
        self._head_left -= len(line)
        if self._head_left < 0:
            raise HTTPException(f"the answer's headers are longer than {LONGEST_HEAD:,} bytes")
        self._lines_left -= 1
        if self._lines_left < 0:
            raise HTTPException(f"the answer's headers have more than {MOST_HEAD_LINES:,} lines")
        return line.decode("latin-1")

    def _stated_length(self) -> int | None:
        stated = {each.strip() for each in self.headers.get("content-length", "").split(",")}
        if not all(map(_LENGTH.fullmatch, stated)):
            return None
        if len(set(map(int, stated))) > 1:
            raise HTTPException("the answer states two different lengths")
        return int(stated.pop())
