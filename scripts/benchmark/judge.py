"""Says which rows the peer's saved hits show. None of this is on the peer's clock."""

import json
import shutil
import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path

from . import jail
from .lab import Json
from .lab import Lab
from .lab import say
from .proof import claims
from .proof import verify
from .rows import CHECKS
from .rows import Row

PATIENCE_S = 60


def judge(lab: Lab, key: str, run: Json, rows: list[Row]) -> None:
    """Credits a row with the moment at which its raw input was saved.

    Verdicts are kept, so a run with a larger --judging goes on where this one stopped.
    """
    verdicts: Json = (lab.load(f"judged/{key}") or {}).get("verdicts", {})
    found: dict[str, float] = {}
    unjudged: Counter[str] = Counter()
    hits = [it for it in run["hits"] if any(it["check"] in CHECKS[row.symptom] for row in rows)]
    fired = lab.once(f"fixed/{key}", partial(replay, lab, key, run, hits, rows[0].fixed))
    # Those that the fixed release no longer shows are by far the likeliest.
    for hit in sorted(in_turns(hits), key=lambda it: it["check"] in fired[it["file"]]):
        seconds: float = hit["seconds"]
        open_rows = [it for it in rows if seconds < found.get(it.id, float("inf"))]
        fitting = [row.id for row in open_rows if hit["check"] in CHECKS[row.symptom]]
        if fitting and hit["file"] not in verdicts:
            if sum(it["cost_s"] for it in verdicts.values()) >= lab.judging_s:
                unjudged.update(fitting)
                continue
            verdicts[hit["file"]] = examine(lab, key, run, hit["file"], open_rows)
        verdict = verdicts.get(hit["file"], {"status": 0, "claims": []})
        if verdict["status"] != 0:  # it failed, or ran out of time
            unjudged.update(fitting)
        for claim in verdict["claims"]:
            if claim["is_verified"]:
                found[claim["id"]] = min(seconds, found.get(claim["id"], seconds))
    say(f"{key}: {run['stats']}, found {found}, not judged {dict(unjudged)}")
    result = {"rows": [row.id for row in rows], "limit_s": run["limit_s"]}
    result |= {"found": found, "unjudged": unjudged, "verdicts": verdicts}
    lab.save(f"judged/{key}", result)


def replay(lab: Lab, key: str, run: Json, hits: list[Json], release: str) -> Json:
    """The checks that each hit fails on another release."""
    out = lab.fresh(f"{key}/replay")
    (out / "inputs").mkdir()
    for hit in hits:
        shutil.copy(lab.folder(key) / "hits" / hit["file"], out / "inputs")
    job = {"target": run["target"], "calls": lab.calls(run["target"])}
    job["chosen"] = {hit["file"]: [hit["call"]] for hit in hits}
    return jail.result_of(lab, release, "replay", out, job)


def in_turns(hits: list[Json]) -> list[Json]:
    """Each kind's first hit, then each one's second, so that a noisy kind cannot use up the cap."""
    counts: Counter[tuple[str, str]] = Counter()
    turns = []
    for hit in sorted(hits, key=lambda it: it["seconds"]):
        counts[kind := (hit["check"], hit["kind"])] += 1
        turns.append((counts[kind], hit))
    return [hit for _, hit in sorted(turns, key=lambda it: it[0])]


def examine(lab: Lab, key: str, run: Json, name: str, rows: list[Row]) -> Json:
    out, started = lab.fresh(f"{key}/judged/{name}"), time.monotonic()
    command: list[str | Path] = [lab.stdfuzz, "minimize", lab.folder(key) / "hits" / name, "--json"]
    command += ["--target", run["target"], "--python", lab.python(run["release"]), "--out", out]
    try:
        status = subprocess.run(
            command, capture_output=True, timeout=PATIENCE_S, env=lab.environment()
        ).returncode
    except subprocess.TimeoutExpired:
        status = None
    cost_s, claimed = time.monotonic() - started, []
    for file in out.glob("crashes/*/*/finding.json"):
        finding = json.loads(file.read_text())
        for row in (row for row in rows if claims(finding, row)):
            repro = file.with_name("repro.py").read_bytes()
            claimed.append({"id": row.id, **verify(lab, row, repro)})
    return {"by": lab.build, "status": status, "cost_s": cost_s, "claims": claimed}
