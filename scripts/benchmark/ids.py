"""Ids and suspects against ground truth: faults that are planted one at a time."""

import ast
import json
import os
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
# Each target with its module, and how many faults to plant there.
SUBJECTS = {
    "tar": ("tarfile.py", 16),
    "zip": ("zipfile/__init__.py", 12),
    "plist": ("plistlib.py", 8),
    "toml": ("tomllib/_parser.py", 8),
}
CLEAN_S = 120
MUTANTS = 3000  # for each fault, after the clean campaign's corpus
UNRELATED = "\n\ndef _unrelated(value):\n    return value if value else None\n\n\n"


def stdfuzz(lab: Lab, release: str, *arguments: str | Path) -> Json:
    """It sees no other release, so that the figures do not depend on what is installed."""
    command = [lab.stdfuzz, *arguments, "--python", lab.python(release), "--json"]
    alone = {"PATH": os.environ["PATH"], "HOME": str(lab.work)}
    run = subprocess.run(command, capture_output=True, env=alone)
    return dict(json.loads(run.stdout or "{}"), status=run.returncode)


def source_of(lab: Lab, release: str, target: str) -> str:
    library = lab.python(release).parents[1] / "lib" / f"python{release.rpartition('.')[0]}"
    return (library / SUBJECTS[target][0]).read_text()


def clean(lab: Lab, target: str) -> Json:
    out = lab.fresh(f"{lab.build}/ids/{target}/clean")
    options = ["--jobs", "1", "--seed", "1", "--time", f"{lab.limit_s or CLEAN_S}s"]
    run = stdfuzz(lab, RELEASE, "fuzz", target, *options, "--out", out)
    stdfuzz(lab, RELEASE, "coverage", target, "--out", out)
    records = (out / "reports/coverage.lcov").read_text().split("SF:")
    lines = next(it for it in records if it.partition("\n")[0].endswith(SUBJECTS[target][0])).split()
    counts = (it.removeprefix("DA:").split(",") for it in lines if it.startswith("DA:"))
    reached = [int(line) for line, count in counts if int(count)]
    return {"ids": [it["id"] for it in run["findings"]], "reached": reached, "corpus": run["stats"]["corpus"]}


def overlay(folder: Path, target: str, source: str) -> Path:
    write(folder / SUBJECTS[target][0], source.encode())
    return folder


def hunt(lab: Lab, target: str, library: Path, seed: int, corpus: int) -> list[Json] | None:
    """The findings that the stock module lacks. None if the fault breaks ordinary inputs."""
    out, start = library.with_name(f"seed-{seed}"), lab.folder(f"{lab.build}/ids/{target}/clean")
    for area in "corpus", "crashes":
        shutil.copytree(start / area, out / area)
    options = ["--jobs", "1", "--seed", str(seed), "--runs", str(corpus + MUTANTS), "--time", "60s"]
    sides: list[str | Path] = ["--stdlib", library, "--baseline", lab.python(RELEASE)]
    run = stdfuzz(lab, RELEASE, "fuzz", target, *options, *sides, "--out", out)
    shutil.rmtree(out / "corpus")
    new = [it for it in run.get("findings", []) if it["status"] == "new"]
    return [json.loads(Path(it["path"], "finding.json").read_text()) | it for it in new]


def keeps_its_id(lab: Lab, release: str, library: Path, finding: Json) -> bool:
    run = stdfuzz(lab, release, "replay", Path(finding["path"], "case"), "--stdlib", library)
    return any(it["id"] == finding["id"] for it in run.get("findings", []))


def is_subtle(lab: Lab, target: str, library: Path) -> bool:
    """A fault that the plainest input shows would not get past the module's own tests."""
    run = stdfuzz(lab, RELEASE, "fuzz", target, "--runs", "1", "--jobs", "1", "--stdlib", library, "--out", library.with_name("first"))
    is_clean = not any(it["class"] != "hardening" or it["news"] == "unknown" for it in run.get("findings", []))
    return run["status"] == 0 and is_clean and not any("fails on an ordinary" in it for it in run["notices"])


def measure(lab: Lab, target: str, number: int, fault: Fault, corpus: int) -> Json:
    folder, source = lab.fresh(f"{lab.build}/ids/{target}/{number}"), source_of(lab, RELEASE, target)
    library = overlay(folder / "lib", target, fault.planted_in(source))
    result: Json = {"kind": fault.kind, "function": fault.function, "line": fault.line, "text": fault.text}
    found = hunt(lab, target, library, 1, corpus) if is_subtle(lab, target, library) else None
    if not found:
        return result | {"ids": []}
    again = hunt(lab, target, library, 2, corpus) if (lab.seeds or 2) > 1 else None
    first = min(found, key=lambda it: it["first_seen_s"])
    signature = first["signature"]
    edited = fault.planted_in(source).replace("\n\nclass ", f"{UNRELATED}# A comment.\nclass ", 1)
    older = source_of(lab, PATCH_RELEASE, target)
    twins = [it for it in all_faults(ast.parse(older)) if it.key() == fault.key()]
    twin = min(twins, key=lambda it: abs(it.line - fault.line), default=None)
    return result | {
        "ids": [it["id"] for it in found],
        "titles": [it["title"] for it in found],
        "again": again and [it["id"] for it in again],
        "where": [it["function"] for it in first["where"]],
        "from_the_run": (signature["branch"] or signature["place"] or {}).get("function"),
        "survives_an_edit": keeps_its_id(lab, RELEASE, overlay(folder / "edited", target, edited), first),
        "survives_a_release": twin
        and keeps_its_id(lab, PATCH_RELEASE, overlay(folder / "older", target, twin.planted_in(older)), first),
    }


def plant_all(lab: Lab, target: str) -> None:
    key = f"{lab.build}/ids/{target}"
    start = lab.once(f"{key}/clean", partial(clean, lab, target))
    faults, left = draw(source_of(lab, RELEASE, target), set(start["reached"]), lab.draw), SUBJECTS[target][1]
    for number, fault in enumerate(faults):
        if not left:
            break
        name = f"{key}/draw-{lab.draw}/{number}"
        left -= bool(lab.once(name, partial(measure, lab, target, number, fault, start["corpus"]))["ids"])


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(total, 1):.0%})"


def table(lab: Lab) -> str:
    tried = lab.load_all(f"{lab.build}/ids/*/draw-{lab.draw}/*")
    found = [it for it in tried if it["ids"]]
    owners = Counter(one for it in [*found, *lab.load_all(f"{lab.build}/ids/*/clean")] for one in it["ids"])
    pairs = [(set(it["ids"]), set(it["again"])) for it in found if it["again"]]
    releases = [it["survives_a_release"] for it in found if it["survives_a_release"] is not None]
    rows = {
        "Faults that gave a finding": share(len(found), len(tried)),
        "With an id that nothing else has": share(sum(any(owners[one] == 1 for one in it["ids"]) for it in found), len(found)),
        "Ids for each fault, mean": f"{statistics.mean(len(it['ids']) for it in found):.2f}",
        "Ids for each fault, median": f"{statistics.median(len(it['ids']) for it in found):g}",
        "Ids that the other seed has too": share(sum(2 * len(a & b) for a, b in pairs), sum(len(a) + len(b) for a, b in pairs)),
        "The id survives an unrelated edit": share(sum(it["survives_an_edit"] for it in found), len(found)),
        f"The id is the same on {PATCH_RELEASE}": share(sum(releases), len(releases)),
        "The function is named first": share(sum(it["where"][:1] == [it["function"]] for it in found), len(found)),
        "The same without the unpatched module": share(sum(it["from_the_run"] == it["function"] for it in found), len(found)),
    }
    return "| Measure | Result |\n|---|---|\n" + "".join(f"| {name} | {it} |\n" for name, it in rows.items())


def run(lab: Lab) -> None:
    lab.run(partial(plant_all, lab, target) for target in SUBJECTS)
    print(table(lab))
