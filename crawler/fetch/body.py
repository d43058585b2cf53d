"""Reading a response body within a size limit, without holding large ones in memory."""

import gzip
import io
import zlib
from collections.abc import Callable
from tempfile import SpooledTemporaryFile

from urllib3 import BaseHTTPResponse, HTTPResponse
from urllib3.exceptions import DecodeError, ProtocolError, SSLError

from crawler.fetch.errors import FetchError, OwnFault, raise_if_out_of_descriptors
from crawler.model import Fault, Outcome

CHUNK = 128 * 1024
# Hundreds of downloads run at once, so the large ones wait on disk for their turn to be parsed.
IN_MEMORY = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"


class Body:
    def __init__(self) -> None:
        self.size = 0
        self.complete = True
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115 - closed by `take`

    def write(self, data: bytes) -> None:
        self.size += len(data)
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:  # It would pass for the connection's, and count against the feed.
            raise_if_out_of_descriptors(error)
            raise OwnFault(
                Fault.DISK, f"it cannot write to the temporary folder: {error.strerror}"
            ) from error

    def take(self) -> bytes:
        """The bytes, once."""
        with self._file as file:
            file.seek(0)
            return file.read()


class _Rereader(io.BufferedIOBase):
    """Reads a body from its start. Closing it, as urllib3 does, leaves the body open."""

    def __init__(self, body: Body) -> None:
        self._file = body._file
        self._file.seek(0)

    def read1(self, size: int = -1) -> bytes:
        return self._file.read(size)


def read_body(response: BaseHTTPResponse, limit: int, setting: str) -> Body:
    """The whole body, decompressed. The limit is on the inflated bytes."""
    too_large = f"the body is larger than {limit:,} bytes (FEEDWRIGHT_{setting})"
    if (response.length_remaining or 0) > limit:
        raise FetchError(Outcome.TOO_LARGE, too_large)
    body = _drain(lambda: response.read1(CHUNK, decode_content=False), limit, too_large)
    if encoding := response.headers.get("content-encoding"):
        body = _decoded(body, encoding, limit, too_large)
    body._file.seek(0)
    if body._file.read(2) != _GZIP_MAGIC:
        return body
    # A .gz file, served as it lies on the disk.
    body._file.seek(0)
    with body._file, gzip.GzipFile(fileobj=body._file, mode="rb") as packed:
        inflated = _drain(lambda: packed.read1(CHUNK), limit, too_large)
    if not inflated.size and not inflated.complete:
        raise FetchError(Outcome.NOT_A_FEED, "the body could not be decompressed")
    inflated.complete &= body.complete
    return inflated


def _decoded(sent: Body, encoding: str, limit: int, too_large: str) -> Body:
    """Undo a Content-Encoding. Some servers name one and then send plain text, which is kept as it is."""
    decoder = HTTPResponse(_Rereader(sent), {"content-encoding": encoding}, preload_content=False)
    decoded = _drain(lambda: decoder.read1(CHUNK, decode_content=True), limit, too_large)
    if not decoded.size:
        return sent
    sent._file.close()
    decoded.complete &= sent.complete
    return decoded


def read_start(response: BaseHTTPResponse) -> Body:
    """As much of an error page as it takes to tell what it is."""
    body = Body()
    try:
        body.write(response.read(CHUNK, decode_content=True))
    except OwnFault:
        raise
    except Exception:  # The status is the answer, however the page after it ends.
        body.complete = False
    return body


def _drain(read: Callable[[], bytes], limit: int, too_large: str) -> Body:
    body = Body()
    try:
        while chunk := read():
            body.write(chunk)
            if body.size > limit:
                raise FetchError(Outcome.TOO_LARGE, too_large)
    except (ProtocolError, SSLError, DecodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        if not body.size and isinstance(error, ProtocolError | SSLError):
            raise
        body.complete = False
    return body
