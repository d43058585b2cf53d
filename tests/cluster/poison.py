"""Loaded into a worker at its start: makes the parser die or hang on a marked document, as a bug would."""

import os
import signal

from crawler.checking import check
from crawler.content import discovery


def poisoned(body, *arguments, cut_document=check.cut_document, **options):
    if b"KILL" in body:
        os.kill(os.getpid(), signal.SIGKILL)
    while b"HANG" in body:
        pass
    return cut_document(body, *arguments, **options)


def poisoned_page(services, url, response, body):
    while b"HANG" in body:
        pass


check.cut_document = poisoned
discovery._as_feed = poisoned_page
