"""A machine's clock runs two hours ahead for a while."""

import time
from pathlib import Path

from tests.support.busy_web import Web
from tests.support.crawler import wait_until


def test_a_worker_whose_clock_runs_ahead_writes_nothing_and_blocks_no_host(cluster, new_origin, monkeypatch):
    cluster.settings["egresses"] = "a=127.0.2.1,b=127.0.2.2"
    cluster.constants["crawler.scheduling.fleet.DEAD_AFTER"] = 3
    web, ahead = Web(cluster, new_origin), cluster.folder / "ahead"
    cluster.ready(cluster.start("beat"))
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONSTARTUP_FOR_TESTS", str(Path(__file__).with_name("wrong_clock.py")))
        wrong = cluster.start("worker", "--egress", "a", "--name", "wrong")
    _, right = cluster.ready(wrong, cluster.start("worker", "--egress", "b"))
    web.stall_mid_batch()

    ahead.touch()
    assert web.settles()
    wait_until(lambda: cluster.causes() == {"clock"})
    wait_until(lambda: "ahead of the database" in cluster.liveness("worker", "wrong").stderr)
    web.publish()
    assert web.settles()

    ahead.unlink()
    wait_until(lambda: not cluster.causes())
    right.terminate()
    assert right.wait(30) == 0
    web.publish()
    assert web.settles()
    assert {origin.requests[-1].source for origin in web.origins} == {"127.0.2.1"}


def test_beat_and_a_worker_on_one_machine_whose_clock_runs_ahead_write_nothing(
    cluster, new_origin, monkeypatch
):
    web, ahead = Web(cluster, new_origin), cluster.folder / "ahead"
    web.open.set()
    cluster.ready(cluster.start("worker"))
    monkeypatch.setenv("PYTHONSTARTUP_FOR_TESTS", str(Path(__file__).with_name("wrong_clock.py")))
    cluster.ready(cluster.start("beat"), cluster.start("worker"))

    ahead.touch()
    wait_until(lambda: len(cluster.crawler.status()["health"]["problems"]) == 2)
    web.publish()
    time.sleep(1)
    assert (cluster.causes(), web.requests) == ({"clock"}, [])
    ahead.unlink()
    assert web.settles()
