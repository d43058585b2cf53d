"""A cluster among a changing web, busy clients and faults must still give each reader each post once.

A seed fixes what each actor chooses to do, though not how they interleave. For a longer trial:

    SIMULATION_SEEDS=1-20 SIMULATION_SECONDS=30 ops/test tests/simulation
"""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from ops.servers import Postgres
from tests.simulation.app import Api, Mirror, Reader
from tests.simulation.web import Web

FIRST_SEED, _, LAST_SEED = os.environ.get("SIMULATION_SEEDS", "1").partition("-")
SECONDS = float(os.environ.get("SIMULATION_SECONDS", "12"))
# Every feed is checked each second, and a redirect has lasted at its second check.
RESTLESS = {
    "tiers": [[1, 1]],
    **dict.fromkeys(("busy_fastest", "busy_slowest", "first_backoff", "longest_backoff"), 1),
    "small_audience": 0,
    "merge_checks": 2,
    "merge_after": 0,
}
# A connection that an outage has broken is found out only when it is next used.
AFTERMATH = 10


class Faults:
    def __init__(self, random, cluster, postgres, redis_server):
        self._random, self._cluster = random, cluster
        self._postgres, self._redis = postgres, redis_server
        self.outages = []
        self._running = [cluster.start(command) for command in ("serve", "beat", "worker", "worker")]
        cluster.ready(*self._running)

    def step(self):
        self._random.choice(
            [self._kill, self._kill, self._freeze, self._restart_redis, self._restart_postgres]
        )()

    def _kill(self):
        victim = self._running.pop(self._random.randrange(len(self._running)))
        assert victim.poll() is None, victim.log.read_text()
        victim.kill()
        victim.wait()
        self._running += self._cluster.ready(self._cluster.start(*victim.args))

    def _freeze(self):
        """For longer than a lease lasts."""
        victim = self._random.choice(self._running)
        victim.send_signal(signal.SIGSTOP)
        time.sleep(4)
        victim.send_signal(signal.SIGCONT)

    def _restart_redis(self):
        self._restart(self._redis)

    def _restart_postgres(self):
        self._restart(self._postgres)

    def _restart(self, server):
        began = time.monotonic()
        server.restart()
        self.outages.append((began, time.monotonic() + AFTERMATH))


@pytest.mark.timeout(400)
@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
def test_each_reader_has_what_their_addresses_served(seed, cluster, redis_server, new_origin, stack):
    postgres = stack.enter_context(Postgres())
    cluster.settings |= {"database_url": postgres.url, "lease_seconds": 3}
    cluster.run("migrate")
    cluster.settings["policy_overrides"] = json.dumps(RESTLESS)
    cluster.constants["crawler.scheduling.fleet.DEAD_AFTER"] = 2
    faults = Faults(Random(f"{seed} faults"), cluster, postgres, redis_server)
    web = Web(Random(f"{seed} web"), [new_origin() for _ in range(4)], sites=12)
    api = Api(cluster.url, cluster.settings["api_token"])
    stack.callback(api.client.close)
    readers = [Reader(f"reader{n}", Random(f"{seed} reader {n}"), web, api) for n in range(5)]
    from_log, from_webhook = Mirror(), Mirror()
    receiver = new_origin()
    receiver.route(
        "/hook", lambda request: from_webhook.apply(json.loads(request.body)["events"]) or (204, {}, "")
    )
    api.call("POST", "/webhooks", json={"url": receiver.url("/hook")})

    def follow_log():
        after = {"after": from_log.last_cursor} if from_log.last_cursor else {}
        page = api.call("GET", "/events", params=after | {"limit": 1000})
        from_log.apply(page["events"])
        from_log.last_cursor = page["next"]

    pauses = {web.step: 0.08, faults.step: 1.5, follow_log: 0.3} | {reader.step: 0.3 for reader in readers}
    act_together(pauses, SECONDS)

    give_up_at = time.monotonic() + 90
    while True:
        follow_log()
        try:
            for reader in readers:
                check_reader(reader, web, api, [from_log, from_webhook])
            break
        except AssertionError:  # The last changes may still be on their way.
            if time.monotonic() > give_up_at:
                (cluster.folder / "events.json").write_text(json.dumps(from_log.events))
                raise
            time.sleep(1)
    assert max(from_log.created.values()) == 1
    unexcused = [
        error
        for error in api.server_errors
        if not any(error[0] <= end and start <= error[1] for start, end in faults.outages)
    ]
    assert unexcused == []
    assert "deadlock detected" not in postgres.log.read_text()
    crashes = [log.name for log in cluster.folder.glob("*.log") if "cannot store a check" in log.read_text()]
    assert crashes == []


def act_together(pauses, seconds):
    """Run each step again and again in a thread of its own, with its pause in between."""
    over = threading.Event()

    def repeat(step):
        while not over.wait(pauses[step]):
            step()

    with ThreadPoolExecutor(len(pauses)) as pool:
        actors = [pool.submit(repeat, step) for step in pauses]
        time.sleep(seconds)
        over.set()
    for actor in actors:
        actor.result()


def check_reader(reader, web, api, mirrors):
    feeds = reader.subscriptions()
    live_sites = [site for feed in feeds for site in web.sites if feed["url"] == site.addresses[-1]]
    assert len(live_sites) == len(set(live_sites)) == len(feeds), "a move or a merge is unfinished"
    assert not any(site.successor for site in live_sites), "a move or a merge is unfinished"
    allowed = {
        post.title: post for site in reader.sites for each in site.with_successors() for post in each.posts
    }
    due = {post.title: post.text for site in live_sites for post in site.listed()}

    live_ids = {feed["id"] for feed in feeds}
    for entries in [
        api.entries(reader=reader.name),
        *(each.of_feeds(reader.feed_ids, live_ids) for each in mirrors),
    ]:
        titles = [entry["title"] for entry in entries]
        assert sorted(titles) == sorted(set(titles)), f"{reader.name} has a post twice"
        assert set(titles) <= allowed.keys(), f"{reader.name} has a stranger's post"
        shown = {entry["title"]: entry["content_html"] for entry in entries if not entry["removed_at"]}
        assert {title: shown.get(title) for title in due} == due, f"{reader.name} lacks a post or an edit"
        falsely_removed = [title for title in titles if title not in shown and not allowed[title].pulled]
        assert falsely_removed == []
