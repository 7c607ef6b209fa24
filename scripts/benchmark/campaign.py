"""One stdfuzz campaign on one core, watched from outside for the rows that it finds."""

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .lab import Json
from .lab import Lab
from .lab import say
from .proof import claims
from .proof import verify
from .rows import Row


class Watcher:
    """Copies each version of a row's reproducer, since a plainer one may replace it."""

    def __init__(self, lab: Lab, out: Path, rows: list[Row]) -> None:
        self.lab, self.out, self.rows = lab, out, rows
        self.stamps: dict[Path, list[int]] = {}
        self.sightings: dict[Row, dict[bytes, Json]] = {row: {} for row in rows}

    def look(self, launched: float) -> None:
        # Only the targets' folders: a finding that is being written lies beside them, and moves.
        folders = {self.out / "crashes" / row.target for row in self.rows}
        for file in (it / "finding.json" for folder in folders for it in folder.glob("*")):
            repro = file.with_name("repro.py")
            with contextlib.suppress(FileNotFoundError):  # it is being replaced
                stamp = [it.stat().st_mtime_ns for it in (file, repro)]
                if self.stamps.get(file) != stamp:
                    self.note(json.loads(file.read_text()), repro.read_bytes(), launched)
                    self.stamps[file] = stamp

    def note(self, finding: Json, repro: bytes, launched: float) -> None:
        for row in (row for row in self.rows if claims(finding, row)):
            sighting = {"id": row.id, "seconds": time.monotonic() - launched}
            sighting |= {key: finding[key] for key in ("first_seen_s", "title", "class")}
            self.sightings[row].setdefault(repro, sighting)

    def has_hope_for_all(self) -> bool:
        return all(
            any(it.get("is_verified", True) for it in versions.values())
            for versions in self.sightings.values()
        )

    def verify_all(self) -> bool:
        """Tries each row's versions in order, and says whether every row has a good one."""
        return all([self.verify_row(row) for row in self.rows])  # noqa: C419 (no row is skipped)

    def verify_row(self, row: Row) -> bool:
        for repro, sighting in list(self.sightings[row].items()):
            if "is_verified" not in sighting:
                sighting |= verify(self.lab, row, repro)
            if sighting["is_verified"]:
                return True
        return False

    def result(self) -> Json:
        self.verify_all()
        seen = [it for versions in self.sightings.values() for it in versions.values()]
        good = [it for it in seen if it.get("is_verified")]
        return {
            "rows": [row.id for row in self.rows],
            "found": {it["id"]: it["seconds"] for it in good},
            "verified": good,
            "failed": [it for it in seen if it.get("is_verified") is False],
        }


def campaign(
    lab: Lab,
    out: Path,
    release: str,
    rows: list[Row],
    seed: int,
    limit_s: float,
    *,
    stops_early: bool = False,
    meanwhile: Callable[[], None] = lambda: None,
) -> Json:
    command: list[str | Path] = [lab.stdfuzz, "fuzz", *sorted({row.target for row in rows})]
    command += ["--jobs", "1", "--seed", str(seed), "--time", f"{limit_s:.0f}s"]
    command += ["--python", lab.python(release), "--out", out, "--json"]
    watcher, launched = Watcher(lab, out, rows), time.monotonic()
    verifying: Future[bool] | None = None
    with (
        (out / "summary.json").open("wb") as summary,
        (out / "log").open("wb") as log,
        subprocess.Popen(command, stdout=summary, stderr=log, env=lab.environment()) as process,
        ThreadPoolExecutor(1) as verifier,
    ):
        while process.poll() is None:
            # Looking takes time from the same core, so it keeps to a fiftieth of the time so far.
            time.sleep(min(max((time.monotonic() - launched) / 50, 0.05), 1))
            watcher.look(launched)
            meanwhile()
            if verifying and verifying.done():
                if verifying.result():
                    process.terminate()
                    break
                verifying = None
            # So does verifying, which therefore waits until it could end the campaign.
            if stops_early and not verifying and watcher.has_hope_for_all():
                verifying = verifier.submit(watcher.verify_all)
    if process.returncode:
        sys.exit(f"stdfuzz ended with exit {process.returncode}: see {out / 'log'}")
    watcher.look(launched)
    result = watcher.result()
    say(f"{out.name}: found { {row: round(it, 1) for row, it in result['found'].items()} }")
    for it in result["failed"]:
        say(f"{out.name}: {it['repro']} exits {it['exits']}, not [1, 0]")
    report = json.loads((out / "summary.json").read_text())
    facts = {"release": release, "seed": seed, "limit_s": limit_s, "stats": report["stats"]}
    return {**facts, "findings": len(report["findings"]), **result}
