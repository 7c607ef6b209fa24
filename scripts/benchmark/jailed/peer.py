"""The Atheris harness. An input is an archive, then one byte that chooses the call."""

import importlib
import itertools
import json
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import atheris

from .calls import Call
from .checks import Checks
from .repair import repair_tar
from .repair import repair_zip

# Room for the longest published input.
MAX_LENGTH = 1 << 16
MOST_BUCKETS = 1000
# Which of a bucket's hits are kept: the first few, then ever fewer.
KEPT = {int(1.2**power) for power in range(90)}


def instrument(target: str) -> None:
    """The modules that stdfuzz probes. Those that are loaded already get it by function."""
    atheris.enabled_hooks.add("str")
    fresh = ["zipfile"] if target == "zip" else ["_compression", "bz2", "lzma", "gzip", "tarfile"]
    for name in fresh:
        sys.modules.pop(name, None)
    with atheris.instrument_imports(include=fresh):
        for name in fresh:
            importlib.import_module(name)
    shutil = vars(importlib.import_module("shutil"))
    unpacking = "unpack_archive _unpack_tarfile _unpack_zipfile _ensure_directory copyfileobj"
    functions = {os.makedirs, *(shutil[name] for name in unpacking.split())}
    functions |= {it for it in vars(os.path).values() if hasattr(it, "__code__")}
    for function in sorted(functions, key=lambda it: it.__name__):
        atheris.instrument_func(function)


def within_libfuzzer(work: Callable[[], None]) -> None:
    """Comparisons are traced only while libFuzzer runs an input."""

    def once(_: bytes) -> None:
        work()
        os._exit(0)

    atheris.Setup(["peer", "-timeout=0", "-rss_limit_mb=0"], once)
    atheris.Fuzz()


class Peer:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job, self.out = job, Path(job["out"])
        self.calls = [Call(**call) for call in job["calls"]]
        self.shares = list(itertools.accumulate(call.share for call in self.calls))
        self.repair = repair_zip if job["target"] == "zip" else repair_tar
        self.dice = random.Random(job["seed"])
        self.buckets: Counter[tuple[str, str, str]] = Counter()
        self.checks: Checks | None = None
        self.execs, self.first_exec_s = 0, 0.0

    def seconds(self) -> float:
        return float(time.monotonic() - self.job["launched"])

    def mutate(self, data: bytes, max_size: int, _: int) -> bytes:
        """The call is drawn apart, since a byte mutation would hardly ever land on it."""
        archive, call = bytearray(atheris.Mutate(data[:-1] or b"\0", max_size - 1)), data[-1:]
        if not call or self.dice.random() < 0.2:
            call = bytes(self.dice.choices(range(len(self.calls)), cum_weights=self.shares))
        if self.dice.random() < 0.95:  # the paths for a wrong checksum count too
            self.repair(archive)
        return bytes(archive) + call

    def test(self, data: bytes) -> None:
        if not self.checks:
            # Only now, so that its signal handler replaces libFuzzer's.
            self.checks, self.first_exec_s = Checks(self.job["target"], self.calls), self.seconds()
        if self.seconds() > self.job["limit_s"]:
            stats = {"execs": self.execs, "first_exec_s": self.first_exec_s}
            (self.out / "stats.json").write_text(json.dumps(stats))
            os._exit(0)
        if data:
            self.execs += 1
            index = data[-1] % len(self.calls)
            for check, kind in self.checks.examine(data[:-1], index):
                self.keep((check, kind, self.calls[index].entry), data[:-1], index)

    def keep(self, bucket: tuple[str, str, str], archive: bytes, call: int) -> None:
        if bucket not in self.buckets and len(self.buckets) >= MOST_BUCKETS:
            return
        self.buckets[bucket] += 1
        if self.buckets[bucket] in KEPT:
            name = f"{self.job['attempt']}-{self.execs}"
            (self.out / "hits" / name).write_bytes(archive)
            hit = {"check": bucket[0], "kind": bucket[1], "call": call}
            with (self.out / "hits.jsonl").open("a") as log:
                print(json.dumps({**hit, "file": name, "seconds": self.seconds()}), file=log)


def main(job: dict[str, Any]) -> None:
    instrument(job["target"])
    peer = Peer(job)
    flags = [
        f"-seed={job['seed'] + 1000 * job['attempt']}",
        f"-max_len={MAX_LENGTH}",
        f"-dict={peer.out}/dictionary",
        f"-artifact_prefix={peer.out}/",
        # In short trials it reached as many branches of tarfile, and fewer of zipfile.
        "-use_value_profile=0",
        # The checks have limits of their own, which do not end the campaign.
        "-timeout=0",
        "-rss_limit_mb=0",
    ]
    folders = [f"{peer.out}/corpus", f"{peer.out}/seeds"]
    atheris.Setup(["peer", *flags, *folders], peer.test, custom_mutator=peer.mutate)
    atheris.Fuzz()
