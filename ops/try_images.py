"""Build both images with buildah, and crawl with a cluster whose processes all run inside them.

It needs root, buildah, PostgreSQL and Redis, but no container engine: the processes run in a chroot, on this
machine's loopback. It takes about ten minutes and 5 GB, so CI does not run it.
"""

import argparse
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx
import psutil

from crawler.sample_sites import SampleServer
from ops.installation import CHECKOUT
from ops.servers import Postgres, Redis, free_port

BASE = "docker.io/library/python:3.13-slim-trixie"
TOKEN = "image-test"
PATIENCE_SECONDS = 600


class Buildah:
    """Keeps its images and containers in `folder`, and nowhere else."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        storage = [
            "--root",
            str(folder / "root"),
            "--runroot",
            str(folder / "run"),
            "--storage-driver",
            "vfs",
        ]
        self.command = ["buildah", *storage]
        os.environ.update(BUILDAH_ISOLATION="chroot", BUILDAH_FORMAT="docker")

    def __call__(self, *arguments: str) -> str:
        return subprocess.check_output([*self.command, *arguments], text=True).strip()

    def has(self, image: str) -> bool:
        return image in self("images", "--format", "{{.Name}}:{{.Tag}}").split()


def make_stand_in_base(buildah: Buildah) -> None:
    """Debian's own Python under the base image's name, for a machine that can reach no registry of images."""
    container = buildah("from", "scratch")
    root = Path(buildah("mount", container))
    packages = "--include=python3-venv,ca-certificates"
    subprocess.run(["debootstrap", "--variant=minbase", packages, "trixie", root], check=True)
    subprocess.run(["chroot", root, "/usr/bin/python3", "-m", "venv", "/usr/local"], check=True)
    # Such a machine often reaches its packages through a cache with a certificate of its own.
    shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/ssl/host-roots.pem")
    path = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    buildah("config", "--env", path, "--env", "PIP_CERT=/etc/ssl/host-roots.pem", container)
    buildah("commit", "--rm", container, BASE)


def build(buildah: Buildah, target: str, *, pull: bool) -> str:
    """Returns the name of a container of the new image."""
    policy = "--pull" if pull else "--pull-never"
    options = [policy, "--file", "ops/Dockerfile", "--target", target, "--tag", target]
    subprocess.run([*buildah.command, "build", *options, "."], cwd=CHECKOUT, check=True)
    return buildah("from", "--pull-never", f"localhost/{target}")


class Container:
    def __init__(self, stack: ExitStack, buildah: Buildah, name: str, settings: dict[str, str]) -> None:
        self._stack = stack
        variables = [f"--env=FEEDWRIGHT_{setting}={value}" for setting, value in settings.items()]
        self._command = [*buildah.command, "run", *variables, name, "--"]

    def run(self, *command: str) -> str:
        return subprocess.check_output(
            [*self._command, *command], text=True, stdin=subprocess.DEVNULL
        ).strip()

    def succeeds(self, *command: str) -> bool:
        return not subprocess.run([*self._command, *command], stdin=subprocess.DEVNULL).returncode

    def start(self, *arguments: str) -> psutil.Popen:
        process = psutil.Popen([*self._command, "feedwright", *arguments], stdin=subprocess.DEVNULL)
        self._stack.callback(stop, process)
        return process


def stop(buildah_run: psutil.Popen) -> int:
    """Send SIGTERM to the container's own process, as an engine would. Returns its exit status."""
    if buildah_run.poll() is None:
        for child in buildah_run.children(recursive=True):
            if child.name() == "feedwright":
                child.terminate()
    return int(buildah_run.wait(60))


def expect(what: str, condition: Callable[[], object], seconds: float = 0) -> None:
    give_up_at = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > give_up_at:
            sys.exit(f"FAIL  {what}")
        time.sleep(2)
    print(f"ok    {what}", flush=True)


def try_cluster(buildah: Buildah, crawler_container: str, browser_container: str) -> None:
    with ExitStack() as stack:
        web, flower = str(free_port()), str(free_port())
        settings = {
            "DATABASE_URL": stack.enter_context(Postgres()).create_database(),
            "REDIS_URL": stack.enter_context(Redis()).url,
            "LISTEN": f"127.0.0.1:{web}",
            "API_TOKEN": TOKEN,
            "ALLOW_NETWORKS": "127.0.0.1",
        }
        crawler = Container(stack, buildah, crawler_container, settings)
        browser = Container(stack, buildah, browser_container, settings)
        both = (crawler, browser)
        expect("both run as user 10001", lambda: all(each.run("id", "-u") == "10001" for each in both))
        expect("their packages fit together", lambda: all(each.succeeds("pip", "check") for each in both))
        expect("Chromium is there", lambda: browser.succeeds("chromium", "--version"))
        expect("Playwright is there", lambda: browser.succeeds("python", "-c", "import playwright.sync_api"))
        expect("migrate", lambda: crawler.succeeds("feedwright", "migrate"))

        # Each process, by the arguments of its health check.
        processes = {
            ("beat",): crawler.start("beat"),
            ("worker", "one"): crawler.start("worker", "--name", "one"),
            ("worker", "two"): browser.start("worker", "--name", "two"),
            ("port", web, "/readyz"): crawler.start("serve"),
            ("port", flower, "/healthcheck"): crawler.start("flower", "--listen", f"127.0.0.1:{flower}"),
        }
        for check in processes:
            is_healthy = partial(crawler.succeeds, "python", "-m", "crawler.monitor.alive", *check)
            expect(f"the health check `{' '.join(check)}`", is_healthy, PATIENCE_SECONDS)
        _crawl(stack, f"http://127.0.0.1:{web}")
        expect("doctor", lambda: crawler.succeeds("feedwright", "doctor"), PATIENCE_SECONDS)
        expect("each process exits with 0 on SIGTERM", lambda: not any(list(map(stop, processes.values()))))


def _crawl(stack: ExitStack, url: str) -> None:
    server = stack.enter_context(SampleServer("127.0.0.1", 0))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    headers = {"Authorization": f"Bearer {TOKEN}"}
    web = stack.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120))
    web.post("/v1/subscriptions", json={"reader": "ann", "url": f"{server.sites.url}/blog/"})
    expect("entries arrive", lambda: web.get("/v1/entries").json()["entries"], PATIENCE_SECONDS)
    for page in ("/operator", "/docs", "/metrics"):
        web.get(page).raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.try_images", description=__doc__)
    parser.add_argument("--stand-in-base", action="store_true", help="make the base image with debootstrap")
    parser.add_argument(
        "--storage", type=Path, help="keep the images in this folder, instead of deleting them"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="feedwright-images-") as temporary:
        buildah = Buildah(options.storage or Path(temporary))
        if options.stand_in_base and not buildah.has(BASE):
            make_stand_in_base(buildah)
        containers = [build(buildah, each, pull=not options.stand_in_base) for each in ("crawler", "browser")]
        try_cluster(buildah, *containers)


if __name__ == "__main__":
    main()
