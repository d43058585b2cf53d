"""The tutorial and the guides print what they say that they print."""

import pytest

from tests.docs.shell import Shell
from tests.support.processes import ROOT

pytestmark = pytest.mark.slow

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
SANDBOX = TUTORIAL.partition("## Start a sandbox")[2].partition("\n## ")[0]


@pytest.fixture
def shell(stack, tmp_path):
    # At the usual request a second, the sample sites would only make these tests slow.
    return stack.enter_context(Shell(tmp_path, FEEDWRIGHT_HOST_RATE="6000"))


def test_the_tutorial_builds_a_reader(shell):
    shell.follow(TUTORIAL)


def guide(name):
    return (ROOT / f"docs/guides/{name}.md").read_text()


def test_the_guides_for_apps_work_in_one_sandbox(shell):
    shell.follow(SANDBOX)
    for name in ("reader", "podcasts", "news-monitor", "private-feeds"):
        shell.follow(guide(name))


def test_the_sandbox_becomes_a_cluster(postgres_url, redis_server, shell):
    shell.follow(SANDBOX)
    shell.run(f"postgres='{postgres_url}' redis='{redis_server.url}'")
    shell.follow(guide("cluster"))
