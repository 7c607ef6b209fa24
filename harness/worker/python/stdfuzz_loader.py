"""Imports the modules under test from source, with the overlay and the probes applied.

Only built-in and frozen modules are imported: the others must wait for the overlay.
"""

import _ast
import _frozen_importlib as bootstrap
import _frozen_importlib_external as external
import _imp
import _io
import posix
import sys

import stdfuzz_memo as memo
from stdfuzz_edits import Editor
from stdfuzz_instrument import Instrumenter
from stdfuzz_instrument import bring_probe_near
from stdfuzz_instrument import explain_assertions
from stdfuzz_instrument import functions
from stdfuzz_instrument import helpers_raises
from stdfuzz_marks import Marker
from stdfuzz_marks import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType
    from types import ModuleType
    from typing import Any

    Lines = dict[str, list[int]]

# The name under which a target is imported.
TARGET = "target"
# Of the modules of a package that are compiled in case some input has them imported.
MOST_UNUSED_BYTES = 1 << 20
# Frozen under another name than their file's.
FILE_NAMES = {
    "_frozen_importlib": "importlib._bootstrap",
    "_frozen_importlib_external": "importlib._bootstrap_external",
}


# Where the jail shows the host's folders.
prefix = ""
# The files that were sent along, by their paths in the jail.
files: dict[str, bytes] = {}


def read(path: str) -> bytes:
    if path in files:
        return files[path]
    with _io.FileIO(path) as file:
        return file.readall()


def source_in(folder: str, name: str) -> str | None:
    stem = f"{folder}/{name.replace('.', '/')}"
    paths = (f"{stem}/__init__.py", f"{stem}.py")
    return next((path for path in paths if path in files or posix.access(path, posix.F_OK)), None)


def stock_source(name: str, skipped: int = 0) -> str | None:
    return next(filter(None, (source_in(folder, name) for folder in sys.path[skipped:])), None)


def modules_in(name: str) -> list[str]:
    """With the module itself, and without tests."""
    folder, is_a_package, _ = (stock_source(name) or "").partition("/__init__.py")
    stems = {it.removesuffix(".py") for it in posix.listdir(folder)} if is_a_package else set()
    stems = {it for it in stems if it.isidentifier() and not it.startswith(("__", "test"))}
    return [name, *(it for stem in sorted(stems) for it in modules_in(f"{name}.{stem}"))]


def stock_code(name: str, path: str) -> "CodeType | None":
    """Most of a checkout is the same as the interpreter's library, which is compiled already."""
    stock = stock_source(name)
    if stock is None or stock == path or stock in files or read(stock) != read(path):
        return None
    code = external.SourceFileLoader(name, stock).get_code(name)
    vars(_imp)["_fix_co_filename"](code, path)
    return code


def host_path(path: str) -> str:
    return path.removeprefix(prefix)


class Loader(external.SourceFileLoader):
    def __init__(self, name: str, path: str, library: "Library") -> None:
        super().__init__(name, path)
        self.library = library

    def exec_module(self, module: "ModuleType") -> None:
        bring_probe_near(module)
        super().exec_module(module)

    def get_code(self, fullname: str) -> "CodeType":
        return self.library.code(fullname, self.path)


class Library:
    """A finder that stands before the frozen modules, so that it can replace them too."""

    def __init__(
        self, overlay: str | None, modules: list[str], changed: "Lines", mode: str
    ) -> None:
        self.overlay, self.changed, self.mode = overlay, changed, mode
        # One file or one package, and not a folder of modules.
        self.is_part = bool(overlay and (overlay.endswith(".py") or source_in(overlay, "__init__")))
        self.target = ""  # its file, once its folder can be imported from
        parts = [module.partition(":") for module in modules]
        self.tested = {name: only.split(",") if only else [] for name, _, only in parts}
        self.is_probing = mode not in ("Describe", "Stock", "StockGuarded")
        kind = {"Lines": Marker, "Edits": Editor}.get(mode, Instrumenter)
        self.instrumenter = kind(log_comparisons=mode == "Comparisons")
        self.probed: dict[str, CodeType] = {}
        self.modules: list[dict[str, object]] = []
        self.overlaid: dict[str, str] = {}
        self.gaps: list[str] = []
        self.importers: list[str] = []  # the modules that import by a name that they work out
        self.is_outlined = False

    def is_within(self, name: str) -> bool:
        """A package stands for its modules too, unless only some functions of it are named."""
        parent = name.rpartition(".")[0]
        return bool(parent) and self.is_tested(parent) and not self.tested.get(parent)

    def is_tested(self, name: str) -> bool:
        return name in self.tested or self.is_within(name)

    def is_probed(self, name: str) -> bool:
        return self.is_probing and (self.is_tested(name) or name in self.changed)

    def overlay_source(self, name: str) -> str | None:
        if self.overlay is None or name in sys.builtin_module_names:
            return None
        if not self.is_part:
            return source_in(self.overlay, name)
        # It stands for the module or the package whose name its path ends with.
        path, stem = self.overlay.removesuffix(".py").removesuffix("/__init__"), ""
        for part in name.split("."):
            stem += "/" + part
            if path.endswith(stem):
                source = source_in(path.removesuffix(stem), name) or ""
                return source if source.startswith(self.overlay) else None
        return None

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "bootstrap.ModuleSpec | None":
        source, stock = self.overlay_source(name), stock_source(name)
        # A target that is named after the module that it tests must not import itself.
        if is_namesake := stock == self.target:
            stock = stock_source(name, skipped=1)
        if source:
            self.overlaid[name] = source
        elif name in sys.builtin_module_names or not (
            stock in files or is_namesake or self.is_probed(name)
        ):
            return None
        source = source or stock
        if source is None:
            return None
        # A package in the overlay may hold only some of its modules.
        inits = dict.fromkeys(p for p in (source, stock) if p and p.endswith("/__init__.py"))
        folders = [init.rpartition("/")[0] for init in inits]
        return external.spec_from_file_location(
            name,
            source,
            loader=Loader(name, source, self),
            submodule_search_locations=folders or None,
        )

    def code(self, name: str, path: str) -> "CodeType":
        if self.is_outlined and self.is_tested(name):
            sys.audit("stdfuzz.imported", name, name in self.probed)
        if name in self.probed:
            return self.probed[name]
        is_plain = not self.is_probed(name)
        if is_plain and path not in memo.earlier and (code := stock_code(name, path)):
            return code
        # After an edit, a worker that replaces another must still have the same probes.
        source = files.get(path) or memo.remembered(path, lambda: read(path))
        if is_plain:
            return memo.compiled(source, path)
        self.add_probed(name, path, source)
        return self.probed[name]

    def add_probed(self, name: str, path: str, source: bytes) -> None:
        only = self.tested.get(name, []) if self.is_tested(name) else [""]
        changed, number, lines = self.changed.get(name), len(self.modules), source.splitlines()
        lists: list[list[Any]] = [self.instrumenter.probes, self.instrumenter.edits, marks]
        starts = [(it, len(it)) for it in lists]

        def instrument() -> object:
            tree: Any = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
            outline = {"functions": functions(tree), "helpers_raises": helpers_raises(tree)}
            self.instrumenter.module, self.instrumenter.path = number, host_path(path)
            self.instrumenter.lines, self.instrumenter.changed = lines, changed or []
            if name == TARGET:
                explain_assertions(tree)
            if changed is not None:
                self.instrumenter.watch_module(tree)
            self.instrumenter.instrument(tree, only)
            code = compile(tree, path, "exec", dont_inherit=True)
            return code, outline, [it[start:] for it, start in starts]

        mode = "Coverage" if self.mode == "Streams" else self.mode
        key = repr((hash(source), path, mode, only, changed, number, *map(len, lists)))
        code, outline, added = memo.remembered(key, instrument)
        for (it, start), new in zip(starts, added):  # noqa: B905
            it[start:] = new
        depth = 1 + name.count(".") + path.endswith("/__init__.py")
        names = {"name": name, "path": path, "file": "/".join(path.split("/")[-depth:])}
        self.modules.append({**names, "lines": lines, **outline})
        self.probed[name] = code
        self.importers += [name] * (b"import_module(" in source or b"__import__(" in source)

    def replace_loaded(self, module: "ModuleType", name: str) -> None:
        """Run new code in a module that the interpreter imported while it started."""
        overlay, stock = self.overlay_source(name), stock_source(name)
        is_patched = overlay and (not stock or read(overlay) != read(stock))
        source = overlay or stock
        if source is None or not (is_patched or self.is_probed(name)):
            return
        if module is bootstrap:
            self.gaps.append(f"{name} cannot be replaced once it runs: its patch was not tested")
            return
        if overlay:
            self.overlaid[name] = overlay
        importers = vars(module).get("zipimporter"), vars(module).get("PathFinder")
        bring_probe_near(module)
        exec(self.code(name, source), vars(module))
        module.__file__ = source
        if name == "zipimport":
            hooks = [module.zipimporter if h is importers[0] else h for h in sys.path_hooks]
            sys.path_hooks[:] = hooks
        elif module is external:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not importers[1]]
            sys.path_hooks[:] = [hook for hook in sys.path_hooks if isinstance(hook, type)]
            module._install(bootstrap)
        sys.path_importer_cache.clear()

    def import_tested(self) -> None:
        """Now, so that no call pays for the probing."""
        for name in self.tested:
            if self.overlay_source(name) or stock_source(name):
                # A codec's module fails when its C part was not built; the target reports that.
                # A package may catch whatever a module that it imports late raises.
                is_late = self.is_within(name) or self.mode == "Describe"
                errors = Exception if is_late else ImportError
                try:  # noqa: SIM105
                    __import__(name)
                except errors:
                    pass

    def probe_the_rest(self) -> None:
        """Of each package that imports late. Its other modules are compiled, and not run."""
        late = [*filter(self.is_within, self.tested), *self.importers]
        tops = {it.partition(".")[0] for it in late} - sys.stdlib_module_names
        rest = [it for top in sorted(tops) for it in modules_in(top) if it not in self.probed]
        paths = {it: self.overlay_source(it) or stock_source(it) for it in rest}
        sources = {it: path for it, path in paths.items() if path and self.is_probed(it)}
        if sum(len(read(it)) for it in sources.values()) <= MOST_UNUSED_BYTES:
            for name, path in sources.items():
                try:  # noqa: SIM105
                    self.code(name, path)
                except SyntaxError:
                    pass  # it is for another release

    def import_target(self, path: str) -> "ModuleType":
        self.target = path
        sys.path.insert(0, path.rpartition("/")[0])
        spec = external.spec_from_file_location(TARGET, path, loader=Loader(TARGET, path, self))
        assert spec and spec.loader
        module = sys.modules[TARGET] = bootstrap.module_from_spec(spec)
        spec.loader.exec_module(module)
        self.import_tested()
        self.probe_the_rest()
        return module

    def origins(self) -> list[dict[str, object]]:
        """Where each tested or replaced module came from."""
        names = [*self.tested, *filter(self.is_tested, sys.modules)]
        paths = {name: getattr(sys.modules.get(name), "__file__", None) for name in names}
        return [
            {"module": name, "path": host_path(path), "overlaid": name in self.overlaid}
            for name, path in (paths | self.overlaid).items()
            if path
        ]

    def outline(self) -> dict[str, object]:
        self.is_outlined = True
        it = self.instrumenter
        return {"modules": self.modules, "probes": it.probes, "edits": it.edits}


def relocate(libraries: str, sent: list[tuple[str, bytes]], installed: list[str]) -> None:
    """Point imports at where the jail shows the libraries."""
    global prefix
    prefix = libraries
    files.update((prefix + path, content) for path, content in sent)
    sys.path += installed
    packages = [vars(module).get("__path__") for module in sys.modules.values() if module]
    lists = {id(paths): paths for paths in [sys.path, *packages] if isinstance(paths, list)}
    for paths in lists.values():
        paths[:] = [prefix + path for path in paths]
    sys.path_importer_cache.clear()


def load(overlay: str | None, modules: list[str], changed: "Lines", mode: str) -> Library:
    library = Library(overlay and prefix + overlay, modules, changed, mode)
    loaded = dict(sys.modules)
    sys.meta_path.insert(0, library)
    for name, module in loaded.items():
        library.replace_loaded(module, FILE_NAMES.get(name, name))
    __import__("os")  # first, as at a normal start: it and the path modules import each other
    return library
