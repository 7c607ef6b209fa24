"""The Atheris harness for a mutant: each input goes to the stock module and to the patched one."""

import importlib
import json
import os
import signal
import sys
from typing import Any

import atheris

from .arena import Arena
from .calls import Call
from .calls import Caller
from .peer import MAX_LENGTH
from .peer import Peer

CPU_LIMIT_S = 0.5


class Side:
    """A copy of the module, and one of the target that calls it."""

    def __init__(self, target: str, module: str, folder: str | None) -> None:
        for name in [it for it in sys.modules if it.startswith((module, f"{target}_"))]:
            del sys.modules[name]
        sys.path[:0] = [folder] if folder else []
        with atheris.instrument_imports(include=[module]):
            self.modules = {module: importlib.import_module(module)}
        self.caller = Caller(target, CPU_LIMIT_S)

    def observe(self, arena: Arena, archive: bytes, call: Call) -> str:
        sys.modules.update(self.modules)
        signal.signal(signal.SIGALRM, self.caller.tick)
        arena.put(archive)
        value, error = self.caller.run(call)
        left = arena.reset() if call.extracts else None
        return type(error).__name__ if error and not error.args else repr((value, error, left))


class TwoModules(Peer):
    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__(job)
        folders = None, f"{self.out}/lib"
        self.sides = [Side(job["target"], job["module"], it) for it in folders]
        self.arena = Arena()

    def end(self, seconds: float | None) -> None:
        (self.out / "result.json").write_text(json.dumps({"seconds": seconds, "execs": self.execs}))
        os._exit(0)

    def observe(self, data: bytes) -> list[str]:
        call = self.calls[data[-1] % len(self.calls)]
        try:
            return [it.observe(self.arena, data[:-1], call) for it in self.sides]
        except ValueError:  # an integer with too many digits to print
            return ["", ""]

    def test(self, data: bytes) -> None:
        if self.seconds() > self.job["limit_s"]:
            self.end(None)
        self.execs += 1
        # What does not repeat is noise.
        if data and len({*(seen := self.observe(data))}) > 1 and seen == self.observe(data):
            (self.out / "difference").write_text("\n".join(seen))
            self.end(self.seconds())


def main(job: dict[str, Any]) -> None:
    atheris.enabled_hooks.add("str")
    peer = TwoModules(job)
    flags = [f"-seed={job['seed']}", f"-max_len={MAX_LENGTH}", f"-dict={peer.out}/dictionary"]
    flags += [f"-artifact_prefix={peer.out}/", "-timeout=0", "-rss_limit_mb=0"]
    folders = [f"{peer.out}/corpus", f"{peer.out}/seeds"]
    atheris.Setup(["peer", *flags, *folders], peer.test, custom_mutator=peer.mutate)
    atheris.Fuzz()
