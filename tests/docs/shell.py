"""Follows a page of the docs in one shell, as its reader would.

A block marked `sh` is run, unless it is marked `sh untested`. One marked `python NAME` is saved under that
name. The lines of one marked `text` must then be printed, in order; `…` in them stands for anything.
"""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from markdown_it import MarkdownIt

from ops.servers import free_port
from tests.support.processes import ROOT

PATIENCE = 60
DONE = "[the block has run]"


class Shell:
    def __init__(self, folder, **settings):
        self._folder, self._log = folder, folder / "terminal.log"
        self._ports = {str(port): str(free_port()) for port in (8400, 8401, 8402)}
        self._printed_from = 0
        program = folder / "feedwright"
        program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m tasks "$@"\n')
        program.chmod(0o755)
        environment = os.environ | {
            "PATH": os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "client", ROOT / "tests/support/offline"])),
            "TMPDIR": str(folder),
            "no_proxy": "*",
            **settings,
        }
        with self._log.open("ab") as log:
            self._bash = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail"],
                cwd=ROOT,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()
        for log in [self._log, *self._folder.glob("*/*.log")]:
            print(f"--- {log.name}\n{log.read_text()[-6000:]}")

    def follow(self, markdown):
        markdown = markdown.replace("sample-sites &", "sample-sites --port 8401 &")
        markdown = re.sub(r"\b840[0-2]\b", lambda port: self._ports[port[0]], markdown)
        for block in MarkdownIt().parse(markdown):
            match block.info.split():
                case ["sh"]:
                    self.run(block.content)
                case ["python", name]:
                    self.run(f"cat > {name} <<'END OF FILE'\n{block.content}END OF FILE")
                case ["text"]:
                    self._await(block.content.splitlines())

    def run(self, commands):
        self._printed_from = self._log.stat().st_size
        self._bash.stdin.write(f"{{\n{commands}\n}} < /dev/null\necho '{DONE}'\n")
        self._bash.stdin.flush()
        self._await([f"…{DONE}"])

    def _await(self, lines):
        """What runs in the background may print them later."""
        patterns = [".*".join(map(re.escape, line.rstrip().split("…"))) for line in lines]
        give_up_at = time.monotonic() + PATIENCE
        while True:
            printed = self._log.read_bytes()[self._printed_from :].decode(errors="replace")
            rest = (line.rstrip() for line in printed.splitlines())
            if all(any(re.fullmatch(pattern, line) for line in rest) for pattern in patterns):
                return
            assert self._bash.poll() is None, f"a command failed:\n{printed}"
            assert time.monotonic() < give_up_at, f"expected {lines}, and got:\n{printed}"
            time.sleep(0.05)
