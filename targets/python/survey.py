"""What the archives' less usual calls share.

A survey makes calls that no oracle judges, so only `diff` runs it.
"""

import argparse  # noqa: F401 (or the first command would import it)
import contextlib
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Callable
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reading import stop_the_clock


def tried(function: Callable[..., object], *arguments: Any, **options: Any) -> object:
    """Its result or its exception, with whatever it printed or warned of."""
    sys.setrecursionlimit(1000)  # it may import a module
    stop_the_clock()
    with (
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(output),
        warnings.catch_warnings(record=True) as warned,
    ):
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # it comes when the collector does
        try:
            result = function(*arguments, **options)
        except (Exception, SystemExit) as error:
            result = f"{type(error).__name__}: {error}"
    told = re.sub(" at 0x[0-9a-f]+", "", output.getvalue())
    told += "".join(str(it.message) for it in warned)
    return [result, told] if told else result


@contextlib.contextmanager
def patched(module: object, **values: object) -> Iterator[None]:
    usual = {name: getattr(module, name) for name in values}
    vars(module).update(values)
    try:
        yield
    finally:
        vars(module).update(usual)


def free_descriptor(any_file: Path) -> int:
    """The lowest, which rises when a call leaves a file open."""
    gc.collect()
    with any_file.open("rb") as file:
        return file.fileno()


def command(module: Any, *arguments: object) -> bytes:
    """What `python -m` prints."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        patched(sys, argv=["main", *map(str, arguments)], stdout=output, stderr=io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        module.main()
        return output.detach().getvalue()
    raise OSError("it exits with an error")


def files_in(top: Path, follows: bool = False) -> dict[str, object]:
    """Each with its content, or where it leads, or None for a folder."""
    paths = [Path(at, it) for at, folders, files in os.walk(top) for it in folders + files]
    return {
        str(it.relative_to(top)): os.readlink(it)
        if it.is_symlink() and not follows
        else None
        if it.is_dir()
        else it.read_bytes()
        for it in paths
    }


def run_main(module: Any, *arguments: object) -> object:
    with patched(sys, argv=["main", *map(str, arguments)]):
        return tried(module.main)


def make_files(top: Path, contents: dict[str, bytes]) -> None:
    """With times that do not depend on when it runs."""
    for name, content in contents.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(content)
    for path in [top, *top.rglob("*")]:
        os.utime(path, (1_000_000_000, 1_000_000_000), follow_symlinks=False)


class Pipe(io.BytesIO):
    def seekable(self) -> bool:
        return False

    def seek(self, offset: int, whence: int = 0, /) -> int:
        raise OSError("it cannot seek")


class Sink:
    """It can only be written to."""

    def __init__(self) -> None:
        self.calls: list[object] = []

    def write(self, data: bytes) -> int:
        self.calls.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        self.calls.append("flush")

    def close(self) -> None:
        self.calls.append("close")


def weights(scope: dict[str, object]) -> dict[str, int]:
    return {it.partition("_")[2]: 0 for it in scope if it.startswith(("fuzz_", "extract_"))}
