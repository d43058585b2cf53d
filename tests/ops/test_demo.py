import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from ops.servers import find_program, stop_process
from tests.support.crawler import wait_until
from tests.support.processes import ROOT


def test_the_demo_has_feeds_that_fail_move_and_are_pushed_and_leaves_nothing(stack, tmp_path):
    try:
        find_program("nginx", "/usr/sbin")
    except FileNotFoundError as error:
        pytest.skip(str(error))
    output = tmp_path / "output"
    command = [sys.executable, "-m", "ops.demo", "--feeds", "5"]
    demo = subprocess.Popen(command, cwd=ROOT, stdout=stack.enter_context(output.open("wb")))
    stack.callback(stop_process, demo)
    wait_until(lambda: "Ctrl-C" in output.read_text() or demo.poll() is not None, seconds=150)
    url, token, log = re.search(
        r"(http\S+)/operator.*password (\S+).*Log +(\S+)", output.read_text(), re.S
    ).groups()

    web = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False)
    wait_until(lambda: "3 of 3 subscriptions verified" in web.get("/operator").text, every=0.5)
    wait_until(lambda: 'feedwright_failing_feeds{cause="not_found"}' in web.get("/metrics").text, every=0.5)
    wait_until(lambda: "feed.moved" in web.get("/v1/events", params={"limit": 1000}).text, every=0.5)
    demo.terminate()
    assert demo.wait() == 0
    assert not Path(log).parent.exists()
