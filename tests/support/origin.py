"""A publisher's web server on loopback, which records what it is asked."""

import contextlib
import socket
import sys
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import BinaryIO


@dataclass
class Request:
    method: str
    path: str  # With its query.
    headers: Message
    body: bytes
    source: str
    at: float
    wfile: BinaryIO = field(repr=False)


class Origin:
    """A path given without a query stands for that path with any query."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.host = host
        self.requests = []
        self._routes = {}
        self._scheme = "https" if tls else "http"
        self._server = _Server(host, tls, self._answer)
        self.port = self._server.server_address[1]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="/"):
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self._scheme}://{host}:{self.port}{path}"

    def serve(self, path, body=b"", status=200, headers=None):
        """Answer `path` with this from now on, or with 304 if a validator among `headers` matches."""
        headers = headers or {}

        def answer(request):
            if status == 200 and _is_unchanged(request, headers):
                return 304, headers, b""
            return status, headers, body

        self.route(path, answer)

    def route(self, path, handler):
        """`handler(request)` returns (status, headers, body), or writes to `request.wfile` and returns None.

        After None, the connection is closed.
        """
        self._routes[path] = handler

    def hits(self, path):
        return [request for request in self.requests if path in (request.path, _without_query(request.path))]

    def _answer(self, request):
        self.requests.append(request)
        handler = self._routes.get(request.path) or self._routes.get(_without_query(request.path))
        return handler(request) if handler else (404, {}, b"Not found")


def _without_query(path):
    return path.partition("?")[0]


def _is_unchanged(request, headers):
    validators = {name.lower(): value for name, value in headers.items()}
    for condition, validator in [("If-None-Match", "etag"), ("If-Modified-Since", "last-modified")]:
        if condition in request.headers and validator in validators:
            return request.headers[condition] == validators[validator]
    return False


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, host, tls, answer):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.tls = tls
        self.answer = answer
        self.connections = set()
        super().__init__((host, 0), _Handler)

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:  # The handshake waits for the connection's own thread, so that it blocks nobody else.
            connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self.connections.add(connection)
        return connection, address

    def close_request(self, connection):
        self.connections.discard(connection)
        super().close_request(connection)

    def server_close(self):
        super().server_close()
        for connection in self.connections.copy():  # A stopped server must not answer on kept-alive ones.
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, connection, address):
        if not isinstance(sys.exception(), OSError):  # Clients may hang up; a bug in a handler should show.
            super().handle_error(connection, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):  # do_GET, do_POST and any other method.
            return self._respond
        raise AttributeError(name)

    def _respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        source = self.client_address[0]
        request = Request(self.command, self.path, self.headers, sent, source, time.time(), self.wfile)
        answer = self.server.answer(request)
        if answer is None:
            self.close_connection = True
        else:
            self._send(*answer)

    def _send(self, status, headers, body):
        body = body.encode() if isinstance(body, str) else body
        headers = headers or {}
        may_have_body = status not in (204, 304)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        if may_have_body and not {"content-length", "transfer-encoding"} & {name.lower() for name in headers}:
            self.send_header("Content-Length", len(body))
        self.end_headers()
        if may_have_body and self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *details):
        pass
