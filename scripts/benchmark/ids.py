"""Ids and suspects against ground truth: faults that are planted one at a time."""

import ast
import json
import shutil
import statistics
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

from .faults import Fault
from .faults import all_faults
from .faults import draw
from .lab import Json
from .lab import Lab
from .lab import write

RELEASE, PATCH_RELEASE = "3.13.16", "3.13.15"
LIBRARY = "lib/python3.13"
# Each target with its module, and how many faults to find there.
SUBJECTS = {
    "tar": ("tarfile.py", 12),
    "zip": ("zipfile/__init__.py", 12),
    "plist": ("plistlib.py", 8),
    "toml": ("tomllib/_parser.py", 10),
}
CLEAN_S = 120
HUNT_S = 10
UNRELATED = "\n\ndef _unrelated(value):\n    return value if value else None\n\n\n# A comment."

Flags = list[str | Path]


def stdfuzz(lab: Lab, *arguments: str | Path) -> Json:
    command = [lab.stdfuzz, *arguments, "--json"]
    run = subprocess.run(command, capture_output=True, env=lab.environment())
    return {"findings": [], **json.loads(run.stdout or "{}")}


def source_of(lab: Lab, release: str, target: str) -> str:
    return (lab.releases / release / LIBRARY / SUBJECTS[target][0]).read_text()


def plant(lab: Lab, release: str, target: str, source: str) -> Flags:
    """The flags that put source in the place of the target's module, until the next call."""
    folder, module = lab.folder(f"ids/{target}/{release}"), SUBJECTS[target][0]
    if not lab.is_in_place:
        write(folder / "patch" / module, source.encode())
        return ["--python", lab.python(release), "--stdlib", folder / "patch"]
    if not (folder / "copy").exists():
        shutil.copytree(lab.releases / release, folder / "copy", symlinks=True)
    write(folder / "copy" / LIBRARY / module, source.encode())
    shutil.rmtree((folder / "copy" / LIBRARY / module).with_name("__pycache__"), ignore_errors=True)
    return ["--python", folder / "copy/bin/python3"]


def reached_lines(lab: Lab, flags: Flags, out: Path) -> dict[Path, list[int]]:
    """By the corpus of the campaign in `out`, which `flags` describe."""
    stdfuzz(lab, "coverage", *flags)
    reached = {}
    for part in (out / "reports/coverage.lcov").read_text().split("SF:")[1:]:
        file, *lines = part.splitlines()
        counts = (it.removeprefix("DA:").split(",") for it in lines if it.startswith("DA:"))
        reached[Path(file)] = [int(line) for line, count in counts if int(count)]
    return reached


def clean(lab: Lab, target: str) -> Json:
    out = lab.fresh(f"{lab.build}/ids/{target}/clean")
    stock: Flags = [target, "--python", lab.python(RELEASE), "--out", out]
    time = f"{lab.limit_s or CLEAN_S}s"
    run = stdfuzz(lab, "fuzz", *stock, "--jobs", "1", "--seed", "1", "--time", time)
    reached = reached_lines(lab, stock, out)[lab.releases / RELEASE / LIBRARY / SUBJECTS[target][0]]
    return {"ids": [it["id"] for it in run["findings"]], "reached": reached}


def hunt(lab: Lab, key: str, target: str, faulty: Flags, seed: int) -> list[Json]:
    """The findings that the stock module lacks. Empty if the fault breaks ordinary inputs."""
    out = lab.fresh(f"{key}/seed-{seed}")
    shutil.copytree(lab.folder(f"{lab.build}/ids/{target}/clean/corpus"), out / "corpus")
    options = ["--jobs", "1", "--seed", str(seed), "--time", f"{HUNT_S}s"]
    run = stdfuzz(
        lab, "fuzz", target, *options, *faulty, "--baseline", lab.python(RELEASE), "--out", out
    )
    shutil.rmtree(out / "corpus")
    if any("fails on an ordinary" in it for it in run.get("notices", [])):
        return []
    return [it for it in run["findings"] if it["status"] == "new"]


def keeps_its_id(lab: Lab, finding: Json, release: str, source: str) -> bool:
    faulty = plant(lab, release, finding["target"], source)
    case = Path(finding["path"], "case")
    run = stdfuzz(lab, "replay", case, *faulty, "--baseline", lab.python(release))
    return any(it["id"] == finding["id"] for it in run["findings"])


def measure(lab: Lab, key: str, target: str, fault: Fault) -> Json:
    source = fault.planted_in(source_of(lab, RELEASE, target))
    result: Json = {"kind": fault.kind, "function": fault.function, "line": fault.line}
    faulty = plant(lab, RELEASE, target, source)
    found = hunt(lab, key, target, faulty, 1)
    result |= {"ids": [it["id"] for it in found], "titles": [it["title"] for it in found]}
    if not found:
        return result
    result["again"] = [it["id"] for it in hunt(lab, key, target, faulty, 2)]
    first = min(found, key=lambda it: it["first_seen_s"])
    result["where"] = [at["function"] for at in first["where"]]
    # Without the baseline, whose code tells where the fault is.
    alone = stdfuzz(lab, "replay", Path(first["path"], "case"), *faulty)["findings"]
    alike = [it for it in alone if it["oracle"] == first["oracle"]]
    result["alone"] = [at["function"] for it in alike[:1] for at in it["where"]]
    edited = source.replace("\n\n\ndef ", f"\n{UNRELATED}\ndef ", 1)
    result["survives_an_edit"] = keeps_its_id(lab, first, RELEASE, edited)
    older = source_of(lab, PATCH_RELEASE, target)
    if twin := fault.twin_among(all_faults(ast.parse(older))):
        ported = twin.planted_in(older)
        result["survives_a_release"] = keeps_its_id(lab, first, PATCH_RELEASE, ported)
    return result


def round_of(lab: Lab) -> str:
    return f"{'in-place' if lab.is_in_place else 'patch'}-{lab.draw}"


def plant_all(lab: Lab, target: str) -> None:
    start = lab.once(f"{lab.build}/ids/{target}/clean", partial(clean, lab, target))
    faults = draw(source_of(lab, RELEASE, target), set(start["reached"]), lab.draw)
    left = SUBJECTS[target][1]
    for number, fault in enumerate(faults):
        key = f"{lab.build}/ids/{target}/{round_of(lab)}/{number}"
        left -= bool(lab.once(key, partial(measure, lab, key, target, fault))["ids"])
        if not left:
            break


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / max(len(outcomes), 1):.0%})"


def table(tried: list[Json], clean_runs: list[Json]) -> str:
    found = [it for it in tried if it["ids"]]
    owners = Counter(one for it in [*found, *clean_runs] for one in it["ids"])
    counts = [len(it["ids"]) for it in found]
    pairs = [pair for it in found for pair in ((it["ids"], it["again"]), (it["again"], it["ids"]))]
    releases = [it["survives_a_release"] for it in found if "survives_a_release" in it]
    rows = {
        "Faults that gave a finding": share([bool(it["ids"]) for it in tried]),
        "With an id that nothing else has": share(
            [1 in map(owners.get, it["ids"]) for it in found]
        ),
        "Ids for a fault, mean": f"{statistics.mean(counts):.2f}",
        "Faults with one id": share([it == 1 for it in counts]),
        "Ids that the other seed has too": share(
            [one in other for ids, other in pairs for one in ids]
        ),
        "The id outlasts an unrelated edit": share([it["survives_an_edit"] for it in found]),
        f"The id is the same on {PATCH_RELEASE}": share(releases),
        "The function is named first": share([it["where"][:1] == [it["function"]] for it in found]),
        "It is, with no baseline": share([it["alone"][:1] == [it["function"]] for it in found]),
        "It is among the three then": share([it["function"] in it["alone"] for it in found]),
    }
    return "| Measure | Result |\n|---|---|\n" + "".join(f"| {it} | {rows[it]} |\n" for it in rows)


def run(lab: Lab) -> None:
    lab.run(partial(plant_all, lab, target) for target in SUBJECTS)
    tried = lab.load_all(f"{lab.build}/ids/*/{round_of(lab)}/*")
    print(table(tried, lab.load_all(f"{lab.build}/ids/*/clean")))
