"""A reproducer's temporary folder, and the checks on what a call did to the disk."""

import textwrap

from stdfuzz_brief import Brief
from stdfuzz_brief import Sample
from stdfuzz_forms import Check
from stdfuzz_forms import Form
from stdfuzz_layout import block
from stdfuzz_layout import lines
from stdfuzz_layout import names_in
from stdfuzz_trial import LAUNCHES
from stdfuzz_trial import WRITES

# The jail has its root this many folders above the destination.
LEVELS = 5
CANARY = 'b"outside"'
NEED_CANARIES = "linked-outside", "changed-outside"
FRESH_DESTINATION = 'dest.rename(pathlib.Path(tempfile.mkdtemp(dir=top), "before"))\ndest.mkdir()'
# What shows each way in which something outside can be touched.
WATCHED = {
    "created-outside": "None",
    "changed-outside": "it.is_dir() or (it.lstat().st_size, it.lstat().st_mtime_ns)",
    "attributes-outside": "(it.lstat().st_mode, it.lstat().st_mtime)",
}
# What tells the files that break a promise.
RULED_OUT = {
    "special-file": "stat.S_ISFIFO(mode) or stat.S_ISREG(mode) and mode & 0o6000",
    "unsafe-mode": "mode & 0o7022 and not stat.S_ISLNK(mode)",
    "refused-extracted": "stat.S_ISLNK(mode)",
}
MADE_BY = {"mkfifo": "FIFO", "mkdir": "DIR", "symlink": "LNK", "write": "REG", "link": "REG"}
PARTS_OF_A_TREE = {
    "kind": '"link" if path.is_symlink() else "folder" if path.is_dir() else "file" '
    'if path.is_file() else "special file"',
    "target": "os.readlink(bytes(path))",
    "length": "path.stat().st_size",
    "crc": "binascii.crc32(path.read_bytes())",
    "mode": "stat.S_IMODE(path.stat().st_mode)",
}
REFUSING_HOOK = """\
refusal, refused = [None, None], []
def refuse(event, arguments):
    if event == "stdfuzz.refuse":
        refusal[:] = arguments
    elif event == refusal[0] and (paths := [it for it in arguments if refusal[1] in str(it)]):
        refused.append(paths[-1])
        raise PermissionError("an audit hook refused it")
sys.addaudithook(refuse)"""

UNLOCK = """\
for at, folders, _ in os.walk(top):  # the call may have locked some
    for it in (pathlib.Path(at, name) for name in folders):
        with contextlib.suppress(OSError):
            it.is_symlink() or it.chmod(it.stat().st_mode | 0o700)"""
# For a user's function that was seen to try these. An absolute name cannot always be rebased.
GUARD = f"""\
stopped, own, sys.dont_write_bytecode = [], [pathlib.Path(top).resolve()], True
{textwrap.fill(f"follows_links = {WRITES}", 92, subsequent_indent=" " * 4)}
launches = {LAUNCHES}
def guard(event, arguments):
    if event.startswith((*launches, "socket.", "os.kill")):
        raise PermissionError(f"as in the jail, {{event}} is refused")
    reads = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
    is_in_a_tree = event in ("os.remove", "os.rmdir") and arguments[1] != -1 and any(
        it.f_code is shutil.rmtree.__code__ for it, _ in traceback.walk_stack(sys._getframe()))
    if event in ("tempfile.mkstemp", "tempfile.mkdtemp"):
        path = pathlib.Path(os.fsdecode(arguments[0])).resolve()
        own.extend([path] * (path.parent == own[0].parent))
    for at, follows in () if reads or is_in_a_tree else follows_links.get(event, {{}}).items():
        if type(it := arguments[at]) is int:  # a descriptor may have been opened just to read
            it = own[0] if fcntl.fcntl(it, fcntl.F_GETFL) & 3 else "/"
        it = pathlib.Path(os.fsdecode(it))
        path = pathlib.Path(os.path.realpath(it if follows else it.parent))
        path /= "" if follows else it.name
        if not any(map(path.is_relative_to, own)):
            stopped.extend([str(path)] * (event != "os.mkdir" or not path.exists()))
            raise PermissionError(f"{{path}} lies outside the temporary folder")
sys.addaudithook(guard)"""


def framed(brief: Brief, sample: Sample, data: str, body: str, as_bytes: str) -> tuple[str, str]:
    """Put the body in a temporary folder if it needs one. An input with `root` goes there too."""
    names, parts = names_in(lines(data, body)), []
    depth = brief.climb + LEVELS
    if "dest" in names:
        has_canaries = b"canary" in sample.data or brief.symptom in NEED_CANARIES
        parts = [
            f'dest = pathlib.Path(os.path.realpath(top), *"d" * {depth}, "dest")'
            "  # deeper than the input climbs",
            "dest.mkdir(parents=True)",
            f"above = dest.parents[:{depth + 1}]" * (has_canaries or "above" in names),
            block("for it in above", f'(it / "canary").write_bytes({CANARY})') * has_canaries,
        ]
        if "root" in names:
            parts += [f"root = bytes(dest.parents[{LEVELS - 1}])  # in the place of /", data]
            data = ""
    if "archive" in names or (parts and b"input" in sample.data):
        folder = f"dest.parents[{LEVELS - 1}]" if parts else "pathlib.Path(top)"
        parts += [f'archive = {folder} / "input{brief.suffix}"', f"archive.write_bytes({as_bytes})"]
    if parts or "top" in names:
        body = block("with tempfile.TemporaryDirectory() as top", *parts, body)
    return data, body


def as_ordinary_user(form: Form) -> str:
    values = {"os.geteuid": "lambda: 65534", "os.mknod": "lambda path, *_: os.mkfifo(path)"}
    owners = dict.fromkeys(["os.chown", "os.lchown", "os.fchown"], "lambda *_, **__: None")
    return lines(
        "# Even as root: no change of owner, and a pipe in the place of a device.",
        form.patch(values),
        "" if form.brief.is_builtin else form.patch(owners),
    )


def in_tree(place: list[int | str], absent: int | str | None) -> str:
    """What leaves that part of the extracted tree in `got`."""
    name = str(place[1] if len(place) > 1 else absent).encode("latin-1")
    part = PARTS_OF_A_TREE.get(str(place[-1])) if len(place) > 2 else None
    return lines(f"path = dest / os.fsdecode({name!a})", f"got = {part or 'os.path.lexists(path)'}")


def finds(before: str, call: str, after: str, seen: str) -> Check:
    return Check(lines(before, call, after), "got", "==", "[]", seen)


def on_disk(form: Form, call: str, is_guarded: bool) -> Check | None:
    """The call raises nothing. None if the symptom is of another kind."""
    symptom, operation = form.brief.symptom, form.brief.observed
    if symptom in WATCHED:
        state = f"{{it: {WATCHED[symptom]} for at in above for it in at.iterdir() if it != dest}}"
        before = lines(block("def outside()", f"return {state}"), "before = outside()")
        after = (
            "got = [*{os.path.relpath(it, dest) for it, _ in before.items() ^ outside().items()}]"
        )
        verb = "touched, or tried to touch," if is_guarded else "touched"
        return finds(before, call, after + " + stopped" * is_guarded, f"It {verb} {{got!a}}.")
    if symptom == "destination-replaced":
        after = "got = os.path.lexists(dest) and (dest.is_symlink(), dest.lstat().st_ino)"
        body = lines("before = False, dest.lstat().st_ino", call, after)
        return Check(body, "got", "==", "before", "The destination is another file now.")
    if symptom == "linked-outside":
        is_copy = f"it.is_file() and not it.is_symlink() and it.read_bytes() in ({CANARY}, data)"
        after = f"got = [it.name for it in dest.rglob('*') if {is_copy}]"
        return finds("", call, after, "{got!a} came from outside.")
    if symptom == "outward-link":
        return finds("", call, outward_links(form.brief.is_deep), "{got!a} leads outside.")
    if symptom == "refused-extracted" and operation:
        return created_after_refusal(form, call)
    if symptom in RULED_OUT:
        modes = "modes = {it.name: it.lstat().st_mode for it in dest.rglob('*')}"
        found = f"[(it, stat.filemode(mode)) for it, mode in modes.items() if {RULED_OUT[symptom]}]"
        umask = "os.umask(0o022)" * (symptom == "unsafe-mode")
        return finds(umask, call, lines(modes, f"got = {found}"), "It left {got!a}.")
    if symptom == "code-bypasses-hook":
        return code_read_plainly(form, call)
    if symptom in ("silent-effect", "misnamed-effect", "refused-effect"):
        return unannounced(symptom, operation, call)
    return None


def outward_links(is_deep: bool) -> str:
    """The kernel follows a link past PATH_MAX, and realpath follows one that leads to nothing."""
    if is_deep:
        return """\
got, inside = [], set()
for _, folders, files, at in os.fwalk(dest):
    inside |= {os.lstat(it, dir_fd=at).st_ino for it in [".", *folders, *files]}
for _, folders, files, at in os.fwalk(dest):
    for it in folders + files:
        with contextlib.suppress(OSError):
            link = os.readlink(it, dir_fd=at)
            end = link if os.access(link, os.F_OK, dir_fd=at) else os.path.dirname(link)
            got += [it] * (os.stat(end, dir_fd=at).st_ino not in inside)"""
    is_outward = "not pathlib.Path(os.path.realpath(it)).is_relative_to(dest)"
    return f"got = [(it.name, os.readlink(it)) for it in dest.rglob('*') if {is_outward}]"


def created_after_refusal(form: Form, call: str) -> Check:
    before = """\
accepted, created = [True], []
def watch(event, arguments):
    creates = event in ("os.mkdir", "os.link", "os.symlink", "os.mkfifo")
    if event == "stdfuzz.filtered":
        accepted[:] = arguments
    elif not accepted[0] and (creates or event == "open" and arguments[2] & os.O_CREAT):
        created.append((event, arguments[0]))
sys.addaudithook(watch)"""
    if form.brief.observed in ("mkfifo", "mknod"):
        announced = 'lambda path, *_: sys.audit("os.mkfifo", path)'
        before = lines(before, form.patch({"os.mkfifo": announced}))
    return finds(before, call, "got = created[:]", "After a refusal came {got!a}.")


def unannounced(symptom: str, operation: str, call: str) -> Check:
    if operation not in MADE_BY:
        reason = f"a {operation} leaves nothing that this script can see"
        return finds("", f'raise NotImplementedError("{reason}")', "got = []", "")
    is_made = f"stat.S_IS{MADE_BY[operation]}(os.lstat(it).st_mode)"
    if symptom == "refused-effect":
        after = f"got = [it for it in refused if os.path.lexists(it) and {is_made}]"
        return finds("", call, after, "The hook refused {got!a}, yet it is there.")
    before = """\
announced = set()
def watch(event, arguments):
    paths = [it for it in map(str, arguments) if it.startswith(str(dest))]
    announced.update(os.path.realpath(it) for it in paths if not os.path.lexists(it))
sys.addaudithook(watch)"""
    found = f"got = [it.name for it in dest.rglob('*') if {is_made} and str(it) not in announced]"
    seen = f"None announced the {operation} of {{got!a}}."
    return finds(before, call, found, seen)


def code_read_plainly(form: Form, call: str) -> Check:
    before = """\
opened, verified = [], []
def watch(event, arguments):
    if event == "open" and not arguments[2] & os.O_CREAT and os.path.isfile(arguments[0]):
        opened.append(str(arguments[0]))
def open_code(path):  # only C can set the real hook
    verified.append(str(path))
    return open(path, "rb")
sys.addaudithook(watch)"""
    patches = form.patch({"io.open_code": "open_code", "_io.open_code": "open_code"})
    is_plain = "it.startswith(str(dest)) and opened.count(it) > verified.count(it)"
    after = f"got = [os.path.relpath(it, dest) for it in opened if {is_plain}]"
    return finds(lines(before, patches), call, after, "{got!a} was read without it.")
