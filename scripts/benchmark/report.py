"""Markdown tables of the saved measurements."""

import math
import statistics
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator

from . import coverage
from . import peer
from . import speed
from .gaps import reading_branches
from .lab import PACKAGES
from .lab import Json
from .lab import Lab
from .results import branch_runs
from .results import branch_times
from .results import branches_of
from .results import longest
from .results import median_time
from .results import runs_for
from .results import times
from .rows import PEER_ROWS
from .rows import ROWS
from .rows import Row

NOT_RUN = "not run"


def table(head: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [[str(cell).replace("|", "\\|") for cell in row] for row in rows]
    if not lines:
        return "Not run."
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, ["---"] * len(head), *lines])


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def spread(values: list[float], spell: Callable[[float], str]) -> str:
    """The median, and each seed's own figure."""
    if not values:
        return NOT_RUN
    each = f" ({', '.join(map(spell, values))})" if len(values) > 1 else ""
    return spell(statistics.median(values)) + each


def median_cell(runs: list[Json], row: Row) -> str:
    if not runs:
        return NOT_RUN
    median = median_time(runs, row)
    return f"miss (> {runs[0]['limit_s']:g} s)" if median == math.inf else duration(median)


def misses_cell(runs: list[Json], row: Row) -> str:
    return f"{times(runs, row).count(math.inf)} of {len(runs)}" if runs else ""


def time_to_bug(lab: Lab) -> Iterator[str]:
    lines, unjudged = [], []
    for row in ROWS:
        ours, theirs = runs_for(lab, "stdfuzz", row), runs_for(lab, "atheris", row)
        line = [row.id, row.target, row.affected, median_cell(ours, row), misses_cell(ours, row)]
        if row in PEER_ROWS:
            long = longest(lab, "judged/atheris/long", f"{row.affected}-{row.target}")
            line += [median_cell(theirs, row), misses_cell(theirs, row)]
            line.append(median_cell(long, row) if long else "")
            missed = [run for run in theirs + long if row.id not in run["found"]]
            if count := sum(run["unjudged"].get(row.id, 0) for run in missed):
                unjudged.append(f"{row.id}: {count}")
        lines.append(line + [""] * (8 - len(line)))
    head = ["Bug", "Target", "Release", "stdfuzz, median", "Misses", "Atheris, median", "Misses"]
    yield table([*head, "Atheris, one long run"], lines)
    for tool, rows in (("stdfuzz", ROWS), ("Atheris", PEER_ROWS)):
        runs = {row: it for row in rows if (it := runs_for(lab, tool.lower(), row))}
        medians = [median_time(it, row) for row, it in runs.items()]
        yield (
            f"{tool}: {len(runs)} of {len(rows)} rows were run;"
            f" {sum(it < math.inf for it in medians)} have a median within the limit,"
            f" and {sum(it < 60 for it in medians)} under 60 s."
        )
    if unjudged:
        yield f"Where Atheris missed, some saved hits were not judged ({', '.join(unjudged)})."
    for target in ("tar", "zip"):
        saved = lab.load(f"atheris/setup/{target}")
        if saved and saved != peer.current_setup(lab, target):
            yield f"The {target} seeds, target, calls or checks have changed since Atheris ran."


def failed_reproducers(lab: Lab) -> Iterator[str]:
    parts = ("bugs", "long")
    runs = [run for part in parts for run in lab.load_all(f"{lab.build}/{part}/*/*")]
    lines = [
        (it["id"], run["seed"], duration(it["seconds"]), *it["exits"], it["repro"])
        for run in runs
        for it in run["failed"]
    ]
    head = ["Bug", "Seed", "Stored at", "Exit, affected", "Exit, fixed", "Reproducer"]
    yield "None." if runs and not lines else table(head, lines)


def speed_over(theirs: list[float], ours: list[float]) -> str:
    """One quiet spell can decide the ratio of the bests, but not the median of the turns."""
    ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
    turns = f"{statistics.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}"
    return f"{min(theirs) / min(ours):.2f} ({turns})"


def speeds(lab: Lab) -> Iterator[str]:
    lines = []
    for target in speed.ROUNDS:
        if costs := lab.load(f"{lab.build}/speed/cost-{target}"):
            cells = [f"{min(costs[tool]):.0f} µs" for tool in ("bare", "atheris", "stdfuzz")]
            cells += [speed_over(costs[tool], costs["stdfuzz"]) for tool in ("bare", "atheris")]
            lines.append([target, len(costs["bare"]), *cells])
    yield (
        f"CPU time for one execution on {speed.RELEASE}, in the best turn."
        " Brackets hold the median and the range of each turn's own ratio."
    )
    head = ["Format", "Turns", "Bare CPython", "Atheris", "stdfuzz"]
    yield table([*head, "Speed over bare", "Speed over Atheris"], lines)
    yield table(["Measure", "Result"], other_speeds(lab))


def execs_without_triage(stats: Json, jobs: int) -> float:
    """What it would have made if the time of triage had gone to the search."""
    return float(stats["execs"] / (1 - stats["triage_s"] / (jobs * stats["seconds"])))


def other_speeds(lab: Lab) -> Iterator[tuple[str, str]]:
    def length(runs: list[Json]) -> str:
        return f" of {runs[0]['limit_s']:g} s" if runs else ""

    def gains(layout: str, execs: Callable[[Json, int], float] = lambda it, _: it["execs"]) -> str:
        ratios = [
            execs(other["stats"], 2) / execs(run["stats"], 1)
            for seed, run in enumerate(one, 1)
            if (other := lab.load(f"{lab.build}/scaling/{run['limit_s']:g}s/{layout}-{seed}"))
        ]
        return spread(ratios, "{:.2f}".format)

    one = longest(lab, f"{lab.build}/scaling", "1-*")
    yield f"Executions of two jobs over one, in a tar campaign{length(one)}", gains("2")
    yield "The same, with the time of triage left out", gains("2", execs_without_triage)
    yield "Executions of two separate campaigns over one", gains("apart")
    yield "First execution", spread([it["stats"]["first_exec_s"] for it in one], "{:.2f} s".format)
    for target in speed.ROUNDS:
        replay = lab.load(f"{lab.build}/speed/replay-{target}")
        yield f"`replay` of file.{target}", f"{replay['seconds']:.2f} s" if replay else NOT_RUN
    runs = longest(lab, f"{lab.build}/long", "*-tar-*")
    stats = [run["stats"] for run in runs]
    shares = [(it["triage_s"] + it["known_hits_s"]) / it["seconds"] for it in stats]
    yield f"Triage and known hits, in a tar campaign{length(runs)}", spread(shares, "{:.1%}".format)


def branch_counts(lab: Lab) -> Iterator[str]:
    def final(result: Json | None) -> str:
        return f"{len(branch_times(result))} in {result['limit_s']:g} s" if result else NOT_RUN

    lines = []
    for target, release in coverage.RELEASES.items():
        ours, theirs = branches_of(lab, "stdfuzz", target), branches_of(lab, "atheris", target)
        moments = []
        if theirs:
            runs, at = branch_runs(lab, "stdfuzz", target), len(branch_times(theirs)) - 1
            moments = [min(branch_times(it)[at:], default=math.inf) for it in runs]
        level = spread(moments, lambda it: "never" if it == math.inf else f"{it:g} s")
        if either := ours or theirs:
            counts = [len(either["branches"]), len(reading_branches(either))]
            lines.append([f"{target}file", release, *counts, final(theirs), final(ours), level])
    head = ["Module", "Release", "Branches", "In reading functions", "Atheris", "stdfuzz"]
    yield table([*head, "stdfuzz has as many by"], lines)


def unreached(lab: Lab) -> Iterator[str]:
    lines = []
    for target in coverage.RELEASES:
        ours, theirs = branches_of(lab, "stdfuzz", target), branches_of(lab, "atheris", target)
        peers = reading_branches(theirs) if theirs else []
        for index, it in enumerate(reading_branches(ours) if ours else []):
            if it["seconds"] is None:
                jump = f"{it['line']} to {it['to'] if it['to'] > 0 else 'exit'}"
                note = "yes" * (peers[index]["seconds"] is not None) if peers else NOT_RUN
                lines.append([f"`{it['function']}`", jump, f"`{it['text']}`", note])
    yield table(["Function", "Lines", "Source", "Atheris reaches it"], lines)


def hardware(lab: Lab) -> Iterator[str]:
    if it := lab.load("hardware"):
        yield f"{it['processor']}, {it['cores']} cores, {it['memory_gib']} GiB; {it['system']}."
    yield f"The build is {lab.build}, by its SHA-256. The peer has {' and '.join(PACKAGES)}."


SECTIONS = {
    "Time to bug": time_to_bug,
    "Labelled findings whose reproducers failed": failed_reproducers,
    "Speed": speeds,
    "Branch coverage": branch_counts,
    "Hardware": hardware,
    "Reading and extracting branches that stdfuzz never reached": unreached,
}


def run(lab: Lab) -> None:
    for title, section in SECTIONS.items():
        print(f"## {title}", *section(lab), sep="\n\n", end="\n\n")
