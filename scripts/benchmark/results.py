"""The saved measurements of one build, as the tables and the plots need them."""

import math
import statistics

from .lab import Json
from .lab import Lab
from .rows import Row


def longest(lab: Lab, part: str, pattern: str) -> list[Json]:
    """Those with the longest limit, so that a short trial is never mixed in."""
    results = lab.load_all(f"{part}/*s/{pattern}")
    limit_s = max((it["limit_s"] for it in results), default=0)
    return [it for it in results if it["limit_s"] == limit_s]


def runs_for(lab: Lab, tool: str, row: Row) -> list[Json]:
    part = "judged/atheris/peer" if tool == "atheris" else f"{lab.build}/bugs"
    return longest(lab, part, f"{row.affected}-{row.target}-*")


def times(runs: list[Json], row: Row) -> list[float]:
    return [run["found"].get(row.id, math.inf) for run in runs]


def median_time(runs: list[Json], row: Row) -> float:
    return statistics.median(times(runs, row)) if runs else math.inf


def branch_runs(lab: Lab, tool: str, target: str) -> list[Json]:
    return longest(lab, f"{'atheris' if tool == 'atheris' else lab.build}/branches", f"{target}*")


def branches_of(lab: Lab, tool: str, target: str) -> Json | None:
    """The run with the median number of branches."""
    runs = sorted(branch_runs(lab, tool, target), key=lambda it: len(branch_times(it)))
    return runs[(len(runs) - 1) // 2] if runs else None


def branch_times(result: Json) -> list[float]:
    """When each branch that was reached was first reached, in order."""
    return sorted(it["seconds"] for it in result["branches"] if it["seconds"] is not None)
