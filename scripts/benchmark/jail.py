"""Runs Python under bubblewrap. Mutated input is extracted nowhere else."""

import json
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

from .lab import Json
from .lab import Lab
from .rows import ROOT

ROOT_SIZE = 256 << 20
REPRO_PATIENCE_S = 300


def require() -> None:
    if not shutil.which("bwrap"):
        sys.exit("the benchmark extracts hostile archives, and needs bubblewrap (bwrap) to do so")


def jail(lab: Lab, release: str, *options: str | Path) -> list[str | Path]:
    """The command up to Python's arguments. No devices: a chmod would reach the host's own."""
    command: list[str | Path] = ["bwrap", "--unshare-all", "--unshare-user", "--die-with-parent"]
    command += ["--new-session", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]
    command += ["--size", str(ROOT_SIZE), "--tmpfs", "/", "--chdir", "/", "--clearenv"]
    for libraries in ("/usr", "/lib", "/lib64"):
        command += ["--ro-bind-try", libraries, libraries]
    command += ["--ro-bind", lab.python(release).parents[1], "/.python"]
    # Without /proc the loader cannot work out where the interpreter's libraries are.
    command += ["--setenv", "LD_LIBRARY_PATH", "/.python/lib", "--setenv", "LC_ALL", "C.UTF-8"]
    # Some builds do not start without this. A plain file serves.
    command += ["--ro-bind", lab.entropy, "/dev/urandom"]
    return [*command, *options, "/.python/bin/python3"]


def start(lab: Lab, release: str, module: str, out: Path, job: Json) -> subprocess.Popen[bytes]:
    """Starts a module of `jailed`. It can write to `out`, under a name that no input can guess."""
    inside = f"/.{secrets.token_hex(16)}"
    sources = {
        "/.bench/benchmark": Path(__file__).parent,
        "/.shared": ROOT / "targets/python",
        "/.packages": lab.packages(release),
        "/.worker": ROOT / "harness/worker/python",
    }
    sources |= {} if module == "two_modules" else {"/.bridge": lab.bridge}
    environment = {
        # The worker's folder comes last, since it has a stand-in for Atheris.
        "PYTHONPATH": "/.bench:/.shared:/.packages:/.worker",
        "PYTHONHASHSEED": "0",
        # Large blocks go back to the kernel, so that the next one shows as page faults.
        "MALLOC_MMAP_THRESHOLD_": str(4 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(8 << 20),
    }
    options: list[str | Path] = ["--bind", out, inside]
    for place, source in sources.items():
        options += ["--ro-bind", source, place]
    for name, value in environment.items():
        options += ["--setenv", name, value]
    arguments = ["-m", "benchmark.jailed", module, json.dumps({**job, "out": inside})]
    with (out / "log").open("ab") as log:
        command = [*jail(lab, release, *options), *arguments]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)


def result_of(lab: Lab, release: str, module: str, out: Path, job: Json) -> Json:
    with start(lab, release, module, out, job) as process:
        if process.wait():
            sys.exit(f"{module} failed in the jail: see {out / 'log'}")
    return dict(json.loads((out / "result.json").read_text()))


def exit_code(lab: Lab, release: str, repro: Path) -> int | None:
    """None if the reproducer does not end."""
    options: list[str | Path] = ["--ro-bind", repro, "/.repro.py", "--dir", "/tmp"]
    command = [*jail(lab, release, *options, "--proc", "/proc"), "-I", "/.repro.py"]
    try:
        ended = subprocess.run(command, input=b"", capture_output=True, timeout=REPRO_PATIENCE_S)
    except subprocess.TimeoutExpired:
        return None
    # A failure to start is an exit 1 too, which would pass for the bug.
    if ended.stderr.startswith(b"bwrap:") or b"runtime state: preinit" in ended.stderr:
        sys.exit(ended.stderr.decode(errors="replace"))
    return ended.returncode
