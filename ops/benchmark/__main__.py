"""Measure the CPU that a check costs in Feedwright, Miniflux and `reader`, on the same feeds in one run.

Needs Linux, nginx, PostgreSQL, Redis and the packages that ops/test installs.
"""

import argparse
import os
import platform
import shutil
import signal
import ssl
import sys
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from ops.benchmark import report
from ops.benchmark.contender import BenchmarkFailed, Contender
from ops.benchmark.cpu import Cost
from ops.benchmark.feedwright import Cluster, Poll
from ops.benchmark.network import private_network
from ops.benchmark.recorded import read_recordings
from ops.benchmark.rivals import Miniflux, Reader
from ops.benchmark.web import Web
from ops.benchmark.workload import Workload, count_hosts

CONTENDERS = ["feedwright", "miniflux", "reader", "poll"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m ops.benchmark", description=__doc__)
    option = parser.add_argument
    option("--seed", type=int, default=1, help="decides the feeds (default: 1)")
    option("--feeds", type=int, default=2000, help="how many (default: 2000)")
    option("--rounds", type=int, default=3, help="of each kind; the median counts (default: 3)")
    option("--only", type=lambda text: text.split(","), default=CONTENDERS, help=",".join(CONTENDERS))
    option("--miniflux", metavar="PATH", default="miniflux", help="its program (default: from PATH)")
    option("--against", metavar="COMMIT", help="also run Feedwright as it was at this commit, and compare")
    option("--names", action="store_true", help="give the hosts names that need DNS (needs root)")
    option("--resume", action="store_true", help="let servers resume TLS sessions from one round to the next")
    option("--corpus", metavar="DIR", type=Path, help="repeat the real feeds in this folder (needs root)")
    options = parser.parse_args()
    if options.feeds < 10 or not 1 <= options.rounds <= 10:
        parser.error("give at least 10 feeds, and 1 to 10 rounds")
    if not set(options.only) <= set(CONTENDERS):
        parser.error(f"--only takes some of {','.join(CONTENDERS)}")
    if (options.names or options.corpus) and os.geteuid() != 0:
        parser.error("--names and --corpus run in a private network, which only root can make")
    return options


def say(message: str) -> None:
    print(message, file=sys.stderr)


def prepare_workload(options: argparse.Namespace, stack: ExitStack) -> Workload:
    hosts = count_hosts(options.feeds)
    if options.names or options.corpus:
        stack.enter_context(private_network(hosts))
    recordings = None
    if options.corpus:
        if not (recordings := read_recordings(options.corpus)):
            raise BenchmarkFailed(f"{options.corpus} holds no well-formed feed with two entries or more")
        say(f"Using {len(recordings)} files: the well-formed ones with two or more distinct entries.")
    web = stack.enter_context(Web(hosts, names=options.names))
    return Workload(web, options.feeds, options.seed, recordings)


def start_contenders(options: argparse.Namespace, workload: Workload, stack: ExitStack) -> list[Contender]:
    contenders: list[Contender] = []
    commits = [None, options.against] if options.against else [None]
    if "feedwright" in options.only:
        contenders += [Cluster(workload, stack, commit) for commit in commits]
    if "poll" in options.only:
        contenders += [Poll(workload, stack, commit) for commit in commits]
    if "miniflux" in options.only:
        if program := shutil.which(options.miniflux):
            contenders.append(Miniflux(workload, stack, program))
        else:
            say(f"Skipping Miniflux: {options.miniflux} was not found. Name its program with --miniflux.")
    if "reader" in options.only:
        if find_spec("reader"):
            contenders.append(Reader(workload, stack))
        else:
            say("Skipping reader: it is not installed (pip install reader).")
    if not contenders:
        raise BenchmarkFailed("there is nothing to measure")
    return contenders


def compete(contenders: list[Contender], workload: Workload, rounds: int, resume: bool) -> report.Results:
    """Contenders take turns within each round, so that a machine's slow spell hits them all."""

    def play(title: str, first: bool = False, all_304: bool = False) -> dict[str, Cost]:
        costs = {}
        if not resume:
            workload.web.forget_sessions()
        for contender in contenders:
            started = time.monotonic()
            cost = costs[contender.name] = contender.play_round(first, all_304)
            took = time.monotonic() - started
            say(f"{title}: {contender.name} used {report.total(cost):.2f} s of CPU in {took:.1f} s")
            if resumed := sum(request.is_resumed for request in contender.feed_requests()):
                say(f"  {resumed} of its requests came over a resumed session")
        return costs

    def medians(played: list[dict[str, Cost]]) -> dict[str, Cost]:
        return {name: report.median([costs[name] for costs in played]) for name in played[0]}

    first = play("first fetch", first=True)
    steady = []
    for _ in range(rounds):
        workload.advance()
        steady.append(play("steady"))
    workload.give_all_validators()
    # `reader` saves new validators only with a change of content, so it would get no 304 for those feeds.
    contenders = [contender for contender in contenders if not isinstance(contender, Reader)]
    play("learning the new validators (not counted)")
    unchanged = [play("all 304", all_304=True) for _ in range(rounds)]
    return {"first fetch": first, "steady": medians(steady), "all 304": medians(unchanged)}


def describe(options: argparse.Namespace, workload: Workload, contenders: list[Contender]) -> str:
    versions = [f"Python {platform.python_version()}", " ".join(ssl.OPENSSL_VERSION.split()[:2])]
    versions += dict.fromkeys(version for contender in contenders for version in contender.versions)
    return (
        f"{options.feeds} {'real' if options.corpus else 'generated'} feeds on {workload.web.hosts} hosts"
        f"{' with names' if options.names else ''}, seed {options.seed}. "
        f"The servers {'resume' if options.resume else 'do not resume'} TLS sessions between rounds. "
        f"Each fetcher stored all {workload.entries} entries.\n"
        f"{os.cpu_count()} {platform.machine()} cores, {', '.join(versions)}.\n"
    )


def main() -> None:
    options = parse_options()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or a commit's code would be compiled at every start.
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "*"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop the servers, as on Ctrl-C.
    try:
        with ExitStack() as stack:
            workload = prepare_workload(options, stack)
            contenders = start_contenders(options, workload, stack)
            results = compete(contenders, workload, options.rounds, options.resume)
            print(describe(options, workload, contenders))
            print(report.render(results, options.feeds))
            print(report.disk({each.name: each.disk_bytes() for each in contenders}, workload.entries))
            print(*(remark for contender in contenders for remark in contender.remarks()), sep="\n")
    except (BenchmarkFailed, FileNotFoundError) as error:
        sys.exit(f"The benchmark failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
