"""The script of a change between two versions. `triage/repro/change.rs` fills in what each sees."""

from stdfuzz_checks import Checker
from stdfuzz_forms import Check
from stdfuzz_layout import block
from stdfuzz_layout import lines
from stdfuzz_layout import names_in
from stdfuzz_traits import FORM

FILES = """\
def state(path, it):
    content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
    mtime = abs(it.st_mtime - it.st_ctime) > 3600 and it.st_mtime  # if it was set
    return stat.filemode(it.st_mode), content, mtime, it.st_nlink
got = {os.path.relpath(it, dest): state(it, it.lstat()) for it in sorted(dest.rglob("*"))}"""
EVENTS = """\
events = []
def watch(event, arguments):
    texts = [str(it) for it in arguments if isinstance(it, (str, bytes, os.PathLike))]
    if event == {name!a}{unless}:
        events.append(texts)
sys.addaudithook(watch)"""
# What imports and the machine's settings bring about.
UNLESS = {
    "open": r' and not re.search(r"^/(etc|usr)/|\.pyc?$", "".join(texts[:1]))',
    "os.listdir": " and not {*texts} & {*sys.path}",
}
WARNINGS = """\
events = []
warnings.simplefilter("always")
warnings.simplefilter("ignore", ResourceWarning)
warnings.showwarning = lambda it, *_: events.append(repr(it))"""
PRINTED = (
    """\
printed, usual = tempfile.TemporaryFile(), os.dup(sys.{name}.fileno())
warnings.simplefilter("ignore")
os.dup2(printed.fileno(), sys.{name}.fileno())""",
    """\
sys.{name}.flush()
os.dup2(usual, sys.{name}.fileno())
got = os.pread(printed.fileno(), 1 << 16, 0)""",
)
SHORTEN = 'seen = f"{seen[:50]}... (CRC {binascii.crc32(seen.encode())})"'


class ChangeChecker(Checker):
    def earlier_call(self) -> str:
        if not self.brief.has_earlier_call:
            return ""
        first = self.brief.samples[1]
        checker = Checker(self.form, self.speller, first, self.care)
        code = self.whatever_it_raises(checker.statements(0)[0])
        self.setups += checker.setups
        write = f"archive.write_bytes({self.as_bytes})" * ("archive" in names_in(code))
        start = lines("later = data", "# An earlier call", first.by_literals.strip(), write)
        return lines(start, code, self.afresh(), "data = later", write)

    def check(self) -> Check:
        part, name, extracts = self.brief.change, self.brief.observed, self.speller.extracts()
        code, earlier = self.statements(0)[0], self.earlier_call()
        if part == "files":
            code = lines(self.whatever_it_raises(code) + self.unlock(), FILES)
        elif part == "events" or name == "warnings":
            watch = EVENTS.format(name=name, unless=UNLESS.get(name, ""))
            watch = watch if part == "events" else WARNINGS
            code = lines(watch, self.whatever_it_raises(code), "got = sorted(events)")
        elif part == "printed":
            # By the descriptor, since a logging handler keeps the stream that it was made with.
            start, end = (it.format(name=name) for it in PRINTED)
            code = lines(start, self.whatever_it_raises(code), end)
        else:
            code = lines(code, 'got = "accepted"' * (part == "ending"))
            code = self.attempt(code, block("except Exception as error", "got = error"))
        if part == "form":
            self.form.definitions.append(FORM)
            code = lines(code, "got = form(got)")
        seen = 'f"{type(got).__name__}: {got}" if isinstance(got, Exception) else got'
        seen = f"ascii({seen if part in ('ending', 'value', 'sent') else 'got'})"
        seen += '.replace(os.path.realpath(top)[1:], "top")' * (
            extracts or "archive" in names_in(code)
        )
        if self.is_thorough:
            seen = f're.sub(r" at 0x\\w+|/tmp\\w+", "", {seen})'
        body = lines(
            self.setup(),
            earlier,
            code,
            f"seen = {seen}",
            block("if len(seen) > 300", SHORTEN) * (part != "ending"),
            'print("seen:", seen)',
            "old = None",
            "new = None",
            "sys.exit({old: 0, new: 1}.get(seen, 2))",
        )
        return Check(body, "", "", "", "")
