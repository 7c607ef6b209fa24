"""`stdfuzz diff` on one-line mutants, beside CPython's own tests and Atheris."""

import ast
import json
import math
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

from . import jail
from .faults import Editor
from .faults import Fault
from .faults import all_faults
from .faults import one_line_edits
from .faults import rewrites
from .lab import Json
from .lab import Lab
from .lab import write
from .rows import ROOT
from .rows import seeds_of

# Each target with its module's file.
SUBJECTS = {"tar": "tarfile.py", "zip": "zipfile/__init__.py"}
LIMIT_S = 45
GRACE_S = 10
REWRITES, REWRITE_LIMIT_S = 20, 10


def library(lab: Lab) -> Path:
    return lab.python(lab.release).parents[1] / f"lib/python{lab.release.rpartition('.')[0]}"


def module_of(target: str) -> str:
    return SUBJECTS[target].removesuffix(".py").removesuffix("/__init__")


def draw(lab: Lab, target: str, editor: Editor = one_line_edits) -> list[Fault]:
    """From every line of every function, whether or not any target reaches it."""
    tree = ast.parse((library(lab) / SUBJECTS[target]).read_text())
    faults = [*all_faults(tree, editor)]
    random.Random(lab.draw).shuffle(faults)
    return faults[: lab.count // len(SUBJECTS)]


def plant(lab: Lab, key: str, file: str, fault: Fault) -> Path:
    folder, stock = lab.fresh(key), library(lab) / file
    if stock.name == "__init__.py":
        no_caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(stock.parent, (folder / "lib" / file).parent, ignore=no_caches)
    write(folder / "lib" / file, fault.planted_in(stock.read_text()).encode())
    return folder


def by_stdfuzz(lab: Lab, folder: Path, target: str, limit_s: float) -> Json:
    """The clock stops when a change has been reduced, and its script stored."""
    command: list[str | Path] = [lab.stdfuzz, "diff", "--python", lab.python(lab.release)]
    command += ["--stdlib", folder / "lib", "--out", folder, "--json"]
    command += ["--jobs", "1", "--seed", "1", "--time", f"{limit_s}s"]
    launched, seconds = time.monotonic(), None
    with (
        (folder / "summary.json").open("wb") as summary,
        subprocess.Popen(command, stdout=summary, stderr=subprocess.PIPE) as process,
    ):
        assert process.stderr
        for line in process.stderr:
            if line.startswith(b"changed:") and seconds is None:
                seconds = time.monotonic() - launched
                process.send_signal(signal.SIGINT)
    report = json.loads((folder / "summary.json").read_text() or "{}")
    changes = report.get("changes", [])
    return {
        "seconds": seconds,
        "exit": process.returncode,
        "has_script": any(not it["unconfirmed_because"] for it in changes),
        "titles": [it["title"] for it in changes],
    }


def by_tests(lab: Lab, folder: Path, target: str, limit_s: float) -> Json:
    """Tests that hang have caught it, at the limit."""
    options: list[str | Path] = ["--ro-bind", folder / "lib", "/.patched", "--proc", "/proc"]
    options += ["--setenv", "PYTHONPATH", "/.patched", "--chdir", "/tmp"]
    options += ["--dev", "/dev", "--size", str(1 << 30), "--tmpfs", "/tmp"]
    options += [it for name in ("/etc/passwd", "/etc/group") for it in ("--ro-bind", name, name)]
    command = [*jail.jail(lab, lab.release, *options), "-B", "-m", "unittest", "--failfast"]
    command = ["prlimit", f"--as={2 << 30}", *command, f"test.test_{module_of(target)}"]
    launched = time.monotonic()
    with (folder / "tests.log").open("wb") as log:
        try:
            run = subprocess.run(command, input=b"", stdout=log, stderr=log, timeout=limit_s)
        except subprocess.TimeoutExpired:
            return {"seconds": limit_s}
    return {"seconds": time.monotonic() - launched if run.returncode else None}


def by_atheris(lab: Lab, folder: Path, target: str, limit_s: float) -> Json:
    calls = lab.calls(target)
    for name in ("corpus", "seeds"):
        (folder / name).mkdir()
    shutil.copy(ROOT / "seeds" / f"{target}.dict", folder / "dictionary")
    for number, file in enumerate(seeds_of(target)):
        for index in (index for index, call in enumerate(calls) if call["weight"]):
            write(folder / f"seeds/{number}-{index}", file.read_bytes() + bytes([index]))
    lab.packages(lab.release)  # before the clock starts
    job = {"target": target, "module": module_of(target), "calls": calls, "seed": 1}
    job |= {"limit_s": limit_s, "launched": time.monotonic()}
    with jail.start(lab, lab.release, "two_modules", folder, job) as process:
        try:
            process.wait(limit_s + GRACE_S)
        except subprocess.TimeoutExpired:
            process.kill()
    result = folder / "result.json"
    if not result.exists() and not any((folder / "corpus").iterdir()):
        sys.exit(f"Atheris did not get going: see {folder / 'log'}")
    return json.loads(result.read_text()) if result.exists() else {"seconds": None, "died": True}


TOOLS = {"stdfuzz": by_stdfuzz, "tests": by_tests, "atheris": by_atheris}


def key_of(lab: Lab, tool: str, target: str, name: object) -> str:
    owner = lab.build if tool == "stdfuzz" else tool
    return f"{owner}/mutants/{lab.release}-{lab.draw}-{lab.limit_s or LIMIT_S:g}s/{target}/{name}"


def measure(lab: Lab, tool: str, target: str, number: int, fault: Fault) -> None:
    def run() -> Json:
        found = TOOLS[tool](
            lab, plant(lab, key, SUBJECTS[target], fault), target, lab.limit_s or LIMIT_S
        )
        place = f"{SUBJECTS[target]}:{fault.line}, {fault.function}"
        edit = f"{ast.unparse(fault.node)} -> {fault.text}"
        return {"name": f"{target}/{number}", "place": place, "edit": edit, **found}

    key = key_of(lab, tool, target, number)
    lab.once(key, run)


def check_the_tests(lab: Lab, target: str) -> Json:
    """They must pass, and in time, with no mutant."""
    folder = lab.fresh(f"tests/stock/{target}")
    os.mkdir(folder / "lib")
    if by_tests(lab, folder, target, lab.limit_s or LIMIT_S)["seconds"] is not None:
        sys.exit(f"CPython's own tests fail on {lab.release}, or take too long: see {folder}")
    return {}


def table(lab: Lab) -> str:
    def caught(all_results: list[Json]) -> set[str]:
        return {it["name"] for it in all_results if it["seconds"] is not None}

    results = {it: lab.load_all(key_of(lab, it, "*", "*")) for it in TOOLS}
    ours = results["stdfuzz"]
    text = "| Tool | Mutants | Caught | Median | `diff` on the same | Only `diff` | Only this |\n"
    text += "|---|--:|--:|--:|--:|--:|--:|\n"
    for tool, found in filter(lambda it: it[1], results.items()):
        same = [it for it in ours if it["name"] in {one["name"] for one in found}]
        median = statistics.median(it["seconds"] or math.inf for it in found)
        counts = caught(same), caught(same) - caught(found), caught(found) - caught(same)
        cells = [tool, len(found), len(caught(found)), f"{median:.1f} s", *map(len, counts)]
        text += f"| {' | '.join(map(str, cells))} |\n"
    text += "\nSurvivors of `diff`, with its exit status:\n\n"
    survivors = [it for it in ours if it["seconds"] is None]
    return text + "".join(f"    {it['exit']}  {it['place']}: {it['edit']}\n" for it in survivors)


def run(lab: Lab) -> None:
    for target in SUBJECTS if "tests" in lab.tools else []:
        lab.once(f"tests/stock/{lab.release}-{target}", partial(check_the_tests, lab, target))
    mutants = [(it, *numbered) for it in SUBJECTS for numbered in enumerate(draw(lab, it))]
    mutants.sort(key=lambda it: it[1])
    lab.run(partial(measure, lab, tool, *it) for tool in lab.tools for it in mutants)
    print(table(lab))


def rewrite(lab: Lab, target: str) -> None:
    """Until enough have been reached."""
    left = REWRITES // len(SUBJECTS)
    for number, it in enumerate(draw(lab, target, rewrites)):
        key = f"{lab.build}/rewrites/{lab.release}-{lab.draw}/{target}/{number}"
        search = partial(
            by_stdfuzz, lab, plant(lab, key, SUBJECTS[target], it), target, REWRITE_LIMIT_S
        )
        left -= lab.once(key, search)["exit"] != 3
        if not left:
            break


def run_rewrites(lab: Lab) -> None:
    lab.run(partial(rewrite, lab, target) for target in SUBJECTS)
    found = lab.load_all(f"{lab.build}/rewrites/{lab.release}-{lab.draw}/*/*")
    print("| Exit status | Rewrites |\n|---|--:|")
    for status, count in sorted(Counter(it["exit"] for it in found).items()):
        print(f"| {status} | {count} |")
