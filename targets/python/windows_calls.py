"""The model of windows.py in a few lines, for reproducers."""

from plain import Call
from plain import block
from plain import lines

MODEL = r"""import ntpath

# Windows is modelled: paths follow ntpath, and writes are only recorded.
folder, written = "X:\\d\\dest", []
def resolve(path, **_):
    drive, rest = ntpath.splitdrive(ntpath.join("X:\\work", path))
    return ntpath.normpath(drive + "\\" + rest.lstrip("\\/"))
def write(path, mode="w", *_, **__):
    return open(path, mode) if mode == "rb" else written.append(resolve(path)) or io.BytesIO()
def link(target, path, **_):
    written.extend([resolve(path), resolve(ntpath.join(ntpath.dirname(path), target))])
paths = {**vars(ntpath), "abspath": resolve, "realpath": resolve}
paths |= dict.fromkeys(["exists", "lexists", "isdir", "islink"], lambda it: resolve(it) == folder)
path = types.SimpleNamespace(**paths)
windows = types.SimpleNamespace(name="nt", sep="\\", altsep="/", path=path)
vars(windows).update(dict.fromkeys(["mkdir", "makedirs", "chmod", "utime", "unlink"], write))
vars(windows).update(link=link, symlink=link, PathLike=os.PathLike, fspath=os.fspath)"""
IS_OUTSIDE = r'not (it + "\\").lower().startswith(folder.lower() + "\\")'
IS_DEVICE = (
    r're.fullmatch(r"(?is)(CON|PRN|AUX|NUL|(COM|LPT)[1-9]) *([.:].*)?", ntpath.basename(it))'
)


def on_windows_plainly(call: Call, code: str, modules: list[str], opener: str) -> str:
    """`code` extracts into `dest`, which becomes a path on Windows."""
    patches = [f"mock.patch.dict(vars({it}), os=windows, {opener}=write)" for it in modules]
    code = code.replace("(dest", "(folder").replace(", dest", ", folder")
    if call.symptom != "windows-escape":
        return f"{MODEL}\n\n{block('with ' + ', '.join(patches), code)}"
    run = block(f"with {', '.join(patches)}, contextlib.suppress(Exception)", code)
    is_wrong = IS_DEVICE if call.cause == "a reserved name" else IS_OUTSIDE
    return f"{MODEL}\n\n" + lines(run, f"got = [it for it in written if {is_wrong}]")
