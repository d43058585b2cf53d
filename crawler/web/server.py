"""Serving the web app with uvicorn."""

import socket

import uvicorn

from crawler.log import log
from crawler.model import InvalidInput
from crawler.services import Services
from crawler.web.app import create_app


class Server:
    """Binds at once, so that a port that is taken is a clear error before anything else starts."""

    def __init__(self, services: Services, *, any_port_if_taken: bool = False) -> None:
        settings = services.settings
        host, port = settings.address
        chosen = "listen" in settings.model_fields_set or settings.public_url
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            if chosen or not any_port_if_taken:
                raise InvalidInput(
                    f"cannot listen on {settings.listen} (FEEDWRIGHT_LISTEN): {error.strerror}"
                ) from error
            self._socket = socket.create_server((host, 0), family=family, backlog=2048)
        # Accepted sockets inherit this. Without it, headers and body in two writes wait 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{settings.listen.rpartition(':')[0]}:{self._socket.getsockname()[1]}"
        app = create_app(services)
        # Access logs would show callback secrets and cursors.
        config = uvicorn.Config(
            app,
            log_config=None,
            forwarded_allow_ips=list(map(str, settings.trusted_proxies)),
            access_log=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        # Long polls and event streams end at once on a signal, instead of being cancelled.
        app.state.is_stopping = lambda: self._server.should_exit

    def run(self) -> None:
        log.info("serving", url=self.url)
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
