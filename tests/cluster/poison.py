"""Loaded into a worker at its start: makes the parser die or hang on a marked document, as a bug would."""

import os
import signal

from crawler.formats import document


def poisoned(body, *arguments, read_document=document.read_document, **options):
    if b"KILL" in body:
        os.kill(os.getpid(), signal.SIGKILL)
    while b"HANG" in body:
        pass
    return read_document(body, *arguments, **options)


document.read_document = poisoned
