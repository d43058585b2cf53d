"""Reading a response body within a size limit, without holding large ones in memory."""

import gzip
import io
import zlib
from collections.abc import Callable
from http.client import HTTPException
from tempfile import TemporaryFile
from typing import BinaryIO

from urllib3 import HTTPResponse
from urllib3.exceptions import DecodeError
from xxhash import xxh3_64

from crawler.fetch.errors import FetchError, OwnFault, raise_if_out_of_descriptors
from crawler.fetch.wire import RawResponse
from crawler.model import Fault, Outcome

CHUNK = 128 * 1024
# Hundreds of downloads run at once, so the large ones wait on disk for their turn to be parsed.
IN_MEMORY = 256 * 1024
_ERROR_PAGE = 64 * 1024
_GZIP_MAGIC = b"\x1f\x8b"


class Body:
    def __init__(self) -> None:
        self.size = 0
        self.complete = True
        # A hash of it as it was sent, which tells an unchanged answer before it is unpacked.
        self.sent_hash: int | None = None
        self._file: BinaryIO = io.BytesIO()

    def write(self, data: bytes) -> None:
        try:
            if self.size <= IN_MEMORY < self.size + len(data):
                in_memory = self.take()
                self._file = TemporaryFile()  # noqa: SIM115 - closed by `take`
                self._file.write(in_memory)
            self._file.write(data)
            self._file.flush()
        except OSError as error:  # It would pass for the connection's, and count against the feed.
            raise_if_out_of_descriptors(error)
            raise OwnFault(
                Fault.DISK, f"it cannot write to the temporary folder: {error.strerror}"
            ) from error
        self.size += len(data)

    def take(self) -> bytes:
        """The bytes, once."""
        with self.from_start() as file:
            return file.read()

    def from_start(self) -> BinaryIO:
        self._file.seek(0)
        return self._file


class _Rereader(io.BufferedIOBase):
    """Reads a body from its start. Closing it, as urllib3 does, leaves the body open."""

    def __init__(self, body: Body) -> None:
        self._file = body.from_start()

    def read1(self, size: int = -1) -> bytes:
        return self._file.read(size)


def read_body(response: RawResponse, limit: int, setting: str, known_hash: int | None = None) -> Body:
    """The whole body, decompressed. The limit is on the inflated bytes.

    If its `sent_hash` is `known_hash`, the caller has read it before, and gets it as it was sent.
    """
    too_large = f"the body is larger than {limit:,} bytes (FEEDWRIGHT_{setting})"
    if (response.length or 0) > limit:
        raise FetchError(Outcome.TOO_LARGE, too_large)
    # A feed's `Link` header can name its hub, so an answer with another one is another answer.
    sent = xxh3_64(response.headers.get("link", "").encode())
    body = _received(response, limit, sent)
    sent_hash = sent.intdigest() >> 1 if body.complete else None
    if sent_hash is not None and sent_hash == known_hash:
        body.sent_hash = sent_hash
        return body
    if body.size <= limit:
        body = _decoded(body, response.headers.get("content-encoding"), limit)
    if body.size <= limit and body.from_start().read(2) == _GZIP_MAGIC:
        body = _unzipped(body, limit)
    if body.size > limit:
        raise FetchError(Outcome.TOO_LARGE, too_large)
    body.sent_hash = sent_hash
    return body


def read_start(response: RawResponse) -> Body:
    """As much of an error page as it takes to tell what it is."""
    try:
        return _decoded(
            _received(response, _ERROR_PAGE), response.headers.get("content-encoding"), _ERROR_PAGE
        )
    except (OSError, HTTPException):  # The status is the answer, however the page after it ends.
        nothing = Body()
        nothing.complete = False
        return nothing


def _received(response: RawResponse, limit: int, hashing: xxh3_64 | None = None) -> Body:
    """The body as it was sent. What came before a connection broke is kept, but not before a timeout."""
    body = Body()
    try:
        while body.size <= limit and (chunk := response.read1(CHUNK)):
            body.write(chunk)
            if hashing is not None:
                hashing.update(chunk)
    except (OSError, HTTPException) as error:
        if not body.size or isinstance(error, TimeoutError):
            raise
        body.complete = False
    return body


def _decoded(sent: Body, encoding: str | None, limit: int) -> Body:
    """Undo a Content-Encoding. Some servers name one and then send plain text, which is kept as it is."""
    if not encoding:
        return sent
    decoded = Body()
    try:
        decoder = HTTPResponse(_Rereader(sent), {"content-encoding": encoding}, preload_content=False)
        _fill(decoded, lambda size: decoder.read1(size, decode_content=True), limit)
    except DecodeError:
        decoded.complete = False
    if not decoded.size:
        return sent
    sent.from_start().close()
    decoded.complete &= sent.complete
    return decoded


def _unzipped(packed: Body, limit: int) -> Body:
    """The content of a .gz file that was served as it lies on the disk."""
    content = Body()
    content.complete = packed.complete
    try:
        with packed.from_start() as file, gzip.GzipFile(fileobj=file, mode="rb") as unpacking:
            _fill(content, unpacking.read1, limit)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        if not content.size:
            raise FetchError(Outcome.NOT_A_FEED, "the body could not be decompressed") from error
        content.complete = False
    return content


def _fill(body: Body, read: Callable[[int], bytes], limit: int) -> None:
    """Stops at the end, or as soon as the body is larger than `limit`."""
    while body.size <= limit and (chunk := read(CHUNK)):
        body.write(chunk)
