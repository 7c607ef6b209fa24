"""Copies the interpreter that runs this into a folder, where it works after the folder is moved.

usage: PYTHON ship_python.py FOLDER
       PYTHON ship_python.py FOLDER FILE NAME    adds a user's target, and what it can import
"""

import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
from pathlib import Path

# ClusterFuzz would take _xxtestfuzz for a target; the rest is never imported, and is large.
UNUSED = ("test", "site-packages", "dist-packages", "idlelib", "config-*", "_tkinter*", "_xxtest*")
# These must be the ones that belong with the machine's own loader.
GLIBC = re.compile(r"(lib(c|m|dl|pthread|rt|util|resolv)\.so|ld-linux)")


def libraries_of(programs: list[Path]) -> dict[str, str]:
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    found = re.findall(r"^\s*(\S+) => (/.+) \(0x", listing, re.MULTILINE)
    return {name: path for name, path in found if not GLIBC.match(os.path.basename(name))}


def ship_interpreter(folder: Path) -> None:
    if sysconfig.is_python_build():
        sys.exit("ship_python.py: this CPython is not installed; run `make install` first")
    executable, library = Path(sys.executable).resolve(), Path(os.__file__).parent
    (folder / "bin").mkdir(parents=True)
    (folder / "lib").mkdir()
    shutil.copy(executable, folder / "bin/python3")
    copy = folder / sys.platlibdir / library.name
    shutil.copytree(library, copy, ignore=shutil.ignore_patterns(*UNUSED, "*.opt-?.pyc"))
    # The originals, since the way to their libraries can be relative to them.
    extensions = [library / path.relative_to(copy) for path in copy.glob("lib-dynload/*.so")]
    for name, path in libraries_of([executable, *extensions]).items():
        shutil.copy(path, folder / "lib" / name)


def ship_packages(folder: Path) -> None:
    """Into one folder, in which what is imported first replaces the rest."""
    # Atheris has a stand-in, and its libraries would be taken for fuzzers.
    unused = shutil.ignore_patterns("atheris", "*_with_fuzzer.so", "libclang_rt.*")
    for packages in filter(os.path.isdir, reversed(site.getsitepackages())):
        shutil.copytree(packages, folder, ignore=unused, dirs_exist_ok=True)


def ship_target(file: Path, folder: Path) -> None:
    """With the modules and packages beside it. Nothing else is, since findings may lie there."""
    if folder.exists():
        sys.exit(f"ship_python.py: two targets would be named {folder.name}; rename one")
    folder.mkdir(parents=True)
    for it in file.parent.iterdir():
        if (it / "__init__.py").is_file():
            shutil.copytree(it, folder / it.name)
        elif it.suffix in (".py", ".so") and it.is_file() and it != file:
            shutil.copy(it, folder)
    shutil.copy(file, folder / f"{folder.name}.py")


def main(folder: Path, file: str = "", name: str = "") -> None:
    if not file:
        ship_interpreter(folder)
        return
    if not (folder / "packages").exists():
        ship_packages(folder / "packages")
    ship_target(Path(file).resolve(), folder / "targets" / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
