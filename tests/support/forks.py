"""Running the `feedwright` command in a fork of a process that has done its imports already.

Importing is most of what a short-lived process costs, and the tests start hundreds.
"""

import atexit
import multiprocessing
import os
import runpy
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

_context = multiprocessing.get_context("forkserver")


class Fork:
    """The part of `subprocess.Popen` that the tests use.

    `stdout` and `stderr` are paths. `constants` gives new values for names such as "tasks.worker.GRACE".
    """

    def __init__(self, arguments, *, env, cwd, stdout, stderr, constants):
        self.args = arguments
        stdout.touch()
        stderr.touch()
        _context.set_forkserver_preload(["tests.support.preloaded"])
        self._process = _context.Process(target=_main, args=(arguments, env, cwd, stdout, stderr, constants))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _main(arguments, env, cwd, stdout, stderr, constants):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for descriptor, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = ["feedwright", *arguments]
    for path, value in constants.items():
        module, _, name = path.rpartition(".")
        assert hasattr(import_module(module), name), path
        setattr(import_module(module), name, value)
    if script := env.get("PYTHONSTARTUP_FOR_TESTS"):
        runpy.run_path(script)

    from tasks.cli import main

    try:
        main()
    finally:
        atexit._run_exitfuncs()  # A fork of multiprocessing's would skip them.
