"""The programs and folders of a run, and its saved measurements."""

import hashlib
import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .rows import ROOT
from .rows import Row

PACKAGES = ["atheris==3.1.0", "coverage==7.18.0"]
INSTALLING = threading.Lock()

Json = dict[str, Any]
Task = Callable[[], object]


@dataclass
class Lab:
    releases: Path
    work: Path
    given_stdfuzz: Path | None
    given_bridge: Path | None
    cores: list[int]
    seeds: int | None
    limit_s: float | None
    only: list[str]
    tools: list[str]
    judging_s: float
    without: Sequence[str] = ()
    draw: int = 1
    count: int = 200
    release: str = "3.13.16"
    is_in_place: bool = False

    @cached_property
    def stdfuzz(self) -> Path:
        """A copy named by its hash, so that a rebuild cannot change a run that is under way."""
        return self.frozen(self.given_stdfuzz or build("stdfuzz", "--bin", "stdfuzz"), "stdfuzz")

    @cached_property
    def bridge(self) -> Path:
        options = ["-p", "stdfuzz-targets", "--example", "bench_bridge"]
        return self.frozen(self.given_bridge or build("bench_bridge", *options), "bridge")

    @cached_property
    def entropy(self) -> Path:
        file = self.work / "entropy"
        with INSTALLING:
            if not file.exists():
                write(file, os.urandom(1 << 16))
        return file

    @property
    def build(self) -> str:
        return self.stdfuzz.parent.name

    def prepare(self, with_bridge: bool) -> None:
        """Builds now, since a build would disturb a campaign on another core."""
        for program in [self.stdfuzz, *([self.bridge] if with_bridge else [])]:
            say(f"using {program.parent.name}")

    def frozen(self, program: Path, name: str) -> Path:
        content = program.read_bytes()
        copy = self.work / "programs" / f"{name}-{hashlib.sha256(content).hexdigest()[:12]}" / name
        with INSTALLING:
            if not copy.exists():
                write(copy, content, 0o755)
        return copy

    def python(self, release: str) -> Path:
        python = self.releases / release / "bin/python3"
        if not python.exists():
            sys.exit(f"there is no {python}: run scripts/install-releases {self.releases}")
        return python

    def environment(self) -> dict[str, str]:
        """stdfuzz sees no other release in it, so no figure depends on what is installed."""
        return {"PATH": os.environ["PATH"], "HOME": str(self.work)}

    def packages(self, release: str) -> Path:
        return self.install(self.python(release), release.rpartition(".")[0], PACKAGES)

    def install(self, python: Path, name: str, packages: list[str]) -> Path:
        """Into the work folder: the releases stay as they came."""
        folder = self.work / "packages" / name
        with INSTALLING:
            if not folder.exists():
                partial = self.fresh(f"packages/{name}")
                pip = [str(python), "-m", "pip", "install", "--quiet", "--target", str(partial)]
                subprocess.run([*pip, *packages], check=True, stdout=sys.stderr)
                folder.parent.mkdir(exist_ok=True)
                partial.rename(folder)
        return folder

    def seeds_up_to(self, default: int) -> range:
        return range(1, (self.seeds or default) + 1)

    def calls(self, target: str) -> list[Json]:
        command = [str(self.stdfuzz), "__speed", "--target", target, "--rounds", "0"]
        return list(json.loads(subprocess.check_output(command))["calls"])

    def wants(self, release: str, rows: Iterable[Row]) -> bool:
        return not self.only or not {release, *(row.id for row in rows)}.isdisjoint(self.only)

    def folder(self, key: str) -> Path:
        return self.work / "runs" / key

    def fresh(self, key: str) -> Path:
        shutil.rmtree(self.folder(key), ignore_errors=True)
        self.folder(key).mkdir(parents=True)
        return self.folder(key)

    def load(self, key: str) -> Json | None:
        file = self.work / "results" / f"{key}.json"
        return json.loads(file.read_text()) if file.exists() else None

    def load_all(self, pattern: str) -> list[Json]:
        """In the order of their seeds, 10 after 9."""
        found = (self.work / "results").glob(f"{pattern}.json")
        files = sorted(found, key=lambda it: (it.parent, len(it.name), it.name))
        return [json.loads(file.read_text()) for file in files]

    def save(self, key: str, result: Json) -> None:
        write(self.work / "results" / f"{key}.json", json.dumps(result, indent=1).encode())

    def once(self, key: str, measure: Callable[[], Json]) -> Json:
        result = self.load(key)
        if result is None:
            say(f"{key} ...")
            self.save(key, result := measure())
        return result

    def run(self, tasks: Iterable[Task]) -> None:
        """One worker for each core. What a thread starts inherits its core."""
        free: queue.SimpleQueue[int] = queue.SimpleQueue()
        for core in self.cores:
            free.put(core)
        with ThreadPoolExecutor(
            len(self.cores), initializer=lambda: os.sched_setaffinity(0, {free.get()})
        ) as pool:
            try:
                for future in [pool.submit(task) for task in tasks]:
                    future.result()
            finally:
                pool.shutdown(cancel_futures=True)


def build(name: str, *options: str) -> Path:
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics", *options]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    programs = [Path(it["executable"]) for it in messages if it.get("executable")]
    return next(program for program in programs if program.name == name)


def write(file: Path, content: bytes, mode: int = 0o644) -> None:
    """Whole or not at all, since a file that is there counts as done."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"{file.name}.{threading.get_native_id()}.part")
    partial.write_bytes(content)
    partial.chmod(mode)
    partial.rename(file)


def say(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)
