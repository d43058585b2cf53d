"""An installation from this checkout, driven through its command line."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from ops.servers import stop_process

CHECKOUT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "tasks"]


class Installation:
    """Settings are named in lower case. What it starts goes on `stack`, and logs to a file in `folder`."""

    def __init__(
        self, stack: ExitStack, folder: Path, checkout: Path = CHECKOUT, /, **settings: object
    ) -> None:
        self._stack, self.folder, self.log = stack, folder, folder / "feedwright.log"
        self.environment = {name: value for name, value in os.environ.items() if "FEEDWRIGHT_" not in name}
        # Without PYTHONSAFEPATH, `python -m` would prefer the code in the current folder.
        self.environment |= {"PYTHONPATH": str(checkout), "PYTHONSAFEPATH": "1"}
        self.environment |= {"FEEDWRIGHT_ALLOW_NETWORKS": "127.0.0.0/8"}
        self.environment |= {"FEEDWRIGHT_PUBLIC_FORM_NETWORKS": "127.0.0.0/8"}
        self.environment |= {f"FEEDWRIGHT_{name.upper()}": str(value) for name, value in settings.items()}
        self.run("migrate")

    def run(self, *arguments: str) -> str:
        done = subprocess.run([*COMMAND, *arguments], env=self.environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"`feedwright {' '.join(arguments)}` failed:\n{done.stderr[-3000:]}")
        return done.stdout

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        return self.start_program([*COMMAND, *arguments])

    def start_program(self, command: list[str]) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        self._stack.callback(stop_process, process)
        return process

    def subscribe(self, urls: list[str]) -> None:
        listing = self.folder / "feeds.txt"
        listing.write_text("\n".join(urls))
        self.run("import", str(listing))
