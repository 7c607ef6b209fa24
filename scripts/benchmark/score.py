"""The time to a confirmed finding, on faults that are drawn afresh from a seed."""

import ast
import contextlib
import json
import math
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import mutants
from .faults import Edit
from .faults import Fault
from .faults import all_faults
from .faults import edits
from .ids import Flags
from .ids import reached_lines
from .ids import stdfuzz
from .lab import Json
from .lab import Lab

# Some of each family.
TARGETS = "tar zip gzip plist toml json email html xml cookies url http-client http-server"
TARGETS += " cookiejar smtp shell base64 configparser ipaddress path"
KINDS = "dropped check", "weakened check", "moved bound", "off by one"
CLEAN_S, WITNESS_S, LIMIT_S = 15, 10, 60
# For each fault that is wanted of a target.
MOST_TRIES = 4
# The runs of the seeds, which follow those of a stored corpus.
SEED_RUNS = 600
RESAMPLES = 2000


def weakenings(node: ast.AST) -> Iterator[Edit]:
    return (it for it in edits(node) if it[0] in KINDS)


def clean(lab: Lab, target: str) -> Json:
    """With a seed that no timed campaign has."""
    out = lab.fresh(f"score/{lab.release}/clean/{target}")
    stock: Flags = [target, "--python", lab.python(lab.release), "--out", out]
    stdfuzz(lab, "fuzz", *stock, "--jobs", "1", "--seed", "0", "--time", f"{CLEAN_S}s")
    library, reached = mutants.library(lab), reached_lines(lab, stock, out)
    return {str(it.relative_to(library)): reached[it] for it in reached if library in it.parents}


def draw(lab: Lab, reached: Json) -> list[tuple[str, Fault]]:
    faults = [
        (file, it)
        for file, lines in sorted(reached.items())
        for it in all_faults(ast.parse((mutants.library(lab) / file).read_text()), weakenings)
        if it.line in lines
    ]
    random.Random(lab.draw).shuffle(faults)
    return faults


def stored(out: Path) -> Iterator[Json]:
    for file in out.glob("crashes/[!.]*/*/finding.json"):
        with contextlib.suppress(FileNotFoundError):  # it is being replaced
            yield json.loads(file.read_text())


def hunt(lab: Lab, folder: Path, target: str, options: Flags, is_patient: bool = True) -> Json:
    """Until a finding comes with the fault. If not `is_patient`, any finding ends it."""
    command: Flags = [lab.stdfuzz, "fuzz", target, "--python", lab.python(lab.release), *options]
    command += ["--stdlib", folder / "lib", "--out", folder, "--jobs", "1", "--json"]
    launched, found = time.monotonic(), dict[str, object](seconds=None)
    with (
        (folder / "summary.json").open("wb") as summary,
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, stdout=summary, stderr=log, env=lab.environment()) as process,
    ):
        has_ended = False
        while not has_ended:
            time.sleep(max((time.monotonic() - launched) / 50, 0.05))
            has_ended, findings = process.poll() is not None, [*stored(folder)]
            ours = [it for it in findings if it["history"]["is_in_the_patch"]]
            if confirmed := [it for it in ours if it["class"] != "unconfirmed"]:
                found = {"seconds": time.monotonic() - launched, "title": confirmed[0]["title"]}
            if confirmed or (len(findings) > len(ours) and not is_patient):
                process.terminate()
                break
    notices = json.loads((folder / "summary.json").read_text() or "{}").get("notices", [])
    return {**found, "breaks_all": any("fails on an ordinary" in it for it in notices)}


def witness(lab: Lab, key: str, target: str, file: str, fault: Fault) -> Json:
    """Whether an oracle can see the fault at all, by the clean campaign's corpus."""
    folder = mutants.plant(lab, key, file, fault)
    shutil.copytree(lab.folder(f"score/{lab.release}/clean/{target}/corpus"), folder / "corpus")
    runs = len([*folder.glob("corpus/*/*")]) + SEED_RUNS
    options: Flags = ["--seed", "0", "--runs", str(runs), "--time", f"{WITNESS_S}s"]
    found = hunt(lab, folder, target, options, is_patient=False)
    shutil.rmtree(folder / "corpus")
    edit = f"{ast.unparse(fault.node).splitlines()[0]} -> {fault.text}"
    return {**found, "fault": f"{file}:{fault.line}, {fault.function}: {edit}"}


def round_of(lab: Lab) -> str:
    return f"score/{lab.release}/{lab.draw}"


def key_of(lab: Lab, tool: str) -> str:
    key, parts = f"{round_of(lab)}/{lab.limit_s or LIMIT_S:g}s", "-".join(["all", *lab.without])
    return f"atheris/{key}" if tool == "atheris" else f"{lab.build}/{key}/{parts}"


def search(lab: Lab, key: str, tool: str, target: str, file: str, fault: Fault, seed: int) -> Json:
    folder, limit_s = mutants.plant(lab, key, file, fault), lab.limit_s or LIMIT_S
    if tool == "atheris":
        return mutants.by_atheris(lab, folder, target, limit_s)
    options: Flags = ["--seed", str(seed), "--time", f"{limit_s:g}s"]
    return hunt(lab, folder, target, options + [f"--without={it}" for it in lab.without])


def measure(lab: Lab, target: str) -> None:
    reached = lab.once(f"score/{lab.release}/clean/{target}", partial(clean, lab, target))
    left = math.ceil(lab.count / len(TARGETS.split()))
    for number, (file, fault) in enumerate(draw(lab, reached)[: MOST_TRIES * left]):
        name = f"{target}/{number}"
        key = f"{round_of(lab)}/{name}"
        seen = lab.once(key, partial(witness, lab, key, target, file, fault))
        if seen["seconds"] is None or seen["breaks_all"]:
            continue
        tools = ["stdfuzz", *["atheris"] * (mutants.SUBJECTS.get(target) == file)]
        for tool in (it for it in tools if it in lab.tools):
            key = f"{key_of(lab, tool)}/{name}"
            run = partial(search, lab, key, tool, target, file, fault, 1 + number)
            lab.once(key, lambda: {**run(), "fault": seen["fault"]})  # noqa: B023 (it runs at once)
        if not (left := left - 1):
            break


def row(name: str, results: list[Json]) -> str:
    """The interval holds 95% of the medians of resamples."""
    times, dice = [it["seconds"] or math.inf for it in results], random.Random(1)
    samples = (dice.choices(times, k=len(times)) for _ in range(RESAMPLES))
    medians = sorted(map(statistics.median, samples))
    low, high = medians[RESAMPLES // 40], medians[-1 - RESAMPLES // 40]
    counts = [len(times), sum(it < math.inf for it in times), sum(it <= 10 for it in times)]
    median = f"{statistics.median(times):.1f} s ({low:.1f} to {high:.1f})"
    return f"| {name} | {' | '.join(map(str, counts))} | {median} |\n"


def table(lab: Lab) -> str:
    ours, theirs = (lab.load_all(f"{key_of(lab, it)}/*/*") for it in ("stdfuzz", "atheris"))
    shared = [it for it in ours if it["fault"] in {one["fault"] for one in theirs}]
    rows = {"stdfuzz": ours, "stdfuzz, on those that Atheris had": shared, "Atheris": theirs}
    text = "| Tool | Faults | Found | Found in 10 s | Median |\n|---|--:|--:|--:|--:|\n"
    text += "".join(row(*it) for it in rows.items() if it[1])
    tried = lab.load_all(f"{round_of(lab)}/*/*")
    blunt = sum(it["breaks_all"] for it in tried)
    unseen = sum(it["seconds"] is None and not it["breaks_all"] for it in tried)
    text += (
        f"\nOf {len(tried)} drawn, {blunt} broke the plainest input and {unseen} had no witness.\n"
    )
    return text + "".join(f"    missed: {it['fault']}\n" for it in ours if it["seconds"] is None)


def run(lab: Lab) -> None:
    lab.run(partial(measure, lab, target) for target in TARGETS.split())
    print(table(lab))
