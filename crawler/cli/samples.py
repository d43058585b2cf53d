"""Trying Feedwright with no internet, on sample sites that it serves itself."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from crawler.cli.app import command
from crawler.model import InvalidInput

USUAL_PORT = 8401


@command
def sample_sites(port: Annotated[int, Option(min=1, max=65535, help="On 127.0.0.1.")] = USUAL_PORT) -> None:
    """Serve the sites that the tutorial and the guides crawl."""
    from crawler.sample_sites import SampleServer

    try:
        server = SampleServer("127.0.0.1", port)
    except OSError as error:
        problem = f"the sample sites cannot use port {port}: {error.strerror}. Are they running already?"
        raise InvalidInput(problem) from error
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
