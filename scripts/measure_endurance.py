"""Measures a long campaign's speed, memory and disk, then how loading grows with the corpus.

usage: measure_endurance.py STDFUZZ PYTHON OUT [MINUTES]
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROW_MINUTES = 5
MIB = 1 << 20


def print_rows(run: subprocess.Popen[bytes], status_file: Path, minutes: int) -> None:
    print("minute  execs/s  memory MiB (mean, most)  disk MiB  corpus  findings")
    seconds, execs = 0.0, 0
    for minute in range(ROW_MINUTES, minutes + 1, ROW_MINUTES):
        memory = []
        for _ in range(ROW_MINUTES * 12):
            time.sleep(5)
            if run.poll() is not None:
                sys.exit(f"the campaign ended early, with exit {run.returncode}")
            # The targets take longer to load than one wait.
            if status_file.exists():
                status = json.loads(status_file.read_text())
                memory.append(status["memory_bytes"] / MIB)
        speed = (status["execs"] - execs) / (status["seconds"] - seconds)
        seconds, execs = status["seconds"], status["execs"]
        print(
            f"{minute:6} {speed:8.0f} {sum(memory) / len(memory):17.0f} {max(memory):6.0f}",
            f"{status['disk_bytes'] / MIB:9.1f} {status['corpus']:7}",
            f"{sum(status['classes'].values()):9}",
            flush=True,
        )


def watch(fuzz: list[str], out: Path, minutes: int) -> None:
    command = [*fuzz, "all", "--out", str(out), "--time", "forever"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        try:
            print_rows(run, out / "reports/status.json", minutes)
        finally:
            asked = time.monotonic()
            run.terminate()
    print(f"SIGTERM ended it in {time.monotonic() - asked:.1f} s, with exit {run.returncode}")


def seconds_to_load(fuzz: list[str], entries: list[Path], copies: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        corpus = Path(out, "corpus/tar")
        corpus.mkdir(parents=True)
        for copy in range(copies):
            for entry in entries:
                shutil.copy(entry, corpus / f"{copy}-{entry.name}")
        # Entries load in the order of their names, so the warnings about these mark both ends.
        for name in ["+first", "~last"]:
            (corpus / name).write_text("stdfuzz-case 1\n\x01")
        command = [*fuzz, "tar", "--out", out, "--time", "forever"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            marks = (time.monotonic() for line in run.stderr or [] if b"is set aside" in line)
            first, last = next(marks), next(marks)
            run.kill()
    return last - first


def main(stdfuzz: str, python: str, out: str, minutes: str = "45") -> None:
    fuzz = [stdfuzz, "fuzz", "--python", python, "--jobs", "1", "--seed", "1"]
    watch(fuzz, Path(out), int(minutes))
    entries = sorted(Path(out, "corpus/tar").iterdir())
    once, tenfold = (seconds_to_load(fuzz, entries, copies) for copies in (1, 10))
    print(f"{len(entries)} tar entries load in {once:.1f} s; ten times as many in {tenfold:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
