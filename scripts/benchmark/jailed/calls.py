"""Makes one of a target's calls on one input, within limits of time and memory."""

import importlib
import resource
import signal
import time
from pathlib import Path
from types import FrameType
from typing import Any
from typing import NamedTuple

from reading import ACCOUNT
from stdfuzz_values import consume

from .arena import DEST
from .arena import INPUT

OUTPUT_LIMIT = 1 << 28
TICK_S = 0.005


class Call(NamedTuple):
    entry: str
    function: str
    options: dict[str, Any]
    arguments: dict[str, Any]
    script: list[Any] | None
    reference: str | None
    weight: int
    share: float

    @property
    def extracts(self) -> bool:
        return self.function.startswith("extract_")


class OutOfTime(BaseException):
    """Not an Exception, which the library and the target would catch."""


class Blocked(BaseException):
    """An extracted FIFO was opened."""


PATHS = Path(INPUT), Path(DEST)


def load(target: str) -> Any:
    return importlib.import_module(f"{target}_target")


def invoke(target: Any, call: Call, kept: list[Any]) -> None:
    ACCOUNT.open(OUTPUT_LIMIT, may_hold_all=True)
    options = call.arguments if call.script is None else call.arguments | {"script": call.script}
    consume(getattr(target, call.function)(*PATHS[: 1 + call.extracts], **options), kept.append)


class Caller:
    def __init__(self, target: str, cpu_limit_s: float) -> None:
        self.target = load(target)
        self.cpu_limit_s = cpu_limit_s
        self.started = self.last_tick = 0.0
        self.is_running = False
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        signal.signal(signal.SIGALRM, self.tick)

    def tick(self, _: int, frame: FrameType | None) -> None:
        """A wall timer that reads the CPU clock tells a loop from a wait, whatever the load."""
        now, before = time.process_time(), self.last_tick
        self.last_tick = now
        if not self.is_running:
            return
        if now - self.started > self.cpu_limit_s:
            raise OutOfTime
        if frame and frame.f_code.co_name == "makefile" and now - before < TICK_S / 20:
            raise Blocked

    def run(self, call: Call) -> tuple[Any, BaseException | None]:
        kept: list[Any] = [None]
        self.started, self.last_tick = time.process_time(), 0.0
        signal.setitimer(signal.ITIMER_REAL, TICK_S, TICK_S)
        try:
            try:
                self.is_running = True
                invoke(self.target, call, kept)
            finally:
                self.is_running = False
        except (Exception, OutOfTime, Blocked) as error:
            return kept[-1], error
        finally:
            self.is_running = False
            signal.setitimer(signal.ITIMER_REAL, 0)
        return kept[-1], None
