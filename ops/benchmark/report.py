"""The figures, as Markdown tables."""

from ops.benchmark.cpu import Cost

Results = dict[str, dict[str, Cost]]  # By phase, then by contender.

NOTES = """\
The web server is not counted. Nor are the cluster's start-up and the processes of `import` and
`refresh --all`, though the database's work for those two is. `poll` and Miniflux include their start-up.
Miniflux's database also builds a full-text index, which Feedwright's does not."""


def total(cost: Cost) -> float:
    return sum(cost.values())


def median(costs: list[Cost]) -> Cost:
    """One whole round, so that its parts add up; of two in the middle, the dearer."""
    return sorted(costs, key=total)[len(costs) // 2]


def render(results: Results, feeds: int) -> str:
    return "\n\n".join(filter(None, [_costs(results, feeds), _ratios(results), _changes(results), NOTES]))


def disk(sizes: dict[str, int], entries: int) -> str:
    rows = [[name, f"{size / entries / 1000:.2f}"] for name, size in sizes.items()]
    return "\n" + _table(["Fetcher", "kB of disk an entry"], rows) + "\n"


def _costs(results: Results, feeds: int) -> str:
    def ms(seconds: float) -> str:
        return f"{1000 * seconds / feeds:.2f}"

    rows = [
        [phase, name, ms(total(cost)), ", ".join(f"{part} {ms(seconds)}" for part, seconds in cost.items())]
        for phase, costs in results.items()
        for name, cost in costs.items()
    ]
    return _table(["Round", "Fetcher", "CPU ms a check", "Of which"], rows)


def _ratios(results: Results) -> str:
    rows = []
    for phase, costs in results.items():
        rivals: Cost = {name: total(costs[name]) for name in ("miniflux", "reader") if name in costs}
        if "miniflux" in costs:
            rivals["miniflux without its database"] = costs["miniflux"]["miniflux"]
        rows += [
            [phase, ours, rival, f"{seconds / total(costs[ours]):.1f}×"]
            for ours in ("feedwright", "poll")
            if ours in costs
            for rival, seconds in rivals.items()
        ]
    return _table(["Round", "Fetcher", "Against", "Times less CPU"], rows) if rows else ""


def _changes(results: Results) -> str:
    """This checkout against another commit, whose contenders have names such as "poll at main"."""
    rows = []
    for phase, costs in results.items():
        for name, before in costs.items():
            ours, _, commit = name.partition(" at ")
            if commit:
                rows.append([phase, ours, commit, f"{total(costs[ours]) / total(before) - 1:+.1%}"])
    return _table(["Round", "Fetcher", "Against", "Change in CPU"], rows) if rows else ""


def _table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
