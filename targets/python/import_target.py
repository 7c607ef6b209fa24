"""importlib, zipimport, runpy and pkgutil: source, sourceless, cached and zipped modules."""

import importlib.util
import io
import marshal
import os
import pkgutil
import runpy
import sys
import zipfile
import zipimport
from collections.abc import Callable
from collections.abc import Iterator
from contextlib import contextmanager
from contextlib import suppress
from pathlib import Path

from plain import Call
from plain import Spelled
from plain import block
from plain import lines
from reading import ACCOUNT as ACCOUNT
from reading import Source

# The input only chooses among the words named in this file.
INPUT = "import"
LIBRARY = "importlib"
MODULES = ["importlib._bootstrap_external", "zipimport", "runpy", "pkgutil"]
WEIGHTS = {"import_module": 3}
CODE = {"*.py": "source", "*__pycache__*.pyc": "cached bytecode", "*.pyc": "sourceless bytecode"}
CODE |= {"*.zip": "a zip of modules"}
# marshal documents EOFError for data that is cut short.
RAISES = (ImportError, EOFError)

MODULE_SOURCE = b"VALUE = 1\n"
MODULE_TIME = 315532800 + 86400  # 2 January 1980, which a zip can hold


def bytecode(words: list[bytes]) -> bytes:
    """The fixed module's, behind the header that the words ask for."""
    flags, check = 0, (MODULE_TIME + 2 * (b"stale" in words)).to_bytes(4, "little")
    check += len(MODULE_SOURCE).to_bytes(4, "little")
    if any(word.endswith(b"-hash") for word in words):
        flags = 1 if b"unchecked-hash" in words else 3
        check = importlib.util.source_hash(b"" if b"wrong-hash" in words else MODULE_SOURCE)
    magic = b"\0\0\r\n" if b"wrong-magic" in words else importlib.util.MAGIC_NUMBER
    header = magic + (flags | 4 * (b"wrong-flags" in words)).to_bytes(4, "little") + check
    code = marshal.dumps(compile(MODULE_SOURCE, "<stdfuzz sample>", "exec"))
    return header if b"header-only" in words else header + code


def module_file(words: list[bytes]) -> tuple[str, bytes]:
    stem = (
        "sample/__init__" if b"package" in words else "__main__" if b"main" in words else "sample"
    )
    if b"cached" in words:
        return importlib.util.cache_from_source(stem + ".py"), bytecode(words)
    return (
        (stem + ".pyc", bytecode(words))
        if b"sourceless" in words
        else (stem + ".py", MODULE_SOURCE)
    )


def lay_out(archive: Path, dest: Path) -> list[str]:
    """Write the files that the input's first lines describe, and return their paths."""
    files: dict[bool, dict[str, bytes]] = {True: {}, False: {}}
    for line in Source(archive).read(4096).removeprefix(b"\xef\xbb\xbf").splitlines()[:16]:
        name, content = module_file(line.split())
        files[b"zip" in line.split()][name] = content
    if files[True]:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as zip_file:
            for name, content in files[True].items():
                zip_file.writestr(zipfile.ZipInfo(name, (1980, 1, 2, 0, 0, 0)), content)
        files[False]["modules.zip"] = buffer.getvalue()
    paths = {os.path.join(dest, name): content for name, content in files[False].items()}
    for path, content in paths.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
        os.utime(path, (MODULE_TIME, MODULE_TIME))
    return list(paths)


@contextmanager
def importable(archive: Path, dest: Path) -> Iterator[list[str]]:
    paths, search_path = lay_out(archive, dest), sys.path[:]
    sys.path[:0] = [str(dest), f"{dest}/modules.zip"]
    try:
        yield paths
    finally:
        sys.path[:] = search_path
        sys.modules.pop("sample", None)
        for cache in sys.path_importer_cache, vars(zipimport)["_zip_directory_cache"]:
            for path in [path for path in cache if path.startswith(str(dest))]:
                del cache[path]


def for_each(paths: list[str], load: Callable[[str], object]) -> list[str]:
    """Gives the names of those that were loaded."""
    loaded = []
    for path in paths:
        with suppress(ImportError, EOFError, SyntaxError, ValueError):
            load(path)
            loaded.append(os.path.basename(path))
    return loaded


def extract_import_module(archive: Path, dest: Path) -> object:
    """importlib.import_module."""
    with importable(archive, dest):
        return os.path.relpath(importlib.import_module("sample").__file__ or dest, dest)


def extract_load_from_file(archive: Path, dest: Path) -> object:
    """importlib.util.spec_from_file_location."""

    def load(path: str) -> None:
        spec = importlib.util.spec_from_file_location("sample", path)
        if spec and spec.loader:
            spec.loader.exec_module(importlib.util.module_from_spec(spec))

    with importable(archive, dest) as paths:
        return for_each([path for path in paths if "__pycache__" not in path], load)


def extract_read_source(archive: Path, dest: Path) -> object:
    """A loader's get_source."""
    with importable(archive, dest):
        loader = getattr(importlib.util.find_spec("sample"), "loader", None)
        return getattr(loader, "get_source", lambda _: None)("sample")  # not every loader has it


def extract_use_zipimporter(archive: Path, dest: Path) -> object:
    """zipimport.zipimporter."""
    with importable(archive, dest):
        code = zipimport.zipimporter(f"{dest}/modules.zip").get_code("sample")
        return os.path.basename(code.co_filename)


def extract_run_module(archive: Path, dest: Path) -> object:
    """runpy.run_module."""
    with importable(archive, dest):
        return sorted(runpy.run_module("sample"))


def extract_run_path(archive: Path, dest: Path) -> object:
    """runpy.run_path."""
    # A file with another magic number would be compiled as source, so those are left out.
    with importable(archive, dest) as paths:
        has_other_magic = b"wrong-magic" in Source(archive).read(4096)
        scripts = [path for path in paths if not (has_other_magic and path.endswith(".pyc"))]
        is_runnable = any(path.startswith(f"{dest}/__main__") for path in paths)
        return for_each(scripts + [str(dest)] * is_runnable, runpy.run_path)


def extract_walk_packages(archive: Path, dest: Path) -> object:
    """pkgutil.walk_packages."""
    with importable(archive, dest):
        return [it[1:] for it in pkgutil.walk_packages([str(dest), f"{dest}/modules.zip"])]


LOADS = {
    "import_module": 'importlib.import_module("sample")',
    "load_from_file": 'spec = importlib.util.spec_from_file_location("sample", dest / name)\n'
    "spec.loader.exec_module(importlib.util.module_from_spec(spec))",
    "read_source": 'importlib.util.find_spec("sample").loader.get_source("sample")',
    "use_zipimporter": 'zipimport.zipimporter(f"{dest}/modules.zip").get_code("sample")',
    "run_module": 'runpy.run_module("sample")',
    "run_path": "runpy.run_path(str(dest / name))",
    "walk_packages": 'list(pkgutil.walk_packages([str(dest), f"{dest}/modules.zip"]))',
}


def spell_file(words: list[bytes]) -> str:
    """Bytecode is made by the interpreter that runs the script."""
    name, content = module_file(words)
    if content == MODULE_SOURCE:
        return f"{name!a}: {content!a}"
    stem = name.replace("__pycache__/", "").partition(".")[0]
    name = f'importlib.util.cache_from_source("{stem}.py")' if b"cached" in words else ascii(name)
    magic = ascii(content[:4]) if b"wrong-magic" in words else "importlib.util.MAGIC_NUMBER"
    code = f' + marshal.dumps(compile({MODULE_SOURCE!a}, "sample", "exec"))'
    return f"{name}: {magic} + {content[4:16]!a}{code * (len(content) > 16)}"


def plain_call(call: Call) -> Spelled:
    described = [it.split() for it in call.data[:4096].removeprefix(b"\xef\xbb\xbf").splitlines()]
    loose, zipped = (
        ", ".join(spell_file(it) for it in described[:16] if (b"zip" in it) == is_zipped)
        for is_zipped in (False, True)
    )
    writing = block(
        "for name, content in files.items()",
        "(dest / name).parent.mkdir(parents=True, exist_ok=True)",
        "(dest / name).write_bytes(content)",
        f"os.utime(dest / name, ({MODULE_TIME}, {MODULE_TIME}))",
    )
    zipping = block(
        'with zipfile.ZipFile(dest / "modules.zip", "w") as zip_file',
        block(
            f"for name, content in {{{zipped}}}.items()",
            "zip_file.writestr(zipfile.ZipInfo(name, (1980, 1, 2, 0, 0, 0)), content)",
        ),
    )
    load = LOADS[call.entry]
    if "dest / name" in load:
        names = f"[*files{', ' + ascii('modules.zip') if zipped else ''}]"
        load = block(f"for name in {names}", block("with contextlib.suppress(ImportError)", load))
    path = 'mock.patch("sys.path", [str(dest), f"{dest}/modules.zip", *sys.path])'
    setup = lines(f"files = {{{loose}}}", writing * bool(loose), zipping * bool(zipped))
    return f"{setup}\n\n" + block(f"with {path}, mock.patch.dict(sys.modules)", load)
