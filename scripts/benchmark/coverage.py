"""Both tools' corpora over time, measured by coverage.py."""

import json
import shutil
import subprocess
import time
from bisect import bisect_left
from functools import partial
from pathlib import Path

from . import jail
from . import peer
from .campaign import campaign
from .history import History
from .judge import judge
from .lab import Json
from .lab import Lab

LIMIT_S = 10 * 60
SEEDS = 3
RELEASES = {"tar": "3.13.3", "zip": "3.13.9"}
# The moments at which branches are counted, before the limit itself.
MOMENTS = [*range(1, 10), *range(10, 30, 2), *range(30, 60, 5), *range(60, 600, 30)]


def count(lab: Lab, out: Path, target: str, calls: list[Json], run: Json) -> Json:
    """`out/inputs` has the files that `run` dates."""
    moments = [it for it in MOMENTS if it < run["limit_s"]] + [run["limit_s"]]
    steps: dict[float, list[str]] = {}
    for name, seconds in sorted(run["times"].items(), key=lambda it: it[1]):
        at = min(bisect_left(moments, seconds), len(moments) - 1)
        steps.setdefault(moments[at], []).append(name)
    (out / "steps.json").write_text(json.dumps(list(steps.items())))
    job = {"target": target, "calls": calls}
    result = jail.result_of(lab, RELEASES[target], "branches", out, job)
    return {"limit_s": run["limit_s"], "inputs": len(run["times"]), **result}


def measure_peer(lab: Lab, target: str, limit_s: float) -> None:
    release = RELEASES[target]
    key = f"atheris/long/{limit_s:g}s/{release}-{target}"
    run = lab.once(key, partial(peer.campaign, lab, key, release, target, 1, limit_s, keep=True))
    judge(lab, key, run, peer.rows_for(release, target))
    counted = f"atheris/branches/{limit_s:g}s/{target}"

    def branches() -> Json:
        out, source = lab.fresh(counted), lab.folder(key)
        for folder in ("kept", "seeds"):
            shutil.copytree(source / folder, out / "inputs", dirs_exist_ok=True)
        # libFuzzer runs the seeds first, and does not copy them into its corpus.
        first = min(run["times"].values())
        times = {file.name: first for file in (source / "seeds").iterdir()} | run["times"]
        return count(lab, out, target, peer.setup(lab, target)["calls"], {**run, "times": times})

    lab.once(counted, branches)


def measure_stdfuzz(lab: Lab, target: str, limit_s: float, seed: int) -> None:
    release = RELEASES[target]
    key = f"{lab.build}/long/{limit_s:g}s/{release}-{target}-{seed}"
    counted = f"{lab.build}/branches/{limit_s:g}s/{target}-{seed}"

    def fuzz() -> Json:
        out, rows = lab.fresh(key), peer.rows_for(release, target)
        history, launched = History(out / "corpus" / target, out / "kept"), time.time()
        result = campaign(lab, out, release, rows, seed, limit_s, meanwhile=history.update)
        return {**result, "times": history.times(launched)}

    run = lab.once(key, fuzz)

    def branches() -> Json:
        out = lab.fresh(counted)
        (out / "inputs").mkdir()
        calls = lab.calls(target)
        known = [{"entry": it["entry"], "options": it["options"]} for it in calls]
        export = [*map(str, [lab.bridge, "export", lab.folder(key) / "kept", out / "inputs"])]
        for name, call in map(json.loads, subprocess.check_output(export).splitlines()):
            with (out / "inputs" / name).open("ab") as file:
                file.write(bytes([known.index(call)]))
        return count(lab, out, target, calls, run)

    lab.once(counted, branches)


def run(lab: Lab) -> None:
    targets = [it for it, on in RELEASES.items() if lab.wants(on, peer.rows_for(on, it))]
    limit_s, seeds = lab.limit_s or LIMIT_S, lab.seeds_up_to(SEEDS)
    tasks = {
        "atheris": [partial(measure_peer, lab, it, limit_s) for it in targets],
        "stdfuzz": [partial(measure_stdfuzz, lab, it, limit_s, n) for n in seeds for it in targets],
    }
    lab.run(task for tool in lab.tools for task in tasks.get(tool, []))
