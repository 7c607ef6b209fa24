"""Measures stdfuzz beside Atheris. Each measurement is saved, so a second run resumes.

parts:
  score     the time to a finding on fresh faults (60s each); it prints its own table
  bugs      stdfuzz's time to each published bug (5 seeds, up to 20m each)
  peer      Atheris's time to the tar and zip bugs (5 seeds, 60s each)
  coverage  both tools' branches of tarfile and zipfile over time (10m each; 3 seeds for stdfuzz)
  speed     CPU time for each execution, two jobs against one (3 seeds, 2m each), and start-up
  ids       ids and suspects, on 42 planted faults (2 seeds each); it prints its own table
  mutants   `stdfuzz diff` on one-line mutants (45s each), beside CPython's tests and Atheris
  rewrites  `stdfuzz diff` on 20 rewrites that keep the behaviour (10s each)
  report    what is saved for this build, as Markdown
"""

import argparse
import os
from pathlib import Path

from . import bugs
from . import coverage
from . import hardware
from . import ids
from . import jail
from . import mutants
from . import peer
from . import plots
from . import report
from . import score
from . import speed
from .lab import Lab
from .rows import PEER_ROWS
from .rows import ROWS
from .rows import releases_of

PARTS = {
    "score": score.run,
    "bugs": bugs.run,
    "peer": peer.run,
    "coverage": coverage.run,
    "speed": speed.run,
    "ids": ids.run,
    "mutants": mutants.run,
    "rewrites": mutants.run_rewrites,
    "report": report.run,
}
# The parts that run on some releases only.
PARTIAL = {
    "peer": releases_of(PEER_ROWS),
    "coverage": [*coverage.RELEASES.values()],
}
TOOLS = ["stdfuzz", "tests", "atheris"]


def seconds(text: str) -> int:
    unit = {"s": 1, "m": 60, "h": 3600}.get(text[-1:])
    number = text[:-1] if unit else text
    if not number.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a time such as 90s, 5m or 1h")
    return positive(number) * (unit or 1)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not above zero")
    return int(text)


def program(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return path(text)


def path(text: str) -> Path:
    return Path(text).resolve()


def cores(text: str) -> list[int]:
    chosen = [int(core) for core in text.split(",")]
    if len(set(chosen)) < len(chosen):
        raise argparse.ArgumentTypeError(f"{text} names a core twice")
    if not os.sched_getaffinity(0).issuperset(chosen):
        raise argparse.ArgumentTypeError(f"the cores are {sorted(os.sched_getaffinity(0))}")
    return chosen


def parse() -> argparse.Namespace:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__, formatter_class=layout)
    add, all_cores = parser.add_argument, sorted(os.sched_getaffinity(0))
    add("parts", nargs="+", choices=list(PARTS), metavar="PART")
    add("--releases", type=path, required=True, metavar="DIR", help="from scripts/install-releases")
    add("--work", type=path, required=True, metavar="DIR", help="for the runs and their results")
    add("--stdfuzz", type=program, metavar="EXE", help="default: build it")
    add("--bridge", type=program, metavar="EXE", help="the example bench_bridge; default: build it")
    add(
        "--cores",
        type=cores,
        default=all_cores,
        metavar="0,1",
        help="one campaign on each; default: all",
    )
    add("--seeds", type=positive, metavar="N", help="run the seeds from 1 to N")
    add("--limit", type=seconds, metavar="TIME", help="for each campaign: 90s, 5m or 1h")
    add(
        "--only",
        action="append",
        default=[],
        metavar="RELEASE|ID",
        help="only its campaigns; repeatable",
    )
    add("--draw", type=positive, default=1, metavar="N", help="which faults or mutants")
    add(
        "--count",
        type=positive,
        default=200,
        metavar="N",
        help="faults or mutants; default: 200",
    )
    add("--without", action="append", default=[], metavar="PART", help="for score: as for fuzz")
    add("--release", default="3.13.16", help="to mutate; the tool tests needs its test package")
    add("--in-place", action="store_true", help="for ids: plant in a copy of the interpreter")
    add("--tool", choices=TOOLS, help="for score, coverage and mutants: only this one")
    add(
        "--judging",
        type=seconds,
        default=10,
        metavar="TIME",
        help="to judge the hits of each Atheris run; default: 10s",
    )
    add("--plots", type=path, metavar="DIR", help="for report: write the SVG plots there")
    given = parser.parse_args()
    if unknown := set(given.only) - {it for row in ROWS for it in (row.id, row.affected)}:
        known = ", ".join(releases_of(ROWS))
        parser.error(f"--only: {', '.join(unknown)} is no row's id, and none of {known}")
    if given.plots and "report" not in given.parts:
        parser.error("--plots needs the part report")
    for part, releases in PARTIAL.items():
        names = {it for row in ROWS if row.affected in releases for it in (row.id, row.affected)}
        if part in given.parts and given.only and names.isdisjoint(given.only):
            parser.error(f"--only leaves nothing of {part}, which runs on {', '.join(releases)}")
    return given


def main() -> None:
    given = parse()
    lab = Lab(
        releases=given.releases,
        work=given.work,
        given_stdfuzz=given.stdfuzz,
        given_bridge=given.bridge,
        cores=given.cores,
        seeds=given.seeds,
        limit_s=given.limit,
        only=given.only,
        tools=[given.tool] if given.tool else TOOLS,
        judging_s=given.judging,
        without=given.without,
        draw=given.draw,
        count=given.count,
        release=given.release,
        is_in_place=given.in_place,
    )
    if given.parts != ["report"]:
        jail.require()
        lab.once("hardware", hardware.describe)
        is_alone = {"score", "bugs", "ids", "mutants", "rewrites"}.issuperset(given.parts)
        lab.prepare(with_bridge=not is_alone)
    for part in given.parts:
        PARTS[part](lab)
    if given.plots:
        plots.draw(lab, given.plots)
