"""CPU time for each execution, the gain from a second job, and the time to start."""

import json
import os
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

from . import jail
from .lab import Json
from .lab import Lab
from .lab import say
from .rows import ROOT
from .rows import seeds_of

RELEASE = "3.13.3"
ROUNDS = {"tar": 3, "zip": 15}
REPEATS = 15
# Past the first minute, in which triage takes much of the time.
SCALING_S = 120
SCALING_SEEDS = 3


def stdfuzz(lab: Lab, folder: Path, *arguments: str | Path) -> Json:
    command = [lab.stdfuzz, *arguments, "--python", lab.python(RELEASE), "--json"]
    with (folder / "log").open("ab") as log:
        return dict(
            json.loads(
                subprocess.check_output(command, cwd=folder, stderr=log, env=lab.environment())
            )
        )


def cost(lab: Lab, key: str, target: str) -> Json:
    """In microseconds. The three take turns, so that a busy spell does not fall on one alone."""
    out, calls, rounds = lab.fresh(key), lab.calls(target), ROUNDS[target]
    (out / "inputs").mkdir()
    for file in seeds_of(target):
        shutil.copy(file, out / "inputs" / f"{file.parent.name}-{file.name}")
    costs: dict[str, list[float]] = {"bare": [], "atheris": [], "stdfuzz": []}
    for _ in range(REPEATS):
        own = stdfuzz(lab, out, "__speed", "--target", target, "--rounds", str(rounds))
        chosen = [at for at, call in enumerate(calls) for _ in range(call["weight"])]
        job = {"target": target, "calls": calls, "chosen": chosen, "rounds": rounds}
        results = {"stdfuzz": own}
        for tool in ("bare", "atheris"):
            job["is_bare"] = tool == "bare"
            results[tool] = jail.result_of(lab, RELEASE, "speed", out, job)
        for tool, result in results.items():
            if result["execs"] != own["execs"]:
                raise SystemExit("stdfuzz was built with other seeds than those in seeds/")
            costs[tool].append(1e6 * result["cpu_s"] / result["execs"])
    return costs


def replay(lab: Lab, key: str, target: str) -> Json:
    out, times = lab.fresh(key), []
    for _ in range(REPEATS):
        started = time.monotonic()
        stdfuzz(lab, out, "replay", ROOT / f"seeds/{target}/file.{target}")
        times.append(time.monotonic() - started)
    return {"seconds": statistics.median(times), "all": times}


def search(lab: Lab, key: str, cores: list[int], limit_s: float, seed: int) -> Json:
    os.sched_setaffinity(0, cores)
    options = ["--time", f"{limit_s:.0f}s", "--jobs", str(len(cores)), "--seed", str(seed)]
    stats = stdfuzz(lab, lab.fresh(key), "fuzz", "tar", *options)["stats"]
    return {"limit_s": limit_s, "stats": stats}


def search_apart(lab: Lab, key: str, cores: list[int], limit_s: float, seed: int) -> Json:
    """The same campaign on each core. They share only the machine, and so show what it allows."""
    with ThreadPoolExecutor(len(cores)) as pool:
        runs = pool.map(lambda it: search(lab, f"{key}/{it}", [it], limit_s, seed), cores)
        execs = sum(it["stats"]["execs"] for it in runs)
    return {"limit_s": limit_s, "stats": {"execs": execs}}


def measure(lab: Lab) -> None:
    for target in ROUNDS:
        for name, work in {"cost": cost, "replay": replay}.items():
            key = f"{lab.build}/speed/{name}-{target}"
            lab.once(key, partial(work, lab, key, target))
    limit_s = lab.limit_s or SCALING_S
    layouts = [("1", search, 1), ("2", search, 2), ("apart", search_apart, 2)]
    for seed, (name, layout, cores) in product(lab.seeds_up_to(SCALING_SEEDS), layouts):
        key = f"{lab.build}/scaling/{limit_s:g}s/{name}-{seed}"
        if cores <= len(lab.cores):
            lab.once(key, partial(layout, lab, key, lab.cores[:cores], limit_s, seed))
        else:
            say(f"{key} needs two cores in --cores, and is left out")


def run(lab: Lab) -> None:
    # As one task: cores that share a cache would slow each other.
    lab.run([partial(measure, lab)])
