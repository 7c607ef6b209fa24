"""How a reproducer runs one input, so that it is harmless outside any jail."""

import importlib.util
import itertools
import os
import resource
import signal
import stat
import sys
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any
from typing import NamedTuple

from reading import Unavailable

CLIMB = 0
EXTRACTS = False
CPU_SECONDS = 10.0
MOST_WRITTEN = 1 << 28
CANARY = b"This file lies outside the destination.\n"

Call = Callable[[str, str], object]


class Arena(NamedTuple):
    top: str
    archive: str
    dest: str
    stopped: list[str]  # what the guard refused
    refused: list[str]  # what the target had it refuse


Check = Callable[[Call, Arena], str | None]


def make_arena(top: str, build: Callable[[bytes], bytes]) -> Arena:
    """The destination lies deep under top, with a canary file in every folder above it."""
    levels = [os.path.join(top, *"d" * depth) for depth in range(1, CLIMB + 6)]
    root, dest = levels[-5], levels[-1] + "/dest"
    os.makedirs(dest)
    files = {level + "/canary": CANARY for level in levels}
    for path, content in (files | {root + "/input": build(os.fsencode(root))}).items():
        Path(path).write_bytes(content)
    # Attributes that an archive is unlikely to ask for, so that any change shows.
    for path in [*levels, *files]:
        os.chmod(path, 0o640 if path in files else 0o751)
        os.utime(path, (1_000_000_007, 1_000_000_007))
    return Arena(top, root + "/input", dest, [], [])


def lies_within(top: str, path: str, dir_fd: int, follow: bool) -> bool:
    """Ask the kernel, by descriptors: os.path.realpath gives up on very long paths."""
    flags, opened = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY, []
    if dir_fd >= 0:
        opened.append(os.dup(dir_fd))

    def enter(name: str) -> None:
        opened.append(os.open(name, flags, dir_fd=opened[-1] if opened else None))
        if len(opened) > 2:
            os.close(opened.pop(0))

    try:
        for _ in range(41):
            folder, name = os.path.split(path.rstrip("/") or "/")
            is_folder = name in ("", ".", "..")
            try:
                enter(path if is_folder else folder or ".")
            except OSError:
                return True  # the operation itself is about to fail in the same way
            try:
                path = os.readlink(name if follow and not is_folder else ".", dir_fd=opened[-1])
            except OSError:
                break
        while not os.path.samestat(os.fstat(opened[-1]), os.stat(top)):
            enter("..")
            if os.path.sameopenfile(opened[-1], opened[-2]):
                return False
        return True
    finally:
        for descriptor in opened:
            os.close(descriptor)


def guard(arena: Arena) -> None:
    """Refuse every write outside the temporary folder, whether or not the filters work."""
    # For each event: the argument written to, its dir_fd, and whether a link there is followed.
    paths: dict[str, list[tuple[int, int | None, bool]]] = {
        "open": [(0, None, True)],
        "os.chmod": [(0, 2, True)],
        "os.utime": [(0, 3, True)],
        "os.mkdir": [(0, 2, False)],
        "os.remove": [(0, 1, False)],
        "os.rmdir": [(0, 1, False)],
        "os.symlink": [(1, 2, False)],
        "os.link": [(0, 2, True), (1, 3, False)],
        "os.rename": [(0, 2, False), (1, 3, False)],
        "mkfifo": [(0, None, False)],
    }
    written, last, refusal = [0], [""], ["", ""]

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "stdfuzz.refuse":
            refusal[:] = arguments
        elif event == refusal[0]:
            named = [it for it in arguments if isinstance(it, str) and it.startswith(refusal[1])]
            arena.refused.extend(named[-1:])
            if named:
                raise PermissionError("an audit hook refused it")
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
            return
        if event == "open" and isinstance(arguments[0], str):
            written[0] += os.path.getsize(last[0]) if os.path.isfile(last[0]) else 0
            last[0] = arguments[0]
            if written[0] > MOST_WRITTEN:
                raise Unavailable("the archive writes too much")
        for index, base, follow in paths.get(event, []):
            path, dir_fd = arguments[index], arguments[base] if base else -1
            if isinstance(path, int):
                continue
            if not lies_within(arena.top, os.fsdecode(path), dir_fd, follow):
                arena.stopped.append(f"only this script's guard stopped {event} of {path!a}")
                raise PermissionError(arena.stopped[-1])

    def mkfifo(path: str, real: Callable[[str], None] = os.mkfifo) -> None:
        hook("mkfifo", (path,))
        real(path)

    def mknod(path: str, *_: object) -> None:
        arena.stopped.append(f"only this script's guard stopped mknod of {path!a}")
        raise PermissionError(arena.stopped[-1])

    # As an ordinary user, even under root: no devices, and no change of owner.
    vars(os).update(mkfifo=mkfifo, mknod=mknod, geteuid=lambda: 65534)
    sys.addaudithook(hook)
    stay_offline(arena)


def stay_offline(arena: Arena) -> None:
    """As in the jail, no socket is opened and no program is started."""

    def hook(event: str, _: tuple[Any, ...]) -> None:
        if event.startswith(("socket.", "subprocess.", "os.system", "os.exec", "os.posix_spawn")):
            raise Unavailable(f"the call raised {event}, which the script does not allow")

    sys.addaudithook(hook)


def load_target(path: bytes) -> Any:
    """Modules come from PYTHONPATH, and then from beside the file."""
    if "target" not in sys.modules:
        first = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        sys.path[:0], sys.dont_write_bytecode = [*first, os.path.dirname(os.fsdecode(path))], True
        spec: Any = importlib.util.spec_from_file_location("target", os.fsdecode(path))
        sys.modules["target"] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules["target"])
        except Exception as error:
            print(f"cannot tell: the target does not load: {error!a}")
            sys.exit(2)
    return sys.modules["target"]


def limit_resources() -> None:
    limits = [(resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, MOST_WRITTEN)]
    if os.path.exists("/proc/self/statm"):
        with open("/proc/self/statm") as file:
            in_use = int(file.read().split()[0]) * resource.getpagesize()
        limits.append((resource.RLIMIT_AS, in_use + (320 << 20)))
    for kind, most in limits:
        if not 0 <= resource.getrlimit(kind)[0] <= most:
            resource.setrlimit(kind, (most, most))
    os.umask(0o022)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    signal.alarm(int(20 * CPU_SECONDS))  # for a call that sleeps


def use_debug_allocator() -> None:
    if "PYTHONMALLOC" not in os.environ:
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONMALLOC": "debug"})


def remove_tree(top: str) -> None:
    """Move each folder to the top before emptying it, so that no depth or mode gets in the way."""
    pending, numbers = [top], itertools.count()
    os.chmod(top, stat.S_IRWXU)
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{top}/removed-{next(numbers)}")
                os.chmod(entry.path, stat.S_IRWXU)
                os.rename(entry.path, pending[-1])
            else:
                os.unlink(entry.path)
        if folder != top:
            os.rmdir(folder)
    os.rmdir(top)


def attempt(
    build: Callable[[bytes], bytes],
    call: Call,
    check: Check,
    protect: Callable[[Arena], None],
    fatal: str = "",
) -> int:
    """Check one input in a child process: 1 if it breaks the invariant, 0 if not, 2 if unsure."""

    def say(status: int, text: str) -> int:
        print(
            f"{build.__name__}: {('holds', 'BROKEN: ', 'cannot tell: ')[status]}{text}", flush=True
        )
        return status

    def in_child(top: str) -> int:
        try:
            limit_resources()
            arena = make_arena(top, build)
            protect(arena)
            problem = check(call, arena)
        except BaseException as error:
            return say(2, str(error) if isinstance(error, Unavailable) else ascii(error))
        return say(1, problem) if problem else say(0, "")

    try:
        top = os.path.realpath(tempfile.mkdtemp())
        try:
            child = os.fork()
            if child == 0:
                os._exit(100 + in_child(top))
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        finally:
            remove_tree(top)
    except (OSError, AttributeError) as error:  # no temporary folder, or no fork
        return say(2, ascii(error))
    if status in (100, 101, 102):
        return status - 100
    if -status in (signal.SIGPROF, signal.SIGALRM):
        return say(1 if fatal == "hang" else 2, f"still not done after {CPU_SECONDS} s")
    return say(1 if fatal == "crash" else 2, f"the interpreter died with status {status}")


def conclude(with_trigger: int, with_control: int) -> int:
    """The bug is there only if the control passes."""
    return 2 if with_trigger == 1 and with_control != 0 else with_trigger


class InvariantTest(unittest.TestCase):
    def assert_holds(self, status: int) -> None:
        if status == 2:
            self.skipTest("cannot tell; the reason is printed")
        self.assertEqual(status, 0, "the invariant is broken; how is printed")
