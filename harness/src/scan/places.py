"""Lists the places in a module's source that matter to security. It only parses the source."""

import ast
import binascii
import re
from collections.abc import Iterator
from typing import Any

SEEDS = [b"pass\n"]
MODULES: list[str] = []

# By the full name of what is called. A method of an unknown object has only its dot and its name.
CALLS = {
    "write": r"os\.(mkdir|makedirs|mkfifo|mknod|renames?|replace|remove|unlink|rmdir|f?truncate"
    r"|[lf]?ch(mod|own|flags)|utime)|shutil\.(copy(|2|file|tree)|move|rmtree|\w+_archive)"
    r"|tempfile\.(mk[sd]temp|\w*Temporary\w+)"
    r"|(?!self\.\w+$).*\.(write_text|write_bytes|touch|mkdir)",
    "link": r"os\.(symlink|link)|.*\.(symlink_to|hardlink_to)",
    "decompress": r"(.*\.)?decompress",
    "load": r"exec|eval|compile|__import__|importlib\.import_module|runpy\.run_\w+"
    r"|_?(marshal|pickle)\.(loads?|Unpickler)"
    r"|_imp\.\w+_dynamic|ctypes\.\w*DLL|.*\.(exec_module|LoadLibrary)",
    "launch": r"(subprocess\.)?Popen|subprocess\.(run|call|check_call|check_output|get\w*output)"
    r"|os\.(system|popen|startfile|exec[lv]p?e?|spawn[lv]p?e?|posix_spawnp?)|pty\.spawn"
    r"|.*(fork_exec|CreateProcess|subprocess_(exec|shell))",
}
PATTERNS = {kind: re.compile(pattern) for kind, pattern in CALLS.items()}
OPENS = re.compile(r"open|(_?io|codecs)\.(open|FileIO)")
MODE = re.compile(r"[rwax][bt+]{0,2}([:|]\w*)?")
READS = re.compile(r".*\.(read|read1|readexactly|recv|recvfrom)|os\.p?read")
LENGTH = re.compile(r"(?i)len|size|count|amt|num|^n$")
SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def nodes(tree: ast.AST) -> Iterator[tuple[Any, str]]:
    """Each with the qualified name of the function or class around it."""
    waiting = [(tree, "")]
    while waiting:
        node, scope = waiting.pop()
        yield node, scope
        if isinstance(node, SCOPES):
            scope = f"{scope}.{node.name}" if scope else node.name
        waiting += [(it, scope) for it in ast.iter_child_nodes(node) if type(it) is not ast.Name]


def full_name(node: ast.AST, aliases: dict[str, str]) -> str:
    if isinstance(node, ast.Name):
        return aliases.get(node.id, node.id).removeprefix("builtins.")
    if isinstance(node, ast.Attribute):
        return f"{full_name(node.value, aliases)}.{node.attr}".removeprefix("builtins.")
    return ""


def aliases_in(found: list[tuple[Any, str]]) -> dict[str, str]:
    """Under "*" are the modules from which everything is imported."""
    aliases: dict[str, str] = {}
    for node, scope in reversed(found):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            starred = aliases.get("*", "") + f" {prefix}" * (node.names[0].name == "*")
            aliases |= {it.asname or it.name: prefix + it.name for it in node.names}
            aliases["*"] = starred
        elif (
            isinstance(node, ast.Assign) and not scope and (name := full_name(node.value, aliases))
        ):
            aliases |= {it.id: name for it in node.targets if isinstance(it, ast.Name)}
    return aliases


def varies(node: ast.AST) -> bool:
    """Whether it depends on more than literals and the module's constants."""
    if isinstance(node, ast.Attribute):
        return not node.attr.isupper()
    if isinstance(node, ast.Name):
        return not node.id.isupper()
    return any(map(varies, ast.iter_child_nodes(node)))


def opens_to_write(name: str, call: ast.Call) -> bool:
    """A mode that is no literal counts only for the functions that are known to open a file."""
    named = [it.value for it in call.keywords if it.arg in ("mode", "flags")]
    if name.endswith(".open") or OPENS.fullmatch(name):
        literals = [it.value for it in [*call.args[:2], *named] if isinstance(it, ast.Constant)]
        if any(MODE.fullmatch(str(it)) and {*str(it)[:3]} & {*"wax+"} for it in literals):
            return True
    given = [it for it in [*call.args[1:2], *named] if not isinstance(it, ast.Constant)]
    if name == "os.open" and given:
        return not re.fullmatch(r"(\w*\.?O_(?!WRONLY|RDWR|CREAT)\w+[ |]*)+", ast.unparse(given[0]))
    return bool(given and OPENS.fullmatch(name))


def kind_of(node: ast.AST, aliases: dict[str, str]) -> str | None:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        for unit, count in (node.left, node.right), (node.right, node.left):
            is_bytes = isinstance(unit, ast.Constant) and isinstance(unit.value, bytes)
            if (is_bytes or isinstance(unit, ast.List)) and varies(count):
                return "allocate"
    if not isinstance(node, ast.Call):
        return None
    name = full_name(node.func, aliases)
    if opens_to_write(name, node):
        return "write"
    given = [*node.args, *(it.value for it in node.keywords if it.arg in ("size", "n"))]
    if given and varies(length := given[-1]):
        is_buffer = name in ("bytes", "bytearray") and LENGTH.search(ast.unparse(length))
        if is_buffer or READS.fullmatch(name):
            return "allocate"
    names = [name, *(it + name for it in aliases.get("*", "").split())]
    return next((kind for kind, it in PATTERNS.items() if any(map(it.fullmatch, names))), None)


def abridged(code: str) -> str:
    """The checksum keeps a change in the rest from passing for none."""
    return (
        code if len(code) < 200 else f"{code[:180]}... ({binascii.crc32(ascii(code).encode()):x})"
    )


def fuzz_places(source: bytes) -> list[tuple[int, str, str, str]]:
    """Each one's line, function, kind and code. Of a file that does not parse: the reason."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        return [(getattr(error, "lineno", 0) or 0, "", "", getattr(error, "msg", str(error)))]
    kinds = ast.Call, ast.BinOp, ast.Import, ast.ImportFrom, ast.Assign
    found = [it for it in nodes(tree) if isinstance(it[0], kinds)]
    aliases = aliases_in(found)
    return sorted(
        (node.lineno, scope or "<module>", kind, abridged(ast.unparse(node)))
        for node, scope in found
        if (kind := kind_of(node, aliases))
    )
