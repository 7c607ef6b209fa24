"""Makes one of the driver's calls on one input, within limits of time and memory."""

import importlib
import resource
import signal
import time
from types import FrameType
from typing import Any
from typing import NamedTuple

from reading import ACCOUNT
from reading import Member

from .arena import DEST
from .arena import INPUT

OUTPUT_LIMIT = 1 << 28
MOST_MEMBERS = 20_000
TICK_S = 0.005


class Call(NamedTuple):
    entry: str
    arguments: dict[str, Any]
    role: str
    is_default: bool
    share: float


class OutOfTime(BaseException):
    """Not an Exception, which the library and the driver would catch."""


class Blocked(BaseException):
    """An extracted FIFO was opened."""


def invoke(driver: Any, call: Call, members: list[Member]) -> None:
    ACCOUNT.open(OUTPUT_LIMIT, may_hold_all=True)
    paths = (INPUT, DEST) if call.role == "Extracts" else (INPUT,)
    for member in getattr(driver, call.entry)(*paths, **call.arguments) or ():
        members.append(member)
        if len(members) > MOST_MEMBERS:
            raise OutOfTime


class Caller:
    def __init__(self, cpu_limit_s: float) -> None:
        self.driver: Any = importlib.import_module("driver")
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

    def run(self, call: Call) -> tuple[list[Member], BaseException | None]:
        members: list[Member] = []
        self.started, self.last_tick = time.process_time(), 0.0
        signal.setitimer(signal.ITIMER_REAL, TICK_S, TICK_S)
        try:
            try:
                self.is_running = True
                invoke(self.driver, call, members)
            finally:
                self.is_running = False
        except (Exception, OutOfTime, Blocked) as error:
            return members, error
        finally:
            self.is_running = False
            signal.setitimer(signal.ITIMER_REAL, 0)
        return members, None
