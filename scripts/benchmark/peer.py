"""Atheris's time to each tar and zip bug."""

import hashlib
import json
import shutil
import sys
import time
from functools import partial

from . import jail
from .history import History
from .judge import judge
from .lab import Json
from .lab import Lab
from .rows import CHECKS
from .rows import PEER_ROWS
from .rows import PUBLISHED
from .rows import ROOT
from .rows import Row
from .rows import format_of
from .rows import releases_of
from .rows import seeds_of
from .rows import targets_of

LIMIT_S = 60
SEEDS = 5
POLL_S = 0.25
# For an execution that is stuck in C when the time is up.
GRACE_S = 10


def current_setup(lab: Lab, target: str) -> Json:
    form = format_of(target)
    files = [*seeds_of(form), ROOT / f"seeds/{form}.dict"]
    files += [*ROOT.glob("targets/python/*.py"), *ROOT.glob("scripts/benchmark/jailed/*.py")]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files)))
    return {"calls": lab.calls(form), "files": digest.hexdigest()}


def setup(lab: Lab, target: str) -> Json:
    """What the saved runs had. Their inputs name a call by its place in this list."""
    return lab.once(f"atheris/setup/{format_of(target)}", partial(current_setup, lab, target))


def campaign(
    lab: Lab, key: str, release: str, target: str, seed: int, limit_s: float, keep: bool = False
) -> Json:
    """With `keep`, the result dates every input that the corpus has held."""
    out, calls = lab.fresh(key), lab.calls(target)
    if calls != setup(lab, target)["calls"]:
        sys.exit("the calls have changed since Atheris's saved runs: use a new --work")
    for folder in ("corpus", "seeds", "hits"):
        (out / folder).mkdir()
    shutil.copy(ROOT / "seeds" / f"{format_of(target)}.dict", out / "dictionary")
    for file in seeds_of(target):
        for index in (index for index, call in enumerate(calls) if call["weight"]):
            name = f"{file.parent.name}-{file.name}-{index}"
            (out / "seeds" / name).write_bytes(file.read_bytes() + bytes([index]))
    lab.packages(release)  # before the clock starts
    history = History(out / "corpus", out / "kept")
    launched, launched_at = time.monotonic(), time.time()
    job = {"target": target, "calls": calls, "seed": seed, "limit_s": limit_s, "launched": launched}
    attempt = 0
    # If the interpreter dies, the campaign goes on from its corpus.
    while time.monotonic() - launched < limit_s:
        with jail.start(lab, release, "peer", out, {**job, "attempt": attempt}) as process:
            while process.poll() is None and time.monotonic() - launched < limit_s + GRACE_S:
                time.sleep(POLL_S)
                if keep:
                    history.update()
            process.kill()
        attempt += 1
        if not any((out / "corpus").iterdir()):
            sys.exit(f"Atheris did not get going: see {out / 'log'}")
    stats, hits = out / "stats.json", out / "hits.jsonl"
    return {
        "release": release,
        "target": target,
        "seed": seed,
        "limit_s": limit_s,
        "restarts": attempt - 1,
        "stats": json.loads(stats.read_text()) if stats.exists() else {},
        "hits": [json.loads(it) for it in hits.read_text().splitlines()] if hits.exists() else [],
        "times": history.times(launched_at) if keep else {},
    }


def rows_for(release: str, target: str | None = None) -> list[Row]:
    return [it for it in PEER_ROWS if it.affected == release and target in (None, it.target)]


def check_harness(lab: Lab, release: str, target: str) -> Json:
    """A miss means something only if the harness flags the row's published input, and no seed."""
    out, rows = lab.fresh(f"atheris/selftest/{release}-{target}"), rows_for(release, target)
    (out / "inputs").mkdir()
    for row in rows:
        shutil.copy(PUBLISHED / row.id / "input", out / "inputs" / row.id)
    for file in seeds_of(target):
        shutil.copy(file, out / "inputs" / f"seed-{file.parent.name}-{file.name}")
    fired = jail.result_of(
        lab, release, "replay", out, {"target": target, "calls": lab.calls(target)}
    )
    for row in rows:
        if set(CHECKS[row.symptom]).isdisjoint(fired[row.id]):
            sys.exit(f"the peer's checks miss {row.id}: only {fired[row.id]} fired")
    if noisy := {name: it for name, it in fired.items() if name.startswith("seed-") and it}:
        sys.exit(f"the peer's checks fire on harmless seeds: {noisy}")
    return fired


def selftest(lab: Lab, release: str, target: str) -> None:
    lab.once(f"atheris/selftest/{release}-{target}", partial(check_harness, lab, release, target))


def measure(lab: Lab, release: str, target: str, seed: int) -> None:
    limit_s = lab.limit_s or LIMIT_S
    key = f"atheris/peer/{limit_s:g}s/{release}-{target}-{seed}"
    run = lab.once(key, partial(campaign, lab, key, release, target, seed, limit_s))
    judge(lab, key, run, rows_for(release, target))


def run(lab: Lab) -> None:
    pairs = [
        (release, target)
        for release in releases_of(PEER_ROWS)
        for target in targets_of(rows_for(release))
        if lab.wants(release, rows_for(release, target))
    ]
    lab.run(partial(selftest, lab, *pair) for pair in pairs)
    seeds = lab.seeds_up_to(SEEDS)
    lab.run(partial(measure, lab, *pair, seed) for seed in seeds for pair in pairs)
