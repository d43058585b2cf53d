"""Throwaway servers on loopback, for the tests and the benchmark."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from abc import ABC, abstractmethod
from glob import glob
from pathlib import Path
from typing import Any, Self

import psycopg

PATIENCE_SECONDS = 60


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def find_program(name: str, *folders: str) -> Path:
    """The program on PATH, or else in the first of the folders (glob patterns) that holds it."""
    places = [os.environ.get("PATH", os.defpath)]
    for pattern in folders:
        places += sorted(glob(pattern), reverse=True)
    found = shutil.which(name, path=os.pathsep.join(places))
    if found is None:
        raise FileNotFoundError(f"{name} is not installed")
    return Path(found)


def postgres_programs() -> Path:
    """The folder with initdb, postgres and pg_dump, which most systems keep off PATH."""
    folders = [
        "/usr/lib/postgresql/*/bin",
        "/opt/homebrew/opt/postgresql*/bin",
        "/usr/local/opt/postgresql*/bin",
    ]
    if shutil.which("pg_config"):
        folders.insert(0, subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    return find_program("initdb", *folders).resolve().parent


def stop_process(process: subprocess.Popen[bytes], stop_signal: signal.Signals = signal.SIGTERM) -> None:
    process.send_signal(stop_signal)
    try:
        process.wait(PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Server(ABC):
    """A child process with its own port and temporary folder, both kept across restarts."""

    stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"feedwright-{type(self).__name__.lower()}-"))
        self.log = self.folder / "server.log"
        self.account: dict[str, Any] = {}
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def pid(self) -> int:
        assert self._process, "the server is not running"
        return self._process.pid

    def start(self) -> None:
        if self._process:
            return
        with self.log.open("ab") as output:
            self._process = subprocess.Popen(
                self._command(), cwd=self.folder, stdout=output, stderr=output, **self.account
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log.read_text()}")
            time.sleep(0.02)

    def stop(self) -> None:
        if self._process:
            stop_process(self._process, self.stop_signal)
            self._process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def _avoid_root(self) -> None:
        """For a server that refuses to run as root."""
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    @abstractmethod
    def _command(self) -> list[str]: ...

    def _is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Redis(Server):
    """Saves nothing, so a restart wipes it."""

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def _command(self) -> list[str]:
        return [
            str(find_program("redis-server")),
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
        ]


class Postgres(Server):
    """Keeps its data across a restart. With `durable`, it runs on stock settings and pays for fsync."""

    stop_signal = signal.SIGINT  # On SIGTERM it would wait for its clients to leave.

    def __init__(self, *settings: str, durable: bool = False) -> None:
        self.programs = postgres_programs()
        super().__init__()
        self._settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories="]
        self._settings += settings
        if not durable:
            self._settings += ["fsync=off", "full_page_writes=off", "max_connections=300"]
        self._avoid_root()

    @property
    def url(self) -> str:
        return self._url_of("postgres")

    def start(self) -> None:
        if not (self.folder / "data").exists():
            options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
            command = [str(self.programs / "initdb"), *options, "data"]
            subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True, **self.account)
        super().start()

    def create_database(self, copy_of: str = "template1") -> str:
        """The URL of a new database: an empty one, or a copy of the one at a URL."""
        name = f"db_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        return self._url_of(name)

    def drop_database(self, url: str) -> None:
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]} (FORCE)")

    def _url_of(self, database: str) -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def _command(self) -> list[str]:
        return [str(self.programs / "postgres"), "-D", "data", *(f"--{each}" for each in self._settings)]

    def _is_ready(self) -> bool:
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class PgBouncer(Server):
    """Shares a few connections to a `Postgres` among all its clients, a transaction at a time."""

    def __init__(self, postgres: Postgres) -> None:
        super().__init__()
        self._avoid_root()
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 4\n"
        )

    def _command(self) -> list[str]:
        return [str(find_program("pgbouncer", "/usr/sbin")), "pgbouncer.ini"]
