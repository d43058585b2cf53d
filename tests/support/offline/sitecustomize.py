"""Keeps the tests, and the Python processes that they start, on loopback."""

import os
import runpy
import sys


def _stay_on_loopback(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "localhost", "::1") and not str(host).startswith("127."):
        raise OSError(f"tests may not reach {host}")


sys.addaudithook(_stay_on_loopback)

if script := os.environ.get("PYTHONSTARTUP_FOR_TESTS"):
    runpy.run_path(script)
