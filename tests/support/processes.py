"""The real `feedwright` command, in processes of its own."""

import json
import os
import subprocess
import sys
from functools import cached_property
from itertools import count
from pathlib import Path

from ops.servers import free_port
from tests.support.crawler import SETTINGS, Crawler, wait_until
from tests.support.forks import Fork

ROOT = Path(__file__).parents[2]
# Shorter pauses between rounds of routine work. No limit is among them, so a busy machine fails no test.
QUICK = {
    "tasks.beat.DISPATCH_IDLE": 0.2,
    "tasks.beat.DISPATCH_BUSY": 0.1,
    "crawler.scheduling.fleet.HEARTBEAT_EVERY": 0.5,
}

_file_numbers = count()


class Processes:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = SETTINGS | {"listen": f"127.0.0.1:{free_port()}"} | settings
        self.constants = dict(QUICK)
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self._started:
            process.kill()
            process.wait()
            print(f"--- {' '.join(process.args)}\n{process.log.read_text()[-4000:]}")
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
        stdout, stderr = self._new_file("out"), self._new_file("err")
        process = self._fork(arguments, settings, stdout, stderr)
        try:
            status = process.wait(150)
        finally:
            process.kill()
        done = subprocess.CompletedProcess(process.args, status, stdout.read_text(), stderr.read_text())
        assert done.returncode == 0 or not check, done.stderr
        return done

    def json(self, *arguments, **settings):
        return [json.loads(line) for line in self.run(*arguments, "--json", **settings).stdout.splitlines()]

    def start(self, *arguments, **settings):
        """A long-running command. Its output goes to the file `process.log`."""
        log = self._new_file(arguments[0])
        process = self._fork(arguments, settings, log, log)
        process.log = log
        self._started.append(process)
        return process

    def ready(self, *processes):
        """Wait until each beat, worker or server has started."""
        for process in processes:
            wait_until(lambda process=process: _has_started(process))
        return processes

    def causes(self):
        """What the judgement of health finds wrong."""
        return {problem["cause"] for problem in self.crawler.status()["health"]["problems"]}

    def liveness(self, *arguments):
        """Run a container's health check."""
        command = [sys.executable, "-m", "crawler.monitor.alive", *arguments]
        return subprocess.run(command, env=self.environment(), capture_output=True, text=True)

    def _new_file(self, name):
        return self.folder / f"{next(_file_numbers)}-{name}.log"

    def _fork(self, arguments, settings, stdout, stderr):
        return Fork(
            list(map(str, arguments)),
            env=self.environment(**settings),
            cwd=self.folder,
            stdout=stdout,
            stderr=stderr,
            constants=self.constants,
        )


def _has_started(process):
    output = process.log.read_text()
    assert process.poll() is None, output
    return any(sign in output for sign in ("worker ready", "beat ready", '"serving"', "Serving on"))
