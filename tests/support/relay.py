"""A TCP proxy on loopback, whose target can move and whose connections can fall silent."""

import socket
import threading
from contextlib import suppress


def by_way_of(url, postgres, port):
    return url.replace(f":{postgres.port}/", f":{port}/") + "?sslmode=disable"


class Relay:
    def __init__(self, target_port):
        self.target_port = target_port
        self.silenced = 0
        self._marker = None
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        for each in (self._listener, *self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def silence_after(self, marker):
        """The next client to send these bytes is cut off just after them. Its connection stays open."""
        self._marker = marker

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self.target_port))
                self._sockets += [client, server]
                silent = threading.Event()
                for ends in ((client, server), (server, client)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=(*ends, silent), daemon=True).start()

    def _copy(self, source, sink, silent):
        with suppress(OSError):
            while data := source.recv(65536):
                if silent.is_set():
                    continue
                if (marker := self._marker) and marker in data:
                    self._marker = None
                    self.silenced += 1
                    silent.set()
                    data = data[: data.index(marker) + len(marker)]
                sink.sendall(data)
        if not silent.is_set():
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
