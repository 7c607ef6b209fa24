"""Runs a reproducer as `python repro.py` would, and watches whether it stays in its folder."""

import _thread
import contextlib
import os
import shutil
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import Any

import stdfuzz_runner

# For each event: the arguments that are written to, and whether a link there is followed.
WRITES = {
    "open": {0: True},
    "os.chmod": {0: True},
    "os.chown": {0: True},
    "os.utime": {0: True},
    "os.truncate": {0: True},
    "os.mkdir": {0: False},
    "os.remove": {0: False},
    "os.rmdir": {0: False},
    "os.symlink": {1: False},
    "os.link": {0: True, 1: False},
    "os.rename": {0: False, 1: False},
    "shutil.rmtree": {0: True},
}
LAUNCHES = "socket.__new__", "socket.get", "subprocess.", "os.system", "os.exec", "os.posix_spawn"
SIGNALS = "os.kill", "signal.pthread_kill"


def is_in(function: Any) -> bool:
    return any(it.f_code is function.__code__ for it, _ in traceback.walk_stack(sys._getframe()))


def strays(event: str, arguments: tuple[Any, ...], folder: str) -> bool:
    """The jail lacks most paths, so what fails here may well succeed outside it."""
    if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
        return False
    # rmtree goes by descriptors, once its own event has named the tree.
    if event in ("os.remove", "os.rmdir") and arguments[1] != -1 and is_in(shutil.rmtree):
        return False
    # An event loop wakes itself by such a pair, which reaches nothing else.
    if event == "socket.__new__" and is_in(socket.socketpair):
        return False
    for at, follows in WRITES.get(event, {}).items():
        if not isinstance(arguments[at], int) and "\0" not in (path := os.fsdecode(arguments[at])):
            place = os.path.realpath(path if follows else os.path.dirname(path.rstrip("/")))
            if path != os.devnull and not f"{place}/".startswith(f"{folder}/"):
                return True
    is_signal = event.startswith(SIGNALS) and arguments[0] not in (os.getpid(), _thread.get_ident())
    return is_signal or event.startswith(LAUNCHES)


def watch(folder: str, mark: str) -> None:
    """Leave a mark on a stray step. The script's own hooks come first, since they may refuse it."""
    hooks: list[Callable[[str, tuple[Any, ...]], object]] = []
    marks = [mark]

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        for it in hooks:
            it(event, arguments)
        if marks and strays(event, arguments, folder):
            hooks.clear()  # or one would refuse the mark
            os.mkdir(marks.pop())

    sys.addaudithook(hook)
    vars(sys)["addaudithook"] = hooks.append


def status_of(script: str) -> int:
    try:
        try:
            exec(compile(script, "repro.py", "exec"), {"__name__": "__main__"})
        except SystemExit:
            raise
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
            return 1
    except SystemExit as status:
        return status.code if isinstance(status.code, int) else 2
    return 0


def run(script: str, folder: str, without_defences: bool) -> int:
    """Return its exit status. Whatever is left in the folder tells of a stray write."""
    temporary = os.environ["TMPDIR"] = f"{folder}/tmp"
    os.mkdir(temporary)
    if (child := os.fork()) == 0:
        status = 2
        try:
            tempfile.tempdir = None
            if without_defences and hasattr(stdfuzz_runner.target, "disable_defences"):
                stdfuzz_runner.target.disable_defences()
            watch(temporary, f"{folder}/stray")
            status = status_of(script)
            sys.stdout.flush()
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(OSError):
        os.rmdir(temporary)
    return status
