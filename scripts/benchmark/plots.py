"""The two plots, as SVG."""

import importlib
import math
import sys
from bisect import bisect_right
from pathlib import Path
from typing import Any

from .coverage import RELEASES
from .lab import Lab
from .lab import say
from .results import branch_times
from .results import branches_of
from .results import median_time
from .results import runs_for
from .rows import PEER_ROWS
from .rows import ROWS

MATPLOTLIB = "matplotlib==3.10.7"
COLOURS = {"stdfuzz": "#0072b2", "Atheris": "#d55e00"}


def draw_count(axes: Any, events: list[float], start: float, end: float, **style: object) -> None:
    """How many of `events` have happened. The line stops where the measurement did."""
    moments = sorted({start, end, *(it for it in events if start < it < end)})
    axes.step(moments, [bisect_right(events, it) for it in moments], where="post", **style)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set_xlabel("seconds on one core")
    axes.legend(frameon=False)


def draw_bugs(lab: Lab, figure: Any) -> bool:
    axes = figure.subplots()
    for tool, rows, label, dashes in [
        ("stdfuzz", ROWS, f"all {len(ROWS)} bugs", "--"),
        ("stdfuzz", PEER_ROWS, f"the {len(PEER_ROWS)} in tar and zip", "-"),
        ("Atheris", PEER_ROWS, f"the {len(PEER_ROWS)} in tar and zip", "-"),
    ]:
        runs = {row: it for row in rows if (it := runs_for(lab, tool.lower(), row))}
        if runs:
            medians = sorted(median_time(it, row) for row, it in runs.items())
            limits = [it[0]["limit_s"] for it in runs.values()]
            end = max(it for it in limits + medians if it < math.inf)
            note = f" ({len(runs)} run)" * (len(runs) < len(rows))
            style = {"label": f"{tool}, {label}{note}", "color": COLOURS[tool], "ls": dashes}
            draw_count(axes, medians, 0.1, end, **style)
    axes.set_ylabel("bugs found, by median time")
    return bool(axes.lines)


def draw_branches(lab: Lab, figure: Any) -> bool:
    for axes, (target, release) in zip(figure.subplots(1, 2), RELEASES.items(), strict=True):
        axes.set_title(f"{target}file, {release}")
        for tool, colour in COLOURS.items():
            if result := branches_of(lab, tool.lower(), target):
                events = branch_times(result)
                draw_count(axes, events, events[0], result["limit_s"], label=tool, color=colour)
    figure.axes[0].set_ylabel("branches reached")
    return any(axes.lines for axes in figure.axes)


def draw(lab: Lab, folder: Path) -> None:
    sys.path.insert(0, str(lab.install(Path(sys.executable), "plots", [MATPLOTLIB])))
    settings = importlib.import_module("matplotlib").rcParams
    # Text as text keeps the files small, and a fixed salt keeps them the same from run to run.
    settings.update({"svg.fonttype": "none", "svg.hashsalt": "bench", "font.size": 9})
    settings.update({"axes.spines.top": False, "axes.spines.right": False})
    folder.mkdir(parents=True, exist_ok=True)
    for name, paint in {"bugs-over-time": draw_bugs, "branches-over-time": draw_branches}.items():
        figure = importlib.import_module("matplotlib.figure").Figure((7, 3), layout="constrained")
        if paint(lab, figure):
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
        else:
            say(f"{name}.svg is left out: its measurements were not run")
