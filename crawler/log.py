"""Structured logs: JSON lines for machines, plain lines on a terminal, and never a URL's secrets."""

import logging
import sys
import threading

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from crawler.policy.privacy import without_paths

log: structlog.stdlib.BoundLogger = structlog.get_logger("feedwright")


def configure_logging(level: str) -> None:
    """Send our own logs and our libraries' through one formatter."""
    render: Processor = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(colors=False)
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper("iso"),
                structlog.processors.format_exc_info,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                _redact,
                render,
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("feedwright").setLevel(level.upper())
    # Python would print these two itself: not as JSON, and with any URL whole.
    logging.captureWarnings(True)
    threading.excepthook = lambda crash: log.error("thread crashed", exc_info=crash.exc_value)
    # These quote whole URLs and other people's headers.
    for noisy in ("urllib3", "trafilatura"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )


def _redact(logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
    return {key: without_paths(value) if isinstance(value, str) else value for key, value in event.items()}
