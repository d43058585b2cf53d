"""The real `feedwright` command, in processes of its own."""

import json
import os
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from ops.servers import free_port
from tests.support.crawler import SETTINGS, Crawler, wait_until

ROOT = Path(__file__).parents[2]


class Processes:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = SETTINGS | {"listen": f"127.0.0.1:{free_port()}"} | settings
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self._started:
            process.kill()
            process.wait()
            print(f"--- {' '.join(process.args[3:])}\n{process.log.read_text()[-4000:]}")
        if "crawler" in self.__dict__:
            self.crawler.__exit__()

    @cached_property
    def crawler(self):
        """A view of the same database from the test's process. It also migrates."""
        return Crawler(**{name: value for name, value in self.settings.items() if value is not None})

    @property
    def url(self):
        return f"http://{self.settings['listen']}"

    def environment(self, **settings):
        chosen = {name: value for name, value in (self.settings | settings).items() if value is not None}
        path = os.pathsep.join([str(ROOT), str(Path(__file__).with_name("offline"))])
        return (
            os.environ
            | {"PYTHONPATH": path}
            | {f"FEEDWRIGHT_{name.upper()}": str(value) for name, value in chosen.items()}
        )

    def run(self, *arguments, check=True, **settings):
        done = subprocess.run(
            [sys.executable, "-m", "tasks", *map(str, arguments)],
            env=self.environment(**settings),
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=150,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def json(self, *arguments, **settings):
        return [json.loads(line) for line in self.run(*arguments, "--json", **settings).stdout.splitlines()]

    def start(self, *arguments, **settings):
        """A long-running command. Its output goes to the file `process.log`."""
        log = self.folder / f"{len(self._started)}-{arguments[0]}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "tasks", *map(str, arguments)],
                env=self.environment(**settings),
                cwd=self.folder,
                stdout=output,
                stderr=output,
            )
        process.log = log
        self._started.append(process)
        return process

    def ready(self, *processes):
        """Wait until each beat, worker or server has started."""
        for process in processes:
            wait_until(lambda process=process: _has_started(process))
        return processes


def _has_started(process):
    output = process.log.read_text()
    assert process.poll() is None, output
    return any(sign in output for sign in ("worker ready", "beat ready", '"serving"', "Serving on"))
